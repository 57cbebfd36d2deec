package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/verbatim/verbatim/generate"
	"github.com/verbatim/verbatim/modelio"
)

const passage = `The ferry to Harlow Island leaves the old stone pier at seven each morning, ` +
	`unless the wind is from the north. ` +
	`Captain Morris has made the crossing for thirty years and still checks every rope himself. ` +
	`Most of his passengers are teachers, nurses and builders who work on the island ` +
	`and come home by the evening boat. ` +
	`In summer they are joined by walkers, who crowd the upper deck and ask when they will see the seals. ` +
	`Captain Morris tells them to watch the flat rocks beyond the lighthouse, ` +
	`where the animals lie in the sun at low tide. ` +
	`The crossing takes fifty minutes in calm weather. Tea is sold from a hatch beside the engine room, ` +
	`and the money goes to the lifeboat station, which has twice had to tow the ferry home.`

// Speculation gains most when the output copies the prompt, and least when it is all new.
var speculationPrompts = []struct{ title, text string }{
	{
		title: "editing",
		text:  passage + "\n\nRewrite the text above word for word, but change the name Morris to Alvarez.",
	},
	{
		title: "free prose",
		text:  "Write a long story about a girl who finds an old map in her grandmother's attic.",
	},
}

func speculationCommand() *cobra.Command {
	var cfg generate.Config
	var draftPath string
	var rounds int
	command := &cobra.Command{
		Use:   "speculation MODEL",
		Short: "Time decoding with speculation off and on in turns, and print a Markdown table",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if rounds < 1 {
				return errors.New("--rounds must be 1 or more")
			}
			model, err := modelio.Open(args[0])
			if err != nil {
				return err
			}
			defer model.Close()
			if draftPath != "" {
				cfg.DraftModel, err = modelio.Open(draftPath)
				if err != nil {
					return err
				}
				defer cfg.DraftModel.Close()
			}
			return compareSpeculation(command.Context(), model, cfg, rounds, command.OutOrStdout())
		},
	}
	flags := command.Flags()
	flags.StringVar(&draftPath, "draft-model", "", "`PATH` of a smaller model to guess with")
	flags.IntVar(&rounds, "rounds", 5, "turns that each setting takes")
	flags.IntVar(&cfg.Threads, "threads", 0, "threads (default: the engine's)")
	return command
}

// compareSpeculation prints the table. cfg is the configuration with speculation on.
func compareSpeculation(
	ctx context.Context, model *modelio.Model, cfg generate.Config, rounds int, out io.Writer,
) error {
	off := generate.Config{Threads: cfg.Threads, NoSpeculation: true}
	fmt.Fprintf(out, "Medians of %d rounds, with the least and the greatest.\n\n", rounds)
	fmt.Fprintln(out, "| Prompt | Off, tokens/s | On, tokens/s | On ÷ off | Tokens | Guesses right | Guesses wrong |")
	fmt.Fprintln(out, "|---|---|---|---|---|---|---|")
	for _, prompt := range speculationPrompts {
		var offRates, onRates, ratios []float64
		var last decoding // with speculation on
		for range rounds {
			plain, err := decode(ctx, model, off, prompt.text)
			if err != nil {
				return err
			}
			speculative, err := decode(ctx, model, cfg, prompt.text)
			if err != nil {
				return err
			}
			if speculative.text != plain.text {
				return fmt.Errorf("speculation changed the output of %s", prompt.title)
			}
			offRates = append(offRates, plain.rate)
			onRates = append(onRates, speculative.rate)
			ratios = append(ratios, speculative.rate/plain.rate)
			last = speculative
		}
		fmt.Fprintf(out, "| %s | %s | %s | %s | %d | %d | %d |\n", prompt.title,
			summary(offRates, 1), summary(onRates, 1), summary(ratios, 2), last.tokens, last.accepted, last.rejected)
	}
	return nil
}

// A decoding is the result of one prompt, and the figures for it.
type decoding struct {
	text               string
	tokens             int
	rate               float64 // tokens a second
	accepted, rejected int     // draft tokens
}

// decode generates greedily from a prompt, on a new engine. DecodeTime includes the time that it spends on drafts.
func decode(ctx context.Context, model *modelio.Model, cfg generate.Config, prompt string) (decoding, error) {
	engine, err := generate.New(model, cfg)
	if err != nil {
		return decoding{}, err
	}
	defer engine.Close()
	request := generate.Request{Prompt: prompt, Settings: generate.Settings{MaxNewTokens: new(128)}}
	var text string
	for chunk, err := range engine.Stream(ctx, request) {
		if err != nil {
			return decoding{}, err
		}
		text += chunk.Text
	}
	stats := engine.Stats()
	return decoding{
		text:     text,
		tokens:   stats.DecodeTokens,
		rate:     float64(stats.DecodeTokens) / stats.DecodeTime.Seconds(),
		accepted: stats.DraftsAccepted,
		rejected: stats.DraftsRejected,
	}, nil
}
