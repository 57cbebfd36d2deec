package nn

import (
	"github.com/verbatim/verbatim/internal/kernel"
	"github.com/verbatim/verbatim/internal/pool"
)

// pass is the state of a forward pass. All of it is reused, jobs included, so a step allocates nothing.
type pass struct {
	pool    *pool.Pool
	workers []worker

	spans    []Span
	rows     []row
	spanRows []kernel.Range // the rows of each span that has any, until some are dropped

	residual, projected, hidden activations
	layerInputs                 activations // by a row's index
	input                       input       // what the next product multiplies
	inputRows                   int

	jobs struct {
		rows        rowsJob
		embedding   embeddingJob
		layerInputs layerInputsJob
		input       inputJob
		product     productJob
		afterNorm   afterNormJob
		cache       cacheJob
		attention   attentionJob
		filter      filterJob
		delta       deltaJob
		experts     expertsJob
		delivery    deliveryJob
	}
}

// row is one token of one sequence.
type row struct {
	span, position, token int
	index                 int // its place in the batch before any row was dropped
	logits                int // its place among the span's rows that want logits; negative if it wants none
}

type worker struct {
	scratch   kernel.Scratch
	floats    []float32
	attending attending
	input     input
	_         [128]byte // keeps workers off each other's cache lines
}

func (w *worker) buffer(n int) []float32 {
	w.floats = kernel.Resize(w.floats, n)
	return w.floats
}

// activations holds a vector for each row.
type activations struct {
	data  []float32
	width int
}

func (a *activations) resize(rows, width int) {
	a.data, a.width = kernel.Resize(a.data, rows*width), width
}

func (a *activations) row(i int) []float32 { return a.data[i*a.width:][:a.width] }

// from returns a view that begins at a row and a column.
func (a *activations) from(row, column int) activations {
	return activations{a.data[row*a.width+column:], a.width}
}

func (p *pass) start(width, threads int) {
	p.pool, p.workers, p.residual.width = pool.New(threads), make([]worker, threads), width
}

func (p *pass) begin(spans []Span) {
	p.spans, p.rows = spans, p.rows[:0]
	for s, span := range spans {
		for i, token := range span.Tokens {
			p.rows = append(p.rows, row{s, span.Start + i, token, len(p.rows), i - len(span.Tokens) + span.Logits})
		}
	}
	p.spanRows = p.runs(p.spanRows, p.allRows(), len(p.rows))
	p.residual.resize(len(p.rows), p.residual.width)
}

// tooFew reports whether so few tasks would leave threads waiting at the end of a phase.
func (p *pass) tooFew(tasks int) bool { return p.pool.Threads() > 1 && tasks < 4*p.pool.Threads() }

// rowsPerTask is the size of a task that works row by row.
const rowsPerTask = 8

type rowJob interface{ doRow(w *worker, i int) }

type rowsJob struct {
	*pass
	rowJob
}

func (p *pass) eachRow(job rowJob) {
	p.jobs.rows = rowsJob{p, job}
	p.pool.Run(pieces(len(p.rows), rowsPerTask), &p.jobs.rows)
}

func (j *rowsJob) Do(worker, task int) {
	rows := nth(task, rowsPerTask, len(j.rows))
	for i := rows.Start; i < rows.End; i++ {
		j.doRow(&j.workers[worker], i)
	}
}

func (p *pass) allRows() kernel.Range { return kernel.Range{End: len(p.rows)} }

// keepRowsThatWantLogits drops the other rows, which have no more to give once the last layer that
// remembers anything has seen them. It reports whether any row is left.
func (p *pass) keepRowsThatWantLogits(pending *activations) bool {
	kept := 0
	for i, r := range p.rows {
		if r.logits >= 0 {
			p.rows[kept] = r
			copy(p.residual.row(kept), p.residual.row(i))
			copy(pending.row(kept), pending.row(i))
			kept++
		}
	}
	p.rows = p.rows[:kept]
	return kept > 0
}

// runs cuts some rows into runs of one span and at most limit rows, reusing a slice.
func (p *pass) runs(reuse []kernel.Range, rows kernel.Range, limit int) []kernel.Range {
	runs := reuse[:0]
	for i := rows.Start; i < rows.End; i++ {
		if last := len(runs) - 1; last >= 0 && p.rows[i].span == p.rows[i-1].span && runs[last].Len() < limit {
			runs[last].End++
		} else {
			runs = append(runs, kernel.Range{Start: i, End: i + 1})
		}
	}
	return runs
}
