package nn

import (
	"math"

	"github.com/verbatim/verbatim/internal/arch"
	"github.com/verbatim/verbatim/internal/kernel"
)

// embed starts the residual stream, and makes all else that depends only on tokens and positions.
func (m *Model) embed() {
	p := &m.pass
	for _, r := range m.ropes {
		r.resize(len(p.rows))
	}
	p.jobs.embedding = embeddingJob{m}
	p.eachRow(&p.jobs.embedding)
	if in := m.layerInputs; in != nil {
		p.normalize(nil, p.allRows(), in.projection)
		p.project(&p.layerInputs, in.projection)
		p.jobs.layerInputs = layerInputsJob{p, in}
		p.eachRow(&p.jobs.layerInputs)
	}
}

type embeddingJob struct{ *Model }

func (j *embeddingJob) doRow(w *worker, i int) {
	r, x := j.pass.rows[i], j.pass.residual.row(i)
	j.embedding.Row(x, r.token)
	if j.embeddingScale != 0 {
		kernel.Scale(x, x, j.embeddingScale)
	}
	if j.positions != nil {
		position := w.buffer(len(x))
		j.positions.Row(position, r.position)
		kernel.Add(x, position)
	}
	for _, rope := range j.ropes {
		rope.prepare(r)
	}
}

type layerInputs struct {
	table, projection *linear
	norm              *norm
	size              int
}

func (l *loader) layerInputs(spec *arch.LayerInputs) *layerInputs {
	if spec == nil {
		return nil
	}
	return &layerInputs{l.table(spec.Table), l.linear(spec.Projection), l.norm(spec.Norm, spec.Size), spec.Size}
}

type layerInputsJob struct {
	*pass
	in *layerInputs
}

func (j *layerInputsJob) doRow(w *worker, i int) {
	x := j.layerInputs.row(i)
	for at := 0; at < len(x); at += j.in.size {
		j.in.norm.apply(x[at:], x[at:at+j.in.size])
	}
	embedded := w.buffer(len(x))
	j.in.table.Row(embedded, j.rows[i].token)
	kernel.Scale(embedded, embedded, float32(math.Sqrt(float64(j.in.size))))
	kernel.Add(x, embedded)
	kernel.Scale(x, x, 1/math.Sqrt2)
}

// gateLayerInput sets hidden to a layer's input, gated by the residual stream.
func (p *pass) gateLayerInput(m *mlp, layer int) {
	p.normalize(nil, p.allRows(), m.inputs...)
	p.activate(m)
	for i, r := range p.rows {
		kernel.Multiply(p.hidden.row(i), p.layerInputs.row(r.index)[layer*p.hidden.width:])
	}
}
