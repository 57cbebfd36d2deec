package nn

import "github.com/verbatim/verbatim/internal/kernel"

// Span is consecutive rows of one sequence. A sequence with a state has one span in a batch.
type Span struct {
	Pages  [][]byte // the sequence's pages, from position 0 through the last of Tokens; they need not be zeroed
	State  []byte   // StateBytes, as Start tokens left them, updated in place; any contents if Start is 0
	Start  int      // the position of the first token
	Tokens []int
	Logits int // how many of the last tokens want logits
}

// Forward runs the spans as one batch, and writes their keys and values to their pages. All spans write
// a layer's keys before any reads them, so one may read pages that another is filling.
//
// It calls use for each row that wants logits, counting those from 0 within a span. Calls for one span
// come in order, and those for different spans may be concurrent. use may overwrite logits but not keep them.
func (m *Model) Forward(spans []Span, use func(span, row int, logits []float32)) {
	p := &m.pass
	p.begin(spans)
	m.embed()
	for i := range m.layers {
		l := &m.layers[i]
		p.normalize(&l.attentionNorm, p.allRows(), l.attention.qkv...)
		p.project(&p.qkv, l.attention.qkv...)
		p.remember(&l.attention)
		if i == len(m.layers)-1 && !p.keepRowsThatWantLogits() {
			return
		}
		p.attend(&l.attention)
		p.addProduct(l.attention.output)

		p.normalize(&l.mlpNorm, p.allRows(), l.mlp.inputs...)
		p.activate(&l.mlp)
		p.addProduct(l.mlp.down)
	}
	for batch := range pieces(len(p.rows), logitRows) {
		rows := nth(batch, logitRows, len(p.rows))
		p.normalize(&m.finalNorm, rows, m.head)
		p.project(&p.hidden, m.head)
		p.deliver(rows, use)
	}
}

// logitRows bounds the memory for logits, which take a megabyte a row with a large vocabulary.
const logitRows = 48

func (m *Model) embed() {
	p, w := &m.pass, &m.pass.workers[0]
	for i, r := range p.rows {
		m.embedding.Row(p.residual.row(i), r.token, &w.scratch)
		if m.positions != nil {
			position := w.buffer(p.residual.width)
			m.positions.Row(position, r.position, &w.scratch)
			kernel.Add(p.residual.row(i), position)
		}
	}
	for _, r := range m.ropes {
		r.prepare(p.rows)
	}
}

// deliveryJob hands out the logits in hidden, with a task for each span.
type deliveryJob struct {
	*pass
	first int // the row whose logits come first
	runs  []kernel.Range
	use   func(span, row int, logits []float32)
}

func (p *pass) deliver(rows kernel.Range, use func(span, row int, logits []float32)) {
	j := &p.jobs.delivery
	*j = deliveryJob{p, rows.Start, p.runs(j.runs, rows, rows.Len()), use}
	p.pool.Run(len(j.runs), j)
}

func (j *deliveryJob) Do(_, task int) {
	for i := j.runs[task].Start; i < j.runs[task].End; i++ {
		j.use(j.rows[i].span, j.rows[i].logits, j.hidden.row(i-j.first))
	}
}
