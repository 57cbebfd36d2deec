package kernel

import (
	"runtime"

	"github.com/verbatim/verbatim/internal/quant"
)

// A product may be split into pieces that start at multiples of these, which every tile and panel divides.
const (
	RowGrain   = 48
	TokenGrain = 96
	finestRows = 16 // every panel divides it too
)

// Range is the indices from Start up to End.
type Range struct{ Start, End int }

// Len returns the number of indices.
func (r Range) Len() int { return r.End - r.Start }

// Matrix is a weight matrix with one row an output, as a file stores it. Products read it in place, so
// loading copies nothing and processes share the file's pages.
type Matrix struct {
	kind          quant.Type
	rows, columns int
	data          []byte
	panels        []byte // in place of the leading rows, once UsePanels is called
}

// NewMatrix returns a matrix over the rows at the start of data.
func NewMatrix(kind quant.Type, rows, columns int, data []byte) *Matrix {
	return &Matrix{kind: kind, rows: rows, columns: columns, data: data[:rows*kind.RowBytes(columns)]}
}

// Rows returns the number of outputs.
func (m *Matrix) Rows() int { return m.rows }

func (m *Matrix) rowBytes() int { return m.kind.RowBytes(m.columns) }

// from returns the data from a row on.
func (m *Matrix) from(row int) []byte { return m.data[row*m.rowBytes():] }

// Touch has the system map the matrix's pages. Products rely on prefetches, which do nothing for a page
// that is not mapped yet.
func (m *Matrix) Touch() {
	const window = 64 << 10 // what Linux maps around a fault
	var sum byte
	for at := 0; at < len(m.data); at += window {
		sum += m.data[at]
	}
	runtime.KeepAlive(sum)
}

// Row dequantises a row.
func (m *Matrix) Row(dst []float32, row int) {
	if row*m.rowBytes() < len(m.panels) {
		m.rowFromPanel(dst, row)
		return
	}
	m.kind.Dequantize(dst[:m.columns], m.from(row))
}

// product is one piece of a multiplication.
type product struct {
	*Matrix
	dst          []float32
	stride       int
	in           *Input
	rows, tokens Range
}

// at returns the part of dst that starts with a product.
func (p *product) at(token, row int) []float32 {
	return p.dst[(token-p.tokens.Start)*p.stride+row-p.rows.Start:]
}

// Mul multiplies some rows by some tokens. dst gets a line of products for each token, a stride apart.
func (m *Matrix) Mul(dst []float32, stride int, in *Input, rows, tokens Range, s *Scratch) {
	if in.columns != m.columns || rows.End > m.rows || tokens.End > in.tokens {
		panic("kernel: the product does not fit its operands")
	}
	p := product{m, dst[:(tokens.Len()-1)*stride+rows.Len()], stride, in, rows, tokens}
	switch {
	case active.panel[m.kind] != 0:
		p.blockPanels(s)
	case m.kind.Layout() != nil:
		p.blockRows(s)
	case in.byChain():
		p.floatOuter(s)
	case active.tileRows > 0 && m.columns >= tileStep:
		p.floatTiles(s)
	default:
		p.floatRows(s)
	}
}
