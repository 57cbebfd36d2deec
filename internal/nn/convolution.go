package nn

import (
	"github.com/verbatim/verbatim/internal/arch"
	"github.com/verbatim/verbatim/internal/kernel"
)

// filter is a causal convolution of each channel by itself.
type filter struct {
	channels, taps int
	weights        []float32 // [tap][channel], oldest first
	bias           []float32 // nil for none
	history        region    // [position modulo taps][channel]: the latest inputs
}

func (l *loader) filter(spec arch.Linear, memory *layout) *filter {
	f := &filter{channels: spec.Rows, taps: spec.Columns, bias: l.bias(spec), history: memory.reserveFloats(spec.Rows * spec.Columns)}
	stored := l.floats(spec.Name+".weight", f.channels, f.taps)
	f.weights = kernel.Resize(f.weights, len(stored))
	for i, weight := range stored {
		f.weights[i%f.taps*f.channels+i/f.taps] = weight
	}
	return f
}

// step replaces a position's inputs, from some channel on, with its outputs.
func (f *filter) step(x, history []float32, channel, position int) {
	copy(history[position%f.taps*f.channels+channel:], x)
	if f.bias != nil {
		copy(x, f.bias[channel:])
	} else {
		clear(x)
	}
	for age := min(position, f.taps-1); age >= 0; age-- {
		past := history[(position-age)%f.taps*f.channels+channel:][:len(x)]
		kernel.MultiplyAdd(x, past, f.weights[(f.taps-1-age)*f.channels+channel:])
	}
}

const channelsPerTask = 512

// filterJob filters the leading columns of projected, with a task for each span and each piece of the channels.
type filterJob struct {
	*pass
	*filter
	gated bool // as in arch.Convolution, into hidden; otherwise in place, through SiLU
}

func (p *pass) convolve(f *filter, gated bool) {
	p.jobs.filter = filterJob{p, f, gated}
	p.pool.Run(len(p.spanRows)*pieces(f.channels, channelsPerTask), &p.jobs.filter)
}

func (j *filterJob) Do(_, task int) {
	rows, channels := j.spanRows[task%len(j.spanRows)], nth(task/len(j.spanRows), channelsPerTask, j.channels)
	history := j.history.in(&j.spans[j.rows[rows.Start].span])
	for i := rows.Start; i < rows.End; i++ {
		in := j.projected.row(i)[channels.Start:]
		if !j.gated {
			j.step(in[:channels.Len()], history, channels.Start, j.rows[i].position)
			kernel.SiLU(in[:channels.Len()])
			continue
		}
		x := j.hidden.row(i)[channels.Start:channels.End]
		copy(x, in)
		kernel.Multiply(x, in[2*j.channels:])
		j.step(x, history, channels.Start, j.rows[i].position)
		kernel.Multiply(x, in[j.channels:])
	}
}

type convolution struct {
	inputs []*linear
	filter *filter
	output *linear
}

func (l *loader) convolution(spec *arch.Convolution, memory *layout) *convolution {
	return &convolution{[]*linear{l.linear(spec.Input)}, l.filter(spec.Filter, memory), l.linear(spec.Output)}
}

func (c *convolution) matrices() ([]*linear, *linear) { return c.inputs, c.output }

func (c *convolution) remember(p *pass) *activations {
	p.hidden.resize(len(p.rows), c.filter.channels)
	p.convolve(c.filter, true)
	return &p.hidden
}

func (*convolution) recall(*pass) {}
