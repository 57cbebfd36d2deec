package generate_test

import (
	"context"
	"fmt"
	"log"

	"github.com/verbatim/verbatim/generate"
	"github.com/verbatim/verbatim/modelio"
	"github.com/verbatim/verbatim/sampling"
)

// The model here is tiny and has random weights, so its answer is nonsense. But
// it is the same nonsense on every machine.
func Example() {
	model, err := modelio.Open("../testdata/models/tiny-llama")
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
