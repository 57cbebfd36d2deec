package main

import "github.com/verbatim/verbatim/internal/quant"

// everyByte, times a byte, repeats that byte in all four bytes of a lane.
const everyByte = 0x01010101

// An unpacker emits the code that reads a block of a panel into registers, for one vector of the panel's rows. It
// follows a quant.Layout, so it serves every block type.
type unpacker struct {
	machine
	layout   *quant.Layout
	block    reg // points at the block in the panel
	codebook reg // points at its entries, if the type has one
	firstRow int // the row of the panel that lane 0 gets
}

// panelUnpackers holds an unpacker for each vector of a panel's rows.
type panelUnpackers []unpacker

// newPanelUnpackers emits the code that points at the first block of the panel in the arguments.
func newPanelUnpackers(m machine, l *quant.Layout) panelUnpackers {
	p := unpacker{machine: m, layout: l, block: loadArg(m, "panelArgs_weights")}
	if l.Codebook != nil {
		p.codebook = loadArg(m, "panelArgs_codebook")
	}
	all := make(panelUnpackers, m.base().panelVectors)
	for i := range all {
		all[i] = p
		all[i].firstRow = i * m.base().lanes
	}
	return all
}

// eachBlock emits the loop over a panel's blocks, with its prefetches. body emits the work on the 32 columns of a block
// from column on, and advance moves the address of the prefetches, and any other, on to the next block.
func (all panelUnpackers) eachBlock(body func(column int), advance func(ahead reg)) {
	p := all[0]
	l := p.layout
	blockBytes := l.Bytes * p.base().panelRows()
	ahead := loadArg(p, "panelArgs_ahead")
	repeat(p, loadArg(p, "panelArgs_blocks"), func() {
		withPrefetches(p, ahead, blockBytes, func() {
			for column := 0; column < l.Weights; column += 32 {
				p.base().scope(func() { body(column) })
			}
		})
		p.addConst(p.block, blockBytes)
		advance(ahead)
	})
}

// readCodes fills eight words for each vector of rows with the codes of the 32 columns from column on.
func (all panelUnpackers) readCodes(words [][]vec, column int) {
	l := all[0].layout
	var firstCodes []quant.Field // of each word
	if l.Codes != nil {
		for i := range words[0] {
			firstCodes = append(firstCodes, l.Codes[column+4*i])
		}
		all.loadFirstParts(words, all[0].partsOf(firstCodes, 0))
	}
	for i, p := range all {
		switch {
		case l.Codebook != nil:
			p.readEntries(words[i], column)
		case l.Trits != nil:
			p.base().scope(func() { p.readTrits(words[i], column) })
		default:
			p.finishFields(words[i], firstCodes, onePerByte)
		}
		if l.Levels != nil {
			p.base().scope(func() { p.lookUpLevels(words[i]) })
		}
	}
}

// loadFirstParts is like that of one unpacker, but loads a word for all the rows together.
func (all panelUnpackers) loadFirstParts(words [][]vec, sources []quant.Bits) {
	p := all[0]
	for i, source := range sources {
		if p.holderOf(sources, i) != i {
			continue
		}
		var holders []vec
		for _, ofVector := range words {
			holders = append(holders, ofVector[i])
		}
		at, _ := p.address(source.Byte)
		p.loadVectors(holders, at)
	}
}

// readGroups computes the scales, and any biases, of the groups in the 32 columns from column on.
func (p unpacker) readGroups(scales, biases []vec, column int) {
	l := p.layout
	p.readScales(scales, column/l.Group)
	if l.HasBias {
		p.readFactors(biases, l.Halves[1], l.Mins, column/l.Group, true)
	}
}

// lookUpLevels replaces each byte of words with the entry of the layout's Levels that it indexes, in the form that
// the token loop takes.
func (p unpacker) lookUpLevels(words []vec) {
	var levels [16]byte
	for i, level := range p.layout.Levels {
		levels[i] = byte(int(level) + shapeOf(p.layout).offset)
	}
	table := p.loadTable(levels)
	for _, word := range words {
		p.apply(lookUpBytes, word, table, word)
	}
}

// loadTable returns a new vector that holds a table for lookUpBytes.
func (p unpacker) loadTable(entries [16]byte) vec {
	table := p.base().newVec()
	p.load(table, p.constant(littleEndianWords(entries[:])...), quant.F32)
	return table
}

// readTrits sets each byte of words to a digit in base 3. It follows quant.Trit.
func (p unpacker) readTrits(words []vec, column int) {
	spare := p.base().newVec()
	ones := constantVec(p, everyByte)
	for i, word := range words {
		trit := p.layout.Trits[column+4*i]
		p.loadWord(word, quant.Bits{Byte: trit.Byte})
		for range trit.Digit {
			p.apply(addBytes, spare, word, word)
			p.apply(addBytes, word, word, spare)
		}
		// The first digit of a fraction of 256 is 1 from 86 on, and 2 from 171 on.
		p.apply(subBytesToZero, spare, word, constantOperand(p, 170*everyByte))
		p.apply(subBytesToZero, word, word, constantOperand(p, 85*everyByte))
		p.apply(minBytes, spare, spare, ones)
		p.apply(minBytes, word, word, ones)
		p.apply(addBytes, word, word, spare)
	}
}
