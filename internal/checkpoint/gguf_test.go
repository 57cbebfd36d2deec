package checkpoint

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/verbatim/verbatim/internal/weights"
	"github.com/verbatim/verbatim/tokenizer"
)

// llama.cpp's converter made each GGUF file from its folder.
func TestGGUFAgreesWithItsFolder(t *testing.T) {
	for name, file := range map[string]string{
		"tiny-llama":             "tiny-llama-q8_0.gguf",
		"tiny-llama-f16-sharded": "tiny-llama3-f16-00001-of-00002.gguf",
		"tiny-gpt2":              "tiny-gpt2-f16.gguf",
	} {
		folder, gguf := open(t, models+name), open(t, models+"gguf/"+file)
		assert.Equal(t, folder.ChatTemplate(), gguf.ChatTemplate())
		assert.Equal(t, folder.Defaults(), gguf.Defaults())
		assert.Equal(t, []int{0, 2}, gguf.EndTokens())
		assert.Subset(t, folder.SpecialTokens(), gguf.SpecialTokens())
		assert.Len(t, gguf.SpecialTokens(), 2)
		encode := func(c *Checkpoint) []int {
			tok, _ := c.Tokenizer()
			ids, _ := tok.Encode("It's the year  2026<|im_end|>", tokenizer.EncodeOptions{AddSpecial: true})
			return ids
		}
		assert.Equal(t, encode(folder), encode(gguf))
	}
}

func TestGGUFEndTokens(t *testing.T) {
	for _, c := range []struct {
		tokens []string
		types  []int
		want   []int
	}{
		{[]string{"a", "b", "c", "<end_of_turn>", "</s>"}, []int{1, 1, 1, 1, 4}, []int{0, 1, 2, 3}},
		{[]string{"a", "b", "c", "<|end|>", "</s>"}, []int{1, 1, 1, 3, 3}, []int{0, 1, 2, 3, 4}},
		{[]string{"a", "b", "c", "<|end|>", "<|return|>"}, nil, []int{0, 1, 2, 4}},
	} {
		assert.ElementsMatch(t, c.want, ggufEndTokens(weights.Metadata{
			"tokenizer.ggml.tokens": c.tokens, "tokenizer.ggml.token_type": c.types,
			"tokenizer.ggml.eos_token_id": 0, "tokenizer.ggml.eot_token_id": 1, "tokenizer.ggml.eom_token_id": 2,
		}))
	}
}

func TestEndOfTurnIsAControlTokenWhateverTheFileSays(t *testing.T) {
	meta := open(t, models+"gguf/tiny-llama-q8_0.gguf").Weights().Metadata()
	types, _ := meta.Ints("tokenizer.ggml.token_type")
	types[2] = 4
	tok, err := ggufTokenizer(meta)
	require.NoError(t, err)
	assert.True(t, tok.IsControl(2))
}
