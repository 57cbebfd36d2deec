package main

import (
	"math"

	"github.com/verbatim/verbatim/internal/quant"
)

// emitQuantize is inputBlock.set for each block of a token.
func emitQuantize(m machine) {
	a := m.base()
	dst, x := loadArg(m, "quantizeArgs_dst"), loadArg(m, "quantizeArgs_x")
	group, offset := loadArg(m, "quantizeArgs_group"), loadArg(m, "quantizeArgs_offset")
	values, magnitudes := a.newVecs(32/a.lanes), a.newVecs(32/a.lanes)
	factor, spare, largestCode := a.newVec(), a.newVec(), loadConstant(m, math.Float32bits(127))
	perHalf := len(values) / 2
	// A sum of codes times an offset is exact in float32, so both kinds of correction are one product.
	correct := func(index int, sum vec) {
		reduce(m, addInt, []vec{sum}, spare)
		m.toFloat(sum)
		m.apply(mulFloat, sum, sum, factor)
		unlessEqual(m, offset, 0, func() { m.toInt(sum) })
		m.storeFirst(dst.at(inputCorrections+4*index), sum)
	}
	repeat(m, loadArg(m, "quantizeArgs_blocks"), func() {
		for i, v := range values {
			m.load(v, x.at(i*a.vectorBytes()), quant.F32)
			m.apply(and, magnitudes[i], v, m.constant(signBit-1))
		}
		reduce(m, maxInt, magnitudes, spare)
		largest, inverse := magnitudes[0], magnitudes[1]
		m.spreadFirst(largest)
		m.apply(divFloat, inverse, largestCode, largest)
		m.apply(subInt, spare, largest, float(m, 0x1p-100))
		m.shiftBy(rightSigned, spare, spare, 31)
		m.apply(andNot, inverse, spare, inverse)
		for _, v := range values {
			m.apply(mulFloat, v, v, inverse)
			m.toInt(v)
		}
		m.apply(divFloat, factor, largest, largestCode)
		m.fma(factor, largest, m.constant(0))
		m.storeFirst(dst.at(inputScale), factor)
		unlessEqual(m, offset, 0, func() { m.broadcast(factor, a.arg("quantizeArgs_minusOffset")) })

		sums := magnitudes[:2]
		for half, sum := range sums {
			codes := values[half*perHalf:][:perHalf]
			m.apply(or, sum, codes[0], codes[0])
			for _, v := range codes[1:] {
				m.apply(addInt, sum, sum, v)
			}
			m.storeBytes(dst.at(16*half), codes)
		}
		unlessEqual(m, group, 16, func() { m.apply(addInt, sums[0], sums[0], sums[1]) })
		correct(0, sums[0])
		unlessEqual(m, group, 32, func() { correct(1, sums[1]) })
		m.addConst(x, 4*32)
		m.addMem(dst, a.arg("quantizeArgs_pitch"))
	})
}
