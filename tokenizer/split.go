package tokenizer

import (
	"fmt"
	"strings"
)

// A splitter cuts text into the pieces that BPE works on. first says that nothing precedes text.
type splitter func(text string, first bool, piece func(string))

func (e *encoder) split(splitters []splitter, text string, first bool) {
	if len(splitters) == 0 {
		e.encodePiece(text)
		return
	}
	splitters[0](text, first, func(piece string) {
		e.split(splitters[1:], piece, first)
		first = false
	})
}

// A behavior says what becomes of a split's matches.
type behavior struct {
	removes bool
	joins   func(previous, current bool) bool // given which of two neighbours are matches
}

var (
	isolated       = behavior{joins: func(_, _ bool) bool { return false }}
	contiguous     = behavior{joins: func(previous, current bool) bool { return previous == current }}
	mergedWithNext = behavior{joins: func(previous, current bool) bool { return previous && !current }}
)

func behaviorNamed(name string) (behavior, error) {
	switch name {
	case "Isolated":
		return isolated, nil
	case "Removed":
		return behavior{removes: true, joins: isolated.joins}, nil
	case "Contiguous":
		return contiguous, nil
	case "MergedWithNext":
		return mergedWithNext, nil
	case "MergedWithPrevious":
		return behavior{joins: func(previous, current bool) bool { return !previous && current }}, nil
	}
	return behavior{}, fmt.Errorf("the split behavior %.80q is not supported", name)
}

// splitAt splits at what find matches or, if invert is set, at all the rest.
func splitAt(find finder, b behavior, invert bool) splitter {
	return func(text string, _ bool, piece func(string)) {
		var held Span
		var heldMatch bool
		flush := func() {
			if held.Start < held.End && (!b.removes || !heldMatch) {
				piece(text[held.Start:held.End])
			}
		}
		extend := func(end int, match bool) {
			if end == held.End {
				return
			}
			if !b.joins(heldMatch, match) {
				flush()
				held.Start = held.End
			}
			held.End, heldMatch = end, match
		}
		for match := range find(text) {
			extend(match.Start, invert)
			extend(match.End, !invert)
		}
		extend(len(text), invert)
		flush()
	}
}

// leadWith makes each piece, or only the first, start with mark.
func leadWith(mark string, firstOnly bool) splitter {
	return func(text string, first bool, piece func(string)) {
		if (first || !firstOnly) && !strings.HasPrefix(text, mark) {
			text = mark + text
		}
		piece(text)
	}
}

func markSpaces(mark string) splitter {
	return func(text string, _ bool, piece func(string)) {
		piece(strings.ReplaceAll(text, " ", mark))
	}
}
