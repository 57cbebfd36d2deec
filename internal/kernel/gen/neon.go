package main

import (
	"fmt"

	"github.com/verbatim/verbatim/internal/quant"
)

// neon emits arm64 code, with vectors of 4 lanes. Go's assembler lacks most of the vector arithmetic, so those
// instructions are emitted as 32-bit words, each with a comment that gives it in Arm's syntax.
type neon struct {
	assembler
	level neonLevel
}

// neonLevel says which instructions a token loop may use to multiply bytes.
type neonLevel int

const (
	baseline       neonLevel = iota
	dotProduct               // SDOT
	matrixMultiply           // SDOT and SMMLA
)

// Arm instructions cannot take an operand from memory, so such an operand is loaded into one of these. They are never
// allocated, and any method of the machine may overwrite them.
const (
	scratchVec vec = 31
	scratchReg reg = "R20"
)

func newNEON() *neon {
	regs := make([]reg, 15)
	for i := range regs {
		regs[i] = reg(fmt.Sprintf("R%d", i+1))
	}
	return &neon{assembler: assembler{target: target{
		name:              "neon",
		lanes:             4,
		vectors:           31,
		args:              "R0",
		constantsReg:      "R19",
		regs:              regs,
		shiftsBytes:       true,
		panelVectors:      2,
		tileRows:          4,
		tileTokens:        6,
		outerVectors:      4,
		queries:           3,
		attentionUnroll:   1,
		elementwiseUnroll: 1,
	}}}
}

// forLoops returns the machine for a file of token loops. name is the start of its table's name.
func (m *neon) forLoops(name string, level neonLevel) *neon {
	m.name = name
	m.level = level
	m.constantsReg = "R21" // the panel routine that calls the loop has its own constants in the usual register
	return m
}

// An instruction is one that Go's assembler does not know.
type instruction struct {
	bits uint32 // its encoding, with zeros for its registers
	text string // how Arm writes it, with a %d for each register
}

// threeVectors returns an instruction on three vectors of the same arrangement, such as 4s for four 32-bit lanes.
func threeVectors(bits uint32, name, arrangement string) instruction {
	register := "v%d." + arrangement
	return instruction{bits: bits, text: name + " " + register + ", " + register + ", " + register}
}

// registerShifts has the places in an encoding of the fields Rd, Rn and Rm: the destination and two sources.
var registerShifts = [...]int{0, 5, 16}

// do emits an instruction. Its registers are given in Arm's order, with the destination first.
func (m *neon) do(i instruction, registers ...vec) {
	encoding := i.bits
	numbers := make([]any, len(registers))
	for field, v := range registers {
		encoding |= uint32(v) << registerShifts[field]
		numbers[field] = v
	}
	m.emit(fmt.Sprintf("WORD $0x%08x // %s", encoding, fmt.Sprintf(i.text, numbers...)))
}

// floatName returns the name by which Go's loads and stores know a vector register.
func floatName(v vec) string { return fmt.Sprintf("F%d", v) }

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
	m.loadReg(scratchReg, src)
	m.addReg(dst, scratchReg)
}

func (m *neon) addReg(dst, src reg) { m.emit("ADD", src.String(), dst.String()) }

func (m *neon) copyBytes(dst, src mem, size int, through reg) {
	move := map[int]string{1: "MOVB", 2: "MOVH"}[size]
	m.emit(move+"U", src.String(), through.String())
	m.emit(move, through.String(), dst.String())
}

func (m *neon) countDown(counter reg, label string) {
	m.emit("SUBS", "$1", counter.String())
	m.emit("BNE", label)
}

func (m *neon) jumpIf(r reg, c condition, value int, label string) {
	m.emit("CMP", immediate(value), r.String())
	m.emit("B"+string(c), label)
}

func (m *neon) constant(pattern ...uint32) mem { return m.constantsReg.at(m.constantOffset(pattern)) }

var widenHalves = instruction{bits: 0x0e217800, text: "fcvtl v%d.4s, v%d.4h"}

func (m *neon) load(dst vec, src mem, kind quant.Type) {
	if kind == quant.F32 {
		m.emit("FMOVQ", src.String(), floatName(dst))
		return
	}
	m.emit("FMOVD", src.String(), floatName(dst))
	if kind == quant.F16 {
		m.do(widenHalves, dst, dst)
	} else {
		m.do(instruction{bits: 0x2e613800, text: "shll v%d.4s, v%d.4h, #16"}, dst, dst)
	}
}

