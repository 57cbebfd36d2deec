package nn

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/verbatim/verbatim/internal/kernel"
	"github.com/verbatim/verbatim/internal/quant"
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

// The sequences are long enough for rings to wrap, and for attention to have two chains.
func TestNoScheduleChangesABit(t *testing.T) {
	eachFamily(t, func(t *testing.T, folder string) {
		for _, quantize := range []string{"", "q4_0"} {
			f, rng := open(t, folder), rand.New(rand.NewPCG(1, 2))
			whole := f.load(t, Config{Threads: 1, Quantize: quantize, MaxSpan: 512})
			chunked := f.load(t, Config{Threads: 3, Quantize: quantize, MaxSpan: 20})
			var all []*sequence
			for i, length := range []int{290, 70, 3} {
				all = append(all, newSequence(chunked, randomTokens(uint64(i), length)))
			}
			for running := slices.Clone(all); len(running) > 0; {
				var spans []Span
				for _, s := range running {
					n := []int{1, 20, 1 + rng.IntN(20)}[rng.IntN(3)]
					if spans = append(spans, s.span(n, rng.IntN(3))); s.next == len(s.tokens) {
						spans[len(spans)-1].Logits = 1
					}
				}
				forward(running, spans...)
				running = slices.DeleteFunc(running, func(s *sequence) bool { return s.next == len(s.tokens) })
			}
			for _, s := range all {
				requireSameBits(t, newSequence(whole, s.tokens).runAll(512), s.logits)
			}
		}
	})
}

// With so many threads, products are cut finely and each head's attention is shared among several.
func TestManyThreadsChangeNoBit(t *testing.T) {
	eachFamily(t, func(t *testing.T, folder string) {
		f, tokens := open(t, folder), randomTokens(8, 300)
		want := newSequence(f.load(t, Config{Threads: 1, MaxSpan: 512}), tokens).runAll(512)
		s := newSequence(f.load(t, Config{Threads: 64, MaxSpan: 512}), tokens)
		for _, n := range []int{250, 40, 1, 8, 1} {
			s.run(n)
		}
		requireSameBits(t, want, s.logits)
	})
}

func TestASequenceGoesBackByRewindingOrFromACopyOfItsState(t *testing.T) {
	const span = 32
	eachFamily(t, func(t *testing.T, folder string) {
		m, tokens := open(t, folder).load(t, Config{Threads: 1, MaxSpan: span}), randomTokens(3, 180)
		s := newSequence(m, tokens)
		for s.next+span <= len(tokens) {
			before, draft := slices.Clone(s.state), s.span(span, 0)
			draft.Tokens = randomTokens(4, span)
			forward([]*sequence{s}, draft)
			if s.next = draft.Start; !m.Rewinds() {
				s.state = before
			}
			s.run(7)
		}
		requireSameBits(t, newSequence(m, tokens).runAll(span), s.logits)
	})
}

func TestAStepAllocatesNothing(t *testing.T) {
	eachFamily(t, func(t *testing.T, folder string) {
		m := open(t, folder).load(t, Config{Threads: 1})
		spans := []Span{newSequence(m, randomTokens(5, 9)).span(9, 1), newSequence(m, randomTokens(6, 1)).span(1, 1)}
		assert.Zero(t, testing.AllocsPerRun(3, func() { m.Forward(spans, func(int, int, []float32) {}) }))
	})
}

func TestAValueThatIsNotFiniteSpoilsOnlyItsOwnSequence(t *testing.T) {
	const spoiled = 395 // above the other tokens
	eachFamily(t, func(t *testing.T, folder string) {
		f := open(t, folder)
		m := f.load(t, Config{Threads: 2})
		healthy := randomTokens(7, 12)
		want := newSequence(m, healthy).runAll(12)
		m.embedding = withRow(f, m.embedding, spoiled, float32(math.Inf(1)))

		sequences := []*sequence{newSequence(m, []int{1, 2, spoiled}), newSequence(m, healthy)}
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
