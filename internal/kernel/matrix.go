package kernel

import "github.com/verbatim/verbatim/internal/quant"

// A product may be split into pieces that start at multiples of these, which every tile and panel divides.
const (
	RowGrain   = 48
	TokenGrain = 96
)

// Range is the indices from Start up to End.
type Range struct{ Start, End int }

// Len returns the number of indices.
func (r Range) Len() int { return r.End - r.Start }

// Matrix is a weight matrix with one row an output, laid out for the instruction set in use.
type Matrix struct {
	kind          quant.Type
	rows, columns int
	lanes         int // rows interleaved in a panel; 1 if they lie as in the file
	data          []byte
}

func lanesFor(kind quant.Type) int {
	if active.panel[kind] == 0 {
		return 1
	}
	return active.panelRows
}

// InPlace reports whether a matrix of this type can use a file's rows where they lie.
func InPlace(kind quant.Type) bool { return lanesFor(kind) == 1 }

// MatrixBytes returns the size of a matrix's data.
func MatrixBytes(kind quant.Type, rows, columns int) int {
	return roundUp(rows, lanesFor(kind)) * kind.RowBytes(columns)
}

// NewMatrix returns a matrix over MatrixBytes of data: either its rows, if InPlace, or zeroed memory for SetRow to fill.
func NewMatrix(kind quant.Type, rows, columns int, data []byte) *Matrix {
	return &Matrix{kind, rows, columns, lanesFor(kind), data[:MatrixBytes(kind, rows, columns)]}
}

// NewTable returns a matrix over a file's rows, whatever their type. It is for Row: Mul may be slow.
func NewTable(kind quant.Type, rows, columns int, data []byte) *Matrix {
	return &Matrix{kind, rows, columns, 1, data}
}

// Rows returns the number of outputs.
func (m *Matrix) Rows() int { return m.rows }

// RowBytes returns the size of a row.
func (m *Matrix) RowBytes() int { return m.kind.RowBytes(m.columns) }

// panel returns the panel that holds a row: the row itself if there is one lane.
func (m *Matrix) panel(row int) []byte {
	size := m.lanes * m.RowBytes()
	return m.data[row/m.lanes*size:][:size]
}

// SetRow stores a row given as a file would hold it. Different rows may be set concurrently.
func (m *Matrix) SetRow(row int, src []byte) {
	if m.lanes == 1 {
		copy(m.panel(row), src)
		return
	}
	m.kind.Layout().Interleave(m.panel(row), src[:m.RowBytes()], row%m.lanes, m.lanes)
}

// Row dequantises a row.
func (m *Matrix) Row(dst []float32, row int, s *Scratch) {
	src := m.panel(row)
	if m.lanes > 1 {
		stored := View[byte](s.take(m.columns))[:m.RowBytes()]
		m.kind.Layout().Deinterleave(stored, src, row%m.lanes, m.lanes)
		src = stored
	}
	m.kind.Dequantize(dst[:m.columns], src)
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
	case m.lanes > 1:
		p.blockPanels(s)
	case m.kind.Layout() != nil:
		p.blockRows(s)
	case active.tileRows > 0 && m.columns >= tileStep:
		p.floatTiles(s)
	default:
		p.floatRows(s)
	}
}
