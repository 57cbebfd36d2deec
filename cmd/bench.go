package cmd

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/verbatim/verbatim/generate"
	"github.com/verbatim/verbatim/internal/job/result"
	"github.com/verbatim/verbatim/internal/kernel"
	"github.com/verbatim/verbatim/internal/pool"
	"github.com/verbatim/verbatim/internal/workload"
)

type benchCommand struct {
	con       *console
	model     modelFlag
	precision result.Precision
	engine    engineFlags
	workloads []string
	format    string
}

func newBench(con *console) *cobra.Command {
	b := &benchCommand{con: con}
	command := &cobra.Command{
		Use:   "bench [flags] [MODEL]",
		Short: "Measure a model's speed on this machine, beside the machine's limits",
		Example: `verbatim bench
verbatim bench --quantize q8_0 --threads 4 --workloads decode,long-decode`,
		RunE: func(command *cobra.Command, _ []string) error { return b.run(command.Context()) },
	}
	b.model.takeArgument(command)
	addTopic(command, "Model", func(flags *pflag.FlagSet) {
		b.model.define(flags)
		precisionFlags(flags, &b.precision)
	})
	addTopic(command, "Measuring", func(flags *pflag.FlagSet) {
		b.engine.threadsFlag(flags)
		flags.StringSliceVar(&b.workloads, "workloads", []string{"prefill", "decode", "batch"}, "LIST: any of "+workload.Names()+" (default prefill,decode,batch)")
		textOrJSONLFlag(flags, &b.format)
		quietFlag(flags, con)
	})
	return command
}

func (b *benchCommand) run(ctx context.Context) (err error) {
	if err := b.engine.check(); err != nil {
		return err
	}
	if len(b.workloads) == 0 {
		return usageError("--workloads is empty; name any of %s", workload.Names())
	}
	workloads := make([]workload.Workload, len(b.workloads))
	for i, name := range b.workloads {
		if workloads[i], err = workload.Find(name); err != nil {
			return usageError("--workloads: %w", err)
		}
	}
	model, err := openModel(ctx, b.con, b.model.ref())
	if err != nil {
		return err
	}
	defer model.Close()
	config := b.engine.config(b.precision, nil)
	config.Threads = cmp.Or(config.Threads, pool.DefaultThreads())
	limits, err := workload.MeasureLimits(config.Threads)
	if err != nil {
		return err
	}
	isa, _ := kernel.ISA() // checked above
	if b.format != formatJSONL {
		if err := b.con.print(fmt.Sprintf("With %s on %d threads, this machine %s.\n\n", isa, config.Threads, limits)); err != nil {
			return err
		}
	}
	for _, w := range workloads {
		if err := b.measure(ctx, w, model, config, isa, limits); err != nil {
			return err
		}
	}
	return nil
}

func (b *benchCommand) measure(ctx context.Context, w workload.Workload, model namedModel, config generate.Config, isa string, limits workload.Limits) error {
	done := b.con.busy("measuring " + w.Title)
	rates, err := w.Run(ctx, model.Model, config)
	done()
	if err != nil {
		return err
	}
	share, of := w.Share(rates.Main, model.Model, config, limits)
	if b.format != formatJSONL {
		return b.con.print(fmt.Sprintf("%-32s %8.1f tokens/s %5.0f%% of %s\n", w.Title, rates.Main, 100*share, of))
	}
	return b.con.printJSON(struct {
		Workload     string  `json:"workload"`
		Rate         float64 `json:"tokens_per_second"`
		ISA          string  `json:"isa"`
		Threads      int     `json:"threads"`
		Bytes        float64 `json:"read_bytes_per_second"`
		MultiplyAdds float64 `json:"multiply_adds_per_second"`
	}{w.Name, rates.Main, isa, config.Threads, limits.Bytes, limits.MultiplyAdds})
}
