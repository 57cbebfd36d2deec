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

const passage = `The ferry to Harlow Island leaves the old stone pier at seven each morning, unless the wind is from the north. ` +
	`Captain Morris has made the crossing for thirty years and still checks every rope himself. ` +
	`Most of his passengers are teachers, nurses and builders who work on the island and come home by the evening boat. ` +
	`In summer they are joined by walkers, who crowd the upper deck and ask when they will see the seals. ` +
	`Captain Morris tells them to watch the flat rocks beyond the lighthouse, where the animals lie in the sun at low tide. ` +
	`The crossing takes fifty minutes in calm weather. Tea is sold from a hatch beside the engine room, ` +
	`and the money goes to the lifeboat station, which has twice had to tow the ferry home.`

var speculationPrompts = []struct{ title, text string }{
	{"editing", passage + "\n\nRewrite the text above word for word, but change the name Morris to Alvarez."},
	{"free prose", "Write a long story about a girl who finds an old map in her grandmother's attic."},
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
				if cfg.DraftModel, err = modelio.Open(draftPath); err != nil {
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

func compareSpeculation(ctx context.Context, model *modelio.Model, cfg generate.Config, rounds int, out io.Writer) error {
	off, err := generate.New(model, generate.Config{Threads: cfg.Threads, NoSpeculation: true})
	if err != nil {
		return err
	}
	defer off.Close()
	on, err := generate.New(model, cfg)
	if err != nil {
		return err
	}
	defer on.Close()
	fmt.Fprintf(out, "Medians of %d rounds, with the least and the greatest.\n\n", rounds)
	fmt.Fprint(out, "| Prompt | Off, tokens/s | On, tokens/s | On ÷ off | Tokens | Guesses right | Guesses wrong |\n|---|---|---|---|---|---|---|\n")
	for _, prompt := range speculationPrompts {
		var offRates, onRates, ratios []float64
		var plain, guessed decoding
		for range rounds {
			if plain, err = decode(ctx, off, prompt.text); err != nil {
				return err
			}
			if guessed, err = decode(ctx, on, prompt.text); err != nil {
				return err
			}
			if guessed.text != plain.text {
				return fmt.Errorf("speculation changed the output of %s", prompt.title)
			}
			offRates, onRates, ratios = append(offRates, plain.rate), append(onRates, guessed.rate), append(ratios, guessed.rate/plain.rate)
		}
		fmt.Fprintf(out, "| %s | %s | %s | %s | %d | %d | %d |\n", prompt.title,
			summary(offRates, 1), summary(onRates, 1), summary(ratios, 2), guessed.tokens, guessed.right, guessed.wrong)
	}
	return nil
}

type decoding struct {
	text                 string
	rate                 float64
	tokens, right, wrong int
}

// decode runs a prompt greedily. The engine's time for a step includes that for its guesses.
func decode(ctx context.Context, engine *generate.Engine, prompt string) (d decoding, err error) {
	before := engine.Stats()
	for chunk, err := range engine.Stream(ctx, generate.Request{Prompt: prompt, Settings: generate.Settings{MaxNewTokens: new(192)}}) {
		if err != nil {
			return d, err
		}
		d.text += chunk.Text
	}
	after := engine.Stats()
	d.tokens, d.right, d.wrong = after.DecodeTokens-before.DecodeTokens, after.DraftsAccepted-before.DraftsAccepted, after.DraftsRejected-before.DraftsRejected
	d.rate = float64(d.tokens) / (after.DecodeTime - before.DecodeTime).Seconds()
	return d, nil
}
