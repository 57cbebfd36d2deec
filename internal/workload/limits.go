package workload

import (
	"fmt"
	"time"

	"github.com/verbatim/verbatim/generate"
	"github.com/verbatim/verbatim/internal/backend"
	"github.com/verbatim/verbatim/internal/checkpoint"
	"github.com/verbatim/verbatim/internal/kernel"
	"github.com/verbatim/verbatim/internal/mem"
	"github.com/verbatim/verbatim/internal/pool"
	"github.com/verbatim/verbatim/modelio"
)

// Limits are the most that a number of threads can do in a second on this machine.
type Limits struct {
	Bytes        float64 // read from memory
	MultiplyAdds float64 // in float32
}

// MeasureLimits measures the limits for a number of threads, which takes about a second. Each figure is the best of
// several tries.
func MeasureLimits(threads int) (Limits, error) {
	const tries = 5
	p, err := NewProbe(threads)
	if err != nil {
		return Limits{}, err
	}
	defer p.Close()
	var limits Limits
	for range tries {
		limits.Bytes = max(limits.Bytes, p.Bandwidth())
		limits.MultiplyAdds = max(limits.MultiplyAdds, p.multiplyAdds())
	}
	return limits, nil
}

const (
	probeBytes     = 1 << 30 // far more than any CPU's cache holds
	probeTaskBytes = 1 << 20
)

// A Probe measures the machine's limits as they are at the moment.
type Probe struct {
	memory  []byte
	workers *pool.Pool
}

// NewProbe takes a gigabyte of memory until Close.
func NewProbe(threads int) (*Probe, error) {
	memory, err := mem.Alloc(probeBytes)
	if err != nil {
		return nil, err
	}
	p := &Probe{memory: memory, workers: pool.New(threads)}
	// Until a page is written, the system maps it to one shared page of zeros, which would be read from the cache.
	p.secondsOverMemory(func(piece []byte) { clear(piece) })
	return p, nil
}

// Close frees the memory and the threads.
func (p *Probe) Close() {
	p.workers.Close()
	mem.Free(p.memory)
}

// Bandwidth returns the bytes that the threads read in a second.
func (p *Probe) Bandwidth() float64 { return probeBytes / p.secondsOverMemory(kernel.Read) }

func (p *Probe) multiplyAdds() float64 {
	tasks := 256 * p.workers.Threads()
	seconds := p.secondsToRun(tasks, func(int) { kernel.SpinMultiplyAdds() })
	return float64(tasks) * float64(kernel.SpinMultiplyAdds()) / seconds
}

func (p *Probe) secondsOverMemory(do func(piece []byte)) float64 {
	return p.secondsToRun(probeBytes/probeTaskBytes, func(task int) {
		do(p.memory[task*probeTaskBytes:][:probeTaskBytes])
	})
}

func (p *Probe) secondsToRun(tasks int, do func(task int)) float64 {
	start := time.Now()
	p.workers.Run(tasks, pool.Func(func(_, task int) { do(task) }))
	return time.Since(start).Seconds()
}

// String describes the limits, to continue a sentence whose subject is the machine.
func (l Limits) String() string {
	return fmt.Sprintf("reads %.1f GB/s and peaks at %.0f billion float32 multiply-adds a second",
		l.Bytes/1e9, l.MultiplyAdds/1e9)
}

// Share returns what fraction of the machine's limit a rate in tokens a second uses, and the name of that limit.
//
// Decoding one sequence is limited by memory bandwidth, since each token reads all the weights and the KV cache. Other
// work is limited by arithmetic, since each token is multiplied by every weight. Block weights are multiplied as
// integers, so their share can be above 1. For a mixture of experts the share is too high, because a token uses only
// some of the weights.
func (w Workload) Share(rate float64, model *modelio.Model, cfg generate.Config, l Limits) (share float64, of string) {
	c := checkpoint.Of(model)
	if w.Tokens > 0 && w.Sequences == 1 {
		config := backend.Config{Quantize: cfg.Quantize, KVType: cfg.KVType, MaxSpan: 1, Adapter: c.Adapter().Fitted()}
		weightBytes, pageBytes, stateBytes := backend.Sizes(c.Spec(), c.Weights(), config)
		meanContext := int64(w.Prompt + w.Tokens/2)
		bytes := weightBytes + meanContext*pageBytes/backend.PageTokens
		if w.Prompt > 0 {
			bytes += stateBytes
		}
		return rate * float64(bytes) / l.Bytes, "bandwidth"
	}
	weights := model.Info().Parameters
	if w.Tokens == 0 {
		// Prefill multiplies only its last token by the output head.
		weights -= int64(c.Spec().Vocab) * int64(c.Spec().Width)
	}
	return rate * float64(weights) / l.MultiplyAdds, "float32 peak"
}
