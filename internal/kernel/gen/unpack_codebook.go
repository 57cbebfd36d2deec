package main

import (
	"math/bits"

	"github.com/verbatim/verbatim/internal/quant"
)

// readEntries sets each byte of words to the index into Levels that the codebook gives. Each pair of words first gets
// its eight indices as the nibbles of its first word, where one pass can add the signs to all of them.
func (p unpacker) readEntries(words []vec, column int) {
	a := p.base()
	a.scope(func() { p.gatherEntries(words, column) })
	if signs := p.layout.Codebook.Signs; signs != nil {
		a.scope(func() { p.addSigns(words, signs[column/8:][:4]) })
	}
	a.scope(func() {
		lowNibbles := loadConstant(p, 0x0f*everyByte)
		for i := 0; i < len(words); i += 2 {
			if a.shiftsBytes {
				p.shiftBy(rightInBytes, words[i+1], words[i], 4)
			} else {
				p.shiftBy(right, words[i+1], words[i], 4)
				p.apply(and, words[i+1], words[i+1], lowNibbles)
			}
			p.apply(and, words[i], words[i], lowNibbles)
		}
	})
}

// gatherEntries loads the codebook's nibbles for each eight columns into the first of their two words.
func (p unpacker) gatherEntries(words []vec, column int) {
	book := p.layout.Codebook
	indices := book.Indices[column/book.EntryWeights:]
	if book.EntryWeights == 8 {
		p.readFields([]vec{words[1], words[3], words[5], words[7]}, indices, unsignedPerLane)
		for i := 0; i < len(words); i += 2 {
			p.gather(words[i], p.codebook, words[i+1])
		}
		return
	}
	p.readFields(words, indices, unsignedPerLane)
	first := p.base().newVec()
	second := p.base().newVec()
	for i := 0; i < len(words); i += 2 {
		p.gather(first, p.codebook, words[i])
		p.gather(second, p.codebook, words[i+1])
		p.shiftBy(left, second, second, 4)
		p.apply(or, words[i], first, second)
	}
}

// addSigns sets the top bit of the nibble of each negative weight. It overwrites the second word of each pair.
func (p unpacker) addSigns(words []vec, runs []quant.Bits) {
	signs := p.base().newVec()
	p.base().scope(func() { p.readSigns(signs, runs) })
	for run := range runs {
		spread := words[2*run+1]
		// Copy the run to all four bytes of the lane, and keep bits k and k+4 in byte k.
		first := uint32(run) * everyByte
		p.apply(lookUpBytes, spread, signs, p.constant(first, first+4*everyByte, first+8*everyByte, first+12*everyByte))
		p.apply(and, spread, spread, p.constant(0x88442211))
		// The sum carries each of those bits to the top of its nibble.
		p.apply(addInt, spread, spread, p.constant(0x00446677))
		p.apply(and, spread, spread, p.constant(0x88888888))
		p.apply(or, words[2*run], words[2*run], spread)
	}
}

// readSigns gives each byte of a lane the eight signs of one run.
func (p unpacker) readSigns(dst vec, runs []quant.Bits) {
	if runs[0].Width == 8 {
		p.loadWord(dst, runs[0]) // The four runs are one word.
		return
	}
	for i, run := range runs {
		p.base().scope(func() {
			to := p.newExtraction(unsignedPerLane, 8*i, run.Width)
			if i == 0 {
				p.loadWord(dst, run)
				p.extract(dst, dst, run, to)
				return
			}
			p.addLaterParts([]vec{dst}, runs[i:i+1], to)
		})
	}

	// The eighth sign is the parity of the seven, which is that of their two nibbles combined.
	var parities [16]byte
	for nibble := range parities {
		parities[nibble] = byte(bits.OnesCount(uint(nibble))%2) << 7
	}
	spare := p.base().newVec()
	p.shiftBy(right, spare, dst, 4)
	p.apply(xor, spare, spare, dst)
	p.apply(and, spare, spare, p.constant(0x0f*everyByte))
	p.apply(lookUpBytes, spare, p.loadTable(parities), spare)
	p.apply(or, dst, dst, spare)
}
