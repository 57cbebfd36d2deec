package nn

import (
	"time"

	"github.com/verbatim/verbatim/internal/backend"
	"github.com/verbatim/verbatim/internal/kernel"
	"github.com/verbatim/verbatim/internal/mem"
)

// Forward runs the spans as one batch. It fails only if the model's file cannot be read, with [mem.ErrFault].
func (m *Model) Forward(spans []backend.Span, use func(span, row int, logits []float32)) error {
	return mem.CatchFault(func() {
		m.panels.spend(&m.pass)
		start := time.Now()
		m.pass.begin(spans)
		rows := len(m.pass.rows)
		m.forward(use)
		m.panels.earn(rows, time.Since(start))
	})
}

func (m *Model) forward(use func(span, row int, logits []float32)) {
	p := &m.pass
	m.embed()

	for i := range m.layers {
		l := &m.layers[i]

		// Mix each token with the earlier ones of its sequence.
		if l.mixer != nil {
			p.setInput(&p.residual, p.allRows(), l.mixerNorm, l.mixerInputs...)
			p.matmul(&p.mixerInput, l.mixerInputs...)
			pending := l.mixer.writeCache(p)
			if i == m.lastCacheWriter {
				p.keepRowsThatWantLogits(pending)
				if len(p.rows) == 0 {
					return
				}
			}
			l.mixer.readCache(p)
			if l.parallel {
				p.beginMLP(l)
			}
			p.addToResidual(&p.mixerOutput, l.mixerOutput, l.afterMixer)
		}

		// Run the feed-forward network.
		if l.experts != nil {
			p.addExperts(l.experts, l.afterMLP)
		}
		if l.mlp != nil {
			if !l.parallel {
				p.beginMLP(l)
			}
			p.addToResidual(&p.mlpInner, l.mlp.down, l.afterMLP)
		}

		// Gemma 4 also takes in the layer's own input, and scales the result.
		if l.input != nil {
			p.gateLayerInput(&p.mlpInner, l.input, i)
			p.addToResidual(&p.mlpInner, l.input.down, l.afterInput)
		}
		if l.scale != nil {
			residual := p.residual.data[:len(p.rows)*p.residual.width]
			kernel.Scale(residual, residual, *l.scale)
		}
	}

	for piece := range ceilDiv(len(p.rows), logitRows) {
		rows := nthPiece(piece, logitRows, len(p.rows))
		p.setInput(&p.residual, rows, m.finalNorm, m.head)
		p.matmul(&p.logits, m.head)
		p.deliver(rows, use)
	}
}

// beginMLP sets mlpInner to the inner layer that a layer's MLP makes of the residual stream.
func (p *pass) beginMLP(l *layer) {
	p.setInput(&p.residual, p.allRows(), l.mlpNorm, l.mlp.inputs...)
	p.activate(&p.mlpInner, l.mlp)
}

// logitRows bounds the memory for logits, which take a megabyte a row with a large vocabulary.
const logitRows = 48

// deliveryJob hands out pass.logits, with a task for each span.
type deliveryJob struct {
	*pass
	firstRow int // the row whose logits come first
	runs     []kernel.Range
	use      func(span, row int, logits []float32)
}

func (p *pass) deliver(rows kernel.Range, use func(span, row int, logits []float32)) {
	j := &p.jobs.delivery
	*j = deliveryJob{pass: p, firstRow: rows.Start, runs: p.cutIntoRuns(j.runs, rows, rows.Len()), use: use}
	p.pool.Run(len(j.runs), j)
}

func (j *deliveryJob) Do(_, task int) {
	for i := j.runs[task].Start; i < j.runs[task].End; i++ {
		j.use(j.rows[i].span, j.rows[i].logitsRow, j.logits.row(i-j.firstRow))
	}
}
