package cmd

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/verbatim/verbatim/generate"
	"github.com/verbatim/verbatim/internal/job/result"
	"github.com/verbatim/verbatim/internal/kernel"
	"github.com/verbatim/verbatim/internal/kv"
	"github.com/verbatim/verbatim/internal/sched"
)

// engineFlags are the settings that change no byte of output.
type engineFlags struct {
	given                 generate.Config
	prefixCache           bool
	speculate, draftModel string
}

func (e *engineFlags) threadsFlag(flags *pflag.FlagSet) {
	flags.Var(parsed(&e.given.Threads, parseInt), "threads", "N: threads to compute with (default: chosen from the machine)")
}

func (e *engineFlags) define(flags *pflag.FlagSet) {
	c := &e.given
	e.threadsFlag(flags)
	flags.Var(parsed(&c.MaxBatchSize, parseInt), "max-batch-size", fmt.Sprintf("N: the most prompts that run in one step (default %d)", sched.DefaultMaxBatch))
	flags.Var(parsed(&c.PrefillChunk, parseInt), "prefill-chunk", fmt.Sprintf("N: the most prompt tokens that run in one step (default %d)", sched.DefaultChunk))
	flags.Var(parsed(&c.CacheMemory, parseSize), "cache-memory", "SIZE: the most memory for keys and values, such as 512M (default: up to "+formatSize(kv.DefaultLimit)+", or what one sequence needs)")
	flags.BoolVar(&e.prefixCache, "prefix-cache", true, "compute a prefix that prompts share only once; on unless --prefix-cache=false")
	flags.Var(nonEmpty(&c.PromptCacheDir), "prompt-cache", "DIR: keep long prefixes in this folder, for later runs")
	flags.Var(parsed(&c.PromptCacheSize, parseSize), "prompt-cache-size", "SIZE: the most that this folder may hold (default "+formatSize(kv.DefaultStoreLimit)+")")
	flags.Var(oneOf(&e.speculate, "auto", "off"), "speculate", "MODE: auto checks guesses at the next tokens where that is faster; off never does (default auto)")
	flags.Var(nonEmpty(&e.draftModel), "draft-model", "MODEL: a smaller model with the same vocabulary, to guess with")
}

func (e *engineFlags) config(precision result.Precision, maxSeqLength *int) generate.Config {
	config := e.given
	if maxSeqLength != nil {
		config.MaxSeqLength = *maxSeqLength
	}
	config.NoPrefixCache, config.Quantize, config.KVType = !e.prefixCache, precision.Quantize, precision.KVType
	config.NoSpeculation = e.speculate == "off"
	return config
}

// openDraftModel puts --draft-model in the config. It stays open until the process ends.
func (e *engineFlags) openDraftModel(ctx context.Context, con *console) error {
	if e.draftModel == "" {
		return nil
	}
	model, err := openModel(ctx, con, e.draftModel)
	if err != nil {
		return fmt.Errorf("--draft-model: %w", err)
	}
	e.given.DraftModel = model.Model
	return nil
}

func (e *engineFlags) check() error {
	if _, err := kernel.ISA(); err != nil {
		return exitError{exitUsage, err}
	}
	if e.draftModel != "" && e.speculate == "off" {
		return usageError("--draft-model cannot be used with --speculate off: drop one of them")
	}
	return asFlagError(e.config(result.Precision{}, nil).Check())
}

// streams is enough that a prompt is always waiting for the next free place in the batch.
func (e *engineFlags) streams() int {
	const most = 1 << 14
	return 2 * min(cmp.Or(e.given.MaxBatchSize, sched.DefaultMaxBatch), most)
}
