package main

import (
	"fmt"

	"github.com/verbatim/verbatim/internal/quant"
)

// tilePasses returns how many times a tile reads its rows. The 16 chains of an output may need several
// vectors; when those do not all fit in registers, each pass runs a share of the chains.
func tilePasses(a *assembler, tokens int) int {
	passes := 1
	for a.tileRows*tokens*16/a.lanes/passes+a.tileRows+1 > a.vectors {
		passes *= 2
	}
	return passes
}

// emitTile runs the chains of tileRows rows by some tokens, for each of several such tiles.
func emitTile(m machine, kind quant.Type, tokens int) {
	a := m.base()
	passes, size := tilePasses(a, tokens), kind.BlockBytes()
	passColumns := 16 / passes
	sums, weights, inputs := loadArg(m, "tileArgs_sums"), loadArg(m, "tileArgs_weights"), loadArg(m, "tileArgs_inputs")
	ahead, pass, steps, x := loadArg(m, "tileArgs_ahead"), a.newReg(), a.newReg(), a.newReg()
	rows := make([]reg, a.tileRows)
	for r := range rows {
		rows[r] = a.newReg()
	}
	chains, w, input := a.newVecs(a.tileRows*tokens*passColumns/a.lanes), a.newVecs(a.tileRows), a.newVec()
	chain := func(column, token, row int) vec { return chains[(column/a.lanes*tokens+token)*a.tileRows+row] }
	eachChain := func(do func(vec, mem)) {
		for column := 0; column < passColumns; column += a.lanes {
			for i := range tokens * a.tileRows {
				token, row := i/a.tileRows, i%a.tileRows
				do(chain(column, token, row), mem{sums, 64*row + 4*column, fmt.Sprintf("(%d*64*const_chunkRows)", token)})
			}
		}
	}
	step := func() {
		for line := 0; line < a.tileRows*32*size/passes; line += 64 {
			m.prefetch(ahead.at(line))
		}
		for half := range 2 {
			for column := 0; column < passColumns; column += a.lanes {
				for r, row := range rows {
					m.load(w[r], row.at((16*half+column)*size), kind)
				}
				for token := range tokens {
					m.load(input, x.at(4*((half*tokens+token)*16+column)), quant.F32)
					for r := range rows {
						m.fma(chain(column, token, r), w[r], input)
					}
				}
			}
		}
		for _, row := range rows {
			m.addConst(row, 32*size)
		}
		m.addConst(x, 4*32*tokens)
		m.addMem(ahead, a.arg("tileArgs_aheadStep"))
	}
	advance := func(columns int) {
		m.addConst(sums, 4*columns)
		m.addConst(weights, size*columns)
		m.addConst(inputs, 4*columns)
	}

	repeat(m, loadArg(m, "tileArgs_tiles"), func() {
		m.setReg(pass, passes)
		repeat(m, pass, func() {
			zero(m, chains...)
			m.loadReg(steps, a.arg("tileArgs_resume"))
			unlessEqual(m, steps, 0, func() { eachChain(func(v vec, at mem) { m.load(v, at, quant.F32) }) })
			spreadPointers(m, rows, weights, "tileArgs_pitch")
			m.copyReg(x, inputs)
			m.loadReg(steps, a.arg("tileArgs_steps"))
			repeat(m, steps, step)
			eachChain(func(v vec, at mem) { m.store(at, v) })
			advance(passColumns)
		})
		advance(-16)
		m.addConst(sums, 64*a.tileRows)
		for range rows {
			m.addMem(weights, a.arg("tileArgs_pitch"))
		}
	})
	m.storeReg(a.arg("tileArgs_ahead"), ahead)
}

// spreadPointers points registers at consecutive rows, a pitch apart.
func spreadPointers(m machine, rows []reg, first reg, pitch string) {
	for i, row := range rows {
		m.copyReg(row, first)
		if i > 0 {
			m.addMem(row, m.base().arg(pitch))
		}
		first = row
	}
}

// emitFold stores the total of each of several chains.
func emitFold(m machine) {
	a := m.base()
	dst, x := loadArg(m, "elementArgs_dst"), loadArg(m, "elementArgs_x")
	unrolled(m, loadArg(m, "elementArgs_count"), a.lanes, func(totals int) {
		if totals == 1 {
			chains := a.newVecs(16 / a.lanes)
			for i, v := range chains {
				m.load(v, x.at(i*a.vectorBytes()), quant.F32)
			}
			reduce(m, addFloat, chains, a.newVec())
			m.storeFirst(dst.at(0), chains[0])
		} else {
			m.store(dst.at(0), foldVector(m, x))
		}
		m.addConst(x, 64*totals)
		m.addConst(dst, 4*totals)
	})
}

// foldVector returns a total in each lane. Each gets 16 bytes of a vector for the first half of its tree.
func foldVector(m machine, x reg) vec {
	a := m.base()
	fours, quarters := a.newVecs(4), a.newVecs(4)
	addFour := func(dst vec, v []vec) {
		m.apply(addFloat, v[0], v[0], v[2])
		m.apply(addFloat, v[1], v[1], v[3])
		m.apply(addFloat, dst, v[0], v[1])
	}
	for first, four := range fours {
		for total := first; total < a.lanes; total += 4 {
			for i, v := range quarters {
				m.loadQuarter(v, total/4, x.at(64*total+16*i))
			}
		}
		addFour(four, quarters)
	}
	transpose(m, fours, quarters)
	addFour(fours[0], fours)
	return fours[0]
}
