package main

import (
	"fmt"
	"slices"
	"strings"
)

const speedHeader = "| Model | Measure | Peer | Peer's | verbatim's | verbatim ÷ peer |\n|---|---|---|---|---|---|\n"

// measure is one figure of a sample.
type measure struct {
	title    string
	decimals int
	of       func(sample) float64
}

func (w workload) measures() []measure {
	if w.cold {
		return []measure{{w.title + ", s", 2, func(s sample) float64 { return s.seconds }}}
	}
	measures := []measure{{w.title + ", tokens/s", 1, func(s sample) float64 { return s.tokensPerSecond }}}
	if w.tokens == 0 {
		measures = append(measures, measure{"peak memory in " + w.title + ", MB", 0, func(s sample) float64 { return s.megabytes }})
	}
	return measures
}

// speedRows has a row for each measure and peer. samples follows m.contenders.
func speedRows(model string, m match, samples [][]sample) string {
	var rows strings.Builder
	last := len(samples) - 1
	for _, measure := range m.measures() {
		for i, peer := range m.contenders[:last] {
			var theirs, ours, ratios []float64
			for round, s := range samples[i] {
				theirs = append(theirs, measure.of(s))
				ours = append(ours, measure.of(samples[last][round]))
				ratios = append(ratios, ours[round]/theirs[round])
			}
			fmt.Fprintf(&rows, "| %s | %s | %s | %s | %s | %s |\n", model, measure.title, peer.name,
				summary(theirs, measure.decimals), summary(ours, measure.decimals), summary(ratios, 2))
		}
	}
	return rows.String()
}

// summary gives the median and the range.
func summary(values []float64, decimals int) string {
	sorted, n := slices.Sorted(slices.Values(values)), len(values)
	median := (sorted[(n-1)/2] + sorted[n/2]) / 2
	return fmt.Sprintf("%.*f (%.*f–%.*f)", decimals, median, decimals, sorted[0], decimals, sorted[n-1])
}
