package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/verbatim/verbatim/generate"
	"github.com/verbatim/verbatim/internal/workload"
	"github.com/verbatim/verbatim/modelio"
)

// workCommand is verbatim's side of speed, which gives it a process of its own as it does each peer.
func workCommand() *cobra.Command {
	var cfg generate.Config
	command := &cobra.Command{
		Use:   "work WORKLOAD MODEL",
		Short: "Run one workload once, and print its tokens a second, and then its prompt's",
		Args:  cobra.ExactArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			w, err := workload.Find(args[0])
			if err != nil {
				return err
			}
			model, err := modelio.Open(args[1])
			if err != nil {
				return err
			}
			defer model.Close()
			rates, err := w.Run(command.Context(), model, cfg)
			if err == nil {
				fmt.Fprintln(command.OutOrStdout(), rates.Main, rates.Prompt)
			}
			return err
		},
	}
	command.Flags().IntVar(&cfg.Threads, "threads", 0, "threads (default: the engine's)")
	return command
}

// limitsCommand has a process of its own too: a child's peak memory starts at its parent's.
func limitsCommand() *cobra.Command {
	var threads int
	command := &cobra.Command{
		Use:   "limits",
		Short: "Print the bytes that this machine reads in a second, and its multiply-adds",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			limits, err := workload.MeasureLimits(max(threads, 1))
			if err == nil {
				fmt.Fprintln(command.OutOrStdout(), limits.Bytes, limits.MultiplyAdds)
			}
			return err
		},
	}
	command.Flags().IntVar(&threads, "threads", 1, "threads")
	return command
}
