package generate

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/verbatim/verbatim/internal/backend"
	"github.com/verbatim/verbatim/internal/draft"
	"github.com/verbatim/verbatim/internal/kv"
	"github.com/verbatim/verbatim/internal/sched"
)

// diskPollTime is how often an idle loop looks whether a sequence has waited too long for the disk.
const diskPollTime = 100 * time.Millisecond

// loop is the state of an Engine's own goroutine. It never waits for a reader or for the disk.
type loop struct {
	engine     *Engine
	weights    *heldWeights
	backend    backend.Backend
	cache      *kv.Cache
	scheduler  *sched.Scheduler
	store      *kv.Store    // nil without a folder
	draftModel *draft.Model // nil without one
	speculates bool
	costs      draft.Costs
	timesSteps bool // so that drafts are priced by the clock

	// The cache's limit rises for a sequence that needs more by itself, up to maxCacheLimit.
	// shortage tells the user why it rises no further.
	maxCacheLimit int64
	shortage      string

	maskTimePerRow time.Duration

	live   []*sequence // those in the scheduler's queue
	scored recentScores
	stats  Stats

	// These describe the latest step.
	spans      []sched.Span
	batch      []backend.Span // the same spans, as the back end takes them
	stepTime   time.Duration
	awaitsDisk bool

	// useLogits is made once, because a function that goes through an interface would be allocated at each step.
	useLogits func(span, row int, logits []float32)
}

// run turns the loop until the engine stops.
func (l *loop) run() {
	defer l.close()
	for {
		stopErr := l.receive()
		l.prepareMasks()
		l.review(stopErr)
		l.deliver()
		if stopErr != nil {
			return
		}
		ran := l.step()
		if !ran {
			l.idle()
			continue
		}
		l.deliver()
		// The pool's workers may have every other processor, and readers should
		// not have to wait for one of them to be preempted.
		runtime.Gosched()
	}
}

// close frees all that the loop has, even if it is only partly loaded.
func (l *loop) close() {
	if l.draftModel != nil {
		l.draftModel.Close()
	}
	if l.backend != nil {
		l.cache.Close()
		l.backend.Close()
	}
	l.weights.release()
	if l.store != nil {
		l.store.Close()
	}
	close(l.engine.stopped)
}

// idle waits until a step may be possible again.
func (l *loop) idle() {
	moreCanStart := l.vacancies() > 0 && l.engine.Stats().Sequences > len(l.live)
	switch {
	case moreCanStart || slices.ContainsFunc(l.live, (*sequence).awaitsMask):
		runtime.Gosched()
	case l.awaitsDisk:
		select {
		case <-l.engine.awake:
		case <-time.After(diskPollTime):
		}
	default:
		<-l.engine.awake
	}
}

// vacancies returns how many more requests the scheduler has use for.
func (l *loop) vacancies() int {
	free := l.scheduler.Capacity()
	for _, seq := range l.live {
		if !seq.blocked() && !seq.scoresAnswers() {
			free--
		}
	}
	return free
}

// receive queues the requests whose turn is near. Once the engine has stopped, it returns the reason.
func (l *loop) receive() (stopErr error) {
	arrivals, stopErr := l.engine.take(l.vacancies(), l.scheduler.GroupVacancies())
	for _, seq := range arrivals {
		if seq.scores != nil && l.cache.Share {
			l.scored.add(seq.scores)
		}
		hasChoices := seq.answers.tree != nil && !seq.hasLabels && !seq.scoresAnswers()
		if hasChoices && len(seq.answers.tree.branches) > 0 {
			seq.Fork = seq.promptLength // Sequences that score its choices start there.
		}
		if seq.scoresAnswers() {
			l.scheduler.AddEarly(&seq.Sequence)
		} else {
			l.scheduler.Add(&seq.Sequence)
		}
		l.live = append(l.live, seq)
	}
	return stopErr
}

// review fails the sequences that cannot go on, and parks those that have to wait.
func (l *loop) review(stopErr error) {
	for _, seq := range l.live {
		// A draft may need a backup of the state.
		wanted := l.cache.Need(len(seq.Tokens)+len(seq.Draft)) + int64(l.cache.StateBytes)
		l.cache.Limit = max(l.cache.Limit, min(wanted, l.maxCacheLimit))
		need := l.cache.Need(len(seq.Tokens))
		switch {
		case seq.ended(): // its last mask has just been made
		case stopErr != nil:
			seq.fail(stopErr)
		case seq.ctx.Err() != nil:
			seq.fail(seq.ctx.Err())
		case need > l.cache.Limit && seq.unsettled == nil:
			seq.fail(fmt.Errorf("%w: a sequence of %d tokens needs %d bytes of cache, which is more than %s",
				ErrOutOfMemory, len(seq.Tokens), need, l.shortage))
		default:
			seq.Parked = seq.awaitsScores() || seq.blocked()
		}
	}
}

