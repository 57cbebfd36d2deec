package nn

import (
	"slices"

	"github.com/verbatim/verbatim/internal/arch"
	"github.com/verbatim/verbatim/internal/kernel"
)

type norm struct {
	arch.Norm
	weight, bias []float32
}

// constantNorm returns RMSNorm with one weight for all dimensions.
func constantNorm(size int, weight, epsilon float32) *norm {
	return &norm{Norm: arch.Norm{Epsilon: epsilon}, weight: slices.Repeat([]float32{weight}, size)}
}

func (n *norm) apply(dst, x []float32) {
	if !n.Centered {
		kernel.Normalize(dst, x, n.weight, 0, n.Epsilon)
		return
	}
	kernel.Normalize(dst, x, n.weight, kernel.Mean(x), n.Epsilon)
	kernel.Add(dst, n.bias)
}

// input is what a product multiplies.
type input struct {
	kernel.Input
	matrices []*kernel.Matrix
}

func (in *input) reset(rows int, consumers ...*linear) {
	in.matrices = in.matrices[:0]
	for _, l := range consumers {
		in.matrices = append(in.matrices, l.Matrix)
	}
	in.Reset(rows, in.matrices...)
}

// inputJob makes the input of the next product from some rows of activations.
type inputJob struct {
	*pass
	src   *activations
	norm  *norm // nil for none
	first int
}

// normalize sets the input to some rows of the residual stream, normalised.
func (p *pass) normalize(n *norm, rows kernel.Range, consumers ...*linear) {
	p.setInput(inputJob{p, &p.residual, n, rows.Start}, rows.Len(), consumers...)
}

func (p *pass) setInput(job inputJob, rows int, consumers ...*linear) {
	p.input.reset(rows, consumers...)
	p.inputRows, p.jobs.input = rows, job
	p.pool.Run(pieces(rows, rowsPerTask), &p.jobs.input)
}

func (j *inputJob) Do(worker, task int) {
	rows := nth(task, rowsPerTask, j.inputRows)
	for i := rows.Start; i < rows.End; i++ {
		j.input.Set(i, j.workers[worker].normalized(j.norm, j.src.row(j.first+i)))
	}
}

// normalized returns x through a norm, if there is one, in the worker's buffer.
func (w *worker) normalized(n *norm, x []float32) []float32 {
	if n == nil {
		return x
	}
	dst := w.buffer(len(x))
	n.apply(dst, x)
	return dst
}
