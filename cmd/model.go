package cmd

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/verbatim/verbatim/generate"
	"github.com/verbatim/verbatim/internal/hub"
	"github.com/verbatim/verbatim/internal/job/result"
	"github.com/verbatim/verbatim/internal/kernel"
	"github.com/verbatim/verbatim/internal/kv"
	"github.com/verbatim/verbatim/internal/sched"
	"github.com/verbatim/verbatim/modelio"
)

const (
	defaultModelName = "HuggingFaceTB/SmolLM2-360M-Instruct"
	defaultModel     = defaultModelName + "@a10cc1512eabd3dde888204e902eca88bddb4951"
)

// modelFlag is the name given to -m, if any.
type modelFlag string

func (m *modelFlag) define(flags *pflag.FlagSet) {
	flags.VarP(nonEmpty((*string)(m)), "model", "m", "MODEL: a folder, a .gguf file, org/name[@revision] or org/name:Q4_K_M "+
		"(default: $VERBATIM_MODEL, else "+defaultModelName+")")
}

// takeArgument lets a command that has no prompt take the model without -m.
func (m *modelFlag) takeArgument(command *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if len(args) > 1 || *m != "" || args[0] == "" {
		return usageError("%s takes one model; see verbatim %[1]s --help", command.Name())
	}
	*m = modelFlag(args[0])
	return nil
}

func (m modelFlag) ref() string { return cmp.Or(string(m), os.Getenv("VERBATIM_MODEL"), defaultModel) }

func precisionFlags(flags *pflag.FlagSet, precision *result.Precision) {
	flags.Var(oneOf(&precision.Quantize, "q8_0", "q4_0"), "quantize", "TYPE: convert float weights to q8_0 or q4_0 as they load")
	flags.Var(oneOf(&precision.KVType, "f16", "f32"), "kv-type", "TYPE: keep keys and values as f16 or f32 (default f16)")
}

func quietFlag(flags *pflag.FlagSet, con *console) {
	flags.BoolVarP(&con.quiet, "quiet", "q", false, "no notes and no progress on stderr")
}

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
	flags.Var(parsed(&c.CacheMemory, parseSize), "cache-memory", "SIZE: the most memory for keys and values, such as 512M (default "+formatSize(kv.DefaultLimit)+")")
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

// namedModel is an open model with its name as results record it.
type namedModel struct {
	*modelio.Model
	ref, path string
}

func openModel(ctx context.Context, con *console, ref string) (namedModel, error) {
	path, err := fetchModel(ctx, con, ref, false)
	if err != nil {
		return namedModel{}, err
	}
	model, err := modelio.Open(path)
	pinned := hub.Pin(ref, path)
	if err != nil && path != ref {
		err = fmt.Errorf("%w (verbatim pull %s replaces damaged files)", err, pinned)
	}
	return namedModel{model, pinned, path}, err
}

// previewModel is openModel for a command that loads no weights, and so need not download them.
func previewModel(ctx context.Context, con *console, ref string) (namedModel, error) {
	defer con.status("")
	model, err := modelio.Preview(ctx, ref, fetchOptions(con, false))
	return namedModel{Model: model}, err
}

func fetchModel(ctx context.Context, con *console, ref string, refresh bool) (string, error) {
	defer con.status("")
	return modelio.Fetch(ctx, ref, fetchOptions(con, refresh))
}

func fetchOptions(con *console, refresh bool) modelio.FetchOptions {
	return modelio.FetchOptions{
		Refresh:  refresh,
		Progress: (&downloadProgress{con: con}).update,
		Note:     func(text string) { con.note("%s", text) },
	}
}

func (m namedModel) resolve(request generate.Request) (generate.Resolved, error) {
	return generate.Resolve(m.Model, request)
}

func (m namedModel) identify() (result.Model, error) {
	sum, err := m.SHA256()
	return result.Model{Ref: m.ref, SHA256: sum}, err
}
