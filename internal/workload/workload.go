// Package workload is the benchmarks of the engine. A [Workload] times it on fixed work, such as a prefill of 512
// tokens. [MeasureLimits] finds the machine's memory bandwidth and peak arithmetic, to compare those times with.
package workload

import (
	"context"
	"errors"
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

// A Workload is a number of sequences that run together, each with a prompt of random tokens.
type Workload struct {
	Name      string // on the command line
	Title     string // in reports
	Prompt    int    // tokens in each prompt; 0 stands for the shortest prompt, of one token
	Tokens    int    // new tokens to time in each sequence; with 0, only the prompts are timed
	Sequences int
	// Shared is the length of the prefix that all the prompts have in common.
	Shared int
	// WholeProcess means that a comparison should time it from launch to exit, loading included.
	WholeProcess bool
}

// All lists the workloads.
var All = []Workload{
	{Name: "prefill", Title: "prefill 512", Prompt: 512, Sequences: 1},
	{Name: "decode", Title: "decode 128", Tokens: 128, Sequences: 1},
	{Name: "long-prefill", Title: "prefill 4,096", Prompt: 4096, Sequences: 1},
	{Name: "long-decode", Title: "decode 128 after 4,096", Prompt: 4096, Tokens: 128, Sequences: 1},
	{Name: "longest-decode", Title: "decode 128 after 16,384", Prompt: 16384, Tokens: 128, Sequences: 1},
	{Name: "batch", Title: "decode 16 sequences", Prompt: 16, Tokens: 64, Sequences: 16},
	{Name: "large-batch", Title: "decode 32 sequences", Prompt: 16, Tokens: 64, Sequences: 32},
	{Name: "records", Title: "200 records with a shared prefix", Prompt: 516, Shared: 500, Tokens: 32, Sequences: 200},
	{Name: "start", Title: "start to first token", Prompt: 16, Sequences: 1, WholeProcess: true},
	{Name: "one-shot", Title: "32 tokens in and 128 out", Prompt: 32, Tokens: 128, Sequences: 1, WholeProcess: true},
}

// Names returns the names of all workloads as a list with commas, for help and errors.
func Names() string {
	var names []string
	for _, w := range All {
		names = append(names, w.Name)
	}
	return strings.Join(names, ", ")
}

// Find returns the workload with the given name.
func Find(name string) (Workload, error) {
	i := slices.IndexFunc(All, func(w Workload) bool { return w.Name == name })
	if i < 0 {
		return Workload{}, fmt.Errorf("no workload is named %q; use one of %s", name, Names())
	}
	return All[i], nil
}

// Rates are in tokens a second.
type Rates struct {
	// Main is the rate that the workload is meant to measure. That is the rate of prefill if it has no new tokens.
	// With a shared prefix or WholeProcess, it is new tokens over the whole time, prefill included. Otherwise it is the
	// rate of decoding.
	Main float64
	// Prompt is the rate of prefill, over the time until every sequence has its first token.
	Prompt float64
}

// NewEngine loads a model for the workload. Only a workload with a shared prefix uses the prefix cache, and none uses
// speculative decoding.
func (w Workload) NewEngine(model *modelio.Model, cfg generate.Config) (*generate.Engine, error) {
	cfg.NoPrefixCache = w.Shared == 0
	cfg.NoSpeculation = true
	return generate.New(model, cfg)
}

// Run times the workload on a new engine, with no warm-up. It goes through the public API, so the time includes
// sampling and logprobs.
func (w Workload) Run(ctx context.Context, model *modelio.Model, cfg generate.Config) (Rates, error) {
	engine, err := w.NewEngine(model, cfg)
	if err != nil {
		return Rates{}, err
	}
	defer engine.Close()
	return w.measure(ctx, engine, model.Info().Vocabulary)
}

// measure runs all the sequences at once.
func (w Workload) measure(ctx context.Context, engine *generate.Engine, vocabulary int) (Rates, error) {
	counter := &decodeCounter{prefilling: w.Sequences}
	var group errgroup.Group
	start := time.Now()
	for sequence := range w.Sequences {
		group.Go(func() error { return w.runSequence(ctx, engine, w.PromptOf(sequence, vocabulary), counter) })
	}
	if err := group.Wait(); err != nil {
		return Rates{}, err
	}

	rates := Rates{Prompt: float64(w.Sequences*w.Prompt) / counter.start.Sub(start).Seconds()}
	switch {
	case w.Tokens == 0:
		rates.Main = rates.Prompt
	case w.Shared > 0 || w.WholeProcess:
		rates.Main = float64(w.Sequences*w.Tokens) / time.Since(start).Seconds()
	default:
		rates.Main = float64(counter.tokens) / time.Since(counter.start).Seconds()
	}
	return rates, nil
}

// runSequence generates from one prompt, and reports each token to counter.
func (w Workload) runSequence(
	ctx context.Context, engine *generate.Engine, prompt []int, counter *decodeCounter,
) error {
	newTokens := w.Tokens
	if w.Shared == 0 {
		newTokens++ // the first token comes from the prefill, so it does not count as decoded
	}
	request := generate.Request{
		PromptTokenIDs: prompt,
		Settings:       generate.Settings{MaxNewTokens: &newTokens, IgnoreEOS: new(true)},
	}
	first := true
	for chunk, err := range engine.Stream(ctx, request) {
		if errors.Is(err, generate.ErrPromptTooLong) || err == nil && chunk.Result != nil && chunk.Result.ContextFull {
			return fmt.Errorf("the model's context is too short for %s: choose another workload or model", w.Title)
		}
		if err != nil {
			return err
		}
		counter.add(first)
		first = false
	}
	return nil
}

// A decodeCounter counts the tokens that arrive after every sequence has finished its prefill.
type decodeCounter struct {
	mu         sync.Mutex
	prefilling int       // sequences that have no token yet
	start      time.Time // when the last sequence got its first token
	tokens     int
}

// add records a token. first is true if it is its sequence's first.
func (c *decodeCounter) add(first bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if first {
		c.prefilling--
		c.start = time.Now()
	} else if c.prefilling == 0 {
		c.tokens++
	}
}

// PromptOf returns the token ids of one sequence's prompt. They are the same in every run.
func (w Workload) PromptOf(sequence, vocabulary int) []int {
	common := rand.New(rand.NewPCG(0, 1))
	own := rand.New(rand.NewPCG(uint64(sequence), 0))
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
