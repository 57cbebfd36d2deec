package generate

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/verbatim/verbatim/internal/checkpoint"
	"github.com/verbatim/verbatim/internal/kernel"
	"github.com/verbatim/verbatim/internal/kv"
	"github.com/verbatim/verbatim/internal/nn"
	"github.com/verbatim/verbatim/internal/sched"
	"github.com/verbatim/verbatim/modelio"
)

var (
	// ErrOutOfMemory is a fault of the run and not of the request, which would
	// succeed with more memory.
	ErrOutOfMemory = errors.New("out of memory")
	// ErrClosed ends the streams of an Engine that has been closed.
	ErrClosed = errors.New("the engine is closed")
)

// Engine runs requests on one model. It is safe for concurrent use.
type Engine struct {
	model   *checkpoint.Checkpoint
	awake   chan struct{} // tells an idle loop to look again
	stopped chan struct{}

	mu       sync.Mutex
	arrivals []*sequence
	closed   bool
	stats    Stats
}

// New loads the model's weights. Close the Engine before the model.
func New(model *modelio.Model, cfg Config) (*Engine, error) {
	l, err := newLoop((*checkpoint.Checkpoint)(model), cfg)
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

func newLoop(model *checkpoint.Checkpoint, cfg Config) (*loop, error) {
	if err := cfg.Check(); err != nil {
		return nil, err
	}
	start := time.Now()
	isa, err := kernel.ISA()
	if err != nil {
		return nil, err
	}
	network, err := nn.Load(model.Spec(), model.Weights(), nn.Config{Threads: cfg.Threads, Quantize: cfg.Quantize, KVType: cfg.KVType})
	if err != nil {
		return nil, err
	}
	cache := kv.New(kv.Config{
		PageTokens: nn.PageTokens,
		PageBytes:  network.PageBytes(),
		// No machine has more pages than this, and their tokens still fit in an int.
		MaxPages: int(min(cmp.Or(cfg.CacheMemory, DefaultCacheMemory)/int64(network.PageBytes()), 1<<40)),
		Share:    !cfg.NoPrefixCache,
	})
	store, err := openStore(model, cache, cfg)
	if err == nil {
		// A broken tokenizer is the model's fault, so it is not left for each request to find.
		_, err = model.Tokenizer()
	}
	if err != nil {
		network.Close()
		return nil, err
	}
	stats := Stats{ISA: isa, Threads: network.Threads(), LoadTime: time.Since(start)}
	return &loop{
		engine:    &Engine{model: model, awake: make(chan struct{}, 1), stopped: make(chan struct{}), stats: stats},
		network:   network,
		cache:     cache,
		elastic:   cfg.CacheMemory == 0,
		store:     store,
		scheduler: sched.New(cache, cmp.Or(cfg.MaxBatchSize, DefaultMaxBatchSize), cmp.Or(cfg.PrefillChunk, DefaultPrefillChunk)),
		stats:     stats,
	}, nil
}

// openStore returns nil if cfg names no folder.
func openStore(model *checkpoint.Checkpoint, cache *kv.Cache, cfg Config) (*kv.Store, error) {
	if cfg.PromptCacheDir == "" {
		return nil, nil
	}
	hash, err := model.SHA256()
	if err != nil {
		return nil, err
	}
	identity := fmt.Sprintf("model %s, numerics %d, quantize %q, kv %s", hash, kernel.Numerics, cfg.Quantize, cmp.Or(cfg.KVType, "f16"))
	store, err := kv.OpenStore(cache, cfg.PromptCacheDir, identity, cmp.Or(cfg.PromptCacheSize, DefaultPromptCacheSize))
	if err != nil {
		return nil, fmt.Errorf("the prompt cache needs a folder that can be written: %w", err)
	}
	return store, nil
}
