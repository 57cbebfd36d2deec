package tokenizer

import "strings"

// A normalizer reports, in order, each part of text that it replaces.
type normalizer func(text string, replace func(start, end int, with string))

func prepend(prefix string) normalizer {
	return func(text string, replace func(int, int, string)) {
		if text != "" {
			replace(0, 0, prefix)
		}
	}
}

func replaceAll(old, with string) normalizer {
	return func(text string, replace func(int, int, string)) {
		for match := range occurrences(old)(text) {
			replace(match.Start, match.End, with)
		}
	}
}

func (t *Tokenizer) normalize(s segment) segment {
	for _, n := range t.normalizers {
		s = n.apply(s)
	}
	return s
}

// apply rewrites s. What replaces literal text is literal too.
func (n normalizer) apply(s segment) segment {
	var text strings.Builder
	var literal []Span
	done := 0
	keep := func(end int) {
		for _, span := range s.slice(done, end).literal {
			literal = append(literal, Span{text.Len() + span.Start, text.Len() + span.End})
		}
		text.WriteString(s.text[done:end])
	}
	n(s.text, func(start, end int, with string) {
		keep(start)
		if len(s.overlapping(start, end)) > 0 {
			literal = append(literal, Span{text.Len(), text.Len() + len(with)})
		}
		text.WriteString(with)
		done = end
	})
	keep(len(s.text))
	return segment{text: text.String(), literal: sortedSpans(literal), first: s.first}
}
