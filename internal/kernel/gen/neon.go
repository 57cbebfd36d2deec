package main

import (
	"fmt"

	"github.com/verbatim/verbatim/internal/quant"
)

// neon emits arm64 vectors of 4 lanes. Go's assembler lacks most of their arithmetic, so that is
// emitted as words, each with its meaning in Arm's syntax.
type neon struct {
	assembler
	level neonLevel
}

type neonLevel int

const (
	baseline neonLevel = iota
	dotProduct
	matrixMultiply
)

const (
	spareVec vec = 31    // holds an operand that came from memory
	spareReg reg = "R20" // likewise
)

func newNEON() *neon {
	regs := make([]reg, 15)
	for i := range regs {
		regs[i] = reg(fmt.Sprintf("R%d", i+1))
	}
	return &neon{assembler: assembler{target: target{
		name: "neon", lanes: 4, vectors: 31, args: "R0", pool: "R19", regs: regs, shiftsBytes: true,
		panelVectors: 2, tileRows: 4, tileTokens: 6, outerVectors: 4, queries: 3, linesAtOnce: 1, sixteensAtOnce: 1,
	}}}
}

// forLoops returns the machine for a file of token loops.
func (m *neon) forLoops(name string, level neonLevel) *neon {
	m.name, m.level = name, level
	m.pool = "R21" // the calling routine keeps its own constants in the usual register
	return m
}

// instruction is an encoding without its registers, and its text with a %d for each.
type instruction struct {
	bits uint32
	text string
}

func sameShape(bits uint32, name, shape string) instruction {
	return instruction{bits, name + " v%d." + shape + ", v%d." + shape + ", v%d." + shape}
}

// do emits an instruction with its registers in the fields d, n and m.
func (m *neon) do(i instruction, registers ...vec) {
	numbers := make([]any, len(registers))
	for field, v := range registers {
		i.bits |= uint32(v) << [...]int{0, 5, 16}[field]
		numbers[field] = v
	}
	m.emit(fmt.Sprintf("WORD $0x%08x // %s", i.bits, fmt.Sprintf(i.text, numbers...)))
}

func scalar(v vec) string { return fmt.Sprintf("F%d", v) }

func (m *neon) loadReg(dst reg, src mem)  { m.emit("MOVD", src.String(), dst.String()) }
func (m *neon) storeReg(dst mem, src reg) { m.emit("MOVD", src.String(), dst.String()) }
func (m *neon) setReg(dst reg, value int) { m.emit("MOVD", immediate(value), dst.String()) }
func (m *neon) copyReg(dst, src reg)      { m.emit("MOVD", src.String(), dst.String()) }
func (m *neon) callReg(target reg)        { m.emit("CALL", "("+target.String()+")") }
func (m *neon) prefetch(src mem)          { m.emit("PRFM", src.String(), "PLDL1KEEP") }

func (m *neon) addConst(dst reg, value int) {
	if value < 0 {
		m.emit("SUB", immediate(-value), dst.String())
		return
	}
	m.emit("ADD", immediate(value), dst.String())
}

func (m *neon) addMem(dst reg, src mem) {
	m.loadReg(spareReg, src)
	m.addReg(dst, spareReg)
}

func (m *neon) addReg(dst, src reg) { m.emit("ADD", src.String(), dst.String()) }

func (m *neon) copyUint16(dst, src mem, through reg) {
	m.emit("MOVHU", src.String(), through.String())
	m.emit("MOVH", through.String(), dst.String())
}

func (m *neon) countDown(counter reg, label string) {
	m.emit("SUBS", "$1", counter.String())
	m.emit("BNE", label)
}

func (m *neon) jumpIf(r reg, c condition, value int, label string) {
	m.emit("CMP", immediate(value), r.String())
	m.emit("B"+string(c), label)
}

func (m *neon) constant(pattern ...uint32) mem { return m.pool.at(m.constantOffset(pattern)) }

var widenHalves = instruction{0x0e217800, "fcvtl v%d.4s, v%d.4h"}

func (m *neon) load(dst vec, src mem, kind quant.Type) {
	if kind == quant.F32 {
		m.emit("FMOVQ", src.String(), scalar(dst))
		return
	}
	m.emit("FMOVD", src.String(), scalar(dst))
	if kind == quant.F16 {
		m.do(widenHalves, dst, dst)
	} else {
		m.do(instruction{0x2e613800, "shll v%d.4s, v%d.4h, #16"}, dst, dst)
	}
}

func (m *neon) loadUint16(dst vec, src mem) {
	m.emit("FMOVD", src.String(), scalar(dst))
	m.do(instruction{0x2f10a400, "uxtl v%d.4s, v%d.4h"}, dst, dst)
}

func (m *neon) loadQuarter(dst vec, _ int, src mem) { m.load(dst, src, quant.F32) }

func (m *neon) splitHalves(low, v vec) {
	m.do(instruction{0x0e612800, "xtn v%d.4h, v%d.4s"}, low, v)
	m.do(instruction{0x0f108400, "shrn v%d.4h, v%d.4s, #16"}, v, v)
	m.do(widenHalves, low, low)
	m.do(widenHalves, v, v)
}

