package main

import (
	"math"
	"slices"

	"github.com/verbatim/verbatim/internal/quant"
)

// The routines here multiply a panel's worth of rows by one token, and read the rows as the file stores them.
//
// A vector takes the same 16 bytes, a quad, from every fourth row. Four such vectors, the strands, cover all the rows.
// Each strand is multiplied by the token's codes as it is. Adding up the four lanes of each row then merges the strands
// into one vector with a lane for each row, which costs no more than transposing the codes would.
const (
	quadBytes = 16
	strands   = 4
)

// readsInPlace reports whether each 16 codes of a type have each of their parts in one quad.
func readsInPlace(l *quant.Layout) bool {
	for column, code := range l.Codes {
		for part, bits := range code.Parts {
			want := l.Codes[column-column%quadBytes].Parts[part]
			want.Byte += column % quadBytes
			if bits != want {
				return false
			}
		}
	}
	return l.Codes != nil
}

// An inPlaceEmitter holds the registers of such a routine.
type inPlaceEmitter struct {
	*x86
	codeShape
	layout *quant.Layout

	firstStrand       []reg // point at this block in rows 0, 4, 8 and 12
	pitch, threePitch reg
	x, spill          reg
	header            unpacker // reads the block's scales, once copyHeader has put them where a panel has them
	sum               vec
}

func (m *x86) emitInPlace(l *quant.Layout) {
	e := &inPlaceEmitter{x86: m, codeShape: shapeOf(l), layout: l}
	e.pointAtRows()
	e.x = loadArg(m, "panelArgs_inputs")
	e.spill = loadArg(m, "panelArgs_spill")
	e.header = newPanelUnpackers(m, l)[0]
	e.sum = m.newVec()
	zero(m, e.sum)
	ahead := loadArg(m, "panelArgs_ahead")
	blockBytes := l.Bytes * m.panelRows()
	withPinnedConstants(m, func() {
		repeat(m, loadArg(m, "panelArgs_blocks"), func() {
			withPrefetches(m, ahead, blockBytes, e.multiplyBlock)
			for _, row := range e.firstStrand {
				m.addConst(row, l.Bytes)
			}
			m.addConst(e.x, l.Weights/32*inputBytes)
			m.addConst(ahead, blockBytes)
		})
	})
	m.store(loadArg(m, "panelArgs_dst").at(0), e.sum)
}

func (e *inPlaceEmitter) pointAtRows() {
	e.pitch = loadArg(e, "panelArgs_rowPitch")
	e.threePitch = e.newReg()
	e.do("LEAQ", e.threePitch, e.pitch.at(0).indexed(e.pitch, 2))
	e.firstStrand = []reg{loadArg(e, "panelArgs_rows")}
	for i := 1; i < e.lanes/strands; i++ {
		e.firstStrand = append(e.firstStrand, e.newReg())
		e.do("LEAQ", e.firstStrand[i], e.firstStrand[i-1].at(0).indexed(e.pitch, strands))
	}
}

// address returns where a row has a byte of this block.
func (e *inPlaceEmitter) address(row, at int) mem {
	first := e.firstStrand[row/strands].at(at)
	return [strands]mem{
		first, first.indexed(e.pitch, 1), first.indexed(e.pitch, 2), first.indexed(e.threePitch, 1),
	}[row%strands]
}

// loadQuad loads a strand with the quad that starts at a byte of the block.
func (e *inPlaceEmitter) loadQuad(dst vec, strand, at int) {
	for i := range e.firstStrand {
		e.load16Bytes(dst, i, e.address(i*strands+strand, at))
	}
}

// multiplyBlock adds each group of a block to the sum.
//
// Groups whose codes share bytes are multiplied in pairs. The dot products of one that is early wait in spill.
func (e *inPlaceEmitter) multiplyBlock() {
	e.copyHeader()
	groups := e.layout.Weights / e.layout.Group
	spilled := map[int]bool{}
	slot := func(group int) mem { return e.spill.at(group % 8 * e.vectorBytes()) }
	for group := range groups {
		e.scope(func() {
			if spilled[group] {
				product := e.newVec()
				e.do("VCVTDQ2PS", product, slot(group))
				e.addGroup(group, product)
				return
			}
			together := e.withPartner(group)
			products := e.dot(together)
			if len(together) > 1 {
				e.store(slot(together[1]), products[1])
				spilled[together[1]] = true
			}
			e.toFloat(products[0])
			e.addGroup(group, products[0])
		})
	}
}

