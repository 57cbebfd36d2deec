package nn

import (
	"github.com/verbatim/verbatim/internal/kernel"
	"github.com/verbatim/verbatim/internal/layers"
)

// linear is a [layers.Matrix] that is ready to multiply.
type linear struct {
	*kernel.Matrix
	storedScale    *float32  // nil for none
	adapter        *adapter  // nil for none
	bias           []float32 // nil for none
	scale, softCap float32   // 0 for none
}

// mul computes some outputs for some tokens. Each token's outputs go to the start of a row of dst.
func (l *linear) mul(dst activations, in *input, outputs, tokens kernel.Range, w *worker) {
	if l.adapter != nil {
		in.reduced.help(&in.Input, w)
	}
	l.Mul(dst.data, dst.width, &in.Input, outputs, tokens, &w.scratch)
	if l.storedScale != nil {
		for t := range tokens.Len() {
			x := dst.data[t*dst.width:][:outputs.Len()]
			kernel.Scale(x, x, *l.storedScale)
		}
	}
	if l.adapter != nil {
		in.reduced.addChange(dst, l.adapter, outputs, tokens)
	}
	for t := range tokens.Len() {
		x := dst.data[t*dst.width:][:outputs.Len()]
		if l.bias != nil {
			kernel.Add(x, l.bias[outputs.Start:])
		}
		if l.scale != 0 {
			kernel.Scale(x, x, l.scale)
		}
		if l.softCap != 0 {
			kernel.SoftCap(x, l.softCap)
		}
	}
}

// matmul sets dst to the products of the input with some matrices, side by side.
func (p *pass) matmul(dst *activations, linears ...*linear) {
	width := 0
	for _, l := range linears {
		width += l.Rows()
	}
	dst.resize(p.inputRows, width)
	p.runProduct(productJob{dst: dst}, linears...)
}

// activate sets dst to the inner layer that a feed-forward network makes of the input.
func (p *pass) activate(dst *activations, m *mlp) {
	dst.resize(p.inputRows, m.innerSize())
	p.runProduct(productJob{dst: dst, mlp: m}, m.inputs[0])
}

// addToResidual adds the product of src with a matrix to the residual stream, through a norm if there is one.
func (p *pass) addToResidual(src *activations, l *linear, norm *layers.Norm) {
	p.setInput(src, p.allRows(), nil, l)
	if norm == nil {
		p.runProduct(productJob{dst: &p.residual, accumulate: true}, l)
		return
	}
	p.matmul(&p.beforeNorm, l)
	p.jobs.afterNorm = afterNormJob{pass: p, norm: norm}
	p.eachRow(&p.jobs.afterNorm)
}

type afterNormJob struct {
	*pass
	norm *layers.Norm
}

func (j *afterNormJob) doRow(_ *worker, i int) {
	x := j.beforeNorm.row(i)
	normalize(j.norm, x, x)
	kernel.Add(j.residual.row(i), x)
}

// A task of a product is this many outputs for this many tokens, unless that makes too few tasks.
const (
	taskOutputs = kernel.RowGrain
	taskTokens  = 3 * kernel.TokenGrain
)

// fewRows is the most rows for which a product's time goes mainly on reading the weights. Memory is then idle between
// tasks, so they should be long.
const fewRows = 8

// productJob multiplies the input by some matrices, whose outputs lie side by side in dst.
type productJob struct {
	*pass
	dst        *activations
	linears    []*linear
	mlp        *mlp // if set, the job computes its inner layer
	accumulate bool // add to dst instead of overwriting it

	taskOutputs, taskTokens int
	outputPieces            int // of all the matrices together
}

func (p *pass) runProduct(job productJob, linears ...*linear) {
	job.pass = p
	// The job gets a copy of the list, so that the caller's need not be allocated.
	job.linears = append(p.jobs.product.linears[:0], linears...)
	p.jobs.product = job
	j := &p.jobs.product
	if p.inputRows <= fewRows {
		p.pool.Run(j.setTaskSize(p.input.FinestRows(), fewRows), (*streamingJob)(j))
		return
	}
	tasks := j.setTaskSize(taskOutputs, taskTokens)
	if p.tooFew(tasks) {
		tasks = j.setTaskSize(p.input.FinestRows(), kernel.TokenGrain)
	}
	p.pool.Run(tasks, j)
}

// setTaskSize returns the number of tasks that result.
func (j *productJob) setTaskSize(outputs, tokens int) int {
	j.taskOutputs = outputs
	j.taskTokens = tokens
	j.outputPieces = 0
	for _, l := range j.linears {
		j.outputPieces += ceilDiv(l.Rows(), outputs)
	}
	return j.outputPieces * ceilDiv(j.inputRows, tokens)
}

// locate takes some pieces, and returns the matrix that the first belongs to. It also returns the outputs of those that
// belong to that matrix, and where they go in a row of dst.
func (j *productJob) locate(piece, pieces int) (l *linear, outputs kernel.Range, column int) {
	for i := range j.linears {
		l = j.linears[i]
		count := ceilDiv(l.Rows(), j.taskOutputs)
		if piece < count {
			break
		}
		piece -= count
		column += l.Rows()
	}
	outputs = kernel.Range{Start: piece * j.taskOutputs, End: min((piece+pieces)*j.taskOutputs, l.Rows())}
	return l, outputs, column + outputs.Start
}

func (j *productJob) Do(worker, task int) {
	tokens := nthPiece(task/j.outputPieces, j.taskTokens, j.inputRows)
	l, outputs, column := j.locate(task%j.outputPieces, 1)
	j.compute(&j.workers[worker], l, outputs, tokens, column)
}

// streamingJob is a productJob with few rows, as a [pool.RangeJob].
type streamingJob productJob

func (s *streamingJob) Do(worker, task int) { s.DoRange(worker, task, task+1) }

func (s *streamingJob) DoRange(worker, start, end int) {
	j := (*productJob)(s)
	for start < end {
		l, outputs, column := j.locate(start, end-start)
		j.compute(&j.workers[worker], l, outputs, kernel.Range{End: j.inputRows}, column)
		start += ceilDiv(outputs.Len(), j.taskOutputs)
	}
}

func (j *productJob) compute(w *worker, l *linear, outputs, tokens kernel.Range, column int) {
	dst := j.dst.from(tokens.Start, column)
	switch {
	case j.mlp != nil:
		j.mlp.inner(dst, &j.input, outputs, tokens, w)
	case j.accumulate:
		result := activations{data: w.buffer(tokens.Len() * outputs.Len()), width: outputs.Len()}
		l.mul(result, &j.input, outputs, tokens, w)
		for t := range tokens.Len() {
			kernel.Add(dst.data[t*dst.width:][:result.width], result.row(t))
		}
	default:
		l.mul(dst, &j.input, outputs, tokens, w)
	}
}
