// Package cmd is verbatim's command line: its flags, and what it shows on a terminal.
package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"
)

// The exit codes that scripts rely on.
const (
	exitFailed        = 1
	exitUsage         = 2
	exitRecordsFailed = 3
	exitDiffers       = 4
	exitNotComparable = 5
	exitInterrupted   = 130
	exitClosedPipe    = 141
)

// exitError is a failure with a code other than exitFailed.
type exitError struct {
	code int
	error
}

func (e exitError) Unwrap() error { return e.error }

func usageError(format string, args ...any) error {
	return exitError{exitUsage, fmt.Errorf(format, args...)}
}

// Run runs the command line args, which leave out the program's name, and returns the exit code.
// Cancelling ctx interrupts it. The process must then end, as a read or a forward pass is not waited for.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	exit := make(chan int, 1)
	go func() { exit <- execute(ctx, newConsole(stdin, stdout, stderr), args) }()
	select {
	case code := <-exit:
		return code
	case <-ctx.Done():
	}
	grace := 200 * time.Millisecond // to finish the line that is being written
	if slices.Index(args, "serve") == 0 {
		grace = serveGrace
	}
	select {
	case <-exit:
	case <-time.After(grace):
	}
	return exitInterrupted
}

func execute(ctx context.Context, con *console, args []string) int {
	root := newRoot(con)
	root.SetArgs(append([]string{}, args...)) // given nil, cobra would read os.Args
	root.SetOut(con.stdout)
	root.SetErr(con.stderr)
	var helpErr error
	root.SetHelpFunc(func(command *cobra.Command, _ []string) { helpErr = con.printHelp(command) })
	err := root.ExecuteContext(ctx)
	if err == nil {
		err = helpErr
	}
	con.status("")

	exit := exitError{code: exitFailed}
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		return exitInterrupted
	case isClosedPipe(err):
		return exitClosedPipe
	}
	con.say("%v", err)
	errors.As(err, &exit)
	return exit.code
}

func newRoot(con *console) *cobra.Command {
	var showVersion bool
	root := &cobra.Command{
		Use:   "verbatim",
		Short: "Generate text with a language model, with the same result on every CPU",
		Long: `Verbatim generates text with a language model on your own CPU. The same model,
prompt and settings give the same tokens and log-probabilities on every machine.`,
		Example: `verbatim generate "Why is the sky blue?"
verbatim generate -f reviews.csv --prompt-template 'Label this: {{ review }}' -o out.jsonl --resume
verbatim verify out.jsonl`,
		Args: func(root *cobra.Command, args []string) error {
			if len(args) > 0 {
				return unknownCommand(root, args[0])
			}
			return nil
		},
		RunE: func(root *cobra.Command, _ []string) error {
			if showVersion {
				return con.print(version() + "\n")
			}
			return con.printHelp(root)
		},
		SilenceErrors:     true,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true, DefaultShellCompDirective: new(cobra.ShellCompDirectiveNoFileComp)},
	}
	// A mistyped command is the thing to report, not the flags that follow it.
	root.Flags().SetInterspersed(false)
	root.Flags().BoolVar(&showVersion, "version", false, "print the version, the commit and the numerics version")
	addGroup(root, "Generate", newGenerate(con), newGenerateAsync(con), newServe(con), newTokenize(con))
	addGroup(root, "Results", newVerify(con), newMerge(con))
	addGroup(root, "Models", newPull(con), newList(con), newRemove(con), newInfo(con), newBench(con))
	addGroup(root, "Shell", newCompletion(con))
	root.SetGlobalNormalizationFunc(normalizeFlag)
	root.SetFlagErrorFunc(flagError)
	root.SetHelpCommand(newHelp(con))
	root.InitDefaultHelpFlag() // or a command after --help would be taken for its value
	return root
}

// argCount checks the number of arguments; what names them in the message.
func argCount(least, most int, what string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return usageError("%s takes %s; see verbatim %[1]s --help", command.Name(), what)
		}
		return nil
	}
}