// withPartner returns a group, and the next one whose codes start in the same byte if there is one.
func (e *inPlaceEmitter) withPartner(group int) []int {
	l := e.layout
	firstByte := func(group int) int { return l.Codes[group*l.Group].Parts[0].Byte }
	for later := group + 1; later < l.Weights/l.Group; later++ {
		if firstByte(later) == firstByte(group) {
			return []int{group, later}
		}
	}
	return []int{group}
}

// addGroup scales a group's dot products, and adds them and any bias to the sum.
func (e *inPlaceEmitter) addGroup(group int, product vec) {
	factors := e.newVecs(2)
	scale, bias := factors[0], factors[1]
	e.header.readGroups(factors[:1], factors[1:], group*e.layout.Group)
	e.scaleBy([]vec{scale}, e.inputFor(group).plus(inputScale))
	e.fma(e.sum, product, scale)
	if e.bias {
		e.withBroadcast("VFMADD231PS", e.sum, bias, e.correctionFor(group))
	}
}

func (e *inPlaceEmitter) inputFor(group int) mem { return e.x.at(group / e.groups * inputBytes) }

func (e *inPlaceEmitter) correctionFor(group int) mem {
	return e.inputFor(group).plus(inputCorrections + 4*(group%e.groups))
}

// dot returns new vectors with the integer dot products of some groups.
func (e *inPlaceEmitter) dot(groups []int) []vec {
	products := e.newVecs(len(groups))
	e.scope(func() {
		var activations []vec // a quad in each 16 bytes, for each 16 columns of the groups
		var columns []int
		for _, group := range groups {
			for at := 0; at < e.layout.Group; at += quadBytes {
				column := group*e.layout.Group + at
				columns = append(columns, column)
				activations = append(activations, e.newVec())
				e.broadcastQuad(activations[len(activations)-1], e.x.at(column/32*inputBytes+column%32))
			}
		}

		// merge sets dst to the merger of a power of two of strands.
		var merge func(dst []vec, firstStrand, count int)
		merge = func(dst []vec, firstStrand, count int) {
			if count == 1 {
				e.scope(func() { e.multiplyStrand(dst, firstStrand, columns, activations) })
				return
			}
			merge(dst, firstStrand, count/2)
			e.scope(func() {
				second := e.newVecs(len(dst))
				merge(second, firstStrand+count/2, count/2)
				for i := range dst {
					e.addNeighbours(dst[i], second[i], e.layout.Group/strands*count/2)
				}
			})
		}
		merge(products, 0, strands)
	})
	if e.offset != 0 || e.signed && e.vnni {
		for i, group := range groups {
			e.withBroadcast("VPADDD", products[i], products[i], e.correctionFor(group))
		}
	}
	return products
}

// addNeighbours sets each 16 bytes of a to the sums of its two pairs of lanes, and then those of b. Each lane is the
// sum of some products of codes so far. It overwrites b.
func (e *inPlaceEmitter) addNeighbours(a, b vec, products int) {
	largestCode := 1<<e.bits - 1
	if products*largestCode*127 <= math.MaxInt16 {
		e.do("VPACKSSDW", a, a, b)
		e.do("VPMADDWD", a, a, constantOperand(e, int16Ones))
		return
	}
	e.scope(func() {
		odd := e.newVec()
		e.do("VSHUFPS", odd, a, b, 0b11_01_11_01)
		e.do("VSHUFPS", a, a, b, 0b10_00_10_00)
		e.apply(addInt, a, a, odd)
	})
}

// multiplyStrand gives each group's vector in dst four partial dot products for each row of a strand.
func (e *inPlaceEmitter) multiplyStrand(dst []vec, strand int, columns []int, activations []vec) {
	l := e.layout
	quadsPerGroup := len(columns) / len(dst)
	parts := e.newVecs(len(l.Codes[0].Parts))
	loaded := slices.Repeat([]int{-1}, len(parts)) // the quad that each holds
	codes := e.newVec()
	for quad := range quadsPerGroup {
		for i, sum := range dst {
			index := i*quadsPerGroup + quad
			field := l.Codes[columns[index]]
			for part, bits := range field.Parts {
				if loaded[part] != bits.Byte {
					e.loadQuad(parts[part], strand, bits.Byte)
					loaded[part] = bits.Byte
				}
			}
			e.multiplyQuad(sum, e.extractCodes(codes, parts, field), activations[index], quad == 0)
		}
	}
	if !e.vnni && !e.signed && e.wordsPerSum() > 1 {
		for _, sum := range dst {
			e.do("VPMADDWD", sum, sum, constantOperand(e, int16Ones))
		}
	}
}

