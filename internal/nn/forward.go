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

// Forward runs the spans as one batch, and updates their pages and states. All spans write
// a layer's keys before any reads them, so one may read pages that another is filling.
//
// It calls use for each row that wants logits, counting those from 0 within a span. Calls for one span
// come in order, and those for different spans may be concurrent. use may overwrite logits but not keep them.
func (m *Model) Forward(spans []Span, use func(span, row int, logits []float32)) {
	p := &m.pass
	m.panels.step(p)
	p.begin(spans)
	m.embed()
	for i := range m.layers {
		l := &m.layers[i]
		inputs, output := l.mixer.matrices()
		p.normalize(l.mixerNorm, p.allRows(), inputs...)
		p.project(&p.projected, inputs...)
		pending := l.mixer.remember(p)
		if i == m.lastToRemember && !p.keepRowsThatWantLogits(pending) {
			return
		}
		l.mixer.recall(p)
		p.addProduct(output, l.afterMixer)

		if l.experts != nil {
			p.addExperts(l.experts, l.mlpNorm)
		} else {
			p.normalize(l.mlpNorm, p.allRows(), l.mlp.inputs...)
			p.activate(l.mlp)
			p.addProduct(l.mlp.down, l.afterMLP)
		}
		if l.input != nil {
			p.gateLayerInput(l.input, i)
			p.addProduct(l.input.down, l.afterInput)
		}
		if l.scale != nil {
			kernel.Scale(p.residual.data, p.residual.data[:len(p.rows)*p.residual.width], l.scale[0])
		}
	}
	for batch := range pieces(len(p.rows), logitRows) {
		rows := nth(batch, logitRows, len(p.rows))
		p.normalize(m.finalNorm, rows, m.head)
		p.project(&p.hidden, m.head)
		p.deliver(rows, use)
	}
}

// logitRows bounds the memory for logits, which take a megabyte a row with a large vocabulary.
const logitRows = 48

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
