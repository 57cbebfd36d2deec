package generate

import (
	"cmp"
	"fmt"
	"time"

	"github.com/verbatim/verbatim/internal/backend"
	"github.com/verbatim/verbatim/internal/checkpoint"
	"github.com/verbatim/verbatim/internal/draft"
	"github.com/verbatim/verbatim/internal/identity"
	"github.com/verbatim/verbatim/internal/kernel"
	"github.com/verbatim/verbatim/internal/kv"
	"github.com/verbatim/verbatim/internal/mem"
	"github.com/verbatim/verbatim/internal/pool"
	"github.com/verbatim/verbatim/internal/sched"
)

// newLoop loads a model, and returns a loop that has yet to be run.
func newLoop(model *checkpoint.Checkpoint, cfg Config, memory mem.Limit) (*loop, error) {
	if err := cfg.Check(); err != nil {
		return nil, err
	}
	start := time.Now()
	if _, err := kernel.ISA(); err != nil { // The sampler needs the kernels, whatever the back end.
		return nil, err
	}
	memory, err := cfg.memoryLimit(memory)
	if err != nil {
		return nil, err
	}
	weights, err := holdWeights(model, cfg)
	if err != nil {
		return nil, err
	}
	budget, err := planMemory(model, cfg, memory)
	if err != nil {
		weights.release()
		return nil, err
	}

	l := &loop{
		engine: &Engine{
			model:    model,
			longRoPE: usesLongRoPE(model, cfg.MaxSeqLength),
			awake:    make(chan struct{}, 1),
			stopped:  make(chan struct{}),
		},
		weights:        weights,
		speculates:     !cfg.NoSpeculation,
		costs:          draft.NewCosts(),
		timesSteps:     budget.modelBytes >= leastBytesToTime,
		maskTimePerRow: defaultMaskTimePerRow,
	}
	l.useLogits = l.giveLogits
	if err := l.load(model, cfg, budget); err != nil {
		err = weights.check(err)
		l.close()
		return nil, err
	}
	device := l.backend.Device()
	l.stats = Stats{ISA: device.Name, Threads: device.Threads, LoadTime: time.Since(start)}
	l.engine.stats = l.stats
	return l, nil
}

// load gives the loop its models and caches. If it fails, close frees what it has made so far.
func (l *loop) load(model *checkpoint.Checkpoint, cfg Config, budget cacheBudget) error {
	var err error
	workers := backend.Config{Threads: cfg.Threads}.StartWorkers()
	defer workers.Close() // Each model holds a share of its own.
	l.backend, l.cache, err = loadBackend(model, cfg, workers)
	if err != nil {
		return err
	}
	l.cache.Limit = budget.limit
	l.scheduler = sched.New(l.cache, cfg.MaxBatchSize, cfg.PrefillChunk)

	// A broken tokenizer is the model's fault, so it is not left for each request to find.
	if _, err := model.Tokenizer(); err != nil {
		return err
	}
	l.draftModel, err = loadDraftModel(model, l.cache, cfg, workers)
	if err != nil {
		return err
	}
	l.maxCacheLimit = l.cache.Limit + budget.reserve
	l.shortage = budget.shortage(l.draftModel != nil)

	l.store, err = openStore(model, l.cache, cfg, l.engine.wake)
	l.engine.store = l.store
	return err
}

// loadBackend returns a loaded model and an empty cache for it, whose limit is yet to be set.
func loadBackend(model *checkpoint.Checkpoint, cfg Config, workers *pool.Pool) (backend.Backend, *kv.Cache, error) {
	load, err := cfg.loader()
	if err != nil {
		return nil, nil, err
	}
	spec := specFor(model.Spec(), cmp.Or(cfg.Numerics, identity.LatestNumerics))
	loaded, err := load(spec, model.Weights(), backend.Config{
		Workers:  workers,
		Quantize: cfg.Quantize,
		KVType:   cfg.KVType,
		Context:  cfg.MaxSeqLength,

		Adapter:       model.Adapter().Fitted(),
		ExpertsOnDisk: cfg.ExpertsOnDisk,
	})
	if err != nil {
		return nil, nil, err
	}
	layout := loaded.Layout()
	cache := kv.New(kv.Config{
		Memory:     loaded,
		PageTokens: backend.PageTokens,
		PageBytes:  layout.PageBytes,
		StateBytes: layout.StateBytes,
		MaxSpan:    layout.MaxSpan,
		Rewinds:    layout.Rewinds(),
		Share:      !cfg.NoPrefixCache,
	})
	return loaded, cache, nil
}

// openStore returns nil if cfg names no folder.
func openStore(model *checkpoint.Checkpoint, cache *kv.Cache, cfg Config, wake func()) (*kv.Store, error) {
	if cfg.PromptCacheDir == "" {
		return nil, nil
	}
	hash, err := model.SHA256()
	if err != nil {
		return nil, err
	}
	adapterHash, err := model.AdapterSHA256()
	if err != nil {
		return nil, err
	}
	id := cfg.identity(hash).WithAdapter(adapterHash)
	store, err := kv.OpenStore(cache, kv.StoreConfig{
		Dir:        cfg.PromptCacheDir,
		Limit:      cmp.Or(cfg.PromptCacheSize, kv.DefaultStoreLimit),
		Identity:   id.CacheKey(backend.LayoutVersion, usesLongRoPE(model, cfg.MaxSeqLength)),
		StepTokens: min(cmp.Or(cfg.PrefillChunk, sched.DefaultChunk), model.Spec().Context),
		Wake:       wake,
	})
	if err != nil {
		return nil, fmt.Errorf("the prompt cache needs a folder that can be written: %w", err)
	}
	return store, nil
}
