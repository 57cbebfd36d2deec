package generate

import (
	"cmp"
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

// New loads the model's weights. Close the Engine before the model and any draft model.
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
	network, cache, err := load(model, cfg)
	if err != nil {
		return nil, err
	}
	store, err := openStore(model, cache, cfg)
	if err == nil {
		// A broken tokenizer is the model's fault, so it is not left for each request to find.
		_, err = model.Tokenizer()
	}
	var drafter *drafter
	if err == nil {
		drafter, err = loadDrafter(model, cache, cfg)
	}
	if err != nil {
		network.Close()
		return nil, err
	}
	stats := Stats{ISA: isa, Threads: network.Threads(), LoadTime: time.Since(start)}
	return &loop{
		engine: &Engine{
			model: model, stretched: stretches(model, cfg.MaxSeqLength),
			awake: make(chan struct{}, 1), stopped: make(chan struct{}), stats: stats,
		},
		runner:     runner{network: network},
		speculates: !cfg.NoSpeculation,
		drafter:    drafter,
		cache:      cache,
		elastic:    cfg.CacheMemory == 0,
		store:      store,
		scheduler:  sched.New(cache, cfg.MaxBatchSize, cfg.PrefillChunk),
		stats:      stats,
	}, nil
}

// load returns a model's network and an empty cache for it.
func load(model *checkpoint.Checkpoint, cfg Config) (*nn.Model, *kv.Cache, error) {
	network, err := nn.Load(model.Spec(), model.Weights(), nn.Config{
		Threads: cfg.Threads, Quantize: cfg.Quantize, KVType: cfg.KVType, Context: cfg.MaxSeqLength,
	})
	if err != nil {
		return nil, nil, err
	}
	return network, kv.New(kv.Config{
		PageTokens: nn.PageTokens,
		PageBytes:  network.PageBytes(),
		StateBytes: network.StateBytes(),
		MaxSpan:    nn.DefaultMaxSpan,
		Rewinds:    network.Rewinds(),
		Limit:      cmp.Or(cfg.CacheMemory, kv.DefaultLimit),
		Share:      !cfg.NoPrefixCache,
	}), nil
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

// openStore returns nil if cfg names no folder.
func openStore(model *checkpoint.Checkpoint, cache *kv.Cache, cfg Config) (*kv.Store, error) {
	if cfg.PromptCacheDir == "" {
		return nil, nil
	}
	hash, err := model.SHA256()
	if err != nil {
		return nil, err
	}
	identity := fmt.Sprintf("model %s, numerics %d, layout %d, quantize %q, kv %s, stretched %t",
		hash, kernel.Numerics, nn.LayoutVersion, cfg.Quantize, cmp.Or(cfg.KVType, "f16"), stretches(model, cfg.MaxSeqLength))
	store, err := kv.OpenStore(cache, cfg.PromptCacheDir, identity, cmp.Or(cfg.PromptCacheSize, kv.DefaultStoreLimit))
	if err != nil {
		return nil, fmt.Errorf("the prompt cache needs a folder that can be written: %w", err)
	}
	return store, nil
}
