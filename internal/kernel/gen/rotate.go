package main

import "github.com/verbatim/verbatim/internal/quant"

// emitRotate emits the kernel package's RotateHalves, or else its RotateNeighbours.
func emitRotate(m machine, halves bool) {
	a := m.base()
	x := loadArg(m, "rotateArgs_x")
	y := loadArg(m, "rotateArgs_y")
	cos := loadArg(m, "rotateArgs_cos")
	sin := loadArg(m, "rotateArgs_sin")
	first := a.newVec()
	second := a.newVec()
	result := a.newVec()
	spare := a.newVec()
	// turn stores own*cos op other*sin.
	turn := func(dst reg, own vec, op vectorOp, other vec) {
		m.apply(mulFloat, result, own, cos.at(0))
		m.apply(mulFloat, spare, other, sin.at(0))
		m.apply(op, result, result, spare)
		m.store(dst.at(0), result)
	}
	repeat(m, loadArg(m, "rotateArgs_vectors"), func() {
		m.load(first, x.at(0), quant.F32)
		if halves {
			m.load(second, y.at(0), quant.F32)
			turn(x, first, subFloat, second)
			turn(y, second, addFloat, first)
		} else {
			m.swapNeighbours(second, first)
			turn(x, first, addFloat, second)
		}
		for _, pointer := range []reg{x, y, cos, sin} {
			m.addConst(pointer, a.vectorBytes())
		}
	})
}
