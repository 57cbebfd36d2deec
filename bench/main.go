// Bench compares verbatim's speed and accuracy with llama.cpp's on the same GGUF files.
//
//	go run ./bench speed --peer llama.cpp=path/to/llama-bench model.gguf
//	go run ./bench kl --perplexity path/to/llama-perplexity --base float-model --text book.txt model.gguf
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
	root.AddCommand(speedCommand(), speculationCommand(), klCommand(), workCommand(), limitsCommand())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := root.ExecuteContext(ctx)
	stop()
	if err != nil {
		os.Exit(1)
	}
}

// process is a program that has run.
type process struct {
	stdout, stderr []byte
	elapsed        time.Duration
	state          *os.ProcessState
}

func runProcess(ctx context.Context, command ...string) (process, error) {
	var stdout, stderr bytes.Buffer
	child := exec.CommandContext(ctx, command[0], command[1:]...)
	child.Stdout, child.Stderr = &stdout, &stderr
	start := time.Now()
	if err := child.Run(); err != nil {
		tail := stderr.Bytes()[max(0, stderr.Len()-1000):]
		return process{}, fmt.Errorf("%s: %w\n%s", strings.Join(command, " "), err, bytes.TrimSpace(tail))
	}
	return process{stdout.Bytes(), stderr.Bytes(), time.Since(start), child.ProcessState}, nil
}
