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
	"github.com/verbatim/verbatim/internal/weights"
)

const families = "../../testdata/models/families/"

type fixture struct {
	spec    *arch.Spec
	tensors *weights.Set
}

// open reads a GGUF file, or a folder with one safetensors file.
func open(t *testing.T, path string) (f fixture) {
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

func readFile(t *testing.T, path string) []byte {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

func (f fixture) load(t *testing.T, cfg Config) *Model {
	t.Helper()
	m, err := Load(f.spec, f.tensors, cfg)
	require.NoError(t, err)
	t.Cleanup(m.Close)
	return m
}

// eachFamily runs a test on the folder of each family.
func eachFamily(t *testing.T, test func(t *testing.T, folder string)) {
	configs, err := filepath.Glob(families + "*/config.json")
	require.NoError(t, err)
	require.NotEmpty(t, configs)
	for _, config := range configs {
		folder := filepath.Dir(config)
		t.Run(filepath.Base(folder), func(t *testing.T) { test(t, folder) })
	}
}

func randomTokens(seed uint64, n int) []int {
	rng, tokens := rand.New(rand.NewPCG(seed, 0)), make([]int, n)
	for i := range tokens {
		tokens[i] = rng.IntN(390)
	}
	return tokens
}

// sequence keeps the memory of one sequence, and the logits of each position that has run.
type sequence struct {
	model  *Model
	tokens []int
	pages  [][]byte
	state  []byte
	next   int
	logits [][]float32
}

// newSequence fills its memory with NaNs, as stale memory may be.
func newSequence(m *Model, tokens []int) *sequence {
	s := &sequence{model: m, tokens: tokens, state: bytes.Repeat([]byte{0xff}, m.StateBytes()), logits: make([][]float32, len(tokens))}
	for range pieces(len(tokens), PageTokens) {
		s.pages = append(s.pages, bytes.Repeat([]byte{0xff}, m.PageBytes()))
	}
	return s
}

// span takes up to n more tokens, of which the last few want logits.
func (s *sequence) span(n, logits int) Span {
	start := s.next
	s.next = min(start+n, len(s.tokens))
	return Span{Pages: s.pages, State: s.state, Start: start, Tokens: s.tokens[start:s.next], Logits: min(logits, s.next-start)}
}

func forward(sequences []*sequence, spans ...Span) {
	sequences[0].model.Forward(spans, func(i, row int, logits []float32) {
		sequences[i].logits[spans[i].Start+len(spans[i].Tokens)-spans[i].Logits+row] = slices.Clone(logits)
	})
}

func (s *sequence) run(n int) { forward([]*sequence{s}, s.span(n, n)) }

func (s *sequence) runAll(chunk int) [][]float32 {
	for s.next < len(s.tokens) {
		s.run(chunk)
	}
	return s.logits
}
