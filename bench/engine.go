package main

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/verbatim/verbatim/internal/workload"
)

// A trial is one workload on one model.
type trial struct {
	workload.Workload
	model      string // its path
	vocabulary int
	threads    int
}

// A sample is the figures from one run of a trial.
type sample struct {
	workload.Rates
	seconds   float64 // for the whole process
	megabytes float64 // the process's peak memory
}

// An engine is verbatim or one of its peers, ready to run trials.
type engine struct {
	name string
	run  func(context.Context, trial) (sample, error)
}

// A runner runs a trial with one kind of peer program. command is the program, and then any flags that the user gave.
type runner func(ctx context.Context, command []string, t trial) (sample, error)

// parsePeers returns an engine for each flag value of the form NAME=COMMAND.
func parsePeers(run runner, values []string) ([]engine, error) {
	var peers []engine
	for _, value := range values {
		name, line, _ := strings.Cut(value, "=")
		command := strings.Fields(line)
		if len(command) == 0 {
			return nil, fmt.Errorf("a peer is NAME=PROGRAM, such as llama.cpp=build/bin/llama-bench, not %q", value)
		}
		peers = append(peers, engine{
			name: name,
			run:  func(ctx context.Context, t trial) (sample, error) { return run(ctx, command, t) },
		})
	}
	return peers, nil
}

// These find the rates in each program's output. The group named main is Rates.Main, and the one named prompt, if there
// is one, is Rates.Prompt.
var (
	workRates       = regexp.MustCompile(`(?P<main>\S+) (?P<prompt>\S+)`)
	llamaBenchRates = regexp.MustCompile(`"avg_ts":\s*(?P<main>[^\s,]+)`)
	// The rates are the sixth and the eighth columns of a table.
	batchedBenchRates = regexp.MustCompile(
		`(?m)^(?:\|[ \d.]+){5}\| *(?P<prompt>[\d.]+) \|[ \d.]+\| *(?P<main>[\d.]+) `)
)

// runForRates runs a command, and reads the rates from the last match of a pattern in its output.
func runForRates(ctx context.Context, pattern *regexp.Regexp, command []string) (sample, error) {
	p, err := runProcess(ctx, command...)
	if err != nil {
		return sample{}, err
	}
	output := slices.Concat(p.stderr, p.stdout) // ik_llama.cpp prints its table to stderr
	matches := pattern.FindAllSubmatch(output, -1)
	if matches == nil {
		return sample{}, fmt.Errorf("%s printed no rate:\n%s", command[0], output)
	}
	last := matches[len(matches)-1]
	rate := func(name string) (float64, error) {
		group := pattern.SubexpIndex(name)
		if group < 0 {
			return 0, nil
		}
		return strconv.ParseFloat(string(last[group]), 64)
	}
	mainRate, err := rate("main")
	if err != nil {
		return sample{}, err
	}
	promptRate, err := rate("prompt")
	if err != nil {
		return sample{}, err
	}
	return sample{
		Rates:     workload.Rates{Main: mainRate, Prompt: promptRate},
		seconds:   p.elapsed.Seconds(),
		megabytes: p.peakMegabytes(),
	}, nil
}

// verbatim returns the engine that runs the work command of this program, whose path is self.
func verbatim(self string) engine {
	run := func(ctx context.Context, t trial) (sample, error) {
		command := []string{self, "work", "--threads", strconv.Itoa(t.threads), t.Name, t.model}
		return runForRates(ctx, workRates, command)
	}
	return engine{name: "verbatim", run: run}
}

// withTwiceTheThreads returns an engine that runs e with twice the trial's threads.
func withTwiceTheThreads(e engine) engine {
	run := func(ctx context.Context, t trial) (sample, error) {
		t.threads *= 2
		return e.run(ctx, t)
	}
	return engine{name: e.name, run: run}
}

// withBusyThread returns an engine that runs e while this process keeps one thread busy.
func withBusyThread(e engine) engine {
	run := func(ctx context.Context, t trial) (sample, error) {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		go spinUntilDone(ctx)
		return e.run(ctx, t)
	}
	return engine{name: e.name, run: run}
}

func spinUntilDone(ctx context.Context) {
	for {
		if ctx.Err() != nil {
			return
		}
	}
}

// runLlamaBench is the runner for llama-bench, which runs one sequence.
func runLlamaBench(ctx context.Context, command []string, t trial) (sample, error) {
	noWarmUp, err := noWarmUpFlags(ctx, command[0])
	if err != nil {
		return sample{}, err
	}
	flags := []string{"-m", t.model, "-t", strconv.Itoa(t.threads), "-r", "1", "-o", "json"}
	var work []string
	switch {
	case t.Prompt == 0:
		work = []string{"-p", "0", "-n", strconv.Itoa(t.Tokens)}
	case t.Tokens > 0:
		work = append(noWarmUp, "-p", "0", "-n", "0", "-pg", fmt.Sprintf("%d,%d", t.Prompt, t.Tokens))
	case t.WholeProcess:
		work = append(noWarmUp, "-p", strconv.Itoa(t.Prompt), "-n", "0")
	default:
		// llama-bench's own warm-up would run the whole prompt, so a short prompt comes first instead.
		work = append(noWarmUp, "-p", fmt.Sprintf("64,%d", t.Prompt), "-n", "0")
	}
	return runForRates(ctx, llamaBenchRates, slices.Concat(command, flags, work))
}

// noWarmUpFlags returns the flags that turn off a llama-bench's warm-up. They differ in llama.cpp and ik_llama.cpp.
func noWarmUpFlags(ctx context.Context, program string) ([]string, error) {
	help, err := runProcess(ctx, program, "--help")
	if err != nil {
		return nil, err
	}
	if strings.Contains(string(help.stdout), "--no-warmup") {
		return []string{"--no-warmup"}, nil
	}
	return []string{"-w", "0"}, nil
}

// runLlamaBatchedBench is the runner for llama-batched-bench, which times a prefill and then decoding, of any number of
// sequences.
func runLlamaBatchedBench(ctx context.Context, command []string, t trial) (sample, error) {
	flags := []string{
		"-m", t.model,
		"-t", strconv.Itoa(t.threads),
		"-tb", strconv.Itoa(t.threads),
		"-c", strconv.Itoa(t.Sequences * (t.Prompt + t.Tokens)),
		"-npp", strconv.Itoa(t.Prompt),
		"-ntg", strconv.Itoa(t.Tokens),
		"-npl", strconv.Itoa(t.Sequences),
	}
	return runForRates(ctx, batchedBenchRates, slices.Concat(command, flags))
}
