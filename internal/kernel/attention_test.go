package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/verbatim/verbatim/internal/quant"
)

// filledPages stores keys and values in pages whose other contents are NaN, as stale memory may be.
func filledPages(memory func(int) []byte, h Head, keys, values []float32) [][]byte {
	var pages [][]byte
	var s Scratch
	for position := range len(keys) / h.Size {
		if position%PageTokens == 0 {
			page := memory(h.Offset + h.Bytes())
			for i := range page {
				page[i] = 0xff
			}
			pages = append(pages, page)
		}
		h.Store(pages[len(pages)-1], position, keys[position*h.Size:], values[position*h.Size:], &s)
	}
	return pages
}

func normalFloats(rng *rand.Rand, n int) []float32 {
	x := Resize([]float32(nil), n)
	for i := range x {
		x[i] = float32(rng.NormFloat64())
	}
	return x
}

func queriesFor(h Head, data []float32, heads, position, count int) Queries {
	return Queries{
		Data: data, Out: make([]float32, len(data)), Stride: heads * h.Size, OutStride: heads * h.Size,
		Heads: heads, Position: position, Count: count, Scale: 0.25,
	}
}

func TestAttentionEqualsTheDefinition(t *testing.T) {
	sameOnEverySet(t, 40, func(t *testing.T, rng *rand.Rand) []float32 {
		h := Head{Type: quant.Type(rng.IntN(2)), Size: 1 + rng.IntN(70), Offset: 64 * rng.IntN(3)}
		heads, position, count := 1+rng.IntN(9), []int{0, 28, 253, 500}[rng.IntN(4)]+rng.IntN(4), 1+rng.IntN(3)+6*rng.IntN(2)
		n := (position + count) * h.Size
		pages := filledPages(func(n int) []byte { return guarded(t, n) }, h, randomFloats(t, rng, n), randomFloats(t, rng, n))
		q := queriesFor(h, randomFloats(t, rng, count*heads*h.Size), heads, position, count)
		q.Window = rng.IntN(2) * rng.IntN(300)
		attend(h, pages, q)
		return q.Out
	})
}

func TestAttentionAgreesWithFloat64HoweverPositionsAreGrouped(t *testing.T) {
	for _, window := range []int{0, 1, 5, 32, 250, 300, 1000} {
		t.Run(fmt.Sprint("window ", window), func(t *testing.T) { checkAttention(t, window) })
	}
}

func checkAttention(t *testing.T, window int) {
	const size, heads, position, count = 24, 2, 506, 12
	rng, h := rand.New(rand.NewPCG(9, 10)), Head{Type: quant.F32, Size: size}
	keys, values := normalFloats(rng, (position+count)*size), normalFloats(rng, (position+count)*size)
	pages := filledPages(func(n int) []byte { return make([]byte, n) }, h, keys, values)
	together := queriesFor(h, normalFloats(rng, count*heads*size), heads, position, count)
	together.Window = window
	attend(h, pages, together)

	for row := range count * heads {
		query, got := together.Data[row*size:][:size], together.Out[row*size:][:size]
		alone := queriesFor(h, query, 1, position+row/heads, 1)
		alone.Window = window
		origin := alone.Origin()
		shifted := alone
		shifted.Position -= origin
		attend(h, pages[origin/PageTokens:], shifted)
		require.Equal(t, bitsOf(alone.Out), bitsOf(got))

		want, total := make([]float64, size), 0.0
		for p, key := range slices.Collect(slices.Chunk(keys, size))[:alone.Position+1] {
			if window > 0 && alone.Position-p >= window {
				continue
			}
			score := 0.0
			for i, k := range key {
				score += float64(k) * float64(query[i]) * float64(alone.Scale)
			}
			total += math.Exp(score)
			for i := range want {
				want[i] += math.Exp(score) * float64(values[p*size+i])
			}
		}
		for i := range want {
			require.InDelta(t, want[i]/total, got[i], 2e-6)
		}
	}
}

func BenchmarkAttend(b *testing.B) {
	const position, count = 2048, 8
	rng, h := rand.New(rand.NewPCG(11, 12)), Head{Type: quant.F16, Size: 64}
	n := (position + count) * h.Size
	pages := filledPages(func(n int) []byte { return Resize([]byte(nil), n) }, h, normalFloats(rng, n), normalFloats(rng, n))
	for heads := 1; heads <= 4; heads++ {
		b.Run(fmt.Sprint(heads), func(b *testing.B) {
			q, a := queriesFor(h, normalFloats(rng, count*heads*h.Size), heads, position, count), new(Attention)
			for b.Loop() {
				a.Begin(h, pages, q)
				a.Run()
			}
			b.ReportMetric(float64(b.N*2*n*count*heads)/float64(b.Elapsed().Nanoseconds()), "GMAC/s")
		})
	}
}

// attend does each stage's tasks backwards, since their order must not matter.
func attend(h Head, pages [][]byte, q Queries) {
	var a Attention
	a.Begin(h, pages, q)
	for stage := range Stages {
		for task := a.Tasks(stage) - 1; task >= 0; task-- {
			a.Do(stage, task)
		}
	}
}
