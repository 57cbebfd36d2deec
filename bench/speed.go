package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/klauspost/cpuid/v2"
	"github.com/spf13/cobra"

	"github.com/verbatim/verbatim/generate"
	"github.com/verbatim/verbatim/internal/kernel"
	"github.com/verbatim/verbatim/internal/pool"
	"github.com/verbatim/verbatim/internal/workload"
	"github.com/verbatim/verbatim/modelio"
)

type speedOptions struct {
	peers, batchedPeers, serverPeers, workloads []string
	rounds, threads                             int
	self                                        string
}

// match is a workload with those who run it, verbatim last.
type match struct {
	workload.Workload
	contenders []contender
}

// crowdings are the workloads that compare verbatim's decoding with its own on a quiet machine.
var crowdings = map[string]struct {
	title string
	crowd func(contender) contender
}{
	"oversubscribed": {"with twice the threads", oversubscribed},
	"neighbour":      {"beside a busy thread", withNeighbour},
}

func speedCommand() *cobra.Command {
	var opts speedOptions
	command := &cobra.Command{
		Use:   "speed MODEL.gguf...",
		Short: "Time peers and verbatim in turns, and print a Markdown table",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, models []string) (err error) {
			if opts.self, err = os.Executable(); err != nil {
				return err
			}
			return opts.run(command.Context(), models, command.OutOrStdout(), command.ErrOrStderr())
		},
	}
	flags := command.Flags()
	flags.StringArrayVar(&opts.peers, "peer", nil, "`NAME=PROGRAM` of a llama-bench, then any flags of its own; repeatable")
	flags.StringArrayVar(&opts.batchedPeers, "batched-peer", nil, "`NAME=PROGRAM` of a llama-batched-bench, for the batch and long-decode workloads; repeatable")
	flags.StringArrayVar(&opts.serverPeers, "server-peer", nil, "`NAME=PROGRAM` of a llama-server, for the records workload; repeatable")
	flags.StringSliceVar(&opts.workloads, "workloads", []string{"prefill", "decode", "start"}, "any of "+workload.Names()+", oversubscribed, neighbour")
	flags.IntVar(&opts.rounds, "rounds", 5, "turns that each program takes")
	flags.IntVar(&opts.threads, "threads", pool.DefaultThreads(), "threads for every program")
	return command
}

func (opts speedOptions) run(ctx context.Context, models []string, out, progress io.Writer) error {
	isa, err := kernel.ISA()
	if err != nil {
		return err
	}
	if opts.rounds < 1 || opts.threads < 1 {
		return errors.New("--rounds and --threads must be 1 or more")
	}
	matches := make([]match, len(opts.workloads))
	for i, name := range opts.workloads {
		if matches[i], err = opts.match(name); err != nil {
			return err
		}
	}
	limits, err := opts.measureLimits(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%s (%s), %d threads: %s.\nMedians of %d rounds, with the least and the greatest.\n\n%s",
		cpuid.CPU.BrandName, isa, opts.threads, limits, opts.rounds, speedHeader)
	for _, path := range models {
		if err := opts.runModel(ctx, path, matches, out, progress); err != nil {
			return err
		}
	}
	return nil
}

func (opts speedOptions) match(name string) (match, error) {
	ours := verbatim(opts.self)
	if c, ok := crowdings[name]; ok {
		w, err := workload.Find("decode")
		w.Title += " " + c.title
		return match{w, []contender{{"verbatim alone", ours.run}, c.crowd(ours)}}, err
	}
	w, err := workload.Find(name)
	if err != nil {
		return match{}, err
	}
	run, flag, values := runLlamaBench, "--peer", opts.peers
	if w.Shared > 0 {
		run, flag, values = runLlamaServer, "--server-peer", opts.serverPeers
	} else if w.Prompt > 0 && w.Tokens > 0 {
		run, flag, values = runLlamaBatchedBench, "--batched-peer", opts.batchedPeers
	}
	peers, err := parsePeers(run, values)
	if err == nil && len(peers) == 0 {
		err = fmt.Errorf("the %s workload needs %s NAME=PROGRAM", name, flag)
	}
	return match{w, append(peers, ours)}, err
}

func (opts speedOptions) runModel(ctx context.Context, path string, matches []match, out, progress io.Writer) error {
	model, err := modelio.Open(path)
	if err != nil {
		return err
	}
	defer model.Close()
	if err := readIntoPageCache(path); err != nil {
		return err
	}
	for _, m := range matches {
		samples := make([][]sample, len(m.contenders))
		var shares []float64
		var limit string
		// A machine's speed drifts, so only figures of one round compare, and that includes its limits.
		for range opts.rounds {
			ours, err := takeTurns(ctx, m, trial{m.Workload, path, opts.threads, model.Info().Vocabulary}, samples, progress)
			if err != nil {
				return err
			}
			if m.Cold || m.Shared > 0 {
				continue
			}
			limits, err := opts.measureLimits(ctx)
			if err != nil {
				return err
			}
			var share float64
			share, limit = m.Share(ours.Main, model, generate.Config{}, limits)
			shares = append(shares, 100*share)
		}
		nearness := ""
		if shares != nil {
			nearness = summary(shares, 0) + "% of " + limit
		}
		fmt.Fprint(out, speedRows(strings.TrimSuffix(filepath.Base(path), ".gguf"), m, samples, nearness))
	}
	return nil
}

func (opts speedOptions) measureLimits(ctx context.Context) (limits workload.Limits, err error) {
	p, err := runProcess(ctx, opts.self, "limits", "--threads", strconv.Itoa(opts.threads))
	if err == nil {
		_, err = fmt.Sscan(string(p.stdout), &limits.Bytes, &limits.MultiplyAdds)
	}
	return limits, err
}

// takeTurns adds a round to each contender's samples, and returns verbatim's.
func takeTurns(ctx context.Context, m match, t trial, samples [][]sample, progress io.Writer) (s sample, err error) {
	for i, c := range m.contenders {
		if s, err = c.run(ctx, t); err != nil {
			return s, err
		}
		samples[i] = append(samples[i], s)
		fmt.Fprintf(progress, "%s, %s, round %d, %s: %.1f tokens/s, %.2f s in all, %.0f MB\n",
			filepath.Base(t.model), m.Title, len(samples[i]), c.name, s.Main, s.seconds, s.megabytes)
	}
	return s, nil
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
