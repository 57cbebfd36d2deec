package kernel

import (
	"math/bits"
	"unsafe"
)

// outerTokens is the number of tokens from which it pays to transpose float weights.
const outerTokens = 32

// chainOrder lets total's tree grow as a binary counter does: each sum joins the waiting one of its size.
var chainOrder = [16]int{0, 8, 4, 12, 2, 10, 6, 14, 1, 9, 5, 13, 3, 11, 7, 15}

// floatOuter computes floatRows for many tokens. It widens some rows and transposes them, so that a lane
// is an output, and then runs one chain at a time as outer products.
func (p *product) floatOuter(s *Scratch) {
	const levels = 5 // a stack, growing downwards, of up to four sums that wait and a new one
	lanes, rowBytes := active.outerRows, p.rowBytes()
	tokens, steps := roundUp(p.tokens.Len(), active.tileTokens), p.columns/tileStep
	sheet, level := 2*steps*lanes+16, tokens*lanes // the extra line spreads sheets over cache sets
	scratch := s.take(16*sheet + levels*level + lanes*rowBytes/4)
	sheets, sums, padded := scratch[:16*sheet], scratch[16*sheet:][:levels*level], View[byte](scratch[16*sheet+levels*level:])
	a := outerArgs{pitch: rowBytes, sheetPitch: 4 * sheet, levelPitch: 4 * level, steps: steps, tiles: tokens / active.tileTokens}
	a.aheadStep = roundUp(lanes*rowBytes, 16*a.tiles*steps) / (16 * a.tiles * steps)
	for row := p.rows.Start; row < p.rows.End; row += lanes {
		rows := p.from(row)
		if len(rows) < len(padded) {
			clear(padded[copy(padded, rows):])
			rows = padded
		}
		a.weights, a.sheets = &rows[0], &sheets[0]
		a.ahead = uintptr(unsafe.Pointer(a.weights)) + uintptr(len(padded))
		call(active.widen[p.kind], unsafe.Pointer(&a))
		for done, chain := range chainOrder {
			a.sheets, a.inputs = &sheets[chain*sheet], &p.in.chainOf(chain, p.tokens.Start)[0]
			a.waiting = bits.TrailingZeros(^uint(done))
			a.sums = &sums[(levels-1-bits.OnesCount(uint(done)))*level]
			call(active.outer, unsafe.Pointer(&a))
		}
		for t := range p.tokens.Len() {
			copy(p.at(p.tokens.Start+t, row)[:min(lanes, p.rows.End-row)], sums[(levels-1)*level+t*lanes:])
		}
	}
}
