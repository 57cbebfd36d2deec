package nn

import (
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
	phases   [][]time.Duration
	next     int           // the phase that is due
	inPhases time.Duration // of this repeat

	betweenPhases time.Duration // the least of any repeat
}

func (r *timingRunner) Threads() int { return r.threads }

func (r *timingRunner) Close() {}

func (r *timingRunner) Run(tasks int, job pool.Job) {
	if ranged, ok := job.(pool.RangeJob); ok && r.threads == 1 {
		r.Run(1, pool.Func(func(_, _ int) { ranged.DoRange(0, 0, tasks) }))
		return
	}
	entered := time.Now()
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
	r.inPhases += time.Since(entered)
}

// timePass runs a pass on a runner.
func (r *timingRunner) timePass(b *testing.B, m *Model, spans []backend.Span) {
	original := m.pass.pool
	defer func() { m.pass.pool = original }()
	m.pass.pool = r // Every task runs as worker 0, so the one worker's memory is enough.
	r.next = 0
	r.inPhases = 0
	start := time.Now()
	require.NoError(b, m.Forward(spans, func(int, int, []float32) {}))
	r.betweenPhases = min(r.betweenPhases, time.Since(start)-r.inPhases)
}

// idealTime returns how long the pass would take on some threads, if each task went to the first that was free.
func (r *timingRunner) idealTime(threads int) float64 {
	total := r.betweenPhases
	for _, times := range r.phases {
		busy := make([]time.Duration, threads)
		for _, t := range times {
			busy[slices.Index(busy, slices.Min(busy))] += t
		}
		total += slices.Max(busy)
	}
	return total.Seconds()
}

// BenchmarkScalingBound reports the most that 64 threads could speed up a pass over the GGUF file that
// VERBATIM_BENCH_MODEL names. It takes barriers to be free and memory to be endlessly fast, so one core can measure it.
// Finer tasks cost more in all, so the gain over one thread's own pass is less than that over the same tasks in a row.
func BenchmarkScalingBound(b *testing.B) {
	const threads = 64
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
				alone := &timingRunner{threads: 1, betweenPhases: time.Hour}
				many := &timingRunner{threads: threads, betweenPhases: time.Hour}
				for range 7 {
					alone.timePass(b, m, spans)
					many.timePass(b, m, spans)
				}
				b.ReportMetric(many.idealTime(1)/many.idealTime(threads), "times-the-same-tasks")
				b.ReportMetric(alone.idealTime(1)/many.idealTime(threads), "times-one-thread")
			}
		})
	}
}
