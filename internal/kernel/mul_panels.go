package kernel

import "unsafe"

// spillFloats is room for a routine to spill eight vector registers.
const spillFloats = 8 * 16

// panelPrefetchBytes is how far ahead a product prefetches panels that were interleaved in advance. One block of a
// panel has up to 3,360 bytes, and some types read its end first. This is far enough to hide memory latency even then.
const panelPrefetchBytes = 8192

// mulBlockPanels computes the same as mulBlock with routines, a panel at a time. A routine unpacks 32 columns of the
// panel into registers, and multiplies up to TokenGrain tokens by them before it unpacks the next 32.
func (p *product) mulBlockPanels(s *Scratch) {
	panelRows := active.panelRows
	panelBytes := panelRows * p.rowBytes

	sumFloats := TokenGrain * panelRows
	scratch := s.take(spillFloats + 2*sumFloats + 2*panelBytes/4)
	sums := scratch[spillFloats:][:sumFloats] // [token][row]

	var c panelCall
	c.Matrix = p.Matrix
	c.twoPanels = View[byte](scratch[spillFloats+2*sumFloats:])
	a := &c.args
	a.setMatrix(p.Matrix)
	a.spill = unsafe.Pointer(&scratch[0])
	a.sums = unsafe.Pointer(&sums[0])
	a.products = unsafe.Pointer(&scratch[spillFloats+sumFloats])
	whole := Range{Start: p.rows.Start, End: p.rows.End - p.rows.Len()%panelRows} // the rows that fill panels
	for token := p.tokens.Start; token < p.tokens.End; token += TokenGrain {
		inputs, stride := p.in.tokenBlocks(p.format, token)
		c.setTokens(inputs, stride, min(TokenGrain, p.tokens.End-token))
		c.multiply(p.dstFrom(token, p.rows.Start), p.stride, whole)
		if whole.End == p.rows.End {
			continue
		}
		// The routine writes a result for every row of a panel, which would overrun dst. So it leaves them in sums.
		c.multiply(sums, panelRows, Range{Start: whole.End, End: whole.End + panelRows})
		for t := range a.tokens {
			copy(p.dstFrom(token+t, whole.End)[:p.rows.End-whole.End], sums[t*panelRows:])
		}
	}
}

// A panelCall multiplies one panel of a matrix after another by the same tokens.
type panelCall struct {
	*Matrix
	args        panelArgs
	routine     routine
	inPlace     routine // 0 if rows must be interleaved
	inputs      []inputBlock
	blockStride int    // from the inputs for one block of weights to those for the next
	twoPanels   []byte // scratch
}

const (
	// amxTokens is how many tokens AMX reads at once, even if fewer are left.
	amxTokens = 16
	// minAMXTokens is the fewest for which AMX is faster.
	minAMXTokens = 28
)

// setTokens takes what Input.tokenBlocks returns, and chooses the routines for the number of tokens.
func (c *panelCall) setTokens(inputs []inputBlock, stride, tokens int) {
	a := &c.args
	c.inputs = inputs
	c.blockStride = c.kind.BlockWeights() / 32 * stride
	a.inputs = &inputs[0]
	a.lastInputs = &inputs[(c.columns/32-1)*stride]
	a.inputPitch = stride * int(unsafe.Sizeof(inputs[0]))
	a.tokens = tokens
	a.panel = active.panel[c.kind]
	a.tokenLoop = active.tokenLoops[c.kind]
	c.inPlace = 0
	switch {
	case stride == 1 && active.oneToken[c.kind] != 0:
		c.routine = active.oneToken[c.kind]
		c.inPlace = active.inPlace[c.kind]
	case tokens >= minAMXTokens && active.amx.tokenLoops[c.kind] != 0:
		a.tokenLoop = active.amx.tokenLoops[c.kind]
		c.routine = active.amx.withTiles
	default:
		c.routine = a.panel
	}
}

// multiply computes the results for the rows of some whole panels.
func (c *panelCall) multiply(dst []float32, stride int, rows Range) {
	a := &c.args
	a.dstPitch = 4 * stride
	a.aheadStep = active.panelRows * c.kind.BlockBytes()
	for row := rows.Start; row < rows.End; row += active.panelRows {
		a.dst = &dst[row-rows.Start]
		offset := row * c.rowBytes
		if offset >= len(c.panels) {
			c.multiplyFromRows(c.data[offset:])
			continue
		}
		a.weights = &c.panels[offset]
		a.ahead = uintptr(unsafe.Pointer(a.weights)) + panelPrefetchBytes
		call(c.routine, unsafe.Pointer(a))
	}
}

// sliceBytes is how much of a panel is made at a time for a few tokens, so that it stays in the fastest cache.
const sliceBytes = 4096

// multiplyFromRows does without a ready panel. Meanwhile it prefetches the next one's rows.
func (c *panelCall) multiplyFromRows(rows []byte) {
	size := len(c.twoPanels) / 2
	if len(rows) < size {
		// The last rows do not fill a panel, and the routine must not read past them.
		padded := c.twoPanels[size:]
		copyAndPad(padded, rows)
		rows = padded
	}
	a := &c.args
	a.setRows(rows[:size], c.twoPanels)
	switch {
	case c.inPlace != 0:
		call(c.inPlace, unsafe.Pointer(a))
	case a.tokens < minAMXTokens:
		c.multiplyInSlices(rows)
	default:
		call(active.interleave[c.kind], unsafe.Pointer(a))
		call(c.routine, unsafe.Pointer(a))
	}
}

// multiplyInSlices interleaves and multiplies a few columns at a time. Until the last, the results stay in sums.
func (c *panelCall) multiplyInSlices(rows []byte) {
	blockBytes := c.kind.BlockBytes()
	perSlice := divideRoundingUp(sliceBytes, active.panelRows*blockBytes)
	a := c.args
	a.blocks = perSlice
	a.dst = (*float32)(a.sums)
	a.dstPitch = 4 * active.panelRows
	for block := 0; block < c.blocks; block += a.blocks {
		if left := c.blocks - block; left < 2*perSlice {
			a.blocks = left
			a.dst = c.args.dst
			a.dstPitch = c.args.dstPitch
		}
		a.rows = &rows[block*blockBytes]
		a.inputs = &c.inputs[block*c.blockStride]
		call(active.interleave[c.kind], unsafe.Pointer(&a))
		call(c.routine, unsafe.Pointer(&a))
		a.ahead += uintptr(a.blocks * a.aheadStep)
		a.resume = 1
	}
}
