package main

import "github.com/verbatim/verbatim/internal/quant"

// emitInterleave copies rows into a panel, so that one vector load brings the same field of each row.
// The field at byte b of a block goes to b*rows + row*size.
func emitInterleave(m machine, l *quant.Layout) {
	a := m.base()
	rows := a.panelVectors * a.lanes
	panel, block := loadArg(m, "panelArgs_weights"), loadArg(m, "panelArgs_rows")
	pitch, row, half := loadArg(m, "panelArgs_rowPitch"), a.newReg(), a.newReg()
	words, spare := a.newVecs(4), a.newVecs(4)
	first, end := l.Words()
	ahead := loadArg(m, "panelArgs_ahead")
	repeat(m, loadArg(m, "panelArgs_blocks"), func() {
		prefetched := 0
		for next := first; next < end; next += 16 {
			for ; prefetched < earlyBytes(l, rows)*min(next+16, end)/end; prefetched += 64 {
				m.prefetch(ahead.at(prefetched))
			}
			at := min(next, end-16) // the last four words may overlap the four before
			m.copyReg(row, block)
			for r := range rows {
				m.loadQuarter(words[r%4], r%a.lanes/4, row.at(at))
				for _, h := range l.Halves {
					if next == first {
						m.copyUint16(panel.at(h*rows+2*r), row.at(h), half)
					}
				}
				m.addReg(row, pitch)
				if (r+1)%a.lanes != 0 {
					continue
				}
				transpose(m, words, spare)
				for i, word := range words {
					if l.BitPlane != 0 && at+4*i == l.BitPlane {
						transposePlane(m, word, spare[0])
					}
					m.store(panel.at((at+4*i)*rows+4*(r+1-a.lanes)), word)
				}
			}
		}
		m.addConst(block, l.Bytes)
		m.addConst(panel, l.Bytes*rows)
		m.addConst(ahead, earlyBytes(l, rows))
	})
	m.storeReg(a.arg("panelArgs_ahead"), ahead)
	m.setReg(ahead, l.Bytes*rows-earlyBytes(l, rows))
	m.storeReg(a.arg("panelArgs_aheadStep"), ahead)
}

// earlyBytes is how much of the next panel is prefetched for each block while this one is interleaved.
// The product prefetches the rest, so that memory is busy throughout.
func earlyBytes(l *quant.Layout, rows int) int { return l.Bytes * rows * 3 / 8 }

// transpose turns four vectors that each hold four words of a row, in each 16 bytes, into four that
// each hold one word of four rows.
func transpose(m machine, v, spare []vec) {
	m.zipInto(spare[0], spare[1], v[0], v[1], 32)
	m.zipInto(spare[2], spare[3], v[2], v[3], 32)
	m.zipInto(v[0], v[1], spare[0], spare[2], 64)
	m.zipInto(v[2], v[3], spare[1], spare[3], 64)
}

// transposePlane moves bit 4j+k of each lane to bit 8k+j, so that byte k holds bits for the weights
// 4j+k, as in every other word of codes. That rotates the five bits of a bit's number, in four swaps.
func transposePlane(m machine, v, spare vec) {
	for _, swap := range [][2]int{{0, 1}, {0, 2}, {1, 3}, {2, 4}} {
		low, high, mask := 1<<swap[0], 1<<swap[1], uint32(0)
		for bit := range 32 {
			if bit&low != 0 && bit&high == 0 {
				mask |= 1 << bit
			}
		}
		m.shiftBy(right, spare, v, high-low)
		m.apply(xor, spare, spare, v)
		m.apply(and, spare, spare, m.constant(mask))
		m.apply(xor, v, v, spare)
		m.shiftBy(left, spare, spare, high-low)
		m.apply(xor, v, v, spare)
	}
}

// inPanel returns where some bits of a block are once its bit plane is transposed.
func inPanel(l *quant.Layout, b quant.Bits) quant.Bits {
	if start, _ := l.FieldAt(b.Byte); l.BitPlane == 0 || start != l.BitPlane {
		return b
	}
	weight := (b.Byte-l.BitPlane)*8 + b.Shift
	return quant.Bits{Byte: l.BitPlane + weight%4, Shift: weight / 4, Width: 1}
}
