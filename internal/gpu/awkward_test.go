//go:build gpu

package gpu

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/verbatim/verbatim/internal/backend"
	"github.com/verbatim/verbatim/internal/kernel"
	"github.com/verbatim/verbatim/internal/layers"
	"github.com/verbatim/verbatim/internal/quant"
)

// Models rarely meet awkward values, and the known answers are digests of these kernels' own results. So these tests
// compare with the CPU's kernels on such values.

func testBench(t *testing.T) *bench {
	device, v := testDevice(t)
	r, err := newRunner(device.Device, v, backend.Config{Threads: 1})
	require.NoError(t, err)
	t.Cleanup(r.close)
	return newBench(r)
}

func (b *bench) requireHolds(t *testing.T, want []float32, got tensor, context ...any) {
	t.Helper()
	floats, err := b.fetch(got)
	require.NoError(t, err)
	requireSameBits(t, want, floats, context...)
}

func TestAwkwardActivations(t *testing.T) {
	b := testBench(t)
	first, second := b.operands()
	x, y := b.tensor(first, 256), b.tensor(second, 256)
	for op, activate := range map[int]func([]float32){
		opSiLU: kernel.SiLU, opGELU: kernel.GELU, opExactGELU: kernel.ExactGELU, opSquaredReLU: kernel.SquaredReLU,
	} {
		want := slices.Clone(first)
		activate(want)
		kernel.Multiply(want, second)
		b.requireHolds(t, want, b.combine(op, x, y), operationNames[op])
	}

	want := slices.Clone(second)
	kernel.Sigmoid(want)
	kernel.Multiply(want, first)
	b.requireHolds(t, want, b.combine(opGate, x, y), "gate")

	want = slices.Clone(first)
	kernel.ClampedSwiGLU(want, slices.Clone(second), 1.702, 7)
	b.requireHolds(t, want, b.combineWith(opClampedSwiGLU, x, y, 1.702, 7), "clamped SwiGLU")
}

func TestAwkwardNorms(t *testing.T) {
	const rows, width = 6, 300
	b := testBench(t)
	x, norm := b.awkwardRows(rows, width), b.newNorm(width)
	want := make([]float32, len(x))
	for row := range rows {
		kernel.Normalize(want[row*width:][:width], x[row*width:][:width], norm.Weight, 0, norm.Epsilon)
	}
	b.requireHolds(t, want, b.normalize(b.tensor(x, width), norm))
}

// A first token attends only to itself, so its output is its value as the cache holds it.
func TestAwkwardValuesInTheCache(t *testing.T) {
	b := testBench(t)
	size := len(awkward)
	place := backend.KVLayout{HeadBytes: kernel.Head{Type: quant.F16, Size: size}.Bytes()}
	s := b.step(&backend.Layout{KVType: quant.F16, PageBytes: place.HeadBytes}, 1, 0)
	a := &layers.Attention{Heads: 1, KVHeads: 1, HeadSize: size, Scale: 1}
	want := mapped(awkward, func(x float32) float32 {
		return 0 + quant.FromHalf(quant.ToHalf(max(-65504, min(x, 65504)))) // the chain starts from +0
	})
	b.requireHolds(t, want, s.attend(a, place, b.rows(1, size), b.rows(1, size), b.tensor(awkward, size)))
}

// The rows are long enough to pass a chain among all the lanes twice, and end within a chunk if the type allows.
func TestAwkwardProducts(t *testing.T) {
	const rows = 19
	for _, kind := range slices.Concat(quant.FloatTypes, quant.BlockTypes()) {
		t.Run(kind.String(), func(t *testing.T) {
			b := testBench(t)
			columns := 16*chunkWeights + max(kind.BlockWeights(), 7)
			w := b.matrix(kind, rows, columns)
			if kind == quant.Q8_0 { // The CPU's kernels rely on quantisers never writing -128.
				b.matrices[w] = mapped(b.matrices[w], func(code byte) byte { return code | code>>7 })
			}
			onCPU := kernel.NewMatrix(kind, rows, columns, b.matrices[w])
			for _, tokens := range []int{fewSlots, 35} {
				x := b.awkwardRows(tokens, columns)
				var input kernel.Input
				input.Reset(tokens, onCPU)
				for token := range tokens {
					input.Set(token, x[token*columns:])
				}
				want := make([]float32, tokens*rows)
				onCPU.Mul(want, rows, &input, kernel.Range{End: rows}, kernel.Range{End: tokens}, &kernel.Scratch{})
				b.requireHolds(t, want, b.multiply(b.tensor(x, columns), w)[0], tokens, "tokens")
			}
		})
	}
}
