// Verbatim generates text with language models, and gives the same tokens and
// log-probabilities on every CPU.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/verbatim/verbatim/cmd"
)

func main() {
	// A write to a closed pipe then fails, and the command exits with its own code.
	signal.Ignore(syscall.SIGPIPE)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)

	ctx, cancel := context.WithCancel(context.Background())
	exit := make(chan int, 1)
	go func() { exit <- cmd.Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr) }()

	select {
	case code := <-exit:
		os.Exit(code)
	case received := <-signals:
		cancel()
		// A read from a pipe or a long forward pass is not waited for.
		select {
		case <-exit:
		case <-signals:
		case <-time.After(cmd.Grace(os.Args[1:])):
		}
		os.Exit(128 + int(received.(syscall.Signal)))
	}
}
