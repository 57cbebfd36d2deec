package nn

import (
	"github.com/verbatim/verbatim/internal/arch"
	"github.com/verbatim/verbatim/internal/kernel"
)

type linear struct {
	*kernel.Matrix
	bias []float32 // nil for none
}

type mlp struct {
	inputs     []*linear // the one that is activated, and then, if gated, the one that multiplies it
	down       *linear
	activation func([]float32)
}

func (l *loader) mlp(spec arch.MLP) mlp {
	m := mlp{activation: [...]func([]float32){arch.SiLU: kernel.SiLU, arch.GELU: kernel.GELU}[spec.Activation]}
	if gate := l.linear(spec.Gate); gate != nil {
		m.inputs = append(m.inputs, gate)
	}
	m.inputs, m.down = append(m.inputs, l.linear(spec.Up)), l.linear(spec.Down)
	return m
}

// A task of a product is this many outputs for this many tokens.
const (
	taskOutputs = kernel.RowGrain
	taskTokens  = 2 * kernel.TokenGrain
)

// productJob multiplies the input by some matrices, whose outputs lie side by side in dst.
type productJob struct {
	*pass
	dst        *activations
	linears    []*linear
	mlp        *mlp // if set, the outputs go through its activation and gate
	accumulate bool
	pieces     int // of all the outputs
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

// addProduct adds the product of hidden with a matrix to the residual stream.
func (p *pass) addProduct(l *linear) {
	p.setInput(inputJob{pass: p, src: &p.hidden}, len(p.rows), l)
	p.multiply(productJob{dst: &p.residual, accumulate: true}, l)
}

func (p *pass) multiply(job productJob, linears ...*linear) {
	job.pass, job.linears = p, append(p.jobs.product.linears[:0], linears...)
	for _, l := range linears {
		job.pieces += pieces(l.Rows(), taskOutputs)
	}
	p.jobs.product = job
	p.pool.Run(job.pieces*pieces(p.inputRows, taskTokens), &p.jobs.product)
}

// locate returns the matrix that a piece belongs to, its outputs, and where those go in a row of dst.
func (j *productJob) locate(piece int) (l *linear, outputs kernel.Range, column int) {
	for _, l = range j.linears {
		count := pieces(l.Rows(), taskOutputs)
		if piece < count {
			break
		}
		piece, column = piece-count, column+l.Rows()
	}
	outputs = nth(piece, taskOutputs, l.Rows())
	return l, outputs, column + outputs.Start
}

func (j *productJob) Do(worker, task int) {
	w, tokens := &j.workers[worker], nth(task/j.pieces, taskTokens, j.inputRows)
	l, outputs, column := j.locate(task % j.pieces)
	width := outputs.Len()
	buffer := w.buffer(2 * tokens.Len() * width)
	result, factor := buffer[:len(buffer)/2], buffer[len(buffer)/2:]

	l.mul(result, &j.input, outputs, tokens, w)
	if j.mlp != nil {
		j.mlp.activation(result)
		for _, up := range j.mlp.inputs[1:] {
			up.mul(factor, &j.input, outputs, tokens, w)
			kernel.Multiply(result, factor)
		}
	}
	for t := range tokens.Len() {
		dst, src := j.dst.row(tokens.Start + t)[column:][:width], result[t*width:][:width]
		if j.accumulate {
			kernel.Add(dst, src)
		} else {
			copy(dst, src)
		}
	}
}

func (l *linear) mul(dst []float32, in *kernel.Input, outputs, tokens kernel.Range, w *worker) {
	l.Mul(dst, outputs.Len(), in, outputs, tokens, &w.scratch)
	if l.bias == nil {
		return
	}
	for t := range tokens.Len() {
		kernel.Add(dst[t*outputs.Len():][:outputs.Len()], l.bias[outputs.Start:])
	}
}
