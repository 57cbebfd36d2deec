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

// trial is one workload on one model.
type trial struct {
	workload.Workload
	model               string
	threads, vocabulary int
}

// sample is one run of a trial.
type sample struct {
	workload.Rates
	seconds, megabytes float64
}

// contender is a program that can run trials.
type contender struct {
	name string
	run  func(context.Context, trial) (sample, error)
}

// runner runs a trial with a program and any flags of its own.
type runner func(ctx context.Context, command []string, t trial) (sample, error)

// parsePeers returns a contender for each NAME=COMMAND.
func parsePeers(run runner, values []string) (peers []contender, err error) {
	for _, value := range values {
		name, line, _ := strings.Cut(value, "=")
		command := strings.Fields(line)
		if len(command) == 0 {
			return nil, fmt.Errorf("a peer is NAME=PROGRAM, such as llama.cpp=build/bin/llama-bench, not %q", value)
		}
		peers = append(peers, contender{name, func(ctx context.Context, t trial) (sample, error) { return run(ctx, command, t) }})
	}
	return peers, nil
}

// runForRates runs a command, and finds tokens a second in the last match of a pattern in its output: the
// workload's in the group named main, and the prompt's in any named prompt.
func runForRates(ctx context.Context, pattern string, command ...[]string) (sample, error) {
	p, err := runProcess(ctx, slices.Concat(command...)...)
	if err != nil {
		return sample{}, err
	}
	rates, output := regexp.MustCompile(pattern), slices.Concat(p.stderr, p.stdout) // ik_llama.cpp prints its table to stderr
	matches := rates.FindAllSubmatch(output, -1)
	if matches == nil {
		return sample{}, fmt.Errorf("%s printed no rate:\n%s", command[0][0], output)
	}
	s := sample{seconds: p.elapsed.Seconds(), megabytes: p.peakMegabytes()}
	for name, rate := range map[string]*float64{"main": &s.Main, "prompt": &s.Prompt} {
		if group := rates.SubexpIndex(name); group >= 0 {
			if *rate, err = strconv.ParseFloat(string(matches[len(matches)-1][group]), 64); err != nil {
				return sample{}, err
			}
		}
	}
	return s, nil
}

func verbatim(self string) contender {
	return contender{"verbatim", func(ctx context.Context, t trial) (sample, error) {
		return runForRates(ctx, `(?P<main>\S+) (?P<prompt>\S+)`, []string{self, "work", "--threads", strconv.Itoa(t.threads), t.Name, t.model})
	}}
}

// oversubscribed runs a contender with twice the threads.
func oversubscribed(c contender) contender {
	return contender{c.name, func(ctx context.Context, t trial) (sample, error) {
		t.threads *= 2
		return c.run(ctx, t)
	}}
}

// withNeighbour runs a contender while this process keeps a thread busy.
func withNeighbour(c contender) contender {
	return contender{c.name, func(ctx context.Context, t trial) (sample, error) {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		go func() {
			for ctx.Err() == nil {
				continue
			}
		}()
		return c.run(ctx, t)
	}}
}

func runLlamaBench(ctx context.Context, command []string, t trial) (sample, error) {
	help, err := runProcess(ctx, command[0], "--help")
	if err != nil {
		return sample{}, err
	}
	prompts, warmUp := strconv.Itoa(t.Prompt), []string{"--no-warmup"}
	if !strings.Contains(string(help.stdout), warmUp[0]) {
		warmUp = []string{"-w", "0"} // ik_llama.cpp's spelling
	}
	if t.Prompt == 0 {
		warmUp = nil
	} else if !t.Cold { // its own warm-up would be the whole prompt
		prompts = fmt.Sprintf("%d,%d", workload.WarmUpPrompt, t.Prompt)
	}
	return runForRates(ctx, `"avg_ts":\s*(?P<main>[^\s,]+)`, command, warmUp, []string{
		"-m", t.model, "-t", strconv.Itoa(t.threads), "-r", "1", "-o", "json", "-p", prompts, "-n", strconv.Itoa(t.Tokens),
	})
}

func runLlamaBatchedBench(ctx context.Context, command []string, t trial) (sample, error) {
	threads := strconv.Itoa(t.threads)
	// The rates are the sixth and eighth columns of its table.
	return runForRates(ctx, `(?m)^(?:\|[ \d.]+){5}\| *(?P<prompt>[\d.]+) \|[ \d.]+\| *(?P<main>[\d.]+) `, command, []string{
		"-m", t.model, "-t", threads, "-tb", threads, "-c", strconv.Itoa(t.Sequences * (t.Prompt + t.Tokens)),
		"-npp", strconv.Itoa(t.Prompt), "-ntg", strconv.Itoa(t.Tokens), "-npl", strconv.Itoa(t.Sequences),
	})
}
