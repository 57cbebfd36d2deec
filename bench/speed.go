package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"github.com/klauspost/cpuid/v2"
	"github.com/spf13/cobra"

	"github.com/verbatim/verbatim/generate"
	"github.com/verbatim/verbatim/internal/kernel"
	"github.com/verbatim/verbatim/internal/pool"
	"github.com/verbatim/verbatim/internal/workload"
	"github.com/verbatim/verbatim/modelio"
)

type speedOptions struct {
	peers, batchedPeers, serverPeers []string // each NAME=PROGRAM
	workloads                        []string
	rounds, threads                  int
	self                             string // the path of this program
}

// A comparison is a workload and the engines that run it. The last is verbatim, and the others are its peers.
type comparison struct {
	workload.Workload
	engines []engine
}

// contentionWorkloads compare verbatim's decoding when it must compete for cores with its decoding on an idle machine.
var contentionWorkloads = map[string]struct {
	title string
	wrap  func(engine) engine
}{
	"oversubscribed": {title: "with twice the threads", wrap: withTwiceTheThreads},
	"neighbour":      {title: "beside a busy thread", wrap: withBusyThread},
}

func speedCommand() *cobra.Command {
	var opts speedOptions
	command := &cobra.Command{
		Use:   "speed MODEL.gguf...",
		Short: "Time peers and verbatim in turns, and print a Markdown table",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, models []string) error {
			self, err := os.Executable()
			if err != nil {
				return err
			}
			opts.self = self
			return opts.run(command.Context(), models, command.OutOrStdout(), command.ErrOrStderr())
		},
	}
	flags := command.Flags()
	flags.StringArrayVar(&opts.peers, "peer", nil,
		"`NAME=PROGRAM` of a llama-bench, then any flags of its own; repeatable")
	flags.StringArrayVar(&opts.batchedPeers, "batched-peer", nil,
		"`NAME=PROGRAM` of a llama-batched-bench, for the batch and long-decode workloads; repeatable")
	flags.StringArrayVar(&opts.serverPeers, "server-peer", nil,
		"`NAME=PROGRAM` of a llama-server, for the records workload; repeatable")
	flags.StringSliceVar(&opts.workloads, "workloads", []string{"one-shot", "prefill", "decode"},
		"any of "+workload.Names()+", oversubscribed, neighbour")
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
	var comparisons []comparison
	for _, name := range opts.workloads {
		c, err := opts.comparisonFor(name)
		if err != nil {
			return err
		}
		comparisons = append(comparisons, c)
	}
	limits, err := opts.measureLimits(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%s (%s), %d threads: %s.\nMedians of %d rounds, with the least and the greatest.\n\n%s",
		cpuid.CPU.BrandName, isa, opts.threads, limits, opts.rounds, speedHeader)
	for _, path := range models {
		if err := opts.runModel(ctx, path, comparisons, out, progress); err != nil {
			return err
		}
	}
	return nil
}

// comparisonFor returns the comparison for a name given to --workloads.
func (opts speedOptions) comparisonFor(name string) (comparison, error) {
	ours := verbatim(opts.self)
	if contention, ok := contentionWorkloads[name]; ok {
		w, err := workload.Find("decode")
		if err != nil {
			return comparison{}, err
		}
		w.Title += " " + contention.title
		alone := engine{name: "verbatim alone", run: ours.run}
		return comparison{Workload: w, engines: []engine{alone, contention.wrap(ours)}}, nil
	}

	w, err := workload.Find(name)
	if err != nil {
		return comparison{}, err
	}
	run, flag, values := opts.peersFor(w)
	if len(values) == 0 {
		return comparison{}, fmt.Errorf("the %s workload needs %s NAME=PROGRAM", name, flag)
	}
	peers, err := parsePeers(run, values)
	if err != nil {
		return comparison{}, err
	}
	return comparison{Workload: w, engines: append(peers, ours)}, nil
}

// peersFor returns the runner for the kind of peer program that can run w, the flag that names such programs, and that
// flag's values.
func (opts speedOptions) peersFor(w workload.Workload) (run runner, flag string, values []string) {
	switch {
	case w.Shared > 0:
		return runLlamaServer, "--server-peer", opts.serverPeers
	case w.Prompt > 0 && w.Tokens > 0 && !w.WholeProcess:
		return runLlamaBatchedBench, "--batched-peer", opts.batchedPeers
	}
	return runLlamaBench, "--peer", opts.peers
}

// runModel runs every comparison on one model, and prints its rows of the table.
func (opts speedOptions) runModel(
	ctx context.Context, path string, comparisons []comparison, out, progress io.Writer,
) error {
	model, err := modelio.Open(path)
	if err != nil {
		return err
	}
	defer model.Close()
	if err := readIntoPageCache(path); err != nil {
		return err
	}
	for _, c := range comparisons {
		t := trial{Workload: c.Workload, model: path, vocabulary: model.Info().Vocabulary, threads: opts.threads}
		samples, shareOfLimit, err := opts.runRounds(ctx, c.engines, t, model, progress)
		if err != nil {
			return err
		}
		fmt.Fprint(out, speedRows(modelName(path), c, samples, shareOfLimit))
	}
	return nil
}

// runRounds runs a trial on each engine in turn, once a round. It returns the samples by engine and then by round, and
// a description of how near verbatim came to the machine's limit, if one applies.
//
// A machine's speed drifts, so only figures from the same round can be compared. That is why the limits are measured
// again in every round.
func (opts speedOptions) runRounds(
	ctx context.Context, engines []engine, t trial, model *modelio.Model, progress io.Writer,
) (samples [][]sample, shareOfLimit string, err error) {
	samples = make([][]sample, len(engines))
	hasLimit := !t.WholeProcess && t.Shared == 0
	var percentages []float64
	var limitName string
	for round := range opts.rounds {
		for i, e := range engines {
			s, err := e.run(ctx, t)
			if err != nil {
				return nil, "", err
			}
			samples[i] = append(samples[i], s)
			fmt.Fprintf(progress, "%s, %s, round %d, %s: %.1f tokens/s, %.2f s in all, %.0f MB\n",
				filepath.Base(t.model), t.Title, round+1, e.name, s.Main, s.seconds, s.megabytes)
		}
		if !hasLimit {
			continue
		}
		limits, err := opts.measureLimits(ctx)
		if err != nil {
			return nil, "", err
		}
		ours := samples[len(engines)-1][round]
		share, name := t.Share(ours.Main, model, generate.Config{}, limits)
		percentages = append(percentages, 100*share)
		limitName = name
	}
	if hasLimit {
		shareOfLimit = summary(percentages, 0) + "% of " + limitName
	}
	return samples, shareOfLimit, nil
}

// measureLimits runs the limits command of this program.
func (opts speedOptions) measureLimits(ctx context.Context) (workload.Limits, error) {
	p, err := runProcess(ctx, opts.self, "limits", "--threads", strconv.Itoa(opts.threads))
	if err != nil {
		return workload.Limits{}, err
	}
	var limits workload.Limits
	_, err = fmt.Sscan(string(p.stdout), &limits.Bytes, &limits.MultiplyAdds)
	return limits, err
}

// readIntoPageCache reads a file once, so that the first engine to run does not have to wait for the disk.
func readIntoPageCache(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(io.Discard, file)
	return err
}
