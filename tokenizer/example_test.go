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
	// Output: [43 76 2] Hi<|im_end|>
}

// Text from a user must not be able to end a turn.
func ExampleTokenizer_Encode_literal() {
	tok, err := tokenizer.Parse([]byte(`{
		"added_tokens": [{"id": 3, "content": "<e>", "special": true}],
		"model": {"type": "BPE", "vocab": {"<": 0, "e": 1, ">": 2}, "merges": []}
	}`))
	if err != nil {
		log.Fatal(err)
	}
	typed := "<e>"
	ids, _ := tok.Encode(typed+"<e>", tokenizer.EncodeOptions{Literal: []tokenizer.Span{{Start: 0, End: len(typed)}}})
	for _, id := range ids {
		fmt.Printf("%d %q %t\n", id, tok.Bytes(id), tok.IsControl(id))
	}
	// Output:
	// 0 "<" false
	// 1 "e" false
	// 2 ">" false
	// 3 "<e>" true
}

func ExampleFromGGUF() {
	tok, err := tokenizer.FromGGUF(tokenizer.GGUFVocabulary{
		Model: "gpt2", Pre: "llama-bpe",
		Tokens: []string{"<s>", "h", "i", "hi"}, Merges: []string{"h i"},
		BOS: new(0),
	})
	if err != nil {
		log.Fatal(err)
	}
	ids, dropped := tok.Encode("hi!", tokenizer.EncodeOptions{AddSpecial: true})
	fmt.Println(ids, dropped) // the vocabulary has no "!"
	// Output: [0 3] 1
}
