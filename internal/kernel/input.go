package kernel

import (
	"math"
	"slices"
	"unsafe"

	"github.com/verbatim/verbatim/internal/quant"
)

// Input holds the activations of some tokens, in the forms that the matrices which multiply them need.
// The zero value is ready for Reset, and its memory is reused.
type Input struct {
	tokens, columns int
	floats          []float32 // as floatsOf or chainOf describes; empty if no matrix needs them
	quantized       []quantizedInput
}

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

type quantizedInput struct {
	form   blockForm
	blocks []inputBlock // [column/32][token]
}

// Reset makes room for tokens that the given matrices, all of one width, will multiply.
func (in *Input) Reset(tokens int, matrices ...*Matrix) {
	in.tokens, in.columns = tokens, matrices[0].columns
	in.floats, in.quantized = in.floats[:0], in.quantized[:0]
	for _, m := range matrices {
		layout := m.kind.Layout()
		if layout == nil {
			in.floats = Resize(in.floats, roundUp(tokens, max(active.tileTokens, 1))*roundUp(in.columns, 16))
		} else if form := formOf(layout); in.blocks(form) == nil {
			in.quantized = slices.Grow(in.quantized, 1)[:len(in.quantized)+1]
			q := &in.quantized[len(in.quantized)-1]
			q.form, q.blocks = form, Resize(q.blocks, tokens*in.columns/32)
		}
	}
}

func (in *Input) blocks(form blockForm) []inputBlock {
	for _, q := range in.quantized {
		if q.form == form {
			return q.blocks
		}
	}
	return nil
}

// Set stores a token's activations. Different tokens may be set concurrently.
func (in *Input) Set(token int, x []float32) {
	x = x[:in.columns]
	if in.byChain() {
		in.setByChain(token, x)
	} else if len(in.floats) > 0 {
		dst, width := in.floatsOf(token)
		at, whole := 0, len(x)&^15
		for i := 0; i < whole; i, at = i+16, at+16*width {
			sixteen := [16]float32(x[i : i+16]) // through a copy, so that no overlap is checked for
			*(*[16]float32)(dst[at : at+16]) = sixteen
		}
		if whole < len(x) {
			copy(dst[at:], x[whole:])
		}
	}
	for _, q := range in.quantized {
		quantize(q.blocks[token:], in.tokens, x, q.form)
	}
}

// FinestRows returns the smallest piece of rows, finer than RowGrain, that a product with this input runs well on.
func (in *Input) FinestRows() int {
	if in.byChain() {
		return active.outerRows
	}
	return finestRows
}

// byChain reports whether floats are laid out for floatOuter.
func (in *Input) byChain() bool {
	return len(in.floats) > 0 && active.outer != 0 && in.tokens >= outerTokens && in.columns%tileStep == 0
}

// chainOf returns where a token's floats of one chain start, in the layout [chain][tile][column/16][token].
func (in *Input) chainOf(chain, token int) []float32 {
	within := token % active.tileTokens
	return in.floats[chain*len(in.floats)/16+(token-within)*in.columns/16+within:]
}

func (in *Input) setByChain(token int, x []float32) {
	width := active.tileTokens
	for chain := range 16 {
		dst := in.chainOf(chain, token)
		for i, at := chain, 0; i < len(x); i, at = i+16, at+width {
			dst[at] = x[i]
		}
	}
}

// floatsOf returns where a token's floats start, in the layout [tile][column/16][token][16], and how many
// tokens share its tile.
func (in *Input) floatsOf(token int) (floats []float32, width int) {
	tile := max(active.tileTokens, 1)
	first := token - token%tile
	return in.floats[first*roundUp(in.columns, 16)+(token-first)*16:], min(tile, in.tokens-first)
}

// smallestMagnitude is the least maximum for which a block is not all zero: its inverse must be finite.
const smallestMagnitude = 0x1p-100

// quantize writes the blocks of x to every stride-th element of dst.
func quantize(dst []inputBlock, stride int, x []float32, form blockForm) {
	blocks := len(x) / 32
	dst = dst[:(blocks-1)*stride+1]
	if active.quantize != 0 {
		a := quantizeArgs{dst: &dst[0], x: &x[0], blocks: blocks, pitch: stride * int(unsafe.Sizeof(dst[0]))}
		call(active.quantize, unsafe.Pointer(&a))
	} else {
		for i := range blocks {
			dst[i*stride].round((*[32]float32)(x[32*i:]))
		}
	}
	for i := 0; i < len(dst); i += stride {
		dst[i].finish(form)
	}
}

// round sets the codes. It leaves the largest magnitude in scale and the sum of each half in corrections.
func (b *inputBlock) round(x *[32]float32) {
	var largest uint32
	for _, v := range x {
		largest = max(largest, math.Float32bits(v)&^signBit) // on bits, a NaN wins on every CPU
	}
	*b = inputBlock{scale: math.Float32frombits(largest)}
	if b.scale < smallestMagnitude {
		return
	}
	inverse := 127 / b.scale
	for i, v := range x {
		b.codes[i] = int8(math.RoundToEven(float64(v * inverse)))
		b.corrections[i/16] += int32(b.codes[i])
	}
}

func (b *inputBlock) finish(form blockForm) {
	// The codes of a block that is not finite depend on the CPU; a NaN scale hides them.
	b.scale = b.scale/127 + float32(b.scale*0)
	if form.group == 32 {
		b.corrections[0] += b.corrections[1]
	}
	for i, sum := range b.corrections {
		if form.offset == 0 {
			b.corrections[i] = int32(math.Float32bits(b.scale * float32(sum)))
		} else {
			b.corrections[i] = -form.offset * sum
		}
	}
}
