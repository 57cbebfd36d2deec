package kernel

import (
	"math"
	"unsafe"

	"github.com/verbatim/verbatim/internal/quant"
)

// blockRows defines a product with block weights: an exact integer product for each group of weights,
// and one chain of fused multiply-adds over the groups.
func (p *product) blockRows(s *Scratch) {
	layout := p.kind.Layout()
	form := formOf(layout)
	sums := s.take(p.tokens.Len())
	var weights quant.Block
	for row := p.rows.Start; row < p.rows.End; row++ {
		clear(sums)
		src := p.from(row)
		for column := 0; column < p.columns; column += layout.Group {
			at := column % layout.Weights
			if at == 0 {
				layout.Decode(&weights, src[p.kind.RowBytes(column):])
			}
			group := at / layout.Group
			for t := range sums {
				inputs, stride := p.in.blocksOf(form, p.tokens.Start+t)
				x := &inputs[column/32*stride]
				dot := integerDot(weights.Codes[at:at+layout.Group], x.codes[column%32:])
				sums[t] = fma(float32(dot), weights.Scales[group]*x.scale, sums[t])
				if layout.HasBias {
					sums[t] = fma(weights.Biases[group], math.Float32frombits(uint32(x.corrections[column%32/16])), sums[t])
				}
			}
		}
		for t, sum := range sums {
			p.at(p.tokens.Start+t, row)[0] = sum
		}
	}
}

func integerDot(a, b []int8) (dot int32) {
	b = b[:len(a)]
	for i := range a {
		dot += int32(a[i]) * int32(b[i])
	}
	return dot
}

// spillFloats is room for a token loop to put eight vectors aside.
const spillFloats = 8 * 16

// panelLead is how far ahead a product prefetches ready-made panels, in bytes. It covers the wait for
// memory even where a block of a panel, up to 3,360 bytes, is read from its end first.
const panelLead = 8192

// blockPanels computes blockRows with routines. Each unpacks 32 columns of a panel into registers and
// streams the tokens past them, so unpacking is paid once, however many tokens there are.
func (p *product) blockPanels(s *Scratch) {
	form, lanes := formOf(p.kind.Layout()), active.panelRows
	rowBytes := p.rowBytes()
	size := lanes * rowBytes
	scratch := s.take(spillFloats + TokenGrain*lanes + 2*size/4)
	sums, room := scratch[spillFloats:], View[byte](scratch[spillFloats+TokenGrain*lanes:])
	a := p.panelArgs()
	a.spill, a.sums = unsafe.Pointer(&scratch[0]), unsafe.Pointer(&sums[0])
	for token := p.tokens.Start; token < p.tokens.End; token += TokenGrain {
		inputs, stride := p.in.blocksOf(form, token)
		a.inputs, a.inputPitch, a.tokens = &inputs[0], stride*int(unsafe.Sizeof(inputs[0])), min(TokenGrain, p.tokens.End-token)
		for row := p.rows.Start; row < p.rows.End; row += lanes {
			a.aheadStep = lanes * p.kind.BlockBytes()
			switch at := row * rowBytes; {
			case at < len(p.panels):
				a.weights = &p.panels[at]
				a.ahead = uintptr(unsafe.Pointer(a.weights)) + panelLead
			case at+size <= len(p.data):
				a.interleave(p.Matrix, room, p.data[at:at+size])
			default:
				padded := room[size:]
				clear(padded[copy(padded, p.data[at:]):])
				a.interleave(p.Matrix, room, padded)
			}
			rest := p.rows.End - row
			if a.dst, a.dstPitch = &p.at(token, row)[0], 4*p.stride; rest < lanes {
				a.dst, a.dstPitch = &sums[0], 4*lanes
			}
			call(active.panel[p.kind], unsafe.Pointer(&a))
			for t := 0; rest < lanes && t < a.tokens; t++ {
				copy(p.at(token+t, row)[:rest], sums[t*lanes:])
			}
		}
	}
}
