package quant

import "slices"

// Bits is a run of bits within one byte of a block.
type Bits struct{ Byte, Shift, Width int }

// Field is an integer scattered over a block.
type Field struct {
	Parts  []Bits // from the lowest bits up
	Offset int    // subtracted from the joined parts
}

// Width returns the number of bits in the field.
func (f Field) Width() int {
	width := 0
	for _, part := range f.Parts {
		width += part.Width
	}
	return width
}

// Signed reports whether the field is in two's complement, as every whole-byte field is.
func (f Field) Signed() bool { return f.Parts[0].Width == 8 }

func (f Field) read(block []byte) int8 {
	value, width := 0, 0
	for _, part := range f.Parts {
		value |= int(block[part.Byte]) >> part.Shift & (1<<part.Width - 1) << width
		width += part.Width
	}
	return int8(value - f.Offset)
}

// Layout says where a block type keeps its numbers. The decoder and the generator
// of vector kernels both follow it, so a new type is one entry in the table below.
//
// A weight is scale*code + bias, where a group of weights shares its scale and bias.
type Layout struct {
	Weights, Bytes int
	Group          int // weights in a group: 16 or 32

	Codes  []Field   // one a weight
	Levels *[16]int8 // if set, a code is an index into it

	// Halves lists where the 16-bit fields start; the rest of a block is 32-bit words.
	// The first is the float16 factor of the scales and, with HasBias, the second is that of the biases.
	Halves  []int
	HasBias bool
	Scales  []Field // one a group; without them the scale is the factor itself
	Mins    []Field // one a group, giving the bias -(factor*min); without them the bias is the factor itself

	// BitPlane is where a word starts whose bit i belongs to weight i, or 0 if there is none.
	BitPlane int
}

// SignedCodes reports whether codes span the range of an int8, rather than a few bits less an offset.
func (l *Layout) SignedCodes() bool { return l.Levels != nil || l.Codes[0].Signed() }

// FieldAt returns the start and size of the 16- or 32-bit field that holds a byte of a block.
func (l *Layout) FieldAt(at int) (start, size int) {
	if slices.Contains(l.Halves, at&^1) {
		return at &^ 1, 2
	}
	first, _ := l.Words()
	return at - (at-first)%4, 4
}

// Words returns the range of a block that holds words: the 16-bit fields all lead or all trail.
func (l *Layout) Words() (first, end int) {
	if l.Halves[0] == 0 {
		return 2 * len(l.Halves), l.Bytes
	}
	return 0, l.Halves[0]
}

var layouts = [TypeLimit]*Layout{
	Q8_0: {Weights: 32, Bytes: 34, Group: 32, Halves: []int{0}, Codes: fields(32, 0, packed(2, 32, 8))},
	Q4_0: {Weights: 32, Bytes: 18, Group: 32, Halves: []int{0}, Codes: fields(32, 8, packed(2, 16, 4))},
	Q4_1: {Weights: 32, Bytes: 20, Group: 32, Halves: []int{0, 2}, HasBias: true, Codes: fields(32, 0, packed(4, 16, 4))},
	Q5_0: {
		Weights: 32, Bytes: 22, Group: 32, Halves: []int{0}, BitPlane: 2,
		Codes: fields(32, 16, packed(6, 16, 4), packed(2, 1, 1)),
	},
	Q5_1: {
		Weights: 32, Bytes: 24, Group: 32, Halves: []int{0, 2}, HasBias: true, BitPlane: 4,
		Codes: fields(32, 0, packed(8, 16, 4), packed(4, 1, 1)),
	},
	Q2_K: {
		Weights: 256, Bytes: 84, Group: 16, Halves: []int{80, 82}, HasBias: true,
		Codes:  fields(256, 0, packed(16, 32, 2)),
		Scales: fields(16, 0, func(i int) Bits { return Bits{i, 0, 4} }),
		Mins:   fields(16, 0, func(i int) Bits { return Bits{i, 4, 4} }),
	},
	Q3_K: {
		Weights: 256, Bytes: 110, Group: 16, Halves: []int{108},
		Codes:  fields(256, 4, packed(32, 32, 2), packed(0, 32, 1)),
		Scales: fields(16, 32, packed(96, 8, 4), packed(104, 4, 2)),
	},
	Q4_K: {
		Weights: 256, Bytes: 144, Group: 32, Halves: []int{0, 2}, HasBias: true,
		Codes:  fields(256, 0, packed(16, 32, 4)),
		Scales: sixBitFields(4, 0), Mins: sixBitFields(8, 4),
	},
	Q5_K: {
		Weights: 256, Bytes: 176, Group: 32, Halves: []int{0, 2}, HasBias: true,
		Codes:  fields(256, 0, packed(48, 32, 4), packed(16, 32, 1)),
		Scales: sixBitFields(4, 0), Mins: sixBitFields(8, 4),
	},
	Q6_K: {
		Weights: 256, Bytes: 210, Group: 16, Halves: []int{208},
		Codes:  fields(256, 32, packed(0, 64, 4), packed(128, 32, 2)),
		Scales: fields(16, 0, packed(192, 16, 8)),
	},
	IQ4_NL: {Weights: 32, Bytes: 18, Group: 32, Halves: []int{0}, Levels: &iq4Levels, Codes: fields(32, 0, packed(2, 16, 4))},
	IQ4_XS: {
		Weights: 256, Bytes: 136, Group: 32, Halves: []int{0, 2}, Levels: &iq4Levels,
		Codes:  fields(256, 0, packed(8, 16, 4)),
		Scales: fields(8, 32, packed(4, 1, 4), packed(2, 1, 2)),
	},
}

var iq4Levels = [16]int8{-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113}

// packed locates values of some width that fill the low bits of run bytes, then the next bits of
// the same bytes, and move on to the next run once those are full.
func packed(start, run, width int) func(i int) Bits {
	perByte := 8 / width
	return func(i int) Bits {
		return Bits{Byte: start + i/(run*perByte)*run + i%run, Shift: i / run % perByte * width, Width: width}
	}
}

func fields(count, offset int, parts ...func(i int) Bits) []Field {
	all := make([]Field, count)
	for i := range all {
		all[i].Offset = offset
		for _, part := range parts {
			all[i].Parts = append(all[i].Parts, part(i))
		}
	}
	return all
}

// sixBitFields locates the eight scales or minimums of Q4_K and Q5_K. The first four fill the low bits
// of four bytes; the others have a nibble in bytes 12 to 15 and the top bits of those four bytes.
func sixBitFields(start, nibbleShift int) []Field {
	all := make([]Field, 8)
	for i := range 4 {
		all[i].Parts = []Bits{{start + i, 0, 6}}
		all[i+4].Parts = []Bits{{12 + i, nibbleShift, 4}, {start + i, 6, 2}}
	}
	return all
}
