package nn

import (
	"slices"

	"github.com/verbatim/verbatim/internal/arch"
	"github.com/verbatim/verbatim/internal/kernel"
)

// rope rotates pairs of dimensions by angles that grow with the position.
type rope struct {
	arch.Rope
	turns []turn // [row][pair], for the rows of the pass
}

type turn struct{ sin, cos float32 }

func (l *loader) rope(spec *arch.Rope) *rope {
	if spec == nil || l.ropes[spec] != nil {
		return l.ropes[spec]
	}
	r := &rope{Rope: *spec}
	if name := spec.Divisors + ".weight"; spec.Divisors != "" && l.has(name) {
		r.Frequencies = slices.Clone(r.Frequencies)
		for i, divisor := range l.vector(name, len(r.Frequencies)) {
			r.Frequencies[i] /= divisor
		}
	}
	for _, frequency := range r.Frequencies {
		if !(frequency >= 0 && frequency <= 1e6) { // beyond that, angles overflow differently on each CPU
			l.fail("the model's RoPE settings give the frequency %v; the file is damaged", frequency)
		}
	}
	l.ropes[spec] = r
	return r
}

func (r *rope) prepare(rows []row) {
	r.turns = r.turns[:0]
	for _, row := range rows {
		for _, frequency := range r.Frequencies {
			sin, cos := kernel.Sincos(float64(float32(row.position) * frequency))
			r.turns = append(r.turns, turn{float32(sin * r.Magnitude), float32(cos * r.Magnitude)})
		}
	}
}

// rotate turns one head of a row. The conversions keep products and sums from being fused.
func (r *rope) rotate(head []float32, row int) {
	pairs := len(r.Frequencies)
	step, apart := 1, pairs
	if r.Neighbours {
		step, apart = 2, 1
	}
	for i, t := range r.turns[row*pairs:][:pairs] {
		a, b := head[i*step], head[i*step+apart]
		head[i*step] = float32(a*t.cos) - float32(b*t.sin)
		head[i*step+apart] = float32(b*t.cos) + float32(a*t.sin)
	}
}
