package main

import "github.com/verbatim/verbatim/internal/quant"

// A packing says how many values a lane receives.
type packing int

const (
	// onePerLane is for integer scales and minimums. A whole byte is signed.
	onePerLane packing = iota
	// unsignedPerLane is for indices and the bits of floats.
	unsignedPerLane
	// onePerByte is for codes. It relies on four consecutive codes being in the same bits of four consecutive bytes, so
	// that a shift and a mask which extract the first extract all four.
	onePerByte
)

// An extraction says where the bits of one part of a field go in a lane.
type extraction struct {
	packing  packing
	position int // of the part's lowest bit in the field
	mask     vec // selects the part's bits once they are there; not set for a whole signed byte
}

// readFields sets each dst[i] to fields[i], without subtracting its offset. All the fields must have parts of the same
// widths.
func (p unpacker) readFields(dst []vec, fields []quant.Field, packing packing) {
	p.loadFirstParts(dst, p.partsOf(fields[:len(dst)], 0))
	p.finishFields(dst, fields, packing)
}

// partsOf returns where one part of each field is in a panel.
func (p unpacker) partsOf(fields []quant.Field, part int) []quant.Bits {
	sources := make([]quant.Bits, len(fields))
	for i, field := range fields {
		sources[i] = bitsInPanel(p.layout, field.Parts[part])
	}
	return sources
}

// finishFields does what is left of readFields once the first parts have been loaded.
func (p unpacker) finishFields(dst []vec, fields []quant.Field, packing packing) {
	position := 0
	for part, bits := range fields[0].Parts {
		sources := p.partsOf(fields[:len(dst)], part)
		p.base().scope(func() {
			to := p.newExtraction(packing, position, bits.Width)
			if part == 0 {
				p.extractFirstParts(dst, sources, to)
			} else {
				p.addLaterParts(dst, sources, to)
			}
		})
		position += bits.Width
	}
}

// newExtraction loads the mask for a part of a field, if it needs one.
func (p unpacker) newExtraction(packing packing, position, width int) extraction {
	to := extraction{packing: packing, position: position}
	if width < 8 || packing == unsignedPerLane {
		mask := uint32(1<<width-1) << position
		if packing == onePerByte {
			mask *= everyByte
		}
		to.mask = constantVec(p, mask)
	}
	return to
}

// holderOf returns the index of the last of sources that is in the same word as sources[i]. Such a word is loaded only
// once, into that one's vector, which is not overwritten until the others have been extracted.
func (p unpacker) holderOf(sources []quant.Bits, i int) int {
	holder := len(sources) - 1
	for p.wordStart(sources[holder]) != p.wordStart(sources[i]) {
		holder--
	}
	return holder
}

// loadFirstParts loads the words that hold some bits, as holderOf describes.
func (p unpacker) loadFirstParts(dst []vec, sources []quant.Bits) {
	for i, source := range sources {
		if p.holderOf(sources, i) == i {
			p.loadWord(dst[i], source)
		}
	}
}

// extractFirstParts follows loadFirstParts, and sets each dst[i] to the bits sources[i].
func (p unpacker) extractFirstParts(dst []vec, sources []quant.Bits, to extraction) {
	for i, source := range sources {
		p.extract(dst[i], dst[p.holderOf(sources, i)], source, to)
	}
}

// addLaterParts inserts the bits sources[i] in each dst[i].
func (p unpacker) addLaterParts(dst []vec, sources []quant.Bits, to extraction) {
	spare := p.base().newVec()
	for i, source := range sources {
		p.loadWord(spare, source)
		p.insertBits(dst[i], shiftDown(p, spare, spare, p.distanceDown(source, to)), to.mask)
	}
}

// wordStart returns the offset in a block of the word that holds some bits. Here a word may also be a shorter field.
func (p unpacker) wordStart(bits quant.Bits) int {
	start, _ := p.layout.FieldAt(bits.Byte)
	return start
}

// address returns where this vector's rows have the word that holds a byte of a block, and the word's size in bytes.
func (p unpacker) address(at int) (address mem, size int) {
	start, size := p.layout.FieldAt(at)
	return p.block.at(start*p.base().panelRows() + p.firstRow*size), size
}

// loadWord loads each row's word that holds some bits.
func (p unpacker) loadWord(dst vec, bits quant.Bits) {
	at, size := p.address(bits.Byte)
	switch size {
	case 1:
		p.loadUint8(dst, at)
	case 2:
		p.loadUint16(dst, at)
	default:
		p.load(dst, at, quant.F32)
	}
}

// extract moves some bits of a loaded word to their place in dst, and clears the rest of dst.
func (p unpacker) extract(dst, word vec, bits quant.Bits, to extraction) {
	down := p.distanceDown(bits, to)
	switch {
	case bits.Width == 8 && to.packing == onePerLane:
		// A whole byte is signed, so extend its sign.
		p.shiftBy(left, dst, word, 24-down)
		p.shiftBy(rightSigned, dst, dst, 24)
	case bits.Width == 8 && to.packing == onePerByte:
		// The word is four whole codes, and was loaded straight into dst.
	case to.packing == onePerByte && to.position == 0 && down+bits.Width == 8 && p.base().shiftsBytes:
		// Shifting the top bits of each byte down leaves zeros above them, so no mask is needed.
		p.shiftBy(rightInBytes, dst, word, down)
	case to.packing == unsignedPerLane && to.position == 0 && down+bits.Width == 32:
		p.shiftBy(right, dst, word, down)
	default:
		p.apply(and, dst, shiftDown(p, dst, word, down), to.mask)
	}
}

// distanceDown returns how many places some bits are above where they must go in a lane.
func (p unpacker) distanceDown(bits quant.Bits, to extraction) int {
	lowestBit := 8*(bits.Byte-p.wordStart(bits)) + bits.Shift
	return lowestBit - to.position
}
