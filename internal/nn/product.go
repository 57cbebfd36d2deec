package nn

import (
	"github.com/verbatim/verbatim/internal/arch"
	"github.com/verbatim/verbatim/internal/kernel"
)

type linear struct {
	*kernel.Matrix
	bias         []float32 // nil for none
	scale, limit float32   // a factor and then a soft cap on the outputs; 0 for none
}

type mlp struct {
	inputs     []*linear // the one that is activated, and then, if gated, the one that multiplies it
	down       *linear
	activation func([]float32)
}

// mlp loads a network, or one expert's of many.
func (l *loader) mlp(spec arch.MLP, expert int) *mlp {
	if spec.Up.Name == "" {
		return nil
	}
	m := &mlp{activation: [...]func([]float32){arch.SiLU: kernel.SiLU, arch.GELU: kernel.GELU}[spec.Activation]}
	if gate := l.linearAs(spec.Gate, l.quantize, expert); gate != nil {
		m.inputs = append(m.inputs, gate)
	}
	m.inputs, m.down = append(m.inputs, l.linearAs(spec.Up, l.quantize, expert)), l.linearAs(spec.Down, l.quantize, expert)
	return m
}

// A task of a product is this many outputs for this many tokens, unless that makes too few.
const (
	taskOutputs = kernel.RowGrain
	taskTokens  = 3 * kernel.TokenGrain
)

// productJob multiplies the input by some matrices, whose outputs lie side by side in dst.
type productJob struct {
	*pass
	dst        *activations
	linears    []*linear
	mlp        *mlp // if set, the outputs go through its activation and gate
	accumulate bool

	taskOutputs, taskTokens int
	pieces                  int // of all the outputs
}

// project sets dst to the products of the input with some matrices.
func (p *pass) project(dst *activations, linears ...*linear) {
	width := 0
	for _, l := range linears {
		width += l.Rows()
	}
	dst.resize(p.inputRows, width)
	p.multiply(productJob{dst: dst}, linears...)
}

// activate sets hidden to the inner layer of a feed-forward network.
func (p *pass) activate(m *mlp) {
	p.hidden.resize(p.inputRows, m.inputs[0].Rows())
	p.multiply(productJob{dst: &p.hidden, mlp: m}, m.inputs[0])
}

// addProduct adds the product of hidden with a matrix to the residual stream, through a norm if there is one.
func (p *pass) addProduct(l *linear, after *norm) {
	p.setInput(inputJob{pass: p, src: &p.hidden}, len(p.rows), l)
	if after == nil {
		p.multiply(productJob{dst: &p.residual, accumulate: true}, l)
		return
	}
	p.project(&p.projected, l)
	p.jobs.afterNorm = afterNormJob{p, after}
	p.eachRow(&p.jobs.afterNorm)
}

type afterNormJob struct {
	*pass
	norm *norm
}

func (j *afterNormJob) doRow(_ *worker, i int) {
	x := j.projected.row(i)
	j.norm.apply(x, x)
	kernel.Add(j.residual.row(i), x)
}

func (p *pass) multiply(job productJob, linears ...*linear) {
	job.pass, job.linears = p, append(p.jobs.product.linears[:0], linears...)
	p.jobs.product = job
	j := &p.jobs.product
	tasks := j.cut(taskOutputs, taskTokens)
	if p.tooFew(tasks) {
		tasks = j.cut(p.input.FinestRows(), kernel.TokenGrain)
	}
	p.pool.Run(tasks, j)
}

// cut sets the size of a task, and returns their number.
func (j *productJob) cut(outputs, tokens int) int {
	j.taskOutputs, j.taskTokens, j.pieces = outputs, tokens, 0
	for _, l := range j.linears {
		j.pieces += pieces(l.Rows(), outputs)
	}
	return j.pieces * pieces(j.inputRows, tokens)
}

// locate returns the matrix that a piece belongs to, its outputs, and where those go in a row of dst.
func (j *productJob) locate(piece int) (l *linear, outputs kernel.Range, column int) {
	for _, l = range j.linears {
		count := pieces(l.Rows(), j.taskOutputs)
		if piece < count {
			break
		}
		piece, column = piece-count, column+l.Rows()
	}
	outputs = nth(piece, j.taskOutputs, l.Rows())
	return l, outputs, column + outputs.Start
}

func (j *productJob) Do(worker, task int) {
	w, tokens := &j.workers[worker], nth(task/j.pieces, j.taskTokens, j.inputRows)
	l, outputs, column := j.locate(task % j.pieces)
	dst := j.dst.from(tokens.Start, column)
	switch {
	case j.mlp != nil:
		j.mlp.inner(dst, &j.input, outputs, tokens, w)
	case j.accumulate:
		result := activations{w.buffer(tokens.Len() * outputs.Len()), outputs.Len()}
		l.mul(result, &j.input, outputs, tokens, w)
		for t := range tokens.Len() {
			kernel.Add(dst.data[t*dst.width:][:result.width], result.row(t))
		}
	default:
		l.mul(dst, &j.input, outputs, tokens, w)
	}
}

// inner computes part of the inner layer, and places it as mul does.
func (m *mlp) inner(dst activations, in *input, outputs, tokens kernel.Range, w *worker) {
	size := tokens.Len() * outputs.Len()
	buffer := w.buffer(2 * size)
	result, factor := activations{buffer[:size], outputs.Len()}, activations{buffer[size:], outputs.Len()}
	m.inputs[0].mul(result, in, outputs, tokens, w)
	m.activation(result.data)
	for _, up := range m.inputs[1:] {
		up.mul(factor, in, outputs, tokens, w)
		kernel.Multiply(result.data, factor.data)
	}
	for t := range tokens.Len() {
		copy(dst.data[t*dst.width:], result.row(t))
	}
}

// mul writes each token's outputs to the start of a row of dst.
func (l *linear) mul(dst activations, in *input, outputs, tokens kernel.Range, w *worker) {
	l.Mul(dst.data, dst.width, &in.Input, outputs, tokens, &w.scratch)
	for t := range tokens.Len() {
		x := dst.data[t*dst.width:][:outputs.Len()]
		if l.bias != nil {
			kernel.Add(x, l.bias[outputs.Start:])
		}
		if l.scale != 0 {
			kernel.Scale(x, x, l.scale)
		}
		if l.limit != 0 {
			kernel.SoftCap(x, l.limit)
		}
	}
}
