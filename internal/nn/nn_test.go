package nn

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/verbatim/verbatim/internal/arch"
	"github.com/verbatim/verbatim/internal/backend"
	"github.com/verbatim/verbatim/internal/weights"
)

const families = "../../testdata/models/families/"

type fixture struct {
	spec    *arch.Spec
	tensors *weights.Set
}

// open reads a GGUF file, or a folder with one safetensors file.
func open(t testing.TB, path string) (f fixture) {
	t.Helper()
	var err error
	if strings.HasSuffix(path, ".gguf") {
		f.tensors, err = weights.OpenGGUF(path)
		require.NoError(t, err)
		f.spec, err = arch.FromGGUF(f.tensors.Metadata())
	} else {
		f.tensors, err = weights.OpenSafetensors(filepath.Join(path, "model.safetensors"))
		require.NoError(t, err)
		f.spec, err = arch.FromConfig(readFile(t, filepath.Join(path, "config.json")))
	}
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, f.tensors.Close()) })
	return f
}

func readFile(t testing.TB, path string) []byte {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

func (f fixture) load(t testing.TB, cfg backend.Config) *Model {
	t.Helper()
	m, err := Load(f.spec, f.tensors, cfg)
	require.NoError(t, err)
	t.Cleanup(m.Close)
	return m.(*Model)
}

// shortFamilies have every kind of layer between them.
var shortFamilies = []string{"gemma4", "glm4_moe_lite", "gpt_oss_mxfp4", "lfm3", "nemotron_h_moe", "qwen3_5_moe"}

// eachFamily runs a test on the folder of each family.
func eachFamily(t *testing.T, test func(t *testing.T, folder string)) {
	configs, err := filepath.Glob(families + "*/config.json")
	require.NoError(t, err)
	require.NotEmpty(t, configs)
	for _, config := range configs {
		folder := filepath.Dir(config)
		if testing.Short() && !slices.Contains(shortFamilies, filepath.Base(folder)) {
			continue
		}
		t.Run(filepath.Base(folder), func(t *testing.T) { test(t, folder) })
	}
}

func randomTokens(seed uint64, n int) []int {
	rng := rand.New(rand.NewPCG(seed, 0))
	tokens := make([]int, n)
	for i := range tokens {
		tokens[i] = rng.IntN(390)
	}
	return tokens
}

// text is a sequence under test: its blocks, and the logits of each position that has run.
type text struct {
	t      testing.TB
	model  backend.Backend
	tokens []int
	pages  []backend.Block
	state  backend.Block
	next   int
	logits [][]float32
}

func newText(t testing.TB, m backend.Backend, tokens []int) *text {
	s := &text{t: t, model: m, tokens: tokens, logits: make([][]float32, len(tokens))}
	s.state = staleBlock(t, m, backend.State, m.Layout().StateBytes)
	for range ceilDiv(len(tokens), pageTokens) {
		s.pages = append(s.pages, staleBlock(t, m, backend.Page, m.Layout().PageBytes))
	}
	return s
}

// staleBlock returns a block full of NaNs, as recycled memory may be, or nil if its size is 0.
func staleBlock(t testing.TB, m backend.Backend, kind backend.Kind, size int) backend.Block {
	if size == 0 {
		return nil
	}
	block, err := m.Allocate(kind)
	require.NoError(t, err)
	t.Cleanup(func() { m.Free(block) })
	m.CopyIn(block, bytes.Repeat([]byte{0xff}, size))
	return block
}

// span takes up to n more tokens, of which the last few want logits.
func (s *text) span(n, logits int) backend.Span {
	start := s.next
	s.next = min(start+n, len(s.tokens))
	tokens := s.tokens[start:s.next]
	return backend.Span{Pages: s.pages, State: s.state, Start: start, Tokens: tokens, Logits: min(logits, len(tokens))}
}

// forward runs a span of each text as one batch.
func forward(texts []*text, spans ...backend.Span) {
	err := texts[0].model.Forward(spans, func(i, row int, logits []float32) {
		firstWanted := spans[i].Start + len(spans[i].Tokens) - spans[i].Logits
		texts[i].logits[firstWanted+row] = slices.Clone(logits)
	})
	require.NoError(texts[0].t, err)
}

func (s *text) run(n int) { forward([]*text{s}, s.span(n, n)) }

func (s *text) runAll(chunk int) [][]float32 {
	for s.next < len(s.tokens) {
		s.run(chunk)
	}
	return s.logits
}

// logits loads a model and returns the logits of some tokens, which run as one span.
func (f fixture) logits(t *testing.T, cfg backend.Config, tokens []int) [][]float32 {
	return newText(t, f.load(t, cfg), tokens).runAll(len(tokens))
}
