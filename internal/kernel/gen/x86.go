package main

import (
	"fmt"

	"github.com/verbatim/verbatim/internal/quant"
)

// x86 emits AVX2 with 8 lanes or AVX-512 with 16.
type x86 struct {
	assembler
	vnni bool // the CPU has VPDPBUSD, a dot product of bytes
}

var x86Regs = []reg{"AX", "BX", "CX", "DX", "SI", "R8", "R9", "R10", "R11", "R12", "R13", "R14", "R15"}

func newAVX2() *x86 {
	return &x86{assembler: assembler{target: target{
		name:              "avx2",
		lanes:             8,
		vectors:           16,
		args:              "DI",
		regs:              x86Regs,
		panelVectors:      1,
		tileRows:          3,
		tileTokens:        4,
		outerVectors:      3,
		queries:           3,
		attentionUnroll:   4,
		elementwiseUnroll: 1,
	}}}
}

func newAVX512() *x86 {
	return &x86{assembler: assembler{target: target{
		name:              "avx512",
		lanes:             16,
		vectors:           32,
		args:              "DI",
		regs:              x86Regs,
		panelVectors:      1,
		tileRows:          4,
		tileTokens:        6,
		outerVectors:      3,
		queries:           8,
		attentionUnroll:   4,
		elementwiseUnroll: 4,
	}}}
}

// withVNNI returns the machine for a file of token loops that use VNNI. name is the start of its table's name.
func (m *x86) withVNNI(name string) *x86 {
	m.name = name
	m.vnni = true
	return m
}

func (m *x86) isAVX512() bool { return m.lanes == 16 }

// vecName returns the name of the narrowest form of a vector register that has the given number of lanes.
func vecName(v vec, lanes int) string {
	switch lanes {
	case 16:
		return fmt.Sprintf("Z%d", v)
	case 8:
		return fmt.Sprintf("Y%d", v)
	}
	return fmt.Sprintf("X%d", v)
}

// do emits an instruction whose operands are given in Intel's order, with the destination first. A vec stands for the
// whole register, an int for an immediate, and anything else for its own text.
func (m *x86) do(instruction string, operands ...any) {
	texts := make([]string, len(operands))
	for i, o := range operands {
		text := fmt.Sprint(o)
		switch o := o.(type) {
		case vec:
			text = vecName(o, m.lanes)
		case int:
			text = immediate(o)
		}
		texts[len(texts)-1-i] = text
	}
	m.emit(instruction, texts...)
}

func (m *x86) loadReg(dst reg, src mem)    { m.do("MOVQ", dst, src) }
func (m *x86) storeReg(dst mem, src reg)   { m.do("MOVQ", dst, src) }
func (m *x86) setReg(dst reg, value int)   { m.do("MOVQ", dst, value) }
func (m *x86) copyReg(dst, src reg)        { m.do("MOVQ", dst, src) }
func (m *x86) addConst(dst reg, value int) { m.do("ADDQ", dst, value) }
func (m *x86) addReg(dst, src reg)         { m.do("ADDQ", dst, src) }
func (m *x86) addMem(dst reg, src mem)     { m.do("ADDQ", dst, src) }
func (m *x86) callReg(target reg)          { m.do("CALL", target) }
func (m *x86) prefetch(src mem)            { m.do("PREFETCHT0", src) }

func (m *x86) copyBytes(dst, src mem, size int, through reg) {
	suffix := map[int]string{1: "B", 2: "W"}[size]
	m.do("MOV"+suffix+"LZX", through, src)
	m.do("MOV"+suffix, dst, through)
}

func (m *x86) countDown(counter reg, label string) {
	m.do("SUBQ", counter, 1)
	m.emit("JNZ", label)
}

func (m *x86) jumpIf(r reg, c condition, value int, label string) {
	m.emit("CMPQ", r.String(), immediate(value))
	m.emit("J"+string(c), label)
}

func (m *x86) constant(pattern ...uint32) mem {
	return mem{base: "SB", offset: m.constantOffset(pattern), field: "constants<>"}
}

