package conformance_test

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/verbatim/verbatim/generate"
)

// reference is what transformers computes from one model in float32; see testdata/README.md.
type reference struct {
	name         string
	Model        string
	Config       string
	Twin         string // a GGUF file with exactly the weights of Model
	MaxSeqLength *int   `json:"max_seq_length"` // chooses LongRoPE's long factors
	BlockWeights bool   `json:"block_weights"`
	Cases        []referenceCase
}

// referenceCase is a prompt and its greedy continuation. Row i of the Top lists predicts position i+1.
type referenceCase struct {
	Prompt         string
	Chat           bool
	PromptTokenIDs []int       `json:"prompt_token_ids"`
	TokenIDs       []int       `json:"token_ids"`
	TopIDs         [][]int     `json:"top_ids"`
	TopLogprobs    [][]float64 `json:"top_logprobs"`
}

// limits bound the error of the reference's best logprobs.
type limits struct{ worst, mean float64 }

var (
	floatLimits = map[string]limits{"f32": {0.002, 0.002}, "f16": {0.03, 0.003}}
	// The reference has the same dequantised weights, but does not round activations to 8 bits. That
	// rounding moves the tiny models by up to 0.07 on average, and `bench kl` shows the same in llama.cpp.
	blockLimits = limits{0.8, 0.1}
)

func readReference(t *testing.T, kind, name string) reference {
	t.Helper()
	r := reference{name: name}
	require.NoError(t, json.Unmarshal(readFile(t, testdata, "reference", kind, name+".json"), &r))
	require.NotEmpty(t, r.Cases)
	return r
}

// tinyReferences lists every tiny model, so that a new fixture is tested with no change here.
func tinyReferences(t *testing.T) (references []reference) {
	for _, kind := range []string{"tiny", "families"} {
		entries, err := os.ReadDir(filepath.Join(testdata, "reference", kind))
		require.NoError(t, err)
		require.NotEmpty(t, entries)
		for _, entry := range entries {
			r := readReference(t, kind, strings.TrimSuffix(entry.Name(), ".json"))
			references = append(references, r)
			if r.Twin != "" {
				r.name, r.Model = "gguf-"+r.name, r.Twin
				references = append(references, r)
			}
		}
	}
	return references
}

func (r reference) tinyPath(t *testing.T) string {
	path := filepath.Join(testdata, "models", r.Model)
	if r.Config == "" {
		return path
	}
	return copyWith(t, path, map[string][]byte{"config.json": readFile(t, testdata, "models", r.Config)})
}

func (r reference) start(t *testing.T, path string, cfg generate.Config) *generate.Engine {
	if r.MaxSeqLength != nil {
		cfg.MaxSeqLength = *r.MaxSeqLength
	}
	return start(t, path, cfg)
}

func TestTinyModelsAgreeWithTransformers(t *testing.T) {
	for _, r := range tinyReferences(t) {
		t.Run(r.name, func(t *testing.T) { r.check(t, r.tinyPath(t)) })
	}
}

func (r reference) check(t *testing.T, path string) {
	for _, kvType := range []string{"f32", "f16"} {
		t.Run(kvType, func(t *testing.T) {
			limit := floatLimits[kvType]
			if r.BlockWeights {
				limit = blockLimits
			}
			engine := r.start(t, path, generate.Config{KVType: kvType})
			var errors []float64
			for _, c := range r.Cases {
				scored := score(t, engine, slices.Concat(c.PromptTokenIDs, c.TokenIDs), 4*len(c.TopIDs[0]), r.MaxSeqLength)
				errors = append(errors, c.logprobErrors(t, scored)...)
				r.checkGreedy(t, c, engine, scored, limit)
			}
			worst, mean := slices.Max(errors), 0.0
			for _, e := range errors {
				mean += e / float64(len(errors))
			}
			t.Logf("%d logprobs are off by %.5f at worst and %.5f on average", len(errors), worst, mean)
			assert.LessOrEqual(t, worst, limit.worst)
			assert.LessOrEqual(t, mean, limit.mean)
		})
	}
}

func (c referenceCase) logprobErrors(t *testing.T, scored []generate.Token) (errors []float64) {
	require.Len(t, scored, len(c.TopIDs))
	for row, token := range scored {
		for rank, id := range c.TopIDs[row] {
			at := slices.Index(idsOf(token.Top), id)
			require.NotEqual(t, -1, at, "position %d: token %d is not among the likeliest", row+1, id)
			errors = append(errors, math.Abs(float64(token.Top[at].Logprob)-c.TopLogprobs[row][rank]))
		}
	}
	return errors
}

// checkGreedy generates from the prompt's text. The output may leave the reference's only at a near
// tie, and until then it has the bits that scoring gave.
func (r reference) checkGreedy(t *testing.T, c referenceCase, engine *generate.Engine, scored []generate.Token, limit limits) {
	request := continuation(c.Prompt, len(c.TokenIDs))
	request.Settings.Raw, request.Settings.MaxSeqLength = new(!c.Chat), r.MaxSeqLength
	result := run(t, engine, request)
	require.Equal(t, c.PromptTokenIDs, result.PromptTokenIDs)
	require.Len(t, result.Tokens, len(c.TokenIDs))
	for i, token := range result.Tokens {
		row := len(c.PromptTokenIDs) - 1 + i
		best := scored[row].Top[0]
		require.Equal(t, best.ID, token.ID, "new token %d is not the likeliest", i)
		require.Equal(t, best.Logprob, token.Logprob, "new token %d", i)
		if token.ID != c.TokenIDs[i] {
			require.Less(t, c.TopLogprobs[row][0]-c.TopLogprobs[row][1], 2*limit.worst, "new token %d differs", i)
			return
		}
	}
}
