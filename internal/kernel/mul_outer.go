package kernel

import (
	"math/bits"
	"unsafe"
)

// minOuterTokens is the number of tokens from which it pays to transpose float weights.
const minOuterTokens = 32

// chainOrder is the order in which the chains appear in the tree of chains.total, from left to right.
//
// Computed in this order, the chains can be added up with a small stack. After each chain, its sums are added to those
// on the stack that cover equally many chains, as a carry runs through a binary counter. So after n chains, the stack
// has an entry for each 1 bit of n.
var chainOrder = [16]int{0, 8, 4, 12, 2, 10, 6, 14, 1, 9, 5, 13, 3, 11, 7, 15}

// stackLevels is room for the four entries that the stack can have, and a new one. It grows toward level 0.
const stackLevels = 5

// mulFloatOuter computes the same as mulFloat with routines, for many tokens. It takes a few rows at a time, converts
// them to float32, and transposes them into a sheet for each chain, so that each SIMD lane belongs to one row. It then
// computes one chain at a time for all the tokens, as a sum of outer products.
func (p *product) mulFloatOuter(s *Scratch) {
	rowsAtOnce := active.outerRows
	rowBytes := p.rowBytes
	tiles := divideRoundingUp(p.tokens.Len(), active.tileTokens)
	steps := p.columns / stepColumns

	sheetFloats := p.columns/16*rowsAtOnce + cacheSetPadding
	levelFloats := tiles * active.tileTokens * rowsAtOnce
	weightBytes := rowsAtOnce * rowBytes
	scratch := s.take(16*sheetFloats + stackLevels*levelFloats + weightBytes/4)
	sheets := scratch[:16*sheetFloats]                       // [chain][column/16][row]
	stack := scratch[len(sheets):][:stackLevels*levelFloats] // [level][token][row]
	padded := View[byte](scratch[len(sheets)+len(stack):])
	totals := stack[(stackLevels-1)*levelFloats:]

	a := outerArgs{
		pitch:      rowBytes,
		sheetPitch: 4 * sheetFloats,
		levelPitch: 4 * levelFloats,
		steps:      steps,
		tiles:      tiles,
		// Prefetching the next rows is spread over all the steps taken on these.
		aheadStep: divideRoundingUp(weightBytes, 16*tiles*steps),
	}
	for row := p.rows.Start; row < p.rows.End; row += rowsAtOnce {
		weights := p.dataFrom(row)
		if len(weights) < weightBytes {
			// The routine must not read past the matrix's last row.
			copyAndPad(padded, weights)
			weights = padded
		}
		a.weights = &weights[0]
		a.sheets = &sheets[0]
		a.ahead = uintptr(unsafe.Pointer(a.weights)) + uintptr(weightBytes)
		call(active.widen[p.kind], unsafe.Pointer(&a))

		for done, chain := range chainOrder {
			depth := bits.OnesCount(uint(done))
			a.sheets = &sheets[chain*sheetFloats]
			a.inputs = &p.in.chainFloats(chain, p.tokens.Start)[0]
			a.sums = &stack[(stackLevels-1-depth)*levelFloats]
			a.waiting = bits.TrailingZeros(^uint(done)) // the carries in adding 1 to done
			call(active.outer, unsafe.Pointer(&a))
		}

		rows := min(rowsAtOnce, p.rows.End-row)
		for t := range p.tokens.Len() {
			copy(p.dstFrom(p.tokens.Start+t, row)[:rows], totals[t*rowsAtOnce:])
		}
	}
}