func (m *x86) load(dst vec, src mem, kind quant.Type) {
	switch {
	case kind == quant.BF16 && !m.isAVX512():
		// One byte shuffle puts each value in the top half of a lane, where extending and shifting would take two
		// instructions. The index 0x80 gives a zero byte.
		m.do("VBROADCASTI128", dst, src)
		indices := m.constant(
			0x01008080, 0x03028080, 0x05048080, 0x07068080, 0x09088080, 0x0b0a8080, 0x0d0c8080, 0x0f0e8080)
		m.apply(lookUpBytes, dst, dst, indices)
	case kind == quant.F16:
		m.do("VCVTPH2PS", dst, src)
	case kind == quant.BF16:
		m.loadUint16(dst, src)
		m.shiftBy(left, dst, dst, 16)
	default:
		m.do("VMOVUPS", dst, src)
	}
}

func (m *x86) loadUint8(dst vec, src mem)   { m.do("VPMOVZXBD", dst, src) }
func (m *x86) loadUint16(dst vec, src mem)  { m.do("VPMOVZXWD", dst, src) }
func (m *x86) broadcast(dst vec, src mem)   { m.do("VBROADCASTSS", dst, src) }
func (m *x86) store(dst mem, src vec)       { m.do("VMOVUPS", dst, src) }
func (m *x86) storeHalves(dst mem, src vec) { m.do("VCVTPS2PH", dst, src, 0) }
func (m *x86) storeFirst(dst mem, src vec)  { m.do("VMOVSS", dst, vecName(src, 1)) }

// broadcastQuad loads the same 16 bytes into every 16 of dst.
func (m *x86) broadcastQuad(dst vec, src mem) {
	if m.isAVX512() {
		m.do("VBROADCASTF32X4", dst, src)
	} else {
		m.do("VBROADCASTF128", dst, src)
	}
}

// withBroadcast emits an instruction whose last operand has the same 32 bits from memory in every lane.
func (m *x86) withBroadcast(instruction string, dst, a vec, b mem) {
	if m.isAVX512() {
		m.do(instruction+".BCST", dst, a, b)
		return
	}
	m.scope(func() {
		spare := m.newVec()
		m.broadcast(spare, b)
		m.do(instruction, dst, a, spare)
	})
}

func (m *x86) loadVectors(dst []vec, src mem) {
	for i, v := range dst {
		m.load(v, src.plus(i*m.vectorBytes()), quant.F32)
	}
}

func (m *x86) gather(dst vec, table reg, indices vec) {
	elements := fmt.Sprintf("(%s)(%s*4)", table, vecName(indices, m.lanes))
	zero(m, dst) // The instruction would otherwise wait for dst's old value.
	if m.isAVX512() {
		m.do("KXNORW", "K1", "K0", "K0")
		m.do("VPGATHERDD", dst, "K1", elements)
		return
	}
	m.scope(func() {
		mask := m.newVec()
		m.do("VPCMPEQD", mask, mask, mask)
		m.do("VPGATHERDD", dst, elements, mask)
	})
}

func (m *x86) load16Bytes(dst vec, index int, src mem) {
	switch {
	case index == 0:
		m.do("VMOVUPS", vecName(dst, 4), src)
	case m.isAVX512():
		m.do("VINSERTF32X4", dst, dst, src, index)
	default:
		m.do("VINSERTF128", dst, dst, src, index)
	}
}

func (m *x86) splitHalves(low, v vec) {
	half := func(v vec) string { return vecName(v, m.lanes/2) }
	if m.isAVX512() {
		m.do("VPMOVDW", half(low), v)
		m.shiftBy(right, v, v, 16)
		m.do("VPMOVDW", half(v), v)
	} else {
		// Gather the low values in the lower 16 bytes of low, and the high values in its upper 16.
		m.apply(lookUpBytes, low, v, m.constant(0x05040100, 0x0d0c0908, 0x07060302, 0x0f0e0b0a))
		m.do("VPERMQ", low, low, 0b11_01_10_00)
		m.do("VEXTRACTI128", half(v), low, 1)
	}
	m.do("VCVTPH2PS", low, half(low))
	m.do("VCVTPH2PS", v, half(v))
}

