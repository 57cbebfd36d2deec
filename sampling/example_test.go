package sampling_test

import (
	"fmt"
	"log"

	"github.com/verbatim/verbatim/sampling"
)

func Example() {
	words := []string{"red", "green", "blue", "mauve"}
	logits := []float32{2, 1.5, 1, -1}

	var distribution sampling.Distribution
	if err := distribution.Set(logits); err != nil {
		log.Fatal(err)
	}
	options := sampling.Options{Temperature: new(0.8), TopP: new(0.9), Seed: new(uint64(7))}
	sampler, err := sampling.New(options, sampling.Sequence{Vocabulary: len(words)})
	if err != nil {
		log.Fatal(err)
	}
	for range 4 {
		id, err := sampler.Next(logits, nil)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s %.3f\n", words[id], distribution.Logprob(id))
	}
	// Output:
	// blue -1.705
	// red -0.705
	// red -0.705
	// red -0.705
}

func ExampleOptions_Resolve() {
	options := sampling.Options{Temperature: new(0.0), TopK: new(50), TopP: new(0.9)}
	resolved, overridden, _ := options.Resolve()
	fmt.Println(resolved.Greedy(), overridden)

	options.Temperature = new(0.7)
	_, _, err := options.Resolve()
	fmt.Println(err)
	// Output:
	// true [top_k top_p]
	// top_k 50 and top_p 0.9 are both set: drop one, or say which applies first with filter_order top-k,top-p
}
