package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/verbatim/verbatim/internal/workload"
)

const serverSlots = 16

// runLlamaServer starts a server on loopback and keeps its slots busy with the trial's sequences. One
// request runs alone first, so that the others can find the shared prefix. Loading is not timed.
func runLlamaServer(ctx context.Context, command []string, t trial) (sample, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return sample{}, err
	}
	url, port := "http://"+listener.Addr().String(), listener.Addr().(*net.TCPAddr).Port
	listener.Close()
	ctx, stop := context.WithCancel(ctx)
	server := exec.CommandContext(ctx, command[0], slices.Concat(command[1:], []string{
		"-m", t.model, "-t", strconv.Itoa(t.threads), "--host", "127.0.0.1", "--port", strconv.Itoa(port),
		"-np", strconv.Itoa(serverSlots), "-c", strconv.Itoa(serverSlots * (t.Prompt + 2*t.Tokens)),
	})...)
	if err := server.Start(); err != nil {
		stop()
		return sample{}, err
	}
	defer func() { stop(); _ = server.Wait() }() // it is killed, so Wait always fails
	if err := awaitHealth(ctx, url); err != nil {
		return sample{}, err
	}

	start := time.Now()
	if err := complete(url, t, 0); err != nil {
		return sample{}, err
	}
	var group errgroup.Group
	group.SetLimit(serverSlots)
	for sequence := 1; sequence < t.Sequences; sequence++ {
		group.Go(func() error { return complete(url, t, sequence) })
	}
	err = group.Wait()
	return sample{Rates: workload.Rates{Main: float64(t.Sequences*t.Tokens) / time.Since(start).Seconds()}}, err
}

func awaitHealth(ctx context.Context, url string) error {
	for deadline := time.Now().Add(time.Minute); ctx.Err() == nil && time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if response, err := http.Get(url + "/health"); err == nil {
			response.Body.Close()
			if response.StatusCode == http.StatusOK {
				return nil
			}
		}
	}
	return errors.New("the server did not become ready")
}

func complete(url string, t trial, sequence int) error {
	body, err := json.Marshal(map[string]any{
		"prompt": t.PromptOf(sequence, t.vocabulary), "n_predict": t.Tokens, "ignore_eos": true, "temperature": 0, "cache_prompt": true,
	})
	if err != nil {
		return err
	}
	response, err := http.Post(url+"/completion", "application/json", bytes.NewReader(body))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var reply struct {
		Tokens int `json:"tokens_predicted"`
		Error  any `json:"error"`
	}
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil {
		return err
	}
	if reply.Tokens != t.Tokens {
		return fmt.Errorf("the server made %d tokens, not %d: %v", reply.Tokens, t.Tokens, reply.Error)
	}
	return nil
}
