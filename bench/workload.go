package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/verbatim/verbatim/generate"
	"github.com/verbatim/verbatim/modelio"
)

// workload is what one process does. It times its new tokens if it has any, and else its prompt.
type workload struct {
	name, title               string
	prompt, tokens, sequences int
	cold                      bool // the whole process is timed, with no warm-up
}

var workloads = []workload{
	{name: "prefill", title: "prefill 512", prompt: 512, sequences: 1},
	{name: "decode", title: "decode 128", tokens: 128, sequences: 1},
	{name: "long-prefill", title: "prefill 4,096", prompt: 4096, sequences: 1},
	{name: "long-decode", title: "decode 128 after 4,096", prompt: 4096, tokens: 128, sequences: 1},
	{name: "batch", title: "decode 16 sequences", prompt: 16, tokens: 64, sequences: 16},
	{name: "start", title: "start to first token", prompt: 16, sequences: 1, cold: true},
}

func findWorkload(name string) (workload, error) {
	i := slices.IndexFunc(workloads, func(w workload) bool { return w.name == name })
	if i < 0 {
		return workload{}, fmt.Errorf("no workload is named %q; --help lists them", name)
	}
	return workloads[i], nil
}

// workCommand is verbatim's side of speed, which gives it a process of its own as it does each peer.
func workCommand() *cobra.Command {
	var threads int
	command := &cobra.Command{
		Use:   "work WORKLOAD MODEL",
		Short: "Run one workload once, and print its tokens a second",
		Args:  cobra.ExactArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			w, err := findWorkload(args[0])
			if err != nil {
				return err
			}
			rate, err := w.run(command.Context(), args[1], threads)
			if err == nil {
				fmt.Fprintln(command.OutOrStdout(), rate)
			}
			return err
		},
	}
	command.Flags().IntVar(&threads, "threads", 0, "threads (default: the engine's)")
	return command
}

// run goes through the public API, so unlike llama-bench it also pays for sampling and logprobs.
func (w workload) run(ctx context.Context, path string, threads int) (tokensPerSecond float64, err error) {
	model, err := modelio.Open(path)
	if err != nil {
		return 0, err
	}
	defer model.Close()
	engine, err := generate.New(model, generate.Config{Threads: threads, NoPrefixCache: true})
	if err != nil {
		return 0, err
	}
	defer engine.Close()
	tok, err := model.Tokenizer()
	if err != nil {
		return 0, err
	}
	if !w.cold {
		warmUp := workload{prompt: 64, tokens: 1, sequences: 1}
		if _, err := warmUp.measure(ctx, engine, tok.Size()); err != nil {
			return 0, err
		}
	}
	return w.measure(ctx, engine, tok.Size())
}

func (w workload) measure(ctx context.Context, engine *generate.Engine, vocabulary int) (tokensPerSecond float64, err error) {
	var (
		group             errgroup.Group
		mu                sync.Mutex
		decodeStart       time.Time // when the last sequence got its first token
		started, afterAll int
	)
	start := time.Now()
	for sequence := range w.sequences {
		group.Go(func() error {
			first := true
			for chunk, err := range engine.Stream(ctx, w.request(sequence, vocabulary)) {
				if err != nil {
					return err
				}
				if chunk.Result != nil && chunk.Result.ContextFull {
					return fmt.Errorf("the model's context is too short for %s", w.title)
				}
				mu.Lock()
				if first {
					first, started, decodeStart = false, started+1, time.Now()
				} else if started == w.sequences {
					afterAll++
				}
				mu.Unlock()
			}
			return nil
		})
	}
	err = group.Wait()
	if w.tokens == 0 {
		return float64(w.prompt) / time.Since(start).Seconds(), err
	}
	return float64(afterAll) / time.Since(decodeStart).Seconds(), err
}

// request asks for one token more than it times, since the first comes of the prompt.
func (w workload) request(sequence, vocabulary int) generate.Request {
	random := rand.New(rand.NewPCG(uint64(sequence), 0))
	prompt := make([]int, max(w.prompt, 1))
	for i := range prompt {
		prompt[i] = random.IntN(vocabulary)
	}
	return generate.Request{
		PromptTokenIDs: prompt,
		Settings:       generate.Settings{MaxNewTokens: new(w.tokens + 1), IgnoreEOS: new(true)},
	}
}
