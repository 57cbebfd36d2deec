package generate

import (
	"fmt"

	"github.com/verbatim/verbatim/internal/backend"
	"github.com/verbatim/verbatim/internal/checkpoint"
	"github.com/verbatim/verbatim/internal/kv"
	"github.com/verbatim/verbatim/internal/mem"
)

// workingMemory is about the least that the program, a tokenizer and a step's rows take.
const workingMemory = 64 << 20

// cacheBudget is the memory for sequences, in the model's cache and the draft model's together.
type cacheBudget struct {
	limit   int64
	reserve int64  // what a single sequence may take beyond limit
	setBy   string // "machine" or "container", or "" if the user set it

	modelBytes int64 // the main model's weights in memory, which the budget was planned around
}

// planMemory refuses weights that do not fit. The system would accept them, as they
// are only mapped, and then read them from disk for each token or kill the process.
func planMemory(model *checkpoint.Checkpoint, cfg Config, memory mem.Limit) (cacheBudget, error) {
	besidesModel := func(quantize string, expertsOnDisk bool) int64 {
		bytes := int64(workingMemory)
		if cfg.DraftModel != nil {
			bytes += weightBytes(checkpoint.Of(cfg.DraftModel), quantize, expertsOnDisk)
		}
		return bytes
	}
	need := func(quantize string, expertsOnDisk bool) int64 {
		return weightBytes(model, quantize, expertsOnDisk) + besidesModel(quantize, expertsOnDisk)
	}
	modelBytes := weightBytes(model, cfg.Quantize, cfg.ExpertsOnDisk)
	needed := modelBytes + besidesModel(cfg.Quantize, cfg.ExpertsOnDisk)
	spare := memory.Bytes - needed
	switch {
	case spare >= 0 && cfg.CacheMemory > 0:
		return cacheBudget{limit: cfg.CacheMemory, modelBytes: modelBytes}, nil
	case spare >= 0:
		limit := min(kv.DefaultLimit, spare/2)
		return cacheBudget{limit: limit, reserve: spare - limit, setBy: memory.Of, modelBytes: modelBytes}, nil
	}
	subject := "the model needs"
	fix := "use a smaller or more quantized model"
	if cfg.DraftModel != nil {
		subject = "the model and the draft model need"
		fix = "leave out the draft model"
	}
	for _, quantize := range []string{"q8_0", "q4_0"} {
		if less := need(quantize, false); less <= memory.Bytes {
			fix = fmt.Sprintf("set quantize to %s, which needs %d MiB", quantize, wholeMiB(less))
			break
		}
	}
	switch less := need("", true); {
	case !cfg.onCPU(): // which cannot read experts from disk
	case less <= memory.Bytes && cfg.Quantize == "":
		fix += fmt.Sprintf(", or set experts-on-disk, which is slower and needs %d MiB", wholeMiB(less))
	case less <= memory.Bytes:
		fix += fmt.Sprintf(", or set experts-on-disk without quantize, which is slower and needs %d MiB",
			wholeMiB(less))
	case cfg.ExpertsOnDisk && needed == need(cfg.Quantize, false):
		fix = "it has no experts that can stay on disk as they are stored; " + fix
	}
	return cacheBudget{}, fmt.Errorf("%w: %s %d MiB, but this %s has %d MiB: %s, or use a %[4]s with more memory",
		ErrOutOfMemory, subject, wholeMiB(needed), memory.Of, memory.Bytes>>20, fix)
}

// shortage ends the sentence "a sequence needs more than".
func (b cacheBudget) shortage(hasDraftModel bool) string {
	switch {
	case b.setBy != "":
		return fmt.Sprintf("the weights leave of this %s's memory: shorten it, or use a %[1]s with more memory",
			b.setBy)
	case hasDraftModel:
		return "the draft model leaves: raise the cache memory"
	}
	return "its limit: raise the cache memory"
}

func weightBytes(model *checkpoint.Checkpoint, quantize string, expertsOnDisk bool) int64 {
	cfg := backend.Config{Quantize: quantize, Adapter: model.Adapter().Fitted(), ExpertsOnDisk: expertsOnDisk}
	bytes, _, _ := backend.Sizes(model.Spec(), model.Weights(), cfg)
	return bytes
}

func wholeMiB(bytes int64) int64 { return (bytes + 1<<20 - 1) >> 20 }
