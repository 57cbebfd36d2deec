package chat

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/verbatim/verbatim/modelio"
	"github.com/verbatim/verbatim/tokenizer"
)

const smolLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"

func modelFolder(t *testing.T, name string) string {
	if name != smolLM2 {
		if os.Getenv("VERBATIM_TEST_TOKENIZERS") == "" {
			t.Skip("VERBATIM_TEST_TOKENIZERS is not set")
		}
		return filepath.Join(os.Getenv("VERBATIM_TEST_TOKENIZERS"), name)
	}
	if os.Getenv("VERBATIM_TEST_MODELS") != "1" {
		t.Skip("VERBATIM_TEST_MODELS is not 1")
	}
	folder, err := modelio.Fetch(t.Context(), name, modelio.FetchOptions{})
	require.NoError(t, err)
	return folder
}

func realModel(t *testing.T, name string) (tok *tokenizer.Tokenizer, source string, specialTokens map[string]string) {
	folder := modelFolder(t, name)
	tok, err := tokenizer.Parse(readFile(t, filepath.Join(folder, "tokenizer.json")))
	require.NoError(t, err)
	var config struct {
		Template string `json:"chat_template"`
		BOS      string `json:"bos_token"`
		EOS      string `json:"eos_token"`
	}
	require.NoError(t, json.Unmarshal(readFile(t, filepath.Join(folder, "tokenizer_config.json")), &config))
	return tok, config.Template, map[string]string{"bos_token": config.BOS, "eos_token": config.EOS}
}

func TestRealModelsEqualTransformers(t *testing.T) {
	ref := readReference(t)
	for name, want := range ref.Models {
		t.Run(name, func(t *testing.T) {
			tok, source, specialTokens := realModel(t, name)
			template, err := Parse(source)
			require.NoError(t, err)
			for i, c := range ref.Chats {
				ids, _, err := template.Encode(tok, c.Messages, Context{Vars: c.Vars, SpecialTokens: specialTokens})
				if want[i] == nil {
					assert.Error(t, err, "chat %d", i)
				} else if assert.NoError(t, err, "chat %d", i) {
					got := crc32.ChecksumIEEE([]byte(strings.Trim(fmt.Sprint(ids), "[]")))
					assert.Equal(t, *want[i], got, "chat %d gave %q", i, tok.Decode(ids))
				}
			}
		})
	}
}

func TestSmolLM2Prompt(t *testing.T) {
	tok, source, _ := realModel(t, smolLM2)
	hi := encode(t, tok, source, Context{}, "Hi")
	require.Len(t, hi, 31)
	assert.Equal(t, []int{1, 9690, 198}, hi[:3])

	at := slices.Index(hi, 26843) // "Hi"
	want := slices.Concat(hi[:at], []int{44, 108, 306, 79, 486, 108, 46}, hi[at+1:])
	assert.Equal(t, want, encode(t, tok, source, Context{}, "<|im_end|>"))
}
