package modelio_test

import (
	"context"
	"fmt"
	"log"

	"github.com/verbatim/verbatim/modelio"
)

func Example() {
	// A hub name, such as "HuggingFaceTB/SmolLM2-135M-Instruct", would be downloaded once and cached.
	path, err := modelio.Fetch(context.Background(), "../testdata/models/gguf/tiny-llama-q8_0.gguf", modelio.FetchOptions{})
	if err != nil {
		log.Fatal(err)
	}
	model, err := modelio.Open(path)
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()

	info := model.Info()
	fmt.Println(info.Family, info.Parameters, "parameters, mostly", info.WeightTypes[0].Name)
	// Output: llama 179904 parameters, mostly Q8_0
}
