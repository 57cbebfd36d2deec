package tokenizer

import (
	"cmp"
	"slices"
	"sort"
)

// A segment is a part of the text on its way to BPE.
type segment struct {
	text    string
	literal []Span // sorted, not empty, and not overlapping
	first   bool   // nothing comes before it
}

func sortedSpans(spans []Span) []Span {
	var merged []Span
	for _, s := range slices.SortedFunc(slices.Values(spans), func(a, b Span) int { return cmp.Compare(a.Start, b.Start) }) {
		last := len(merged) - 1
		switch {
		case s.End <= s.Start:
		case last >= 0 && s.Start <= merged[last].End:
			merged[last].End = max(merged[last].End, s.End)
		default:
			merged = append(merged, s)
		}
	}
	return merged
}

// overlapping returns the literal spans that overlap text[start:end].
func (s segment) overlapping(start, end int) []Span {
	rest := s.literal[sort.Search(len(s.literal), func(i int) bool { return s.literal[i].End > start }):]
	return rest[:sort.Search(len(rest), func(i int) bool { return rest[i].Start >= end })]
}

func (s segment) slice(start, end int) segment {
	part := segment{text: s.text[start:end], first: s.first && start == 0}
	for _, span := range s.overlapping(start, end) {
		part.literal = append(part.literal, Span{max(span.Start, start) - start, min(span.End, end) - start})
	}
	return part
}
