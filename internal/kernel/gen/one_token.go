package main

import (
	"slices"

	"github.com/verbatim/verbatim/internal/quant"
)

// emitOneToken emits a routine that does the work of a panel routine and its token loop, for an input of one token.
// Each weight is then used only once, so unpacking is much of the work. This keeps the sums and the masks in registers.
func emitOneToken(m machine, l *quant.Layout) {
	a := m.base()
	shape := shapeOf(l)
	unpackers := newPanelUnpackers(m, l)
	x := loadArg(m, "panelArgs_inputs")
	aheadStep := loadArg(m, "panelArgs_aheadStep")
	sums := a.newVecs(a.panelVectors)
	zero(m, sums...)
	unlessEqual(m, loadArg(m, "panelArgs_resume"), 0, func() {
		m.loadVectors(sums, loadArg(m, "panelArgs_sums").at(0))
	})

	multiply := func(column int) {
		input := x.at(column / 32 * inputBytes)
		products := a.newVecsFor(shape.groups)
		a.scope(func() {
			words := a.newVecsFor(8)
			unpackers.readCodes(words, column)
			m.dotOneToken(shape, input, words, products)
		})
		scales := a.newVecsFor(shape.groups)
		biases := a.newVecsFor(shape.groups)
		for i, p := range unpackers {
			p.readGroups(scales[i], biases[i], column)
		}

		m.scaleBy(slices.Concat(scales...), input.plus(inputScale))
		activationSum := a.newVec()
		for g := range shape.groups {
			if shape.bias {
				m.broadcast(activationSum, input.plus(inputCorrections+4*g))
			}
			for i, sum := range sums {
				m.toFloat(products[i][g])
				m.fma(sum, products[i][g], scales[i][g])
				if shape.bias {
					m.fma(sum, biases[i][g], activationSum)
				}
			}
		}
	}
	withPinnedConstants(m, func() {
		unpackers.eachBlock(multiply, func(ahead reg) {
			m.addReg(ahead, aheadStep)
			m.addConst(x, l.Weights/32*inputBytes)
		})
	})

	dst := loadArg(m, "panelArgs_dst")
	for i, sum := range sums {
		m.store(dst.at(i*a.vectorBytes()), sum)
	}
}
