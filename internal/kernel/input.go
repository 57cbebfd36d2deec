package kernel

import "slices"

// Input holds the activations of some tokens, in the forms that the matrices which multiply them need.
// The zero value is ready for Reset, and its memory is reused.
type Input struct {
	tokens, columns int
	floats          []float32 // as floatsOf or chainOf describes; empty if no matrix needs them
	quantized       []quantizedInput
}

type quantizedInput struct {
	form   blockForm
	blocks []inputBlock // as blocksOf describes
}

// Reset makes room for tokens that the given matrices, all of one width, will multiply.
func (in *Input) Reset(tokens int, matrices ...*Matrix) {
	in.tokens, in.columns = tokens, matrices[0].columns
	in.floats, in.quantized = in.floats[:0], in.quantized[:0]
	for _, m := range matrices {
		layout := m.kind.Layout()
		if layout == nil {
			in.floats = Resize(in.floats, roundUp(tokens, max(active.tileTokens, 1))*roundUp(in.columns, 16))
		} else if form := formOf(layout); in.inForm(form) == nil {
			in.quantized = slices.Grow(in.quantized, 1)[:len(in.quantized)+1]
			q := &in.quantized[len(in.quantized)-1]
			q.form, q.blocks = form, Resize(q.blocks, tokens*in.columns/32)
		}
	}
}

func (in *Input) inForm(form blockForm) []inputBlock {
	for _, q := range in.quantized {
		if q.form == form {
			return q.blocks
		}
	}
	return nil
}

// blocksOf returns where a token's blocks start, in the layout [token/TokenGrain][column/32][token], and
// how far apart they are. A product reads the tokens of one grain straight through.
func (in *Input) blocksOf(form blockForm, token int) (blocks []inputBlock, stride int) {
	first := token - token%TokenGrain
	return in.inForm(form)[first*in.columns/32+token-first:], min(TokenGrain, in.tokens-first)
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
		dst, stride := in.blocksOf(q.form, token)
		quantize(dst, stride, x, q.form)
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