func (m *x86) zipInto(low, high, a, b vec, bits int) {
	size := map[int]string{32: "DQ", 64: "QDQ"}[bits]
	m.do("VPUNPCKL"+size, low, a, b)
	m.do("VPUNPCKH"+size, high, a, b)
}

func (m *x86) storeBytes(dst mem, src []vec) {
	if m.isAVX512() {
		m.do("VPMOVDB", dst, src[0])
		return
	}
	low := vecName(src[0], 4)
	high := vecName(src[1], 4)
	m.do("VPACKSSDW", src[0], src[0], src[1])
	m.do("VEXTRACTI128", high, src[0], 1)
	m.do("VPACKSSWB", low, low, high)
	m.do("VPSHUFD", low, low, 0b11_01_10_00) // puts them back in order, as packing works within each 16 bytes
	m.do("VMOVUPS", dst, low)
}

var x86VectorOps = [...]string{
	addFloat:       "VADDPS",
	subFloat:       "VSUBPS",
	mulFloat:       "VMULPS",
	divFloat:       "VDIVPS",
	maxFloat:       "VMAXPS",
	minFloat:       "VMINPS",
	and:            "VANDPS",
	andNot:         "VANDNPS",
	or:             "VORPS",
	xor:            "VXORPS",
	addInt:         "VPADDD",
	subInt:         "VPSUBD",
	maxInt:         "VPMAXSD",
	addBytes:       "VPADDB",
	subBytesToZero: "VPSUBUSB",
	minBytes:       "VPMINUB",
	lookUpBytes:    "VPSHUFB",
}

var x86Shifts = [...]string{left: "VPSLLD", right: "VPSRLD", rightSigned: "VPSRAD"}

func (m *x86) apply(op vectorOp, dst, a vec, b operand) { m.do(x86VectorOps[op], dst, a, b) }

func (m *x86) shiftBy(kind shiftKind, dst, src vec, bits int) {
	m.do(x86Shifts[kind], dst, src, bits)
}

func (m *x86) scaleBy(vs []vec, factor mem) {
	for _, v := range vs {
		m.withBroadcast("VMULPS", v, v, factor)
	}
}

func (m *x86) insertBits(dst, src, mask vec) {
	if m.isAVX512() {
		m.do("VPTERNLOGD", dst, src, mask, 0xf8) // the truth table of dst | src&mask
		return
	}
	m.apply(and, src, src, mask)
	m.apply(or, dst, dst, src)
}

func (m *x86) fma(sum, a vec, b operand)   { m.do("VFMADD231PS", sum, a, b) }
func (m *x86) horner(p, x vec, addend mem) { m.do("VFMADD213PS", p, x, addend) }
func (m *x86) toFloat(v vec)               { m.do("VCVTDQ2PS", v, v) }
func (m *x86) toInt(v vec)                 { m.do("VCVTPS2DQ", v, v) }
func (m *x86) broadcastFirst(v vec)        { m.do("VBROADCASTSS", v, vecName(v, 1)) }

func (m *x86) swapNeighbours(dst, src vec) { m.do("VPSHUFD", dst, src, 0b10_11_00_01) }

func (m *x86) upperHalf(dst, src vec, lanes int) {
	switch {
	case lanes == 16:
		m.do("VEXTRACTF32X8", vecName(dst, 8), src, 1)
	case lanes == 8 && m.isAVX512():
		m.do("VEXTRACTF32X4", vecName(dst, 4), src, 1)
	case lanes == 8:
		m.do("VEXTRACTF128", vecName(dst, 4), src, 1)
	default:
		m.do("VPSRLDQ", vecName(dst, 4), vecName(src, 4), 2*lanes)
	}
}
