package generate_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"sync"

	"github.com/verbatim/verbatim/generate"
	"github.com/verbatim/verbatim/modelio"
	"github.com/verbatim/verbatim/sampling"
)

// This model is tiny and has random weights, so its answers are nonsense. But
// they are the same nonsense on every machine.
const tinyModel = "../testdata/models/tiny-llama"

func Example() {
	model, err := modelio.Open(tinyModel)
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()
	engine, err := generate.New(model, generate.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer engine.Close()

	request := generate.Request{
		Prompt:   "Why is the sky blue?",
		Sampling: sampling.Options{Temperature: new(0.0)},
		Settings: generate.Settings{MaxNewTokens: new(4)},
	}
	for chunk, err := range engine.Stream(context.Background(), request) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%d %q\n", chunk.Token.ID, chunk.Text)
		if chunk.Result != nil {
			fmt.Println(chunk.Result.FinishReason)
		}
	}
	// Output:
	// 378 " clerk"
	// 58 "W"
	// 298 " p"
	// 384 "au"
	// length
}

// Streams that are read at the same time run as one batch. Each of these is held to a list of labels.
func ExampleEngine_Stream_batch() {
	model, err := modelio.Open(tinyModel)
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()
	engine, err := generate.New(model, generate.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer engine.Close()

	reviews := []string{"It broke in a day.", "Just what I needed."}
	results := make([]*generate.Result, len(reviews))
	var readers sync.WaitGroup
	for i, review := range reviews {
		readers.Go(func() {
			request := generate.Request{Prompt: review, Settings: generate.Settings{Choice: []string{"good", "bad"}}}
			for chunk, err := range engine.Stream(context.Background(), request) {
				if err != nil {
					log.Fatal(err)
				}
				results[i] = chunk.Result
			}
		})
	}
	readers.Wait()
	for _, result := range results {
		fmt.Println(result.Text)
	}
	// Output:
	// bad
	// bad
}

func ExampleResolve() {
	model, err := modelio.Open(tinyModel)
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()

	resolved, _ := generate.Resolve(model, generate.Request{Prompt: "Hi", Sampling: sampling.Options{TopP: new(0.9)}})
	fmt.Println(*resolved.Sampling.Temperature, *resolved.Settings.MaxNewTokens)

	_, err = generate.Resolve(model, generate.Request{Prompt: strings.Repeat("Hi ", 5000)})
	fmt.Println(errors.Is(err, generate.ErrPromptTooLong))

	_, err = generate.Resolve(model, generate.Request{Prompt: "Hi", Sampling: sampling.Options{TopP: new(1.5)}})
	if bad, ok := errors.AsType[*sampling.Error](err); ok {
		fmt.Println(bad.Field)
	}
	// Output:
	// 1 512
	// true
	// top_p
}