func (m *neon) loadVectors(dst []vec, src mem) {
	const pairReach = 1008 // the largest offset of a load of two vectors
	if len(dst) == 2 && src.offset <= pairReach {
		m.emit("FLDPQ", src.String(), fmt.Sprintf("(%s, %s)", floatName(dst[0]), floatName(dst[1])))
		return
	}
	for i, v := range dst {
		m.load(v, src.plus(i*m.vectorBytes()), quant.F32)
	}
}

var widenUint16 = instruction{bits: 0x2f10a400, text: "uxtl v%d.4s, v%d.4h"}

func (m *neon) loadUint8(dst vec, src mem) {
	m.emit("FMOVS", src.String(), floatName(dst))
	m.do(instruction{bits: 0x2f08a400, text: "uxtl v%d.8h, v%d.8b"}, dst, dst)
	m.do(widenUint16, dst, dst)
}

func (m *neon) loadUint16(dst vec, src mem) {
	m.emit("FMOVD", src.String(), floatName(dst))
	m.do(widenUint16, dst, dst)
}

// gather goes lane by lane, as NEON has no such instruction.
func (m *neon) gather(dst vec, table reg, indices vec) {
	for lane := range m.lanes {
		m.emit("VMOV", fmt.Sprintf("V%d.S[%d]", indices, lane), scratchReg.String())
		m.emit("ADD", scratchReg.String()+"<<2", table.String(), scratchReg.String())
		m.emit("VLD1", "("+scratchReg.String()+")", fmt.Sprintf("V%d.S[%d]", dst, lane))
	}
}

func (m *neon) load16Bytes(dst vec, _ int, src mem) { m.load(dst, src, quant.F32) }

func (m *neon) splitHalves(low, v vec) {
	m.do(instruction{bits: 0x0e612800, text: "xtn v%d.4h, v%d.4s"}, low, v)
	m.do(instruction{bits: 0x0f108400, text: "shrn v%d.4h, v%d.4s, #16"}, v, v)
	m.do(widenHalves, low, low)
	m.do(widenHalves, v, v)
}

func (m *neon) broadcast(dst vec, src mem) {
	if src != src.base.at(0) { // VLD1R takes no offset
		m.emit("MOVD", "$"+src.String(), scratchReg.String())
		src.base = scratchReg
	}
	m.emit("VLD1R", "("+src.base.String()+")", fmt.Sprintf("[V%d.S4]", dst))
}

func (m *neon) store(dst mem, src vec)      { m.emit("FMOVQ", floatName(src), dst.String()) }
func (m *neon) storeFirst(dst mem, src vec) { m.emit("FMOVS", floatName(src), dst.String()) }

func (m *neon) storeHalves(dst mem, src vec) {
	m.do(instruction{bits: 0x0e216800, text: "fcvtn v%d.4h, v%d.4s"}, scratchVec, src)
	m.emit("FMOVD", floatName(scratchVec), dst.String())
}

func (m *neon) storeBytes(dst mem, src []vec) {
	m.do(threeVectors(0x4e401800, "uzp1", "8h"), src[0], src[0], src[1])
	m.do(threeVectors(0x4e401800, "uzp1", "8h"), src[2], src[2], src[3])
	m.do(threeVectors(0x4e001800, "uzp1", "16b"), src[0], src[0], src[2])
	m.store(dst, src[0])
}

var neonVectorOps = [...]instruction{
	addFloat:       threeVectors(0x4e20d400, "fadd", "4s"),
	subFloat:       threeVectors(0x4ea0d400, "fsub", "4s"),
	mulFloat:       threeVectors(0x6e20dc00, "fmul", "4s"),
	divFloat:       threeVectors(0x6e20fc00, "fdiv", "4s"),
	maxFloat:       threeVectors(0x4e20f400, "fmax", "4s"),
	minFloat:       threeVectors(0x4ea0f400, "fmin", "4s"),
	and:            threeVectors(0x4e201c00, "and", "16b"),
	andNot:         threeVectors(0x4e601c00, "bic", "16b"),
	or:             threeVectors(0x4ea01c00, "orr", "16b"),
	xor:            threeVectors(0x6e201c00, "eor", "16b"),
	addInt:         threeVectors(0x4ea08400, "add", "4s"),
	subInt:         threeVectors(0x6ea08400, "sub", "4s"),
	maxInt:         threeVectors(0x4ea06400, "smax", "4s"),
	addBytes:       threeVectors(0x4e208400, "add", "16b"),
	subBytesToZero: threeVectors(0x6e202c00, "uqsub", "16b"),
	minBytes:       threeVectors(0x6e206c00, "umin", "16b"),
	lookUpBytes:    {bits: 0x4e000000, text: "tbl v%d.16b, {v%d.16b}, v%d.16b"},
}

