package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// contender is a program that can run workloads.
type contender struct {
	name      string
	command   []string
	arguments func(w workload, model, threads string) []string
	rate      *regexp.Regexp // finds the tokens a second in its output
}

// sample is one run of a workload.
type sample struct{ tokensPerSecond, seconds, megabytes float64 }

func (c contender) run(ctx context.Context, w workload, model string, threads int) (sample, error) {
	p, err := runProcess(ctx, slices.Concat(c.command, c.arguments(w, model, strconv.Itoa(threads)))...)
	if err != nil {
		return sample{}, err
	}
	s := sample{seconds: p.elapsed.Seconds(), megabytes: p.peakMegabytes()}
	matches := c.rate.FindAllSubmatch(p.stdout, -1)
	if len(matches) != 1 {
		return sample{}, fmt.Errorf("%s printed %d rates for %s, not one:\n%s", c.name, len(matches), w.title, p.stdout)
	}
	return s, json.Unmarshal(matches[0][1], &s.tokensPerSecond)
}

func verbatim() (contender, error) {
	self, err := os.Executable()
	return contender{
		name:    "verbatim",
		command: []string{self, "work"},
		rate:    regexp.MustCompile(`^(\S+)`),
		arguments: func(w workload, model, threads string) []string {
			return []string{"--threads", threads, w.name, model}
		},
	}, err
}

var llamaBench = contender{
	rate: regexp.MustCompile(`"avg_ts":\s*([^\s,]+)`),
	arguments: func(w workload, model, threads string) []string {
		arguments := []string{"-m", model, "-t", threads, "-r", "1", "-o", "json", "-n", strconv.Itoa(w.tokens)}
		switch {
		case w.cold:
			return append(arguments, "-p", strconv.Itoa(w.prompt), "--no-warmup")
		case w.tokens == 0:
			return append(arguments, "-p", strconv.Itoa(w.prompt))
		case w.prompt > 0:
			return append(arguments, "-p", "0", "-d", strconv.Itoa(w.prompt))
		}
		return append(arguments, "-p", "0")
	},
}

var llamaBatchedBench = contender{
	rate: regexp.MustCompile(`"speed_tg":\s*([^\s,]+)`),
	arguments: func(w workload, model, threads string) []string {
		return []string{
			"-m", model, "-t", threads, "-tb", threads, "--output-format", "jsonl",
			"-c", strconv.Itoa(w.sequences * (w.prompt + w.tokens)),
			"-npp", strconv.Itoa(w.prompt), "-ntg", strconv.Itoa(w.tokens), "-npl", strconv.Itoa(w.sequences),
		}
	},
}

// parsePeers returns a contender like kind for each NAME=COMMAND.
func parsePeers(kind contender, values []string) (peers []contender, err error) {
	for _, value := range values {
		name, command, _ := strings.Cut(value, "=")
		kind.name, kind.command = name, strings.Fields(command)
		if len(kind.command) == 0 {
			return nil, fmt.Errorf("a peer is NAME=PROGRAM, such as llama.cpp=build/bin/llama-bench, not %q", value)
		}
		peers = append(peers, kind)
	}
	return peers, nil
}
