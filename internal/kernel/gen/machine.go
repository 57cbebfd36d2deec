package main

import "github.com/verbatim/verbatim/internal/quant"

type (
	reg string // a general register
	vec int    // a vector register of 32-bit lanes

	// mem is an address: base plus offset, plus a field's offset from go_asm.h if there is one.
	mem struct {
		base   reg
		offset int
		field  string
	}

	// operand is a vec or a mem.
	operand any
)

func (r reg) at(offset int) mem { return mem{base: r, offset: offset} }

func (m mem) plus(offset int) mem { return mem{m.base, m.offset + offset, m.field} }

// binary is an operation on two vectors, lane by lane.
type binary int

const (
	addFloat binary = iota
	subFloat
	mulFloat
	divFloat
	maxFloat // gives NaN if the second operand is one
	minFloat // likewise
	and
	andNot // the second operand without the bits of the first
	or
	xor
	addInt
	subInt
	maxInt
	lookUp // bytes of the first operand's 16-byte table, by the indices in the second
)

// condition is a comparison, spelt as in the jumps of both architectures.
type condition string

const (
	equal   condition = "EQ"
	unequal condition = "NE"
	less    condition = "LT"
	atLeast condition = "GE"
)

type shiftKind int

const (
	left shiftKind = iota
	right
	rightSigned
	rightInBytes // only where target.shiftsBytes
)

// machine is what an architecture must be able to emit. Destinations come first.
type machine interface {
	base() *assembler

	loadReg(dst reg, src mem)
	storeReg(dst mem, src reg)
	setReg(dst reg, value int)
	copyReg(dst, src reg)
	addConst(dst reg, value int)
	addReg(dst, src reg)
	addMem(dst reg, src mem)
	copyUint16(dst, src mem, through reg)
	countDown(counter reg, label string) // decrements, and jumps unless that gives zero
	jumpIf(r reg, c condition, value int, label string)
	callReg(target reg)
	prefetch(src mem)

	constant(pattern ...uint32) mem // a whole vector of the pattern, repeated
	load(dst vec, src mem, kind quant.Type)
	loadUint16(dst vec, src mem)
	loadQuarter(dst vec, index int, src mem) // 16 bytes into that place, keeping the places below
	broadcast(dst vec, src mem)
	store(dst mem, src vec)
	storeHalves(dst mem, src vec)
	storeBytes(dst mem, src []vec) // sixteen int32 lanes as int8; spoils src
	storeFirst(dst mem, src vec)

	apply(op binary, dst, a vec, b operand)
	shiftBy(kind shiftKind, dst, src vec, bits int)
	fma(sum, a vec, b operand)
	horner(p, x vec, addend mem) // p = p*x + addend, fused
	toFloat(v vec)
	toInt(v vec)                       // nearest, ties to even
	upperHalf(dst, src vec, lanes int) // of the first lanes of src, into the first of dst
	spreadFirst(v vec)
	splitHalves(low, v vec)                // widens the low float16 of each lane into low, and the high one in place
	zipInto(low, high, a, b vec, bits int) // interleaves elements within each 16 bytes; only high may be a or b

	tokenLoop(s *panelState)
}

func zero(m machine, vs ...vec) {
	for _, v := range vs {
		m.apply(xor, v, v, v)
	}
}

func repeat(m machine, counter reg, body func()) {
	top := m.base().newLabel()
	m.base().mark(top)
	body()
	m.countDown(counter, top)
}

// unrolled has body do a counter's worth of turns: several at a time, and then one at a time.
func unrolled(m machine, counter reg, several int, body func(turns int)) {
	a := m.base()
	if several > 1 {
		top, rest := a.newLabel(), a.newLabel()
		m.jumpIf(counter, less, several, rest)
		a.mark(top)
		a.scope(func() { body(several) })
		m.addConst(counter, -several)
		m.jumpIf(counter, atLeast, several, top)
		a.mark(rest)
	}
	unlessEqual(m, counter, 0, func() { repeat(m, counter, func() { a.scope(func() { body(1) }) }) })
}

// unlessEqual emits code that is skipped when a register holds a value.
func unlessEqual(m machine, r reg, value int, body func()) {
	end := m.base().newLabel()
	m.jumpIf(r, equal, value, end)
	body()
	m.base().mark(end)
}

// loadArg returns a new register that holds a field of the arguments.
func loadArg(m machine, field string) reg {
	r := m.base().newReg()
	m.loadReg(r, m.base().arg(field))
	return r
}

// loadConstant returns a new vector that holds a constant.
func loadConstant(m machine, bits uint32) vec {
	v := m.base().newVec()
	m.load(v, m.constant(bits), quant.F32)
	return v
}

// reduce combines all lanes of some vectors into the first lane of the first, always the upper half
// onto the lower. That is the fixed tree of the definition at any vector width.
func reduce(m machine, op binary, vs []vec, spare vec) {
	for half := len(vs) / 2; half > 0; half /= 2 {
		for i := range half {
			m.apply(op, vs[i], vs[i], vs[i+half])
		}
	}
	for lanes := m.base().lanes; lanes > 1; lanes /= 2 {
		m.upperHalf(spare, vs[0], lanes)
		m.apply(op, vs[0], vs[0], spare)
	}
}
