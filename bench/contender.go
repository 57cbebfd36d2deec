package main

import (
	"context"
	"encoding/json"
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
type sample struct{ tokensPerSecond, seconds, megabytes float64 }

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

// runForRate runs a command and finds the tokens a second in its output.
func runForRate(ctx context.Context, rate string, command ...[]string) (sample, error) {
	p, err := runProcess(ctx, slices.Concat(command...)...)
	if err != nil {
		return sample{}, err
	}
	s := sample{seconds: p.elapsed.Seconds(), megabytes: p.peakMegabytes()}
	matches := regexp.MustCompile(rate).FindAllSubmatch(p.stdout, -1)
	if len(matches) != 1 {
		return sample{}, fmt.Errorf("%s printed %d rates, not one:\n%s", command[0][0], len(matches), p.stdout)
	}
	return s, json.Unmarshal(matches[0][1], &s.tokensPerSecond)
}

func verbatim(self string) contender {
	return contender{"verbatim", func(ctx context.Context, t trial) (sample, error) {
		return runForRate(ctx, `^(\S+)`, []string{self, "work", "--threads", strconv.Itoa(t.threads), t.Name, t.model})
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
	// ik_llama.cpp forked before these two options, and has its own.
	forked := !strings.Contains(string(help.stdout), "--n-depth")
	prompt, tokens := strconv.Itoa(t.Prompt), strconv.Itoa(t.Tokens)
	work := []string{"-p", prompt, "-n", tokens}
	switch deep := t.Prompt > 0 && t.Tokens > 0; {
	case t.Cold && forked:
		work = append(work, "-w", "0")
	case t.Cold:
		work = append(work, "--no-warmup")
	case deep && forked:
		work = []string{"-p", "0", "-n", "0", "-gp", prompt + "," + tokens}
	case deep:
		work = []string{"-p", "0", "-n", tokens, "-d", prompt}
	}
	return runForRate(ctx, `"avg_ts":\s*([^\s,]+)`, command, []string{"-m", t.model, "-t", strconv.Itoa(t.threads), "-r", "1", "-o", "json"}, work)
}

func runLlamaBatchedBench(ctx context.Context, command []string, t trial) (sample, error) {
	threads := strconv.Itoa(t.threads)
	// The rate of new tokens is the eighth column of its table.
	return runForRate(ctx, `(?m)^(?:\|[ \d.]+){7}\| *([\d.]+) `, command, []string{
		"-m", t.model, "-t", threads, "-tb", threads, "-c", strconv.Itoa(t.Sequences * (t.Prompt + t.Tokens)),
		"-npp", strconv.Itoa(t.Prompt), "-ntg", strconv.Itoa(t.Tokens), "-npl", strconv.Itoa(t.Sequences),
	})
}
