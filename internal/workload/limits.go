package workload

import (
	"fmt"
	"time"

	"github.com/verbatim/verbatim/generate"
	"github.com/verbatim/verbatim/internal/checkpoint"
	"github.com/verbatim/verbatim/internal/kernel"
	"github.com/verbatim/verbatim/internal/mem"
	"github.com/verbatim/verbatim/internal/nn"
	"github.com/verbatim/verbatim/internal/pool"
	"github.com/verbatim/verbatim/modelio"
)

// Limits are the most that some threads of this machine can do in a second.
type Limits struct {
	Bytes        float64 // read from memory
	MultiplyAdds float64 // in float32
}

// MeasureLimits takes about a second. Each figure is the best of several tries.
func MeasureLimits(threads int) (Limits, error) {
	const size, piece, tries = 1 << 30, 1 << 20, 5 // far more than any cache holds
	memory, err := mem.Alloc(size)
	if err != nil {
		return Limits{}, err
	}
	defer mem.Free(memory)
	workers := pool.New(threads)
	defer workers.Close()
	timed := func(tasks int, do func(task int)) float64 {
		start := time.Now()
		workers.Run(tasks, pool.Func(func(_, task int) { do(task) }))
		return time.Since(start).Seconds()
	}
	// Until they are written, all pages are the same page of zeros.
	timed(size/piece, func(task int) { clear(memory[task*piece:][:piece]) })

	var limits Limits
	spins, each := 256*threads, kernel.SpinMultiplyAdds()
	for range tries {
		limits.Bytes = max(limits.Bytes, size/timed(size/piece, func(task int) { kernel.Read(memory[task*piece:][:piece]) }))
		limits.MultiplyAdds = max(limits.MultiplyAdds, float64(spins)*float64(each)/timed(spins, func(int) { kernel.SpinMultiplyAdds() }))
	}
	return limits, nil
}

func (l Limits) String() string {
	return fmt.Sprintf("reads %.1f GB/s and peaks at %.0f billion float32 multiply-adds a second", l.Bytes/1e9, l.MultiplyAdds/1e9)
}

// Share returns how near a rate comes to the limit that bounds it, and that limit's name. One sequence's
// decoding reads all weights and its cache for each token. Other work multiplies each token with each
// weight of the layers; block weights do that in integers, and so can pass the float32 peak.
// For a mixture of experts, which uses only some weights for a token, the share is too high.
func (w Workload) Share(rate float64, model *modelio.Model, cfg generate.Config, l Limits) (share float64, of string) {
	c := checkpoint.Of(model)
	if w.Tokens > 0 && w.Sequences == 1 {
		weights, page, state := nn.Memory(c.Spec(), c.Weights(), nn.Config{Quantize: cfg.Quantize, KVType: cfg.KVType, MaxSpan: 1})
		bytes := weights + int64(w.Prompt+w.Tokens/2)*page/nn.PageTokens
		if w.Prompt > 0 {
			bytes += state
		}
		return rate * float64(bytes) / l.Bytes, "bandwidth"
	}
	weights := model.Info().Parameters
	if w.Tokens == 0 {
		weights -= int64(c.Spec().Vocab) * int64(c.Spec().Width)
	}
	return rate * float64(weights) / l.MultiplyAdds, "float32 peak"
}
