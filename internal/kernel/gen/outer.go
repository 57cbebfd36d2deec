package main

import (
	"fmt"

	"github.com/verbatim/verbatim/internal/quant"
)

// emitWiden copies float rows into a sheet for each chain, with a line of all rows for each of its columns.
// It transposes 32-bit words, which for a 16-bit type are pairs of columns.
func emitWiden(m machine, kind quant.Type) {
	const walkBytes = 32 // of each row, in one walk down the rows
	a := m.base()
	lineBytes, stepBytes := a.outerVectors*a.vectorBytes(), kind.RowBytes(32)
	sheets, weights := loadArg(m, "outerArgs_sheets"), loadArg(m, "outerArgs_weights")
	pitch, sheetPitch := loadArg(m, "outerArgs_pitch"), loadArg(m, "outerArgs_sheetPitch")
	first, row, vectors, line, sheet := a.newReg(), a.newReg(), a.newReg(), a.newReg(), a.newReg()
	words, spare := a.newVecs(walkBytes/4), a.newVecs(4)
	walk := func(at int) {
		m.copyReg(row, first)
		for r := range a.lanes {
			if at%64 == 0 {
				m.prefetch(row.at(at + 2*stepBytes))
			}
			m.loadQuarter(words[r%4], r/4, row.at(at))
			m.loadQuarter(words[4+r%4], r/4, row.at(at+16))
			m.addReg(row, pitch)
		}
		transpose(m, words[:4], spare)
		transpose(m, words[4:], spare)
		column := at / kind.BlockBytes()
		for _, word := range words {
			for _, v := range widenWord(m, kind, word, spare[0]) {
				if column%16 == 0 {
					m.copyReg(sheet, line)
				}
				m.store(sheet.at(column/16*lineBytes), v)
				m.addReg(sheet, sheetPitch)
				column++
			}
		}
	}
	repeat(m, loadArg(m, "outerArgs_steps"), func() {
		m.copyReg(first, weights)
		m.copyReg(line, sheets)
		m.setReg(vectors, a.outerVectors)
		repeat(m, vectors, func() {
			for at := 0; at < stepBytes; at += walkBytes {
				walk(at)
			}
			m.copyReg(first, row)
			m.addConst(line, a.vectorBytes())
		})
		m.addConst(weights, stepBytes)
		m.addConst(sheets, 2*lineBytes)
	})
}

// widenWord returns the columns in a word as float32.
func widenWord(m machine, kind quant.Type, word, spare vec) []vec {
	switch kind {
	case quant.F32:
		return []vec{word}
	case quant.BF16:
		m.shiftBy(left, spare, word, 16)
		m.apply(and, word, word, m.constant(0xffff0000))
	default:
		m.splitHalves(spare, word)
	}
	return []vec{spare, word}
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
