package kernel

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/verbatim/verbatim/internal/quant"
)

var allTypes = slices.Concat(quant.FloatTypes, quant.BlockTypes())

// randomRows returns finite weights as a file would hold them. Some rows have all codes at an extreme.
func randomRows(rng *rand.Rand, kind quant.Type, rows, columns int) []byte {
	data := make([]byte, rows*kind.RowBytes(columns))
	for row := range slices.Chunk(data, kind.RowBytes(columns)) {
		// For a block type, 0 to 3 fill the row with one byte. For F16, higher values reach the subnormal numbers.
		extreme := rng.IntN(12)
		for block := range slices.Chunk(row, kind.BlockBytes()) {
			value := float32(rng.NormFloat64())
			switch kind {
			case quant.F32:
				binary.LittleEndian.PutUint32(block, math.Float32bits(value))
			case quant.BF16:
				binary.LittleEndian.PutUint16(block, uint16(math.Float32bits(value)>>16))
			case quant.F16:
				binary.LittleEndian.PutUint16(block, quant.ToHalf(value/float32(int(1)<<(2*extreme))))
			default:
				for i := range block {
					block[i] = []byte{0x00, 0x7f, 0x80, 0xff, byte(rng.Uint32())}[min(extreme, 4)]
				}
				tameScales(rng, kind, block)
			}
		}
	}
	return data
}

// tameScales gives a random block scales with which no product overflows.
func tameScales(rng *rand.Rand, kind quant.Type, block []byte) {
	for _, at := range kind.Layout().Halves {
		binary.LittleEndian.PutUint16(block[at:], quant.ToHalf(float32(rng.NormFloat64())/64))
	}
	switch kind {
	case quant.IQ1_M:
		block[55] &^= 0x40 // the top bit of d's exponent
	case quant.MXFP4:
		block[0] = byte(120 + rng.IntN(16))
	}
}

func randomMatrix(rng *rand.Rand, kind quant.Type, rows, columns int, memory func(size int) []byte) *Matrix {
	data := memory(rows * kind.RowBytes(columns))
	copy(data, randomRows(rng, kind, rows, columns))
	return NewMatrix(kind, rows, columns, data)
}

func aligned(size int) []byte { return Resize([]byte(nil), size) }

// multiplyInPieces computes a whole product through several calls of Mul, as threads would.
func multiplyInPieces(m *Matrix, dst []float32, x [][]float32) {
	var in Input
	var s Scratch
	in.Reset(len(x), m)
	for token := range x {
		in.Set(token, x[token])
	}
	pieceRows := RowGrain
	pieceTokens := len(x)
	if m.rows%3 == 0 { // some of the random cases get the smallest pieces
		pieceRows = in.FinestRows()
		pieceTokens = TokenGrain
	}
	for token := 0; token < len(x); token += pieceTokens {
		tokens := Range{Start: token, End: min(token+pieceTokens, len(x))}
		for row := 0; row < m.rows; row += pieceRows {
			rows := Range{Start: row, End: min(row+pieceRows, m.rows)}
			m.Mul(dst[token*m.rows+row:], m.rows, &in, rows, tokens, &s)
		}
	}
}

// randomShape returns the size of a product. It favours sizes at which Mul changes its method.
func randomShape(rng *rand.Rand, kind quant.Type) (rows, columns, tokens int) {
	rows = 1 + rng.IntN(60)
	tokens = 1 + rng.IntN(14)
	columns = 1 + rng.IntN(140)
	switch rng.IntN(8) {
	case 0:
		rows = 1 + rng.IntN(9)
		tokens = TokenGrain + rng.IntN(8)
		columns = roundUp(columns, oneOf(rng, 1, stepColumns))
	case 1:
		rows = 1 + rng.IntN(9)
		columns = chunkColumns + rng.IntN(100)
	case 2, 3:
		tokens = minOuterTokens + rng.IntN(8)
		columns = roundUp(columns, stepColumns)
	case 4:
		tokens = 1
	}
	return rows, roundUp(columns, kind.BlockWeights()), tokens
}

// interleaveInPieces gives m its panels, if it uses any. They replace its data if it has an odd number of rows.
func interleaveInPieces(t *testing.T, m *Matrix) {
	size := m.PanelBytes()
	if size == 0 {
		return
	}
	panels := m.data
	if m.rows%2 == 0 {
		panels = guardedBytes(t, size)
	}
	m.Interleave(panels, Range{Start: size / 3, End: size}, new(Scratch))
	m.Interleave(panels, Range{Start: 0, End: size / 3}, new(Scratch))
	m.UsePanels(panels, size)
}

