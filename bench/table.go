package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

const speedHeader = "| Model | Measure | Peer | Peer's | verbatim's | verbatim ÷ peer | Reached |\n" +
	"|---|---|---|---|---|---|---|\n"

// A metric is one figure of a sample, as the table shows it.
type metric struct {
	title    string
	decimals int
	of       func(sample) float64
}

// metrics returns the figures to show for c's workload, the main one first.
func (c comparison) metrics() []metric {
	wallTime := metric{title: c.Title + ", s", decimals: 2, of: func(s sample) float64 { return s.seconds }}
	rate := metric{title: c.Title + ", tokens/s", decimals: 1, of: func(s sample) float64 { return s.Main }}
	memory := metric{
		title: "peak memory in " + c.Title + ", MB",
		of:    func(s sample) float64 { return s.megabytes },
	}
	prefillRate := metric{
		title:    "the prefill for " + c.Title + ", tokens/s",
		decimals: 1,
		of:       func(s sample) float64 { return s.Prompt },
	}
	switch {
	case c.WholeProcess:
		return []metric{wallTime, memory}
	case c.Tokens == 0:
		return []metric{rate, memory}
	case c.Prompt > 0 && c.Sequences == 1:
		return []metric{rate, prefillRate}
	}
	return []metric{rate}
}

// speedRows returns a row of the table for each metric and peer. samples is indexed by engine, as c.engines is, and
// then by round. shareOfLimit says how near verbatim's rate came to the machine's limit.
func speedRows(model string, c comparison, samples [][]sample, shareOfLimit string) string {
	var rows strings.Builder
	last := len(samples) - 1 // verbatim
	for index, metric := range c.metrics() {
		reached := ""
		if index == 0 {
			reached = shareOfLimit
		}
		for i, peer := range c.engines[:last] {
			var theirs, ours, ratios []float64
			for round, s := range samples[i] {
				theirs = append(theirs, metric.of(s))
				ours = append(ours, metric.of(samples[last][round]))
				ratios = append(ratios, ours[round]/theirs[round])
			}
			fmt.Fprintf(&rows, "| %s | %s | %s | %s | %s | %s | %s |\n", model, metric.title, peer.name,
				summary(theirs, metric.decimals), summary(ours, metric.decimals), summary(ratios, 2), reached)
		}
	}
	return rows.String()
}

// summary formats the median of some values, and then their range in parentheses.
func summary(values []float64, decimals int) string {
	format := func(x float64) string { return fmt.Sprintf("%.*f", decimals, x) }
	return fmt.Sprintf("%s (%s–%s)", format(median(values)), format(slices.Min(values)), format(slices.Max(values)))
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	n := len(sorted)
	return (sorted[(n-1)/2] + sorted[n/2]) / 2
}

// modelName returns how a table names the model at a path.
func modelName(path string) string { return strings.TrimSuffix(filepath.Base(path), ".gguf") }
