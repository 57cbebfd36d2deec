package generate

import (
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/verbatim/verbatim/internal/kv"
	"github.com/verbatim/verbatim/internal/nn"
	"github.com/verbatim/verbatim/internal/sched"
)

// loop is the state of an Engine's own goroutine. It never waits for a reader.
type loop struct {
	engine *Engine
	runner
	release    func() // the models' weights
	cache      *kv.Cache
	ceiling    int64     // how far the cache's limit gives way to a sequence that needs more by itself
	shortage   string    // why it gives no further
	store      *kv.Store // nil without a folder
	scheduler  *sched.Scheduler
	speculates bool
	drafter    *drafter // nil without a draft model
	scored     recentScores
	live       []*sequence
	spans      []sched.Span
	stats      Stats
}

func (l *loop) run() {
	defer close(l.engine.stopped)
	defer l.release()
	defer l.network.Close()
	defer l.cache.Close()
	defer l.drafter.close()
	for open := true; open; {
		open = l.receive()
		l.review(open)
		l.deliver()
		if l.step() {
			l.deliver()
			// The pool's workers may have every other processor, and readers should
			// not have to wait for one of them to be preempted.
			runtime.Gosched()
		} else if open {
			<-l.engine.awake
		}
	}
}

// receive queues the requests that have arrived, and reports whether more may.
func (l *loop) receive() (open bool) {
	e := l.engine
	e.mu.Lock()
	arrivals, closed := e.arrivals, e.closed
	e.arrivals = nil
	e.mu.Unlock()
	for _, seq := range arrivals {
		if seq.scores != nil && l.cache.Share {
			l.scored.add(seq.scores)
		}
		if seq.room > 0 && slices.ContainsFunc(seq.choices.choices, func(ids []int) bool { return len(ids) > 1 }) {
			seq.Fork = seq.promptLength // Sequences that score its choices start there.
		}
		if scoresAChoice := seq.scores != nil && seq.scores.from > 0; scoresAChoice {
			l.scheduler.AddFirst(&seq.Sequence)
		} else {
			l.scheduler.Add(&seq.Sequence)
		}
		l.live = append(l.live, seq)
	}
	return !closed
}

// review fails the sequences that cannot go on, and parks those that have to wait.
func (l *loop) review(open bool) {
	for _, seq := range l.live {
		// A draft may need a backup of the state.
		wanted := l.cache.Need(len(seq.Tokens)+len(seq.Draft)) + int64(l.cache.StateBytes)
		l.cache.Limit = max(l.cache.Limit, min(wanted, l.ceiling))
		switch need := l.cache.Need(len(seq.Tokens)); {
		case !open:
			seq.fail(ErrClosed)
		case seq.ctx.Err() != nil:
			seq.fail(seq.ctx.Err())
		case need > l.cache.Limit:
			seq.fail(fmt.Errorf("%w: a sequence of %d tokens needs %d bytes of cache, which is more than %s",
				ErrOutOfMemory, len(seq.Tokens), need, l.shortage))
		default:
			seq.Parked = seq.awaitsScores() || len(seq.out) >= backlog
		}
	}
}

// step runs one forward pass, and reports whether any sequence could take part.
func (l *loop) step() bool {
	start := time.Now()
	batch := l.scheduler.Admit()
	if len(batch) == 0 {
		return false
	}
	l.restorePrompts(batch)
	var err error
	if l.speculates {
		err = l.speculate(batch)
	}
	if err == nil {
		l.spans, err = l.scheduler.Plan()
	}
	if err != nil {
		for _, seq := range l.live {
			seq.fail(fmt.Errorf("%w: lower the cache memory or the batch size (%w)", ErrOutOfMemory, err))
		}
		return true
	}
	l.forward(l.spans, l.use)
	l.scheduler.Commit()
	l.savePrompts()
	l.count(time.Since(start))
	return true
}

// runner takes a network through planned steps.
type runner struct {
	network *nn.Model
	rows    []nn.Span
}

func (r *runner) forward(spans []sched.Span, use func(span, row int, logits []float32)) {
	r.rows = r.rows[:0]
	for _, span := range spans {
		memory := &span.Sequence.State
		r.rows = append(r.rows, nn.Span{Pages: memory.Pages(), State: memory.State(), Start: span.Start, Tokens: span.Tokens, Logits: span.Logits})
	}
	r.network.Forward(r.rows, use)
}

// use runs on the pool's workers, each span's rows in order.
func (l *loop) use(index, row int, logits []float32) {
	span := l.spans[index]
	owner(span.Sequence).see(span.Start+len(span.Tokens)-span.Logits+row, logits)
}

func (l *loop) restorePrompts(batch []*sched.Sequence) {
	for _, seq := range batch {
		if l.store != nil && owner(seq).reached == 0 {
			l.stats.DiskTokens += l.store.Restore(&seq.State, seq.Tokens[:seq.Wanted])
		}
	}
}

func (l *loop) savePrompts() {
	for _, span := range l.spans {
		seq := owner(span.Sequence)
		if l.store != nil && seq.reached < seq.promptLength {
			if err := l.store.Save(&seq.State, seq.Tokens[:seq.promptLength]); err != nil {
				l.stats.PromptCacheError = err
			}
		}
	}
}

// deliver frees what has ended and hands out what is new. It holds the lock
// throughout, so that a reader never has a chunk that Stats has yet to count.
func (l *loop) deliver() {
	l.engine.mu.Lock()
	defer l.engine.mu.Unlock()
	l.live = slices.DeleteFunc(l.live, func(seq *sequence) bool {
		if seq.ended() {
			l.scheduler.Remove(&seq.Sequence)
			if l.drafter != nil {
				l.drafter.Forget(&seq.guesser.shadow)
			}
		}
		seq.flush()
		return seq.ended()
	})
	if len(l.live) == 0 {
		l.cache.Trim()
		if l.drafter != nil {
			l.drafter.Cache.Trim()
		}
	}
	l.engine.stats = l.totals()
}
