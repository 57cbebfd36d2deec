package nn

import (
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/verbatim/verbatim/internal/backend"
	"github.com/verbatim/verbatim/internal/kernel"
	"github.com/verbatim/verbatim/internal/quant"
	"github.com/verbatim/verbatim/internal/reference"
)

// requireSameBits compares the logits that got has, and fails if it has none.
func requireSameBits(t *testing.T, want, got [][]float32) {
	t.Helper()
	compared := 0
	for position, logits := range got {
		if logits != nil {
			compared++
			require.True(t, slices.EqualFunc(want[position], logits, func(a, b float32) bool {
				return math.Float32bits(a) == math.Float32bits(b) && !isNaN(a)
			}), "position %d", position)
		}
	}
	require.Positive(t, compared)
}

// Digests see only the logprobs of the chosen tokens. This compares every logit, over enough tokens for rings to wrap
// and for attention to have two segments.
func TestEveryLogitEqualsTheReferenceBackEnds(t *testing.T) {
	eachFamily(t, func(t *testing.T, folder string) {
		t.Parallel()
		f := open(t, folder)
		for length, cfg := range map[int]backend.Config{
			270: {Threads: 1, MaxSpan: 20, Quantize: "q8_0"},
			40:  {Threads: 1, MaxSpan: 20, KVType: "f32"},
		} {
			tokens := randomTokens(9, min(length, f.spec.Context))
			plain, err := reference.Load(f.spec, f.tensors, cfg)
			require.NoError(t, err)
			requireSameBits(t, newText(t, plain, tokens).runAll(1), newText(t, f.load(t, cfg), tokens).runAll(20))
			plain.Close()
		}
	})
}

func TestEveryWeightTypeGivesTheReferenceBackEndsLogits(t *testing.T) {
	paths, err := filepath.Glob("../../testdata/models/gguf/*.gguf")
	require.NoError(t, err)
	untested := slices.Concat(quant.FloatTypes, quant.BlockTypes())
	for _, path := range append(paths, tinyLlama, "../../testdata/models/tiny-gpt2") {
		f := open(t, path)
		plain, err := reference.Load(f.spec, f.tensors, backend.Config{})
		require.NoError(t, err)
		tokens := randomTokens(10, 5)
		requireSameBits(t, newText(t, plain, tokens).runAll(1), f.logits(t, backend.Config{}, tokens))
		for _, matrix := range plain.(*reference.Model).Matrices {
			untested = slices.DeleteFunc(untested, func(kind quant.Type) bool { return kind == matrix.Type })
		}
	}
	assert.Empty(t, untested, "no fixture has a matrix of these types")
}

// The sequences are long enough for rings to wrap, and for attention to have two chains.
func TestNoScheduleChangesABit(t *testing.T) {
	eachFamily(t, func(t *testing.T, folder string) {
		for _, quantize := range []string{"", "q4_0"} {
			f := open(t, folder)
			rng := rand.New(rand.NewPCG(1, 2))
			whole := f.load(t, backend.Config{Threads: 1, Quantize: quantize, MaxSpan: 512})
			chunked := f.load(t, backend.Config{Threads: 3, Quantize: quantize, MaxSpan: 20})
			var all []*text
			for i, length := range []int{290, 70, 3} {
				all = append(all, newText(t, chunked, randomTokens(uint64(i), length)))
			}
			running := slices.Clone(all)
			for len(running) > 0 {
				var spans []backend.Span
				for _, s := range running {
					n := []int{1, 20, 1 + rng.IntN(20)}[rng.IntN(3)]
					spans = append(spans, s.span(n, rng.IntN(3)))
					if s.next == len(s.tokens) {
						spans[len(spans)-1].Logits = 1
					}
				}
				forward(running, spans...)
				running = slices.DeleteFunc(running, func(s *text) bool { return s.next == len(s.tokens) })
			}
			for _, s := range all {
				requireSameBits(t, newText(t, whole, s.tokens).runAll(512), s.logits)
			}
		}
	})
}

// With so many threads, products are cut finely and each head's attention is shared among several.
func TestManyThreadsChangeNoBit(t *testing.T) {
	eachFamily(t, func(t *testing.T, folder string) {
		f := open(t, folder)
		tokens := randomTokens(8, 300)
		want := f.logits(t, backend.Config{Threads: 1, MaxSpan: 512}, tokens)
		s := newText(t, f.load(t, backend.Config{Threads: 64, MaxSpan: 512}), tokens)
		for _, n := range []int{250, 40, 1, 8, 1} {
			s.run(n)
		}
		requireSameBits(t, want, s.logits)
	})
}

func TestASequenceGoesBackByRewindingOrFromACopyOfItsState(t *testing.T) {
	const span = 32
	eachFamily(t, func(t *testing.T, folder string) {
		m := open(t, folder).load(t, backend.Config{Threads: 1, MaxSpan: span})
		tokens := randomTokens(3, 180)
		s := newText(t, m, tokens)
		backup := staleBlock(t, m, backend.State, m.Layout().StateBytes)
		for s.next+span <= len(tokens) {
			if !m.Layout().Rewinds() {
				m.Copy(backup, s.state)
			}
			draft := s.span(span, 0)
			draft.Tokens = randomTokens(4, span)
			forward([]*text{s}, draft)
			s.next = draft.Start
			if !m.Layout().Rewinds() {
				m.Copy(s.state, backup)
			}
			s.run(7)
		}
		requireSameBits(t, newText(t, m, tokens).runAll(span), s.logits)
	})
}

func TestAStepAllocatesNothing(t *testing.T) {
	eachFamily(t, func(t *testing.T, folder string) {
		m := open(t, folder).load(t, backend.Config{Threads: 1})
		makeAllPanels(m)
		prefill := newText(t, m, randomTokens(5, 9)).span(9, 1)
		decode := newText(t, m, randomTokens(6, 1)).span(1, 1)
		spans := []backend.Span{prefill, decode}
		var err error
		assert.Zero(t, testing.AllocsPerRun(3, func() { err = m.Forward(spans, func(int, int, []float32) {}) }))
		assert.NoError(t, err)
	})
}

func TestAValueThatIsNotFiniteSpoilsOnlyItsOwnSequence(t *testing.T) {
	const spoiled = 395 // above the other tokens
	eachFamily(t, func(t *testing.T, folder string) {
		f := open(t, folder)
		m := f.load(t, backend.Config{Threads: 2})
		healthy := randomTokens(7, 12)
		want := newText(t, m, healthy).runAll(12)
		m.embedding = withRow(f, m.embedding, spoiled, float32(math.Inf(1)))

		sequences := []*text{newText(t, m, []int{1, 2, spoiled}), newText(t, m, healthy)}
		forward(sequences, sequences[0].span(3, 3), sequences[1].span(12, 12))
		assert.False(t, slices.ContainsFunc(sequences[0].logits[1], isNaN))
		assert.False(t, slices.ContainsFunc(sequences[0].logits[2], func(x float32) bool { return !isNaN(x) }))
		requireSameBits(t, want, sequences[1].logits)
	})
}

// withRow returns a copy of an embedding in which one token's row starts with a value.
func withRow(f fixture, embedding *linear, token int, value float32) *linear {
	width := f.spec.Width
	rows := make([]float32, f.spec.Vocab*width)
	for row := range f.spec.Vocab {
		embedding.Row(rows[row*width:], row)
	}
	rows[token*width] = value
	return &linear{Matrix: kernel.NewMatrix(quant.F32, f.spec.Vocab, width, kernel.View[byte](rows))}
}
