package kernel

import "slices"

// Input holds the activations of a batch of tokens, in the forms that the matrices which multiply them need: as floats
// for float weights, and quantised for block weights. Call Reset, then Set for each token, then Matrix.Mul. The zero
// value is ready for Reset, which reuses the memory of the last batch.
type Input struct {
	tokens, columns int
	// floats is laid out as chainFloats describes if isChainMajor, and otherwise as tileFloats does. It is empty if no
	// matrix has float weights.
	floats []float32
	// quantized has an entry for each format that a matrix needs.
	quantized []quantizedInput
}

type quantizedInput struct {
	format inputFormat
	blocks []inputBlock // laid out as tokenBlocks describes
}

// Reset makes room for tokens that the given matrices will multiply. They must all have the same number of columns.
func (in *Input) Reset(tokens int, matrices ...*Matrix) {
	in.tokens = tokens
	in.columns = matrices[0].columns
	in.floats = in.floats[:0]
	in.quantized = in.quantized[:0]
	for _, m := range matrices {
		if m.kind.Layout() == nil {
			in.floats = Resize(in.floats, roundUp(tokens, max(active.tileTokens, 1))*roundUp(in.columns, 16))
		} else {
			in.addFormat(m.format)
		}
	}
}

// addFormat makes room for the tokens in a quantised format, unless that has been done.
func (in *Input) addFormat(format inputFormat) {
	if in.blocksIn(format) != nil {
		return
	}
	// Unlike append, this keeps the entry that an earlier batch left there, so that its blocks can be reused.
	n := len(in.quantized)
	in.quantized = slices.Grow(in.quantized, 1)[:n+1]
	q := &in.quantized[n]
	q.format = format
	q.blocks = Resize(q.blocks, in.tokens*in.columns/32+amxTokens)
}

// blocksIn returns all the blocks in a format, or nil if there are none.
func (in *Input) blocksIn(format inputFormat) []inputBlock {
	for _, q := range in.quantized {
		if q.format == format {
			return q.blocks
		}
	}
	return nil
}

// Set stores a token's activations. Different tokens may be set concurrently.
func (in *Input) Set(token int, x []float32) {
	x = x[:in.columns]
	if in.isChainMajor() {
		in.setChainFloats(token, x)
	} else if len(in.floats) > 0 {
		in.setTileFloats(token, x)
	}
	for _, q := range in.quantized {
		dst, stride := in.tokenBlocks(q.format, token)
		quantize(dst, stride, x, q.format)
	}
}

// FinestRows returns the fewest rows that a piece of a product with this input can have and still run at full speed.
// Pieces may start at its multiples, as well as at those of RowGrain.
func (in *Input) FinestRows() int {
	switch {
	case in.isChainMajor():
		return active.outerRows
	case len(in.floats) == 0 && active.panelRows > 0:
		return active.panelRows
	}
	return finestRows
}

// tokenBlocks returns the blocks from a token's first one on, and the distance from each of its blocks to the next.
// The layout is [token/TokenGrain][column/32][token%TokenGrain], which is the order in which a product reads them.
func (in *Input) tokenBlocks(format inputFormat, token int) (blocks []inputBlock, stride int) {
	inGrain := token % TokenGrain
	first := token - inGrain
	return in.blocksIn(format)[first*in.columns/32+inGrain:], min(TokenGrain, in.tokens-first)
}

// tileFloats returns the floats from a token's first one on, and how many tokens are in its tile. The layout is
// [tile][column/16][token in the tile][column%16], and only the last tile may have fewer than active.tileTokens.
func (in *Input) tileFloats(token int) (floats []float32, tileTokens int) {
	fullTile := max(active.tileTokens, 1)
	inTile := token % fullTile
	first := token - inTile
	return in.floats[first*roundUp(in.columns, 16)+inTile*16:], min(fullTile, in.tokens-first)
}

func (in *Input) setTileFloats(token int, x []float32) {
	dst, tileTokens := in.tileFloats(token)
	whole := len(x) &^ 15
	at := 0
	for i := 0; i < whole; i += 16 {
		// Going through a local array lets the compiler move the floats inline, with no check for overlap.
		sixteen := [16]float32(x[i : i+16])
		*(*[16]float32)(dst[at : at+16]) = sixteen
		at += 16 * tileTokens
	}
	if whole < len(x) {
		copy(dst[at:], x[whole:])
	}
}

// isChainMajor reports whether the floats are laid out for mulFloatOuter.
func (in *Input) isChainMajor() bool {
	return len(in.floats) > 0 && active.outer != 0 && in.tokens >= minOuterTokens && in.columns%stepColumns == 0
}

// chainFloats returns the floats from a token's first one in a chain on. The layout is
// [column%16][tile][column/16][token in the tile], and every tile has room for active.tileTokens.
func (in *Input) chainFloats(chain, token int) []float32 {
	inTile := token % active.tileTokens
	first := token - inTile
	return in.floats[chain*len(in.floats)/16+first*in.columns/16+inTile:]
}

func (in *Input) setChainFloats(token int, x []float32) {
	tileTokens := active.tileTokens
	for chain := range 16 {
		dst := in.chainFloats(chain, token)
		at := 0
		for i := chain; i < len(x); i += 16 {
			dst[at] = x[i]
			at += tileTokens
		}
	}
}
