package nn

import (
	"slices"

	"github.com/verbatim/verbatim/internal/backend"
	"github.com/verbatim/verbatim/internal/kernel"
	"github.com/verbatim/verbatim/internal/pool"
)

// pass is the state of a forward pass. All of it is reused, jobs included, so a step allocates nothing.
type pass struct {
	pool    taskRunner
	workers []worker

	sequences []sequence     // one for each span
	rows      []row          // one for each token, until those that want no logits are dropped
	spanRows  []kernel.Range // the rows of each span that has any, before some are dropped

	residual      activations // [rows, width]
	layerInputs   activations // [rows before any is dropped, layers*size]
	mixerInput    activations // [rows, the outputs of a layer's mixerInputs side by side], such as Q, K and V
	mixerOutput   activations // [rows, heads*head size or channels]
	latentInput   activations // [rows, queries and key]: mixerInput, before latent attention maps it
	latentQueries activations // [rows, heads*query size], if they come from a second matrix
	latentOutput  activations // [rows, heads*head size]: mixerOutput, before latent attention maps it
	mlpInner      activations // [rows or expert slots, inner size]
	routerLogits  activations // [rows, experts], and then the logit of the shared expert's gate
	expertOutputs activations // [expert slots, width]
	beforeNorm    activations // [rows, width]: a result that is normalised before it joins the residual stream
	logits        activations // [up to logitRows, vocabulary]

	// input is what the next product multiplies, in the form that its matrices need.
	input     input
	inputRows int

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
		mamba       mambaJob
		latent      latentJob
		experts     expertsJob
		delivery    deliveryJob
	}
}

// taskRunner is a [pool.Pool], or a benchmark's simulation of one.
type taskRunner interface {
	Run(tasks int, job pool.Job)
	Threads() int
	Close()
}

// row is one token of one sequence.
type row struct {
	span, position, token int
	index                 int // its place in the batch before any row was dropped
	logitsRow             int // its place among the span's rows that want logits; negative if it wants none
}

// worker is the scratch memory of one thread.
type worker struct {
	scratch   kernel.Scratch
	floats    []float32
	attention attentionPart
	input     input
	_         [128]byte // keeps workers off each other's cache lines
}

// buffer returns n floats, which are valid until the next call.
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
	a.data = kernel.Resize(a.data, rows*width)
	a.width = width
}

func (a *activations) row(i int) []float32 { return a.data[i*a.width:][:a.width] }

// from returns a view that begins at a row and a column.
func (a *activations) from(row, column int) activations {
	return activations{data: a.data[row*a.width+column:], width: a.width}
}

func (p *pass) start(width int, workers *pool.Pool) {
	p.pool = workers
	p.workers = make([]worker, workers.Threads())
	p.residual.width = width
}

// begin lays the tokens of all the spans out as rows.
func (p *pass) begin(spans []backend.Span) {
	p.sequences = slices.Grow(p.sequences[:0], len(spans))[:len(spans)]
	p.rows = p.rows[:0]
	for s := range spans {
		span := &spans[s]
		p.sequences[s].open(span)
		firstWanted := len(span.Tokens) - span.Logits
		for i, token := range span.Tokens {
			r := row{span: s, position: span.Start + i, token: token, index: len(p.rows), logitsRow: i - firstWanted}
			p.rows = append(p.rows, r)
		}
	}
	p.spanRows = p.cutIntoRuns(p.spanRows, p.allRows(), len(p.rows))
	p.residual.resize(len(p.rows), p.residual.width)
}

func (p *pass) allRows() kernel.Range { return kernel.Range{End: len(p.rows)} }

func (p *pass) sequenceOf(row int) *sequence { return &p.sequences[p.rows[row].span] }

// keepRowsThatWantLogits drops the other rows. Once they are in every layer's cache, nothing more comes of them.
// pending is the one buffer besides the residual stream that is still to be read.
func (p *pass) keepRowsThatWantLogits(pending *activations) {
	kept := 0
	for i, r := range p.rows {
		if r.logitsRow >= 0 {
			p.rows[kept] = r
			copy(p.residual.row(kept), p.residual.row(i))
			copy(pending.row(kept), pending.row(i))
			kept++
		}
	}
	p.rows = p.rows[:kept]
}

// cutIntoRuns cuts some rows into runs that each have one span and at most limit rows. It reuses a slice.
func (p *pass) cutIntoRuns(reuse []kernel.Range, rows kernel.Range, limit int) []kernel.Range {
	runs := reuse[:0]
	for i := rows.Start; i < rows.End; i++ {
		last := len(runs) - 1
		if last >= 0 && p.rows[i].span == p.rows[i-1].span && runs[last].Len() < limit {
			runs[last].End++
		} else {
			runs = append(runs, kernel.Range{Start: i, End: i + 1})
		}
	}
	return runs
}

// tooFew reports whether so few tasks would leave threads waiting at the end of a phase.
func (p *pass) tooFew(tasks int) bool { return p.pool.Threads() > 1 && tasks < 4*p.pool.Threads() }

// rowJob is a phase that treats each row by itself.
type rowJob interface{ doRow(w *worker, i int) }

// rowsJob runs a rowJob on the pool.
type rowsJob struct {
	*pass
	rowJob
	count, perTask int // rows
}

func (p *pass) eachRow(job rowJob) { p.runRows(len(p.rows), job) }

// runRows runs a job on rows 0 to count-1, in tasks that are small enough to keep the threads busy.
func (p *pass) runRows(count int, job rowJob) {
	perTask := max(1, min(count/(4*p.pool.Threads()), 8))
	p.jobs.rows = rowsJob{pass: p, rowJob: job, count: count, perTask: perTask}
	p.pool.Run(ceilDiv(count, perTask), &p.jobs.rows)
}

func (j *rowsJob) Do(worker, task int) {
	rows := nthPiece(task, j.perTask, j.count)
	for i := rows.Start; i < rows.End; i++ {
		j.doRow(&j.workers[worker], i)
	}
}

// ceilDiv returns how many pieces of a size cover n.
func ceilDiv(n, size int) int { return (n + size - 1) / size }

// nthPiece returns piece i of those. The last may be short.
func nthPiece(i, size, n int) kernel.Range {
	return kernel.Range{Start: i * size, End: min((i+1)*size, n)}
}
