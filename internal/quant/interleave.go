package quant

import (
	"encoding/binary"
	"slices"
)

// A panel holds several rows with their fields side by side, so that one vector load brings the same
// field of each row. The field at byte b of a block moves to b*lanes + lane*size. A bit plane is also
// transposed, so that its byte k holds bits for the weights 4j+k, as every other word of codes does.

// Interleave writes a row into one lane of a panel.
func (l *Layout) Interleave(panel, row []byte, lane, lanes int) {
	first, end := l.words()
	for ; len(row) > 0; panel, row = panel[l.Bytes*lanes:], row[l.Bytes:] {
		for _, at := range l.Halves {
			*(*[2]byte)(panel[at*lanes+2*lane:]) = [2]byte(row[at:])
		}
		for at, to := first, first*lanes+4*lane; at < end; at, to = at+4, to+4*lanes {
			*(*[4]byte)(panel[to : to+4]) = [4]byte(row[at : at+4])
		}
		if l.BitPlane != 0 {
			word := panel[l.BitPlane*lanes+4*lane:]
			binary.LittleEndian.PutUint32(word, transposePlane(binary.LittleEndian.Uint32(word)))
		}
	}
}

// Deinterleave is the inverse of Interleave.
func (l *Layout) Deinterleave(row, panel []byte, lane, lanes int) {
	for ; len(row) > 0; panel, row = panel[l.Bytes*lanes:], row[l.Bytes:] {
		for at := range l.Bytes {
			start, size := l.FieldAt(at)
			row[at] = panel[start*lanes+lane*size+at-start]
		}
		if l.BitPlane != 0 {
			plane := binary.LittleEndian.Uint32(row[l.BitPlane:])
			for range 4 { // the transposition has order five
				plane = transposePlane(plane)
			}
			binary.LittleEndian.PutUint32(row[l.BitPlane:], plane)
		}
	}
}

// FieldAt returns the start and size of the 16- or 32-bit field that holds a byte of a block.
func (l *Layout) FieldAt(at int) (start, size int) {
	if slices.Contains(l.Halves, at&^1) {
		return at &^ 1, 2
	}
	first, _ := l.words()
	return at - (at-first)%4, 4
}

// InPanel returns where some bits of a block are once its bit plane is transposed.
func (l *Layout) InPanel(b Bits) Bits {
	if start, _ := l.FieldAt(b.Byte); l.BitPlane == 0 || start != l.BitPlane {
		return b
	}
	weight := (b.Byte-l.BitPlane)*8 + b.Shift
	return Bits{Byte: l.BitPlane + weight%4, Shift: weight / 4, Width: 1}
}

// words returns the range of a block that holds words: the 16-bit fields all lead or all trail.
func (l *Layout) words() (first, end int) {
	if l.Halves[0] == 0 {
		return 2 * len(l.Halves), l.Bytes
	}
	return 0, l.Halves[0]
}

// transposePlane moves bit 4j+k to bit 8k+j.
func transposePlane(plane uint32) uint32 {
	return transposedBytes[byte(plane)] | transposedBytes[byte(plane>>8)]<<2 |
		transposedBytes[byte(plane>>16)]<<4 | transposedBytes[plane>>24]<<6
}

var transposedBytes = func() (table [256]uint32) {
	for value := range table {
		for bit := range 8 {
			table[value] |= uint32(value>>bit&1) << (bit%4*8 + bit/4)
		}
	}
	return table
}()