func (m *neon) broadcast(dst vec, src mem) {
	if src != src.base.at(0) {
		m.emit("MOVD", "$"+src.String(), spareReg.String())
		src.base = spareReg
	}
	m.emit("VLD1R", "("+src.base.String()+")", fmt.Sprintf("[V%d.S4]", dst))
}

func (m *neon) store(dst mem, src vec)      { m.emit("FMOVQ", scalar(src), dst.String()) }
func (m *neon) storeFirst(dst mem, src vec) { m.emit("FMOVS", scalar(src), dst.String()) }

func (m *neon) storeHalves(dst mem, src vec) {
	m.do(instruction{0x0e216800, "fcvtn v%d.4h, v%d.4s"}, spareVec, src)
	m.emit("FMOVD", scalar(spareVec), dst.String())
}

func (m *neon) storeBytes(dst mem, src []vec) {
	m.do(sameShape(0x4e401800, "uzp1", "8h"), src[0], src[0], src[1])
	m.do(sameShape(0x4e401800, "uzp1", "8h"), src[2], src[2], src[3])
	m.do(sameShape(0x4e001800, "uzp1", "16b"), src[0], src[0], src[2])
	m.store(dst, src[0])
}

var neonBinary = [...]instruction{
	addFloat: sameShape(0x4e20d400, "fadd", "4s"), subFloat: sameShape(0x4ea0d400, "fsub", "4s"),
	mulFloat: sameShape(0x6e20dc00, "fmul", "4s"), divFloat: sameShape(0x6e20fc00, "fdiv", "4s"),
	maxFloat: sameShape(0x4e20f400, "fmax", "4s"), minFloat: sameShape(0x4ea0f400, "fmin", "4s"),
	and: sameShape(0x4e201c00, "and", "16b"), andNot: sameShape(0x4e601c00, "bic", "16b"),
	or: sameShape(0x4ea01c00, "orr", "16b"), xor: sameShape(0x6e201c00, "eor", "16b"),
	addInt: sameShape(0x4ea08400, "add", "4s"), subInt: sameShape(0x6ea08400, "sub", "4s"),
	maxInt: sameShape(0x4ea06400, "smax", "4s"), lookUp: {0x4e000000, "tbl v%d.16b, {v%d.16b}, v%d.16b"},
}

func (m *neon) inRegister(o operand) vec {
	if src, ok := o.(mem); ok {
		m.load(spareVec, src, quant.F32)
		return spareVec
	}
	return o.(vec)
}

func (m *neon) apply(op binary, dst, a vec, b operand) {
	switch second := m.inRegister(b); {
	case op == xor && a == second: // unlike eor, this does not wait for the old value
		m.do(instruction{0x6f00e400, "movi v%d.2d, #0"}, dst)
	case op == andNot:
		m.do(neonBinary[op], dst, second, a)
	default:
		m.do(neonBinary[op], dst, a, second)
	}
}

func (m *neon) shiftBy(kind shiftKind, dst, src vec, bits int) {
	i := [...]instruction{
		left:         {0x4f005400 | uint32(32+bits)<<16, "shl"},
		right:        {0x6f000400 | uint32(64-bits)<<16, "ushr"},
		rightSigned:  {0x4f000400 | uint32(64-bits)<<16, "sshr"},
		rightInBytes: {0x6f000400 | uint32(16-bits)<<16, "ushr"},
	}[kind]
	shape := map[bool]string{false: "4s", true: "16b"}[kind == rightInBytes]
	i.text += fmt.Sprintf(" v%%d.%s, v%%d.%s, #%d", shape, shape, bits)
	m.do(i, dst, src)
}

func (m *neon) fma(sum, a vec, b operand) {
	m.do(sameShape(0x4e20cc00, "fmla", "4s"), sum, a, m.inRegister(b))
}

func (m *neon) horner(p, x vec, addend mem) {
	m.fma(m.inRegister(addend), p, x)
	m.apply(or, p, spareVec, spareVec)
}

func (m *neon) toFloat(v vec)     { m.do(instruction{0x4e21d800, "scvtf v%d.4s, v%d.4s"}, v, v) }
func (m *neon) toInt(v vec)       { m.do(instruction{0x4e21a800, "fcvtns v%d.4s, v%d.4s"}, v, v) }
func (m *neon) spreadFirst(v vec) { m.spread(v, v, 0) }

func (m *neon) spread(dst, src vec, lane int) {
	m.do(instruction{0x4e040400 | uint32(lane)<<19, fmt.Sprintf("dup v%%d.4s, v%%d.s[%d]", lane)}, dst, src)
}

func (m *neon) zipInto(low, high, a, b vec, bits int) {
	size, shape := uint32(1+bits/32)<<22, map[int]string{32: "4s", 64: "2d"}[bits]
	m.do(sameShape(0x4e003800|size, "zip1", shape), low, a, b)
	m.do(sameShape(0x4e007800|size, "zip2", shape), high, a, b)
}

func (m *neon) upperHalf(dst, src vec, lanes int) {
	i := sameShape(0x6e000000|uint32(2*lanes)<<11, "ext", "16b")
	i.text += fmt.Sprintf(", #%d", 2*lanes)
	m.do(i, dst, src, src)
}
