package kernel

import (
	"runtime"

	"github.com/verbatim/verbatim/internal/quant"
)

// A product may be cut into pieces for threads. A piece's rows start at a multiple of RowGrain or of Input.FinestRows,
// and its tokens at a multiple of TokenGrain. On every instruction set, those hold a whole number of tiles and panels.
const (
	RowGrain   = 48
	TokenGrain = 96
	finestRows = 16 // of float weights; also a whole number of panels on every instruction set
)

// Range is the indices from Start up to, but not including, End.
type Range struct{ Start, End int }

// Len returns the number of indices.
func (r Range) Len() int { return r.End - r.Start }

// Matrix is a weight matrix with a row for each output, as a file stores it. Products read it in place, so that
// loading copies nothing and processes share the file's pages.
type Matrix struct {
	kind          quant.Type
	rows, columns int
	rowBytes      int
	blocks        int         // in a row, for block weights
	format        inputFormat // likewise
	data          []byte
	panels        []byte // after UsePanels, read instead of the start of data
}

// NewMatrix returns a matrix over the rows at the start of data.
func NewMatrix(kind quant.Type, rows, columns int, data []byte) *Matrix {
	m := &Matrix{kind: kind, rows: rows, columns: columns, rowBytes: kind.RowBytes(columns)}
	m.data = data[:rows*m.rowBytes]
	if layout := kind.Layout(); layout != nil {
		m.blocks = columns / layout.Weights
		m.format = inputFormatFor(layout)
	}
	return m
}

// Rows returns the number of outputs.
func (m *Matrix) Rows() int { return m.rows }

// dataFrom returns the data from the start of a row to the end of the matrix.
func (m *Matrix) dataFrom(row int) []byte { return m.data[row*m.rowBytes:] }

// Touch reads a little of the matrix everywhere, so that the operating system maps all its pages. Products rely on
// prefetch instructions, which do nothing for a page that is not mapped yet.
func (m *Matrix) Touch() {
	const faultAroundBytes = 64 << 10 // how much Linux maps on one page fault
	var sum byte
	for at := 0; at < len(m.data); at += faultAroundBytes {
		sum += m.data[at]
	}
	runtime.KeepAlive(sum)
}

// Row writes the weights of one row to dst, as float32.
func (m *Matrix) Row(dst []float32, row int) {
	if row*m.rowBytes < len(m.panels) {
		m.rowFromPanel(dst, row)
		return
	}
	m.kind.Dequantize(dst[:m.columns], m.dataFrom(row))
}

// A product holds the arguments of one call of Mul.
type product struct {
	*Matrix
	dst          []float32
	stride       int
	in           *Input
	rows, tokens Range
}

// dstFrom returns dst from the result for a token and a row on.
func (p *product) dstFrom(token, row int) []float32 {
	return p.dst[(token-p.tokens.Start)*p.stride+row-p.rows.Start:]
}

// Mul multiplies some rows of m by some tokens of in. The result for the i-th of those tokens and the j-th of those
// rows goes to dst[i*stride+j]. See RowGrain for where the ranges may start.
func (m *Matrix) Mul(dst []float32, stride int, in *Input, rows, tokens Range, s *Scratch) {
	if in.columns != m.columns || rows.End > m.rows || tokens.End > in.tokens {
		panic("kernel: the product does not fit its operands")
	}
	dst = dst[:(tokens.Len()-1)*stride+rows.Len()] // the bounds check that routines do not make
	p := product{Matrix: m, dst: dst, stride: stride, in: in, rows: rows, tokens: tokens}
	switch {
	case active.panel[m.kind] != 0:
		p.mulBlockPanels(s)
	case m.kind.Layout() != nil:
		p.mulBlock(s)
	case in.isChainMajor():
		p.mulFloatOuter(s)
	case active.tileRows > 0 && m.columns >= stepColumns:
		p.mulFloatTiles(s)
	default:
		p.mulFloat(s)
	}
}
