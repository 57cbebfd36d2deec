package nn

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/verbatim/verbatim/internal/backend"
	"github.com/verbatim/verbatim/internal/pool"
)

// A timingRunner has a pass cut its work for some threads, and then runs and times the tasks one by one.
type timingRunner struct {
	threads int
	// phases holds the shortest time of each task in any repeat of the pass, which leaves out interruptions.
	phases  [][]time.Duration
	next    int           // the phase that is due
	inTasks time.Duration // of this repeat
}

func (r *timingRunner) Threads() int { return r.threads }

func (r *timingRunner) Close() {}

func (r *timingRunner) Run(tasks int, job pool.Job) {
	if r.next == len(r.phases) {
		r.phases = append(r.phases, slices.Repeat([]time.Duration{time.Hour}, tasks))
	}
	times := r.phases[r.next]
	r.next++
	start := time.Now()
	var elapsed time.Duration
	for task := range tasks {
		job.Do(0, task)
		now := time.Since(start)
		times[task] = min(times[task], now-elapsed)
		elapsed = now
	}
	r.inTasks += time.Since(start)
}

// scalingBound returns how much faster a pass would be on some threads than on one, if each task went to the first
// thread that was free.
func scalingBound(b *testing.B, m *Model, threads int, spans []backend.Span) float64 {
	r := &timingRunner{threads: threads}
	defer m.pass.runOn(m.pass.pool)
	m.pass.runOn(r)
	betweenPhases := time.Hour
	for range 5 {
		r.next = 0
		r.inTasks = 0
		start := time.Now()
		require.NoError(b, m.Forward(spans, func(int, int, []float32) {}))
		betweenPhases = min(betweenPhases, time.Since(start)-r.inTasks)
	}
	alone, together := betweenPhases, betweenPhases
	for _, times := range r.phases {
		busy := make([]time.Duration, threads)
		for _, t := range times {
			alone += t
			busy[slices.Index(busy, slices.Min(busy))] += t
		}
		together += slices.Max(busy)
	}
	return float64(alone) / float64(together)
}

// BenchmarkScalingBound reports the most that many threads could speed up a pass over the GGUF file that
// VERBATIM_BENCH_MODEL names. It takes barriers to be free and memory to be endlessly fast, so one core can measure it.
func BenchmarkScalingBound(b *testing.B) {
	path := os.Getenv("VERBATIM_BENCH_MODEL")
	if path == "" {
		b.Skip("VERBATIM_BENCH_MODEL names no file")
	}
	m := open(b, path).load(b, backend.Config{Threads: 1})
	makeAllPanels(m)
	for _, work := range []struct {
		name                       string
		sequences, context, tokens int
	}{
		{name: "decode", sequences: 1, context: 64, tokens: 1},
		{name: "32 sequences", sequences: 32, context: 64, tokens: 1},
		{name: "prefill", sequences: 1, tokens: 512},
	} {
		var spans []backend.Span
		for range work.sequences {
			s := newText(b, m, randomTokens(1, work.context+work.tokens))
			if work.context > 0 {
				forward([]*text{s}, s.span(work.context, 0))
			}
			spans = append(spans, s.span(work.tokens, 1))
		}
		b.Run(work.name, func(b *testing.B) {
			for b.Loop() {
				for _, threads := range []int{16, 64, 192} {
					b.ReportMetric(scalingBound(b, m, threads, spans), fmt.Sprintf("times/%d-threads", threads))
				}
			}
		})
	}
}
