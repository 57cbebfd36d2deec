package nn

import (
	"github.com/verbatim/verbatim/internal/arch"
	"github.com/verbatim/verbatim/internal/kernel"
)

type norm struct {
	arch.Norm
	weight, bias []float32
}

func (n *norm) apply(dst, x []float32) {
	if !n.Centered {
		kernel.Normalize(dst, x, n.weight, 0, n.Epsilon)
		return
	}
	kernel.Normalize(dst, x, n.weight, kernel.Mean(x), n.Epsilon)
	kernel.Add(dst, n.bias)
}

// rowsPerTask is the size of a task that works row by row.
const rowsPerTask = 8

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
	p.matrices = p.matrices[:0]
	for _, l := range consumers {
		p.matrices = append(p.matrices, l.Matrix)
	}
	p.input.Reset(rows, p.matrices...)
	p.inputRows, p.jobs.input = rows, job
	p.pool.Run(pieces(rows, rowsPerTask), &p.jobs.input)
}

func (j *inputJob) Do(worker, task int) {
	rows := nth(task, rowsPerTask, j.inputRows)
	for i := rows.Start; i < rows.End; i++ {
		x := j.src.row(j.first + i)
		if j.norm != nil {
			normalized := j.workers[worker].buffer(len(x))
			j.norm.apply(normalized, x)
			x = normalized
		}
		j.input.Set(i, x)
	}
}