func TestProductsEqualTheDefinition(t *testing.T) {
	for _, kind := range allTypes {
		t.Run(kind.String(), func(t *testing.T) {
			sameOnEverySet(t, 24, func(t *testing.T, rng *rand.Rand) []float32 {
				rows, columns, tokens := randomShape(rng, kind)
				m := randomMatrix(rng, kind, rows, columns, func(n int) []byte { return guardedBytes(t, n) })
				x := make([][]float32, tokens)
				for token := range x {
					x[token] = randomFloats(t, rng, columns)
					if rng.IntN(4) == 0 { // every code at 127 or -127, where sums come nearest to overflow
						fill(x[token], float32(rng.NormFloat64()))
					}
				}
				dst := View[float32](guardedBytes(t, 4*rows*tokens))
				multiplyInPieces(m, dst, x)
				beforePanels := slices.Clone(dst)

				interleaveInPieces(t, m)
				clear(dst)
				multiplyInPieces(m, dst, x)
				middleRow := make([]float32, columns)
				m.Row(middleRow, rows/2)
				return slices.Concat(beforePanels, dst, middleRow)
			})
		})
	}
}

// Long rows have many blocks, and are interleaved in several slices.
func TestProductsWithLongRowsEqualTheDefinition(t *testing.T) {
	const rows, columns = 17, 5120
	for _, kind := range quant.BlockTypes() {
		t.Run(kind.String(), func(t *testing.T) {
			sameOnEverySet(t, 1, func(t *testing.T, rng *rand.Rand) (results []float32) {
				m := randomMatrix(rng, kind, rows, columns, func(n int) []byte { return guardedBytes(t, n) })
				x := [][]float32{normalFloats(rng, columns), normalFloats(rng, columns)}
				multiply := func() {
					for tokens := 1; tokens <= len(x); tokens++ {
						dst := make([]float32, rows*tokens)
						multiplyInPieces(m, dst, x[:tokens])
						results = append(results, dst...)
					}
				}
				multiply()
				if m.PanelBytes() > 0 { // Only the first panel is made.
					m.Interleave(m.data, Range{End: 1}, new(Scratch))
					m.UsePanels(m.data, 1)
				}
				multiply()
				return results
			})
		})
	}
}

func TestEveryEightBitScaleEqualsTheDefinition(t *testing.T) {
	for _, kind := range []quant.Type{quant.MXFP4, quant.NVFP4} {
		sameOnEverySet(t, 1, func(t *testing.T, rng *rand.Rand) []float32 {
			const rows = 256
			m := randomMatrix(rng, kind, rows, kind.BlockWeights(), aligned)
			for row := range rows {
				m.dataFrom(row)[0] = byte(row)
			}
			dst := make([]float32, rows)
			multiplyInPieces(m, dst, [][]float32{normalFloats(rng, kind.BlockWeights())})
			return dst
		})
	}
}

// Matrices of different types may share an input, so one size of piece must suit them all.
func TestEveryPieceIsWholePanelsAndTiles(t *testing.T) {
	for _, set := range vectorSets() {
		require.Zero(t, RowGrain%set.outerRows, set.name)
		require.Zero(t, set.outerRows%set.panelRows, set.name)
		require.Zero(t, finestRows%set.panelRows, set.name)
		require.Zero(t, TokenGrain%set.tileTokens, set.name)
	}
}

func TestProductsAgreeWithFloat64(t *testing.T) {
	const rows, columns = 19, 512
	rng := rand.New(rand.NewPCG(5, 6))
	for _, kind := range allTypes {
		// Whole numbers, with 127 in each block, lose nothing when they are quantised.
		x := make([]float32, columns)
		for i := range x {
			x[i] = float32(rng.IntN(255) - 127)
			x[i&^31] = 127
		}
		m := randomMatrix(rng, kind, rows, columns, aligned)
		got := make([]float32, rows)
		weights := make([]float32, columns)
		multiplyInPieces(m, got, [][]float32{x})
		for row := range rows {
			m.Row(weights, row)
			var want, magnitude float64
			for i, w := range weights {
				want += float64(w) * float64(x[i])
				magnitude += math.Abs(float64(w) * float64(x[i]))
			}
			require.InDelta(t, want, got[row], 1e-6*magnitude, "%s row %d", kind, row)
		}
	}
}

// BenchmarkMul reports one thread's rate on weights that fit the last-level cache, in panels if they have any.
func BenchmarkMul(b *testing.B) {
	const rows, columns = 960, 1024
	rng := rand.New(rand.NewPCG(7, 8))
	for _, kind := range allTypes {
		m := randomMatrix(rng, kind, rows, columns, aligned)
		if size := m.PanelBytes(); size > 0 {
			m.Interleave(m.data, Range{End: size}, new(Scratch))
			m.UsePanels(m.data, size)
		}
		x := make([]float32, columns)
		for i := range x {
			x[i] = float32(rng.NormFloat64())
		}
		for _, tokens := range []int{1, 16, 192} {
			b.Run(fmt.Sprintf("%s/%d", kind, tokens), func(b *testing.B) {
				dst := make([]float32, rows*tokens)
				var in Input
				var s Scratch
				in.Reset(tokens, m)
				for token := range tokens {
					in.Set(token, x)
				}
				for b.Loop() {
					m.Mul(dst, rows, &in, Range{End: rows}, Range{End: tokens}, &s)
				}
				b.ReportMetric(float64(b.N*rows*columns*tokens)/float64(b.Elapsed().Nanoseconds()), "GMAC/s")
			})
		}
	}
}
