package nn

import (
	"github.com/verbatim/verbatim/internal/kernel"
	"github.com/verbatim/verbatim/internal/layers"
)

// rope is a [layers.Rope] with the angles of a pass, which are computed once for all its layers and heads.
type rope struct {
	*layers.Rope
	cos, sin activations // a row for each row before any is dropped, in the form that the kernel takes
}

func (r *rope) resize(rows int) {
	width := len(r.Frequencies)
	if r.Interleaved {
		width *= 2
	}
	r.cos.resize(rows, width)
	r.sin.resize(rows, width)
}

func (r *rope) setAngles(row row) {
	cosines, sines := r.cos.row(row.index), r.sin.row(row.index)
	for i, frequency := range r.Frequencies {
		exactSin, exactCos := kernel.Sincos(float64(float32(row.position) * frequency))
		sin, cos := float32(exactSin*r.AttentionFactor), float32(exactCos*r.AttentionFactor)
		if r.Interleaved {
			cosines[2*i], cosines[2*i+1] = cos, cos
			sines[2*i], sines[2*i+1] = -sin, sin
		} else {
			cosines[i] = cos
			sines[i] = sin
		}
	}
}

// rotate turns one head of a row.
func (r *rope) rotate(head []float32, row int) {
	if r.Interleaved {
		kernel.RotateNeighbours(head, r.cos.row(row), r.sin.row(row))
	} else {
		kernel.RotateHalves(head, r.cos.row(row), r.sin.row(row))
	}
}

// queryScale returns the factor of a position's queries.
func (r *rope) queryScale(position int) float32 {
	periods := position / r.QueryScalePeriod
	return float32(1 + float64(r.QueryScaleBeta*kernel.Log(float64(1+periods))))
}
