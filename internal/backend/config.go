package backend

import (
	"cmp"
	"fmt"

	"github.com/verbatim/verbatim/internal/adapter"
	"github.com/verbatim/verbatim/internal/arch"
	"github.com/verbatim/verbatim/internal/layers"
	"github.com/verbatim/verbatim/internal/pool"
	"github.com/verbatim/verbatim/internal/quant"
	"github.com/verbatim/verbatim/internal/weights"
)

// DefaultMaxSpan is what a Config.MaxSpan of 0 stands for.
const DefaultMaxSpan = 256

// Config says how to load a model.
type Config struct {
	Threads  int    // 0 stands for pool.DefaultThreads
	Quantize string // "", "q8_0" or "q4_0"
	KVType   string // "f16" (or "") or "f32"
	MaxSpan  int    // the most tokens that one Span will hold, in a model with a state
	// Context is the length that the user asked for, or 0. Above LongRoPE's original context it changes the result.
	Context int
	// Adapter is nil for none.
	Adapter *adapter.Fitted
	// ExpertsOnDisk leaves routed experts in the mapped file, to be read as tokens choose them. It changes no result.
	ExpertsOnDisk bool
	// Workers, unless nil, takes the place of Threads. Models that never run at the same time can share one pool.
	Workers *pool.Pool
}

// StartWorkers returns the pool for a back end to run on. The back end must close it.
func (c Config) StartWorkers() *pool.Pool {
	switch {
	case c.Workers != nil:
		return c.Workers.Share()
	case c.Threads > 0:
		return pool.New(c.Threads)
	}
	return pool.New(pool.DefaultThreads())
}

var (
	quantizeTypes = map[string]quant.Type{"": quant.F32, "q8_0": quant.Q8_0, "q4_0": quant.Q4_0}
	kvTypes       = map[string]quant.Type{"": quant.F16, "f16": quant.F16, "f32": quant.F32}
)

// Prepare does the part of loading that all back ends share: it finds the model's weights and lays out its blocks.
func Prepare(spec *arch.Spec, tensors *weights.Set, cfg Config) (*layers.Model, *Layout, error) {
	if _, ok := quantizeTypes[cfg.Quantize]; !ok {
		return nil, nil, fmt.Errorf("cannot quantise to %q: use q8_0 or q4_0", cfg.Quantize)
	}
	if _, ok := kvTypes[cfg.KVType]; !ok {
		return nil, nil, fmt.Errorf("unknown cache type %q: use f16 or f32", cfg.KVType)
	}
	model, err := layers.Bind(spec, tensors, cfg.options(spec))
	if err != nil {
		return nil, nil, err
	}
	return model, cfg.layout(spec), nil
}

// Sizes returns the memory that a model needs for its weights, for a page and for a state, without loading it.
func Sizes(spec *arch.Spec, tensors *weights.Set, cfg Config) (weightBytes, pageBytes, stateBytes int64) {
	layout := cfg.layout(spec)
	return layers.WeightBytes(spec, tensors, cfg.options(spec)), int64(layout.PageBytes), int64(layout.StateBytes)
}

func (c Config) options(spec *arch.Spec) layers.Options {
	return layers.Options{
		Quantize:      quantizeTypes[c.Quantize],
		LongRoPE:      c.Context > spec.Context,
		Adapter:       c.Adapter,
		ExpertsOnDisk: c.ExpertsOnDisk,
	}
}

func (c Config) layout(spec *arch.Spec) *Layout {
	kvType := kvTypes[c.KVType]
	if spec.Float32Cache {
		kvType = quant.F32
	}
	return newLayout(spec, kvType, cmp.Or(c.MaxSpan, DefaultMaxSpan))
}
