package main

import (
	"slices"

	"github.com/verbatim/verbatim/internal/quant"
)

// emitInterleave emits the routine that copies rows into a panel, so that one vector load brings the same field of each
// row. The field of a given size at byte b of a block goes to byte b*rows + row*size of the panel's block.
//
// It takes four 32-bit words of every row at a time, and transposes them in registers.
func emitInterleave(m machine, l *quant.Layout) {
	a := m.base()
	rows := a.panelRows()
	panel := loadArg(m, "panelArgs_weights")
	block := loadArg(m, "panelArgs_rows") // in the first row
	pitch := loadArg(m, "panelArgs_rowPitch")
	row := a.newReg()
	through := a.newReg()
	spare := a.newVecs(4)
	words := a.newVecs(min(a.vectors-a.usedVecs, 16) &^ 3)
	ahead := loadArg(m, "panelArgs_ahead")

	// storeWords transposes and stores the four words from byte at, for the vector of rows that starts at firstRow.
	storeWords := func(words []vec, at, firstRow int) {
		transpose(m, words, spare)
		for i, word := range words {
			if slices.Contains(l.Planes, at+4*i) {
				transposePlane(m, word, spare[0], l.PlaneBits)
			}
			m.store(panel.at((at+4*i)*rows+4*firstRow), word)
		}
	}
	// copyWords copies the four words from each of some offsets in every row, and also some shorter fields.
	copyWords := func(offsets, shortFields []int) {
		m.copyReg(row, block)
		for firstRow := 0; firstRow < rows; firstRow += a.lanes {
			for lane := range a.lanes {
				for i, at := range offsets {
					m.load16Bytes(words[4*i+lane%4], lane/4, row.at(at))
				}
				for _, field := range shortFields {
					_, size := l.FieldAt(field)
					m.copyBytes(panel.at(field*rows+size*(firstRow+lane)), row.at(field), size, through)
				}
				m.addReg(row, pitch)
			}
			for i, at := range offsets {
				storeWords(words[4*i:][:4], at, firstRow)
			}
		}
	}

	// While it copies a block, the routine prefetches part of a block of the next panel. The product prefetches the
	// rest, so that the memory is busy throughout.
	prefetchBytes := l.Bytes * rows * 3 / 8
	first, end := l.Words()
	var offsets []int
	for at := first; at < end; at += 16 {
		offsets = append(offsets, min(at, end-16)) // the last four words may overlap the four before
	}
	repeat(m, loadArg(m, "panelArgs_blocks"), func() {
		withPrefetches(m, ahead, prefetchBytes, func() {
			shortFields := shortFieldsOf(l)
			for some := range slices.Chunk(offsets, len(words)/4) {
				copyWords(some, shortFields)
				shortFields = nil // they are copied only once
			}
		})
		m.addConst(block, l.Bytes)
		m.addConst(panel, l.Bytes*rows)
		m.addConst(ahead, prefetchBytes)
	})
	m.storeReg(a.arg("panelArgs_ahead"), ahead)
	aheadStep := ahead
	m.setReg(aheadStep, l.Bytes*rows-prefetchBytes)
	m.storeReg(a.arg("panelArgs_aheadStep"), aheadStep)
}

// shortFieldsOf returns the offsets of the fields of a block that are not words.
func shortFieldsOf(l *quant.Layout) []int {
	if _, size := l.FieldAt(0); size == 1 {
		return []int{0}
	}
	return l.Halves
}

// transpose transposes 4 by 4 matrices of 32-bit words. Each 16 bytes of the four vectors v is one such matrix, with a
// row in each vector. It overwrites four spare vectors.
func transpose(m machine, v, spare []vec) {
	m.zipInto(spare[0], spare[1], v[0], v[1], 32)
	m.zipInto(spare[2], spare[3], v[2], v[3], 32)
	m.zipInto(v[0], v[1], spare[0], spare[2], 64)
	m.zipInto(v[2], v[3], spare[1], spare[3], 64)
}

// transposePlane moves value 4j+k of each lane to place j of byte k. The values have width bits. Byte k then holds the
// bits of the weights 4j+k, as it does in the other words of codes, so one shift and one mask can extract the bits of
// four consecutive weights.
//
// That move reorders the five binary digits of a bit's number, by exchanges of two digits. Each exchange is a
// "delta swap": the bits that a mask selects change places with those a fixed distance above them.
func transposePlane(m machine, v, spare vec, width int) {
	exchanges := map[int][][2]int{1: {{0, 1}, {0, 2}, {1, 3}, {2, 4}}, 2: {{1, 3}, {2, 4}}}
	for _, digits := range exchanges[width] {
		low, high := 1<<digits[0], 1<<digits[1]
		var mask uint32
		for bit := range 32 {
			if bit&low != 0 && bit&high == 0 {
				mask |= 1 << bit
			}
		}
		distance := high - low
		m.shiftBy(right, spare, v, distance)
		m.apply(xor, spare, spare, v)
		m.apply(and, spare, spare, m.constant(mask))
		m.apply(xor, v, v, spare)
		m.shiftBy(left, spare, spare, distance)
		m.apply(xor, v, v, spare)
	}
}

// bitsInPanel returns where some bits of a block are after transposePlane. Bits outside the planes do not move.
func bitsInPanel(l *quant.Layout, b quant.Bits) quant.Bits {
	start, _ := l.FieldAt(b.Byte)
	if !slices.Contains(l.Planes, start) {
		return b
	}
	weight := ((b.Byte-start)*8 + b.Shift) / b.Width
	return quant.Bits{Byte: start + weight%4, Shift: weight / 4 * b.Width, Width: b.Width}
}
