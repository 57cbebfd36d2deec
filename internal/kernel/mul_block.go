package kernel

import (
	"math"

	"github.com/verbatim/verbatim/internal/quant"
)

// mulBlock is the definition of a product with block weights. For each group of weights it takes the integer dot
// product of the weights' codes and the activations' codes, which is exact. It scales those, and adds them up in one
// chain of fused multiply-adds.
func (p *product) mulBlock(s *Scratch) {
	layout := p.kind.Layout()
	sums := s.take(p.tokens.Len())
	var weights quant.Block
	for row := p.rows.Start; row < p.rows.End; row++ {
		clear(sums)
		src := p.dataFrom(row)
		for column := 0; column < p.columns; column += layout.Group {
			inBlock := column % layout.Weights
			if inBlock == 0 {
				layout.Decode(&weights, src[p.kind.RowBytes(column):])
			}
			group := inBlock / layout.Group
			for t := range sums {
				inputs, stride := p.in.tokenBlocks(p.format, p.tokens.Start+t)
				x := &inputs[column/32*stride]
				dot := integerDot(weights.Codes[inBlock:inBlock+layout.Group], x.codes[column%32:])
				sums[t] = fma(float32(dot), weights.Scales[group]*x.scale, sums[t])
				if layout.HasBias {
					activationSum := math.Float32frombits(uint32(x.corrections[column%32/16]))
					sums[t] = fma(weights.Biases[group], activationSum, sums[t])
				}
			}
		}
		for t, sum := range sums {
			p.dstFrom(p.tokens.Start+t, row)[0] = sum
		}
	}
}

func integerDot(a, b []int8) int32 {
	b = b[:len(a)] // lets the compiler drop the bounds check in the loop
	var dot int32
	for i := range a {
		dot += int32(a[i]) * int32(b[i])
	}
	return dot
}
