package nn

import (
	"math"

	"github.com/verbatim/verbatim/internal/arch"
	"github.com/verbatim/verbatim/internal/kernel"
)

type delta struct {
	*arch.Delta
	inputs                   []*linear // QKV, Gate, Beta and Alpha
	output                   *linear
	filter                   *filter
	queryNorm, keyNorm, norm *norm
	rates, alphaBias         []float32
	paddedSize               int // ValueSize in whole strips
	state                    region
}

func (l *loader) delta(spec *arch.Delta, memory *layout) *delta {
	d := &delta{
		Delta: spec, inputs: []*linear{l.linear(spec.QKV), l.linear(spec.Gate), l.linear(spec.Beta), l.linear(spec.Alpha)},
		output: l.linear(spec.Output), filter: l.filter(spec.Filter, memory), norm: l.norm(spec.Norm, spec.ValueSize),
		rates: l.floats(spec.Rates, spec.ValueHeads), alphaBias: l.floats(spec.AlphaBias, spec.ValueHeads),
		paddedSize: pieces(spec.ValueSize, kernel.StripWidth) * kernel.StripWidth,
	}
	d.state = memory.reserveFloats(spec.ValueHeads * spec.KeySize * d.paddedSize)
	// Keys get a length of 1, and queries one of 1 over the root of their size.
	size := float32(spec.KeySize)
	d.keyNorm = constantNorm(spec.KeySize, float32(1/math.Sqrt(float64(size))), 1e-6/size)
	d.queryNorm = constantNorm(spec.KeySize, 1/size, 1e-6/size)

	for i, rate := range d.rates {
		switch {
		case spec.LogRates && rate > -80 && rate < 80:
			d.rates[i] = -float32(kernel.Pow(math.E, float64(rate)))
		case spec.LogRates || !(rate <= 0 && rate >= -math.MaxFloat32):
			l.fail("tensor %s holds %v, which is no rate of decay; the file is damaged", spec.Rates, rate)
		}
	}
	return d
}

func (d *delta) matrices() ([]*linear, *linear) { return d.inputs, d.output }

func (d *delta) remember(p *pass) *activations {
	p.convolve(d.filter, false)
	p.hidden.resize(len(p.rows), d.Gate.Rows)
	p.jobs.delta = deltaJob{p, d}
	p.pool.Run(len(p.spanRows)*d.ValueHeads, &p.jobs.delta)
	return &p.hidden
}

func (*delta) recall(*pass) {}

// deltaJob has a task for each span and value head, which goes token by token.
type deltaJob struct {
	*pass
	*delta
}

func (j *deltaJob) Do(worker, task int) {
	rows, head := j.spanRows[task%len(j.spanRows)], task/len(j.spanRows)
	span, keyHead := &j.spans[j.rows[rows.Start].span], head/(j.ValueHeads/j.KeyHeads)
	if j.Tiled {
		keyHead = head % j.KeyHeads
	}
	state := j.state.in(span)[head*j.KeySize*j.paddedSize:][:j.KeySize*j.paddedSize]
	if span.Start == 0 {
		clear(state)
	}
	buffer := j.workers[worker].buffer(j.paddedSize + 2*j.KeySize)
	x, query, key := buffer[:j.paddedSize], buffer[j.paddedSize:][:j.KeySize], buffer[j.paddedSize+j.KeySize:]
	keys, values := j.KeyHeads*j.KeySize, j.Gate.Rows
	for i := rows.Start; i < rows.End; i++ {
		in := j.projected.row(i)
		j.queryNorm.apply(query, in[keyHead*j.KeySize:][:j.KeySize])
		j.keyNorm.apply(key, in[keys+keyHead*j.KeySize:][:j.KeySize])
		clear(x[copy(x, in[2*keys+head*j.ValueSize:][:j.ValueSize]):])
		gate, scalars := in[2*keys+values+head*j.ValueSize:][:j.ValueSize], in[2*keys+2*values+head:]
		beta, alpha := scalars[:1], scalars[j.ValueHeads]

		kernel.Sigmoid(beta)
		kernel.Delta(state, query, key, x, kernel.Decay(j.rates[head], alpha+j.alphaBias[head]), beta[0])
		out := j.hidden.row(i)[head*j.ValueSize:][:j.ValueSize]
		j.norm.apply(out, x[:j.ValueSize])
		kernel.SiLU(gate)
		kernel.Multiply(out, gate)
	}
}
