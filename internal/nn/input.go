package nn

import (
	"github.com/verbatim/verbatim/internal/kernel"
	"github.com/verbatim/verbatim/internal/layers"
)

// normalize writes x through a norm to dst, which may be x.
func normalize(n *layers.Norm, dst, x []float32) {
	if n.Bias == nil {
		kernel.Normalize(dst, x, n.Weight, 0, n.Epsilon)
		return
	}
	kernel.Normalize(dst, x, n.Weight, kernel.Mean(x), n.Epsilon)
	kernel.Add(dst, n.Bias)
}

// normalizeInPlace does nothing if n is nil.
func normalizeInPlace(n *layers.Norm, x []float32) {
	if n != nil {
		normalize(n, x, x)
	}
}

// normalized returns x through a norm, in the worker's buffer. If n is nil, it returns x itself.
func (w *worker) normalized(n *layers.Norm, x []float32) []float32 {
	if n == nil {
		return x
	}
	dst := w.buffer(len(x))
	normalize(n, dst, x)
	return dst
}

// input is what a product multiplies: rows of activations, quantised or rearranged as its matrices need them.
type input struct {
	kernel.Input
	matrices []*kernel.Matrix
	reduced  reduced
}

// reset makes room for some rows, which the consumers will multiply.
func (in *input) reset(rows int, consumers ...*linear) {
	in.matrices = in.matrices[:0]
	for _, l := range consumers {
		in.matrices = append(in.matrices, l.Matrix)
		if l.adapter != nil {
			in.matrices = append(in.matrices, l.adapter.down)
		}
	}
	in.reduced.reset(rows, consumers)
	in.Reset(rows, in.matrices...)
}

// setInput makes some rows of src the input of the next product, with the consumers. norm may be nil.
func (p *pass) setInput(src *activations, rows kernel.Range, norm *layers.Norm, consumers ...*linear) {
	p.input.reset(rows.Len(), consumers...)
	p.inputRows = rows.Len()
	p.jobs.input = inputJob{pass: p, src: src, firstRow: rows.Start, norm: norm}
	p.runRows(rows.Len(), &p.jobs.input)
}

type inputJob struct {
	*pass
	src      *activations
	firstRow int
	norm     *layers.Norm
}

func (j *inputJob) doRow(w *worker, i int) {
	j.input.Set(i, w.normalized(j.norm, j.src.row(j.firstRow+i)))
}
