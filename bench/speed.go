package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/klauspost/cpuid/v2"
	"github.com/spf13/cobra"

	"github.com/verbatim/verbatim/internal/kernel"
)

type speedOptions struct {
	peers, batchedPeers, workloads []string
	rounds, threads                int
}

// match is a workload with those who run it, verbatim last.
type match struct {
	workload
	contenders []contender
}

func speedCommand() *cobra.Command {
	var opts speedOptions
	command := &cobra.Command{
		Use:   "speed MODEL.gguf...",
		Short: "Time peers and verbatim in turns, and print a Markdown table",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, models []string) error {
			return opts.run(command.Context(), models, command.OutOrStdout(), command.ErrOrStderr())
		},
	}
	var names []string
	for _, w := range workloads {
		names = append(names, w.name)
	}
	flags := command.Flags()
	flags.StringArrayVar(&opts.peers, "peer", nil, "`NAME=PROGRAM` of a llama-bench, then any flags of its own; repeatable")
	flags.StringArrayVar(&opts.batchedPeers, "batched-peer", nil, "`NAME=PROGRAM` of a llama-batched-bench, for the batch workload; repeatable")
	flags.StringSliceVar(&opts.workloads, "workloads", []string{"prefill", "decode", "start"}, "any of "+strings.Join(names, ", "))
	flags.IntVar(&opts.rounds, "rounds", 5, "turns that each program takes")
	flags.IntVar(&opts.threads, "threads", runtime.NumCPU(), "threads for every program")
	return command
}

func (opts speedOptions) run(ctx context.Context, models []string, out, progress io.Writer) error {
	isa, err := kernel.ISA()
	if err != nil {
		return err
	}
	matches, err := opts.matches()
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%s (%s), %d threads. Medians of %d rounds, with the least and the greatest.\n\n%s",
		cpuid.CPU.BrandName, isa, opts.threads, opts.rounds, speedHeader)
	for _, model := range models {
		if err := readIntoPageCache(model); err != nil {
			return err
		}
		for _, m := range matches {
			samples, err := opts.takeTurns(ctx, m, model, progress)
			if err != nil {
				return err
			}
			fmt.Fprint(out, speedRows(strings.TrimSuffix(filepath.Base(model), ".gguf"), m, samples))
		}
	}
	return nil
}

func (opts speedOptions) matches() (matches []match, err error) {
	if opts.rounds < 1 || opts.threads < 1 {
		return nil, errors.New("--rounds and --threads must be 1 or more")
	}
	ours, err := verbatim()
	if err != nil {
		return nil, err
	}
	for _, name := range opts.workloads {
		w, err := findWorkload(name)
		if err != nil {
			return nil, err
		}
		kind, flag, values := llamaBench, "--peer", opts.peers
		if w.sequences > 1 {
			kind, flag, values = llamaBatchedBench, "--batched-peer", opts.batchedPeers
		}
		peers, err := parsePeers(kind, values)
		if err != nil {
			return nil, err
		}
		if len(peers) == 0 {
			return nil, fmt.Errorf("the %s workload needs %s NAME=PROGRAM", name, flag)
		}
		matches = append(matches, match{w, slices.Concat(peers, []contender{ours})})
	}
	return matches, nil
}

// takeTurns returns each contender's samples. A machine's speed drifts, so only those of one round compare.
func (opts speedOptions) takeTurns(ctx context.Context, m match, model string, progress io.Writer) ([][]sample, error) {
	samples := make([][]sample, len(m.contenders))
	for round := range opts.rounds {
		for i, c := range m.contenders {
			s, err := c.run(ctx, m.workload, model, opts.threads)
			if err != nil {
				return nil, err
			}
			fmt.Fprintf(progress, "%s, %s, round %d, %s: %.1f tokens/s, %.2f s in all, %.0f MB\n",
				filepath.Base(model), m.title, round+1, c.name, s.tokensPerSecond, s.seconds, s.megabytes)
			samples[i] = append(samples[i], s)
		}
	}
	return samples, nil
}

func readIntoPageCache(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(io.Discard, file)
	return err
}