// step runs one forward pass, and reports whether any sequence could take part.
func (l *loop) step() bool {
	start := time.Now()
	l.spans = nil
	running := l.admit()
	if len(running) == 0 {
		return false
	}
	err := l.compute(running)
	if err != nil {
		err = fmt.Errorf("%w: %w", backend.ErrFailed, err)
	}
	if err := l.weights.check(err); err != nil {
		l.abort(err)
		return true
	}
	l.savePrompts()
	l.stepTime = time.Since(start)
	l.count(l.stepTime)
	return true
}

// compute drafts, plans and runs a step. An error is a back end's.
func (l *loop) compute(running []*sched.Sequence) error {
	if l.speculates {
		if err := l.speculate(running); err != nil {
			return err
		}
	}
	spans, err := l.scheduler.Plan()
	if starved, ok := errors.AsType[*sched.StarvedError](err); ok {
		seq := owner(starved.Sequence)
		seq.fail(fmt.Errorf("%w: the system has none for a sequence of %d tokens: shorten it, or free some (%w)",
			ErrOutOfMemory, len(seq.Tokens), starved.Err))
		return nil
	}
	l.spans = spans
	for _, span := range spans {
		owner(span.Sequence).maskTime = l.maskTimePerRow * time.Duration(span.Logits)
	}
	l.batch = sched.AppendBatch(l.batch[:0], spans)
	start := time.Now()
	if err := l.backend.Forward(l.batch, l.useLogits); err != nil {
		return err
	}
	if l.timesSteps {
		l.timeDrafts(time.Since(start))
	}
	l.scheduler.Commit()
	return nil
}

// giveLogits hands a row of logits to its sequence. It runs on the back end's threads, each span's rows in order.
func (l *loop) giveLogits(index, row int, logits []float32) {
	span := l.spans[index]
	firstWanted := span.Start + len(span.Tokens) - span.Logits
	owner(span.Sequence).handleLogits(firstWanted+row, logits)
}

// abort ends every stream with err, after a step whose results cannot be trusted. What earlier steps gave has been
// delivered already, and stays good.
func (l *loop) abort(err error) {
	for _, seq := range l.live {
		seq.picks = nil
		seq.fail(err)
	}
	l.engine.stop(err)
}

// admit chooses the sequences of a step. One whose prompt is being read from the disk leaves its place to another.
func (l *loop) admit() []*sched.Sequence {
	l.awaitsDisk = false
	for {
		running := l.scheduler.Admit()
		ready := l.restorePrompts(running)
		if ready {
			return running
		}
		l.awaitsDisk = true
	}
}

// restorePrompts parks the sequences that have to wait for the disk, and reports whether none has.
func (l *loop) restorePrompts(running []*sched.Sequence) (ready bool) {
	ready = true
	for _, member := range running {
		seq := owner(member)
		if seq.stored == nil || seq.reached > 0 {
			continue
		}
		restored, done := l.store.Restore(&seq.KV, seq.stored)
		l.stats.DiskTokens += restored
		if !done {
			seq.Parked = true
			ready = false
		}
	}
	return ready
}

func (l *loop) savePrompts() {
	for _, span := range l.spans {
		if seq := owner(span.Sequence); seq.stored != nil {
			l.store.Save(&seq.KV, seq.stored)
		}
	}
}

// remove frees what an ended sequence holds.
func (l *loop) remove(seq *sequence) {
	if seq.stored != nil {
		l.store.Cancel(&seq.KV, seq.stored)
	}
	l.scheduler.Remove(&seq.Sequence)
	if l.draftModel != nil {
		l.draftModel.Remove(&seq.guesser.model)
	}
}

// deliver frees what has ended and hands out what is new. It holds the lock
// throughout, so that a reader never has a chunk that Stats has yet to count.
func (l *loop) deliver() {
	l.engine.mu.Lock()
	defer l.engine.mu.Unlock()
	l.releaseParents()
	for _, seq := range l.live {
		if seq.ended() {
			l.remove(seq)
		}
		l.countPicks(seq)
		seq.flush()
	}
	l.live = slices.DeleteFunc(l.live, (*sequence).ended)
	if len(l.live) == 0 && l.engine.waiting.Len() == 0 {
		l.cache.Trim()
		if l.draftModel != nil {
			l.draftModel.Cache.Trim()
		}
	}
	l.engine.stats = l.totals()
}
