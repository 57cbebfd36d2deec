package main

import (
	"fmt"
	"slices"
	"strings"
)

const speedHeader = "| Model | Measure | Peer | Peer's | verbatim's | verbatim ÷ peer | Reached |\n|---|---|---|---|---|---|---|\n"

// measure is one figure of a sample.
type measure struct {
	title    string
	decimals int
	of       func(sample) float64
}

func (w match) measures() []measure {
	if w.Cold {
		return []measure{{w.Title + ", s", 2, func(s sample) float64 { return s.seconds }}}
	}
	measures := []measure{{w.Title + ", tokens/s", 1, func(s sample) float64 { return s.Main }}}
	if w.Tokens == 0 {
		measures = append(measures, measure{"peak memory in " + w.Title + ", MB", 0, func(s sample) float64 { return s.megabytes }})
	} else if w.Prompt > 0 && w.Sequences == 1 {
		measures = append(measures, measure{"the prefill for " + w.Title + ", tokens/s", 1, func(s sample) float64 { return s.Prompt }})
	}
	return measures
}

// speedRows has a row for each measure and peer. samples follows m.contenders, and nearness says how
// near verbatim's rate came to the machine's limit.
func speedRows(model string, m match, samples [][]sample, nearness string) string {
	var rows strings.Builder
	last := len(samples) - 1
	for index, measure := range m.measures() {
		for i, peer := range m.contenders[:last] {
			var theirs, ours, ratios []float64
			for round, s := range samples[i] {
				theirs = append(theirs, measure.of(s))
				ours = append(ours, measure.of(samples[last][round]))
				ratios = append(ratios, ours[round]/theirs[round])
			}
			reached := ""
			if index == 0 {
				reached = nearness
			}
			fmt.Fprintf(&rows, "| %s | %s | %s | %s | %s | %s | %s |\n", model, measure.title, peer.name,
				summary(theirs, measure.decimals), summary(ours, measure.decimals), summary(ratios, 2), reached)
		}
	}
	return rows.String()
}

// summary gives the median and the range.
func summary(values []float64, decimals int) string {
	return fmt.Sprintf("%.*f (%.*f–%.*f)", decimals, median(values), decimals, slices.Min(values), decimals, slices.Max(values))
}

func median(values []float64) float64 {
	sorted, n := slices.Sorted(slices.Values(values)), len(values)
	return (sorted[(n-1)/2] + sorted[n/2]) / 2
}
