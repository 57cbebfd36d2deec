// Bench compares verbatim's speed and accuracy with llama.cpp's on the same GGUF files.
//
//	go run ./bench speed --peer llama.cpp=path/to/llama-bench model.gguf
//	go run ./bench kl --perplexity path/to/llama-perplexity --base float-model --text book.txt model.gguf
//	go run ./bench speculation model.gguf
//	go run ./bench stretches model.gguf
//
// The speed command runs verbatim and its peers, the other engines, in turns. Each run is a process of its own, so
// bench starts itself again for verbatim's, with the work command. The kl command measures how far quantised weights
// move each engine's distributions. The speculation command compares verbatim with itself, with speculative
// decoding off and on. The stretches command compares a new engine's first tokens with those of one that has run for
// a while. Each of the four prints a Markdown table.
package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

func main() {
	root := &cobra.Command{
		Use:               "bench",
		Short:             "Compare verbatim with llama.cpp on the same GGUF files",
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.AddCommand(speedCommand(), speculationCommand(), stretchesCommand(), klCommand())
	root.AddCommand(workCommand(), limitsCommand())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := root.ExecuteContext(ctx)
	stop()
	if err != nil {
		os.Exit(1)
	}
}

// A process is what a program left behind when it ended.
type process struct {
	stdout, stderr []byte
	elapsed        time.Duration
	state          *os.ProcessState
}

// runProcess runs a program to its end. If it fails, the error includes the end of its stderr.
func runProcess(ctx context.Context, command ...string) (process, error) {
	var stdout, stderr bytes.Buffer
	child := exec.CommandContext(ctx, command[0], command[1:]...)
	child.Stdout = &stdout
	child.Stderr = &stderr
	start := time.Now()
	if err := child.Run(); err != nil {
		tail := stderr.Bytes()[max(0, stderr.Len()-1000):]
		return process{}, fmt.Errorf("%s: %w\n%s", strings.Join(command, " "), err, bytes.TrimSpace(tail))
	}
	return process{
		stdout:  stdout.Bytes(),
		stderr:  stderr.Bytes(),
		elapsed: time.Since(start),
		state:   child.ProcessState,
	}, nil
}
