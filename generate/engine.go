package generate

import (
	"sync"

	"github.com/verbatim/verbatim/internal/checkpoint"
	"github.com/verbatim/verbatim/internal/mem"
	"github.com/verbatim/verbatim/modelio"
)

// Engine runs requests on one model. It is safe for concurrent use.
type Engine struct {
	model     *checkpoint.Checkpoint
	stretched bool
	awake     chan struct{} // tells an idle loop to look again
	stopped   chan struct{}

	vocabulary lazyVocabulary

	mu       sync.Mutex
	arrivals []*sequence
	closed   bool
	stats    Stats
}

// New loads the model's weights. They stay mapped until the Engine is closed, even if
// the model is closed first.
//
// Weights that would not fit in the machine's memory, or under its container's
// limit, are refused with [ErrOutOfMemory] before any is read.
func New(model *modelio.Model, cfg Config) (*Engine, error) {
	l, err := newLoop(checkpoint.Of(model), cfg, mem.ProcessLimit())
	if err != nil {
		return nil, err
	}
	go l.run()
	return l.engine, nil
}

// Close waits for the step in progress, ends unfinished streams with
// [ErrClosed], and frees the Engine's memory and threads.
func (e *Engine) Close() {
	e.mu.Lock()
	e.closed = true
	e.mu.Unlock()
	e.wake()
	<-e.stopped
}

func (e *Engine) submit(seq *sequence) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed {
		return ErrClosed
	}
	e.arrivals = append(e.arrivals, seq)
	e.wake()
	return nil
}

func (e *Engine) wake() {
	select {
	case e.awake <- struct{}{}:
	default:
	}
}

// stretches reports whether a length selects LongRoPE's second set of frequencies.
func stretches(model *checkpoint.Checkpoint, length int) bool {
	spec := model.Spec()
	return spec.LongContext > 0 && length > spec.Context
}

// checkLength refuses a request that would get other bits from an engine made for it.
func (e *Engine) checkLength(length int) error {
	switch original := e.model.Spec().Context; {
	case stretches(e.model, length) == e.stretched:
		return nil
	case e.stretched:
		return badSetting("max_seq_length", "must be above %d, as the whole run's is: this model computes differently above that length", original)
	default:
		return badSetting("max_seq_length", "%d must be set for the whole run: this model computes differently above %d", length, original)
	}
}
