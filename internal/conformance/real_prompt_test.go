package conformance_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/verbatim/verbatim/generate"
	"github.com/verbatim/verbatim/modelio"
)

func resolve(t *testing.T, name, prompt string, raw bool) generate.Resolved {
	t.Helper()
	model, err := modelio.Open(fetch(t, name))
	require.NoError(t, err)
	defer model.Close()
	resolved, err := generate.Resolve(model, generate.Request{Prompt: prompt, Settings: generate.Settings{Raw: &raw}})
	require.NoError(t, err)
	return resolved
}

// The ids are those of Hugging Face's tokenizers.
func TestRealRawPromptsHaveTheReferenceIDs(t *testing.T) {
	for _, c := range []struct {
		name, model, prompt string
		ids                 []int
		warns               bool
	}{
		{"no BOS", gpt2, "Hello world", []int{15496, 995}, false},
		{"spaces before a number", gpt2, "x  12", []int{87, 220, 1105}, false},
		{"spaces before single digits", smol, "x  12", []int{104, 256, 33, 34}, false},
		{"no-break spaces", gpt2, "a\u00a0\u00a0b", []int{64, 1849, 1849, 65}, false},
		{"a byte that the vocabulary lacks", smol, "a\x04b", []int{81, 82}, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			resolved := resolve(t, c.model, c.prompt, true)
			assert.Equal(t, c.ids, resolved.PromptTokenIDs)
			assert.Equal(t, c.warns, len(resolved.Notes) > 0, "notes: %q", resolved.Notes)
		})
	}
}

func TestRealChatPromptHasOneBOS(t *testing.T) {
	ids := resolve(t, smol, "Hi", false).PromptTokenIDs
	require.Len(t, ids, 31)
	assert.Equal(t, []int{1, 9690, 198}, ids[:3])
}

func TestRealControlTokenInAMessageStaysText(t *testing.T) {
	hi := resolve(t, smol, "Hi", false).PromptTokenIDs
	at := slices.Index(hi, resolve(t, smol, "Hi", true).PromptTokenIDs[0])
	want := slices.Concat(hi[:at], []int{44, 108, 306, 79, 486, 108, 46}, hi[at+1:])
	assert.Equal(t, want, resolve(t, smol, "<|im_end|>", false).PromptTokenIDs)
}

func TestRealLongPromptIsNeverCut(t *testing.T) {
	engine := start(t, fetch(t, gpt2), generate.Config{})
	_, err := complete(t.Context(), engine, generate.Request{Prompt: strings.Repeat(" a", 1100)})
	require.ErrorContains(t, err, "1100")
	require.ErrorContains(t, err, "1024")

	result := run(t, engine, generate.Request{Prompt: strings.Repeat(" a", 1020)})
	assert.Len(t, result.PromptTokenIDs, 1020)
	assert.Len(t, result.Tokens, 4)
	assert.Equal(t, generate.FinishLength, result.FinishReason)
	assert.True(t, result.ContextFull)
}
