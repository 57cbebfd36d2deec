package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/verbatim/verbatim/generate"
	"github.com/verbatim/verbatim/internal/pool"
	"github.com/verbatim/verbatim/internal/workload"
	"github.com/verbatim/verbatim/modelio"
)

const (
	stretchTokens = 8
	stretches     = 16
	// settlingTime is enough for an engine to make a gigabyte of panels, even where new memory is slow to get.
	settlingTime = 40 * time.Second
)

var oneStretch = workload.Workload{Tokens: stretchTokens, Sequences: 1}

func stretchesCommand() *cobra.Command {
	var cfg generate.Config
	var rounds int
	command := &cobra.Command{
		Use:   "stretches MODEL...",
		Short: "Time each 8 tokens of a new engine beside those of a settled one, and print a Markdown table",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, models []string) error {
			if rounds < 1 || cfg.Threads < 1 {
				return errors.New("--rounds and --threads must be 1 or more")
			}
			probe, err := workload.NewProbe(cfg.Threads)
			if err != nil {
				return err
			}
			defer probe.Close()
			out := command.OutOrStdout()
			fmt.Fprintf(out, "Medians of %d rounds. The last four columns are shares of the steady rate.\n\n", rounds)
			fmt.Fprintln(out, "| Model | Steady, tokens/s | Of the bandwidth | "+
				"First 8 tokens | Slowest place | Slowest of a round | All |")
			fmt.Fprintln(out, "|---|---|---|---|---|---|---|")
			for _, path := range models {
				if err := compareStretches(command.Context(), path, cfg, probe, rounds, out); err != nil {
					return err
				}
			}
			return nil
		},
	}
	command.Flags().IntVar(&rounds, "rounds", 5, "new engines to time")
	command.Flags().IntVar(&cfg.Threads, "threads", pool.DefaultThreads(), "threads")
	return command
}

// compareStretches prints a model's row. The two engines and the probe take turns at every stretch, because a machine's
// speed drifts.
func compareStretches(
	ctx context.Context, path string, cfg generate.Config, probe *workload.Probe, rounds int, out io.Writer,
) error {
	settled, err := newDecoder(path, cfg)
	if err != nil {
		return err
	}
	defer settled.close()
	for start := time.Now(); time.Since(start) < settlingTime; {
		if _, err := settled.stretch(ctx); err != nil {
			return err
		}
	}
	var steadyRates, bandwidthShares []float64
	shares := make([][]float64, stretches) // by stretch, and then by round
	for range rounds {
		fresh, err := newDecoder(path, cfg)
		if err != nil {
			return err
		}
		for i := range shares {
			limits := workload.Limits{Bytes: probe.Bandwidth()}
			steady, steadyErr := settled.stretch(ctx)
			rate, err := fresh.stretch(ctx)
			if err := errors.Join(steadyErr, err); err != nil {
				fresh.close()
				return err
			}
			steadyRates = append(steadyRates, steady)
			ofBandwidth, _ := oneStretch.Share(steady, settled.model, cfg, limits)
			bandwidthShares = append(bandwidthShares, ofBandwidth)
			shares[i] = append(shares[i], rate/steady)
		}
		fresh.close()
	}

	var medians []float64
	var relativeTime float64
	for _, byRound := range shares {
		medians = append(medians, median(byRound))
		relativeTime += 1 / median(byRound)
	}
	// A stall that comes at another place in each round shows only here. So does the machine's own noise.
	slowest := slices.Clone(shares[0])
	for _, byRound := range shares {
		for round, share := range byRound {
			slowest[round] = min(slowest[round], share)
		}
	}
	fmt.Fprintf(out, "| %s | %.1f | %.0f%% | %.2f | %.2f | %.2f | %.2f |\n", modelName(path),
		median(steadyRates), 100*median(bandwidthShares), medians[0], slices.Min(medians), median(slowest),
		stretches/relativeTime)
	return nil
}

// A decoder is an engine with a mapping of the model's file to itself.
type decoder struct {
	model  *modelio.Model
	engine *generate.Engine
}

func newDecoder(path string, cfg generate.Config) (decoder, error) {
	model, err := modelio.Open(path)
	if err != nil {
		return decoder{}, err
	}
	engine, err := oneStretch.NewEngine(model, cfg)
	if err != nil {
		model.Close()
		return decoder{}, err
	}
	return decoder{model: model, engine: engine}, nil
}

func (d decoder) close() {
	d.engine.Close()
	d.model.Close()
}

// stretch generates a few tokens from a prompt of one, so that each takes one pass. It returns their rate.
func (d decoder) stretch(ctx context.Context) (float64, error) {
	request := generate.Request{
		PromptTokenIDs: []int{0},
		Settings:       generate.Settings{MaxNewTokens: new(stretchTokens), IgnoreEOS: new(true)},
	}
	start := time.Now()
	for _, err := range d.engine.Stream(ctx, request) {
		if err != nil {
			return 0, err
		}
	}
	return stretchTokens / time.Since(start).Seconds(), nil
}
