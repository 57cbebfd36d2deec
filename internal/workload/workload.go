// Package workload times the engine on set work, and measures the machine's limits.
package workload

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/verbatim/verbatim/generate"
	"github.com/verbatim/verbatim/modelio"
)

// Workload is some sequences of random prompts. Its rate counts new tokens if it has any, and else the prompt's.
type Workload struct {
	Name, Title               string
	Prompt, Tokens, Sequences int
	// Shared is how much of the prompt all sequences have in common. With any, prompts count in the time.
	Shared int
	// Cold skips the warm-up, for a caller that times the whole process.
	Cold bool
}

// WarmUpPrompt is the length of the prompt that runs, untimed, before a workload.
const WarmUpPrompt = 64

// All lists the workloads.
var All = []Workload{
	{Name: "prefill", Title: "prefill 512", Prompt: 512, Sequences: 1},
	{Name: "decode", Title: "decode 128", Tokens: 128, Sequences: 1},
	{Name: "long-prefill", Title: "prefill 4,096", Prompt: 4096, Sequences: 1},
	{Name: "long-decode", Title: "decode 128 after 4,096", Prompt: 4096, Tokens: 128, Sequences: 1},
	{Name: "batch", Title: "decode 16 sequences", Prompt: 16, Tokens: 64, Sequences: 16},
	{Name: "records", Title: "200 records with a shared prefix", Prompt: 516, Shared: 500, Tokens: 32, Sequences: 200},
	{Name: "start", Title: "start to first token", Prompt: 16, Sequences: 1, Cold: true},
}

// Names lists the names of all workloads, for a person.
func Names() string {
	var names []string
	for _, w := range All {
		names = append(names, w.Name)
	}
	return strings.Join(names, ", ")
}

// Find returns the workload of a name.
func Find(name string) (Workload, error) {
	i := slices.IndexFunc(All, func(w Workload) bool { return w.Name == name })
	if i < 0 {
		return Workload{}, fmt.Errorf("no workload is named %q; use one of %s", name, Names())
	}
	return All[i], nil
}

// Rates are in tokens a second.
type Rates struct {
	Main   float64 // the workload's own
	Prompt float64 // until every sequence has its first token
}

// Run times the workload. It goes through the public API, so it also pays for sampling and logprobs.
// Only a workload with a shared prefix uses the prefix cache, and none speculates.
func (w Workload) Run(ctx context.Context, model *modelio.Model, cfg generate.Config) (Rates, error) {
	cfg.NoPrefixCache, cfg.NoSpeculation = w.Shared == 0, true
	engine, err := generate.New(model, cfg)
	if err != nil {
		return Rates{}, err
	}
	defer engine.Close()
	vocabulary := model.Info().Vocabulary
	if !w.Cold {
		warmUp := Workload{Prompt: WarmUpPrompt, Tokens: 24, Sequences: 1} // long enough for block weights to move into panels
		if _, err := warmUp.measure(ctx, engine, vocabulary); err != nil {
			return Rates{}, err
		}
	}
	return w.measure(ctx, engine, vocabulary)
}

func (w Workload) measure(ctx context.Context, engine *generate.Engine, vocabulary int) (Rates, error) {
	var (
		group             errgroup.Group
		mu                sync.Mutex
		decodeStart       time.Time // when the last sequence got its first token
		started, afterAll int
	)
	newTokens := w.Tokens + 1 // the first comes of the prompt
	if w.Shared > 0 {
		newTokens = w.Tokens
	}
	start := time.Now()
	for sequence := range w.Sequences {
		group.Go(func() error {
			first := true
			for chunk, err := range engine.Stream(ctx, generate.Request{
				PromptTokenIDs: w.PromptOf(sequence, vocabulary),
				Settings:       generate.Settings{MaxNewTokens: &newTokens, IgnoreEOS: new(true)},
			}) {
				if err != nil {
					return err
				}
				if chunk.Result != nil && chunk.Result.ContextFull {
					return fmt.Errorf("the model's context is too short for %s", w.Title)
				}
				mu.Lock()
				if first {
					first, started, decodeStart = false, started+1, time.Now()
				} else if started == w.Sequences {
					afterAll++
				}
				mu.Unlock()
			}
			return nil
		})
	}
	err := group.Wait()
	rates := Rates{Prompt: float64(w.Sequences*w.Prompt) / decodeStart.Sub(start).Seconds()}
	switch {
	case w.Shared > 0:
		rates.Main = float64(w.Sequences*w.Tokens) / time.Since(start).Seconds()
	case w.Tokens == 0:
		rates.Main = rates.Prompt
	default:
		rates.Main = float64(afterAll) / time.Since(decodeStart).Seconds()
	}
	return rates, err
}

// PromptOf returns the token ids of one sequence's prompt.
func (w Workload) PromptOf(sequence, vocabulary int) []int {
	common, own := rand.New(rand.NewPCG(0, 1)), rand.New(rand.NewPCG(uint64(sequence), 0))
	prompt := make([]int, max(w.Prompt, 1))
	for i := range prompt {
		if i < w.Shared {
			prompt[i] = common.IntN(vocabulary)
		} else {
			prompt[i] = own.IntN(vocabulary)
		}
	}
	return prompt
}
