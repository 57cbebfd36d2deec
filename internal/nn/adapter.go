package nn

import (
	"runtime"
	"sync/atomic"

	"github.com/verbatim/verbatim/internal/kernel"
	"github.com/verbatim/verbatim/internal/layers"
	"github.com/verbatim/verbatim/internal/pool"
)

// adapter is a [layers.Adapter] that is ready to multiply. It holds copies of the weights.
type adapter struct {
	down  *kernel.Matrix
	scale float32
	up    *kernel.LowRank
}

// readAdapters gives the matrices their adapters.
func (m *Model) readAdapters(b *builder, matrices []*layers.Matrix) {
	m.pass.pool.Run(len(matrices), pool.Func(func(worker, task int) {
		if source := matrices[task].Adapter; source != nil {
			b.linears[matrices[task]].adapter = newAdapter(source, &m.pass.workers[worker])
		}
	}))
}

func newAdapter(source *layers.Adapter, w *worker) *adapter {
	down, up := source.Down, source.Up
	data := readWhole(down)
	a := &adapter{
		down:  kernel.NewMatrix(down.Type, down.Rows, down.Columns, data),
		scale: down.Scale,
		up:    kernel.NewLowRank(up.Type, up.Rows, up.Columns, readWhole(up)),
	}
	if size := a.down.PanelBytes(); size > 0 {
		a.down.Interleave(data, kernel.Range{End: size}, &w.scratch)
		a.down.UsePanels(data, size)
	}
	return a
}

func readWhole(matrix *layers.Matrix) []byte {
	data := kernel.Resize([]byte(nil), matrix.Bytes())
	matrix.ReadRows(data, 0, matrix.Rows)
	return data
}

// reduced holds the products of an input with its adapters' first matrices, which every task of a product needs.
//
// They are too little work for a phase of their own. So the first tasks to start share them out, go on with their own
// matrices, and by then seldom have to wait for the others' shares.
type reduced struct {
	activations // [rows, the ranks of the adapters side by side]
	adapters    []*adapter
	shares      []share
	taken, done atomic.Int64 // of the shares
}

// share is some of an adapter's first outputs, for some tokens.
type share struct {
	*adapter
	outputs, tokens kernel.Range
}

// reset plans the work for some rows, which the consumers will multiply.
func (r *reduced) reset(rows int, consumers []*linear) {
	r.adapters = r.adapters[:0]
	r.shares = r.shares[:0]
	width := 0
	for _, l := range consumers {
		if l.adapter == nil {
			continue
		}
		rank := l.adapter.down.Rows()
		width += rank
		r.adapters = append(r.adapters, l.adapter)
		for piece := range ceilDiv(rank, kernel.RowGrain) {
			outputs := nthPiece(piece, kernel.RowGrain, rank)
			for run := range ceilDiv(rows, taskTokens) {
				tokens := nthPiece(run, taskTokens, rows)
				r.shares = append(r.shares, share{adapter: l.adapter, outputs: outputs, tokens: tokens})
			}
		}
	}
	if width > 0 {
		r.resize(rows, width)
		r.taken.Store(0)
		r.done.Store(0)
	}
}

// of returns an adapter's part, from a row on.
func (r *reduced) of(a *adapter, row int) activations {
	column := 0
	for _, earlier := range r.adapters {
		if earlier == a {
			break
		}
		column += earlier.down.Rows()
	}
	return r.from(row, column)
}

// help does the shares that no task has taken yet.
func (r *reduced) help(in *kernel.Input, w *worker) {
	for int(r.taken.Load()) < len(r.shares) {
		next := int(r.taken.Add(1)) - 1
		if next >= len(r.shares) {
			return
		}
		s := r.shares[next]
		part := r.of(s.adapter, s.tokens.Start)
		dst := part.from(0, s.outputs.Start)
		s.down.Mul(dst.data, dst.width, in, s.outputs, s.tokens, &w.scratch)
		for t := range s.tokens.Len() {
			x := dst.data[t*dst.width:][:s.outputs.Len()]
			kernel.Scale(x, x, s.scale)
		}
		r.done.Add(1)
	}
}

// addChange adds an adapter's change to some outputs. It must follow help, so that every share has a worker.
func (r *reduced) addChange(dst activations, a *adapter, outputs, tokens kernel.Range) {
	for int(r.done.Load()) < len(r.shares) {
		runtime.Gosched()
	}
	x := r.of(a, tokens.Start)
	a.up.MulAdd(dst.data, dst.width, x.data, x.width, outputs, tokens.Len())
}
