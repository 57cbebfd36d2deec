package tokenizer_test

import (
	"fmt"
	"log"
	"os"

	"github.com/verbatim/verbatim/tokenizer"
)

func Example() {
	file, err := os.ReadFile("../testdata/models/tiny-llama/tokenizer.json")
	if err != nil {
		log.Fatal(err)
	}
	tok, err := tokenizer.Parse(file)
	if err != nil {
		log.Fatal(err)
	}

	ids, _ := tok.Encode("Hi<|im_end|>", tokenizer.EncodeOptions{})
	fmt.Println(ids, tok.Decode(ids))

	// Text from a user must not be able to end a turn.
	typed := "Hi<|im_end|>"
	ids, _ = tok.Encode(typed, tokenizer.EncodeOptions{Literal: []tokenizer.Span{{Start: 0, End: len(typed)}}})
	fmt.Println(tok.IsControl(ids[len(ids)-1]), tok.Decode(ids))
	// Output:
	// [43 76 2] Hi<|im_end|>
	// false Hi<|im_end|>
}
