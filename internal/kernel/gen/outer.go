package main

import (
	"fmt"

	"github.com/verbatim/verbatim/internal/quant"
)

// emitWiden copies float rows into a sheet for each chain, with a line of all rows for each of its columns.
func emitWiden(m machine, kind quant.Type) {
	a := m.base()
	lineBytes := a.outerVectors * a.vectorBytes()
	sheets, weights := loadArg(m, "outerArgs_sheets"), loadArg(m, "outerArgs_weights")
	first, groups, line, sheet := a.newReg(), a.newReg(), a.newReg(), a.newReg()
	rows := []reg{a.newReg(), a.newReg(), a.newReg(), a.newReg()}
	pitch := loadArg(m, "outerArgs_sheetPitch")
	var halves [2][]vec
	for half := range halves {
		halves[half] = a.newVecs(4)
	}
	spare := a.newVecs(4)
	repeat(m, loadArg(m, "outerArgs_steps"), func() {
		m.copyReg(first, weights)
		m.copyReg(line, sheets)
		m.setReg(groups, lineBytes/16)
		repeat(m, groups, func() {
			spreadPointers(m, rows, first, "outerArgs_pitch")
			m.copyReg(sheet, line)
			for column := 0; column < 16; column += a.lanes {
				for half, vs := range halves {
					for r, row := range rows {
						m.load(vs[r], row.at(kind.RowBytes(16*half+column)), kind)
					}
					transpose(m, vs, spare)
				}
				for i := range a.lanes {
					for half, vs := range halves {
						m.storeQuarter(sheet.at(half*lineBytes), vs[i%4], i/4)
					}
					m.addReg(sheet, pitch)
				}
			}
			m.copyReg(first, rows[3])
			m.addMem(first, a.arg("outerArgs_pitch"))
			m.addConst(line, 16)
		})
		m.addConst(weights, kind.RowBytes(32))
		m.addConst(sheets, 2*lineBytes)
	})
}

// emitOuter runs one chain for a sheet's rows and each of several tiles of tokens. It adds some waiting
// sums to the result, newest first, and stores that in place of the oldest.
func emitOuter(m machine) {
	a := m.base()
	sums, x, ahead := loadArg(m, "outerArgs_sums"), loadArg(m, "outerArgs_inputs"), loadArg(m, "outerArgs_ahead")
	aheadStep, levelPitch := loadArg(m, "outerArgs_aheadStep"), loadArg(m, "outerArgs_levelPitch")
	line, count, level := a.newReg(), a.newReg(), a.newReg()
	chains, w, input := a.newVecs(a.tileTokens*a.outerVectors), a.newVecs(a.outerVectors), a.newVec()
	repeat(m, loadArg(m, "outerArgs_tiles"), func() {
		zero(m, chains...)
		m.loadReg(line, a.arg("outerArgs_sheets"))
		m.loadReg(count, a.arg("outerArgs_steps"))
		repeat(m, count, func() {
			m.prefetch(ahead.at(0))
			for half := range 2 {
				for i, v := range w {
					m.load(v, line.at((half*len(w)+i)*a.vectorBytes()), quant.F32)
				}
				for token := range a.tileTokens {
					m.broadcast(input, x.at(4*(half*a.tileTokens+token)))
					for i, v := range w {
						m.fma(chains[token*len(w)+i], v, input)
					}
				}
			}
			m.addConst(line, 2*len(w)*a.vectorBytes())
			m.addConst(x, 2*4*a.tileTokens)
			m.addReg(ahead, aheadStep)
		})
		m.copyReg(level, sums)
		m.loadReg(count, a.arg("outerArgs_waiting"))
		unlessEqual(m, count, 0, func() {
			repeat(m, count, func() {
				m.addReg(level, levelPitch)
				for i, v := range chains {
					m.apply(addFloat, v, v, level.at(i*a.vectorBytes()))
				}
			})
		})
		for i, v := range chains {
			m.store(level.at(i*a.vectorBytes()), v)
		}
		m.addConst(sums, len(chains)*a.vectorBytes())
	})
	m.storeReg(a.arg("outerArgs_ahead"), ahead)
}

func emitOuterProducts(m machine) {
	a := m.base()
	for _, kind := range quant.FloatTypes {
		a.routine("widen"+kind.String(), fmt.Sprintf("routines_widen+8*%d", uint8(kind)), func() { emitWiden(m, kind) })
	}
	a.routine("outer", "routines_outer", func() { emitOuter(m) })
}