// inRegister returns an operand as a vector, loading it into scratchVec if it is in memory.
func (m *neon) inRegister(o operand) vec {
	if src, ok := o.(mem); ok {
		m.load(scratchVec, src, quant.F32)
		return scratchVec
	}
	return o.(vec)
}

func (m *neon) apply(op vectorOp, dst, a vec, b operand) {
	second := m.inRegister(b)
	switch {
	case op == xor && a == second: // unlike eor, this does not wait for the old value
		m.do(instruction{bits: 0x6f00e400, text: "movi v%d.2d, #0"}, dst)
	case op == andNot: // bic has its operands the other way round
		m.do(neonVectorOps[op], dst, second, a)
	default:
		m.do(neonVectorOps[op], dst, a, second)
	}
}

func (m *neon) shiftBy(kind shiftKind, dst, src vec, bits int) {
	// One field encodes both the element's size and the shift: size + bits to the left, and 2*size - bits to the right.
	shift := func(opcode uint32, field int, name, arrangement string) {
		text := fmt.Sprintf("%s v%%d.%s, v%%d.%s, #%d", name, arrangement, arrangement, bits)
		m.do(instruction{bits: opcode | uint32(field)<<16, text: text}, dst, src)
	}
	switch kind {
	case left:
		shift(0x4f005400, 32+bits, "shl", "4s")
	case right:
		shift(0x6f000400, 64-bits, "ushr", "4s")
	case rightSigned:
		shift(0x4f000400, 64-bits, "sshr", "4s")
	case rightInBytes:
		shift(0x6f000400, 16-bits, "ushr", "16b")
	}
}

var multiplyByFirstLane = byLane(0x4f809000, "fmul v%d.4s, v%d.4s, v%d.s", 0)

func (m *neon) scaleBy(vs []vec, factor mem) {
	m.emit("FMOVS", factor.String(), floatName(scratchVec))
	for _, v := range vs {
		m.do(multiplyByFirstLane, v, v, scratchVec)
	}
}

func (m *neon) insertBits(dst, src, mask vec) {
	m.do(threeVectors(0x6ea01c00, "bit", "16b"), dst, src, mask)
}

func (m *neon) fma(sum, a vec, b operand) {
	m.do(threeVectors(0x4e20cc00, "fmla", "4s"), sum, a, m.inRegister(b))
}

func (m *neon) horner(p, x vec, addend mem) {
	sum := m.inRegister(addend)
	m.fma(sum, p, x)
	copyVec(m, p, sum)
}

func (m *neon) toFloat(v vec) {
	m.do(instruction{bits: 0x4e21d800, text: "scvtf v%d.4s, v%d.4s"}, v, v)
}

func (m *neon) toInt(v vec) {
	m.do(instruction{bits: 0x4e21a800, text: "fcvtns v%d.4s, v%d.4s"}, v, v)
}

func (m *neon) broadcastFirst(v vec) { m.broadcastLane(v, v, 0) }

// broadcastLane copies one lane of src to every lane of dst.
func (m *neon) broadcastLane(dst, src vec, lane int) {
	text := fmt.Sprintf("dup v%%d.4s, v%%d.s[%d]", lane)
	m.do(instruction{bits: 0x4e040400 | uint32(lane)<<19, text: text}, dst, src)
}

func (m *neon) zipInto(low, high, a, b vec, bits int) {
	sizeField := uint32(1+bits/32) << 22
	arrangement := map[int]string{32: "4s", 64: "2d"}[bits]
	m.do(threeVectors(0x4e003800|sizeField, "zip1", arrangement), low, a, b)
	m.do(threeVectors(0x4e007800|sizeField, "zip2", arrangement), high, a, b)
}

func (m *neon) swapNeighbours(dst, src vec) {
	m.do(instruction{bits: 0x4ea00800, text: "rev64 v%d.4s, v%d.4s"}, dst, src)
}

func (m *neon) upperHalf(dst, src vec, lanes int) {
	i := threeVectors(0x6e000000|uint32(2*lanes)<<11, "ext", "16b")
	i.text += fmt.Sprintf(", #%d", 2*lanes)
	m.do(i, dst, src, src)
}
