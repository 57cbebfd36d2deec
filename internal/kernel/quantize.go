package kernel

import (
	"math"
	"unsafe"

	"github.com/verbatim/verbatim/internal/quant"
)

// inputBlock is 32 activations of one token, each worth scale*code.
type inputBlock struct {
	codes [32]int8
	scale float32
	// corrections has an entry for each group of weights: see blockForm.
	corrections [2]int32
	_           int32
}

// blockForm is what a weight type needs in inputBlock.corrections, given the sum of a group's codes.
type blockForm struct {
	group int
	// offset, times minus the sum, corrects a product with codes that were kept unsigned by adding it.
	// It is 0 for a type with a bias, which needs the float32 scale*sum instead.
	offset int32
}

func formOf(layout *quant.Layout) blockForm {
	if layout.SignedCodes() {
		return blockForm{layout.Group, 128}
	}
	return blockForm{layout.Group, int32(layout.Codes[0].Offset)}
}

// smallestMagnitude is the least maximum for which a block is not all zero: its inverse must be finite.
const smallestMagnitude = 0x1p-100

// quantize writes the blocks of x to every stride-th element of dst.
func quantize(dst []inputBlock, stride int, x []float32, form blockForm) {
	blocks := len(x) / 32
	dst = dst[:(blocks-1)*stride+1]
	if active.quantize != 0 {
		a := quantizeArgs{dst: &dst[0], x: &x[0], blocks: blocks, pitch: stride * int(unsafe.Sizeof(dst[0]))}
		a.group, a.offset, a.minusOffset = form.group, int(form.offset), float32(-form.offset)
		call(active.quantize, unsafe.Pointer(&a))
		return
	}
	for i := range blocks {
		dst[i*stride].set((*[32]float32)(x[32*i:]), form)
	}
}

func (b *inputBlock) set(x *[32]float32, form blockForm) {
	var bits uint32
	for _, v := range x {
		bits = max(bits, math.Float32bits(v)&^signBit) // on bits, a NaN wins on every CPU
	}
	largest := math.Float32frombits(bits)
	// The codes of a block that is not finite depend on the CPU; a NaN scale hides them.
	*b = inputBlock{scale: largest/127 + float32(largest*0)}
	var sums [2]int32
	if largest >= smallestMagnitude {
		inverse := 127 / largest
		for i, v := range x {
			b.codes[i] = int8(math.RoundToEven(float64(v * inverse)))
			sums[i/form.group] += int32(b.codes[i])
		}
	}
	for i, sum := range sums {
		if form.offset == 0 {
			b.corrections[i] = int32(math.Float32bits(b.scale * float32(sum)))
		} else {
			b.corrections[i] = -form.offset * sum
		}
	}
}