// extractCodes returns a vector with a byte for each of 16 codes, of which field is the first. parts holds their quads.
func (e *inPlaceEmitter) extractCodes(dst vec, parts []vec, field quant.Field) vec {
	if field.Parts[0].Width == 8 {
		return parts[0]
	}
	position := 0
	for part, bits := range field.Parts {
		e.scope(func() {
			mask := uint32(1<<bits.Width-1) << position * everyByte
			if part == 0 {
				e.apply(and, dst, shiftDown(e, dst, parts[part], bits.Shift), constantOperand(e, mask))
				return
			}
			spare := e.newVec()
			shifted := shiftDown(e, spare, parts[part], bits.Shift-position)
			if e.isAVX512() {
				e.insertBits(dst, shifted, constantVec(e, mask))
				return
			}
			e.apply(and, spare, shifted, constantOperand(e, mask))
			e.apply(or, dst, dst, spare)
		})
		position += bits.Width
	}
	if e.layout.Levels != nil {
		e.scope(func() { e.header.lookUpLevels([]vec{dst}) })
	}
	return dst
}

// multiplyQuad adds products of codes and activations to sum, or sets sum to them if they are the first. It leaves them
// in 16 bits if dotInInt16 would. It overwrites codes.
func (e *inPlaceEmitter) multiplyQuad(sum, codes, activations vec, first bool) {
	if e.vnni {
		if e.signed {
			e.apply(xor, codes, codes, constantOperand(e, 0x80*everyByte))
		}
		if first {
			zero(e, sum)
		}
		e.dotProduct(sum, codes, activations)
		return
	}
	products := codes
	if first {
		products = sum
	}
	e.scope(func() {
		if e.signed { // as in dotBySign
			withSigns := e.newVec()
			e.copySigns(withSigns, activations, codes)
			e.do("VPABSB", codes, codes)
			activations = withSigns
		}
		e.do("VPMADDUBSW", products, codes, activations)
	})
	add := "VPADDW"
	if e.signed || e.wordsPerSum() == 1 {
		e.do("VPMADDWD", products, products, constantOperand(e, int16Ones))
		add = "VPADDD"
	}
	if !first {
		e.do(add, sum, sum, products)
	}
}

// copyHeader interleaves the fields of the block that its scales and biases come from.
func (e *inPlaceEmitter) copyHeader() {
	l := e.layout
	for _, field := range shortFieldsOf(l) {
		e.scope(func() { e.copyShortField(field) })
	}
	first, end := l.Words()
	var words []int
	for _, field := range slices.Concat(l.Scales, l.Mins) {
		for _, bits := range field.Parts {
			if bits.Byte >= first && bits.Byte < end {
				words = append(words, e.header.wordStart(bits))
			}
		}
	}
	if len(words) == 0 {
		return
	}
	e.scope(func() {
		start := min(slices.Min(words), end-quadBytes) // One quad holds them all.
		transposed := e.newVecs(strands)
		for strand, v := range transposed {
			e.loadQuad(v, strand, start)
		}
		transpose(e, transposed, e.newVecs(4))
		for i, v := range transposed {
			if slices.Contains(words, start+4*i) {
				at, _ := e.header.address(start + 4*i)
				e.store(at, v)
			}
		}
	})
}

// copyShortField interleaves a field of one or two bytes. It goes through a vector, because a load that needs several
// small stores waits until they have all reached the cache.
func (e *inPlaceEmitter) copyShortField(field int) {
	dst, size := e.header.address(field)
	suffix := map[int]string{1: "B", 2: "W"}[size]
	perQuad := quadBytes / size
	quads := e.newVecs(2)
	for row := range e.lanes {
		quad := vecName(quads[row/perQuad], 4)
		if row%perQuad == 0 {
			e.do("VPBROADCAST"+suffix, quad, e.address(row, field))
		} else {
			e.do("VPINSR"+suffix, quad, quad, e.address(row, field), row%perQuad)
		}
	}
	if e.lanes <= perQuad {
		e.do("VMOVUPS", dst, vecName(quads[0], 4))
		return
	}
	both := vecName(quads[0], 8)
	e.do("VINSERTF32X4", both, both, vecName(quads[1], 4), 1)
	e.do("VMOVUPS", dst, both)
}
