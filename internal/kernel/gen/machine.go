package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/verbatim/verbatim/internal/quant"
)

const cacheLineBytes = 64

type (
	reg string // a general register
	vec int    // a vector register of 32-bit lanes

	// mem is an address: base plus offset, plus a field's offset from go_asm.h if there is one.
	mem struct {
		base   reg
		offset int
		field  string
		index  string // on x86, a register and its factor to add
	}

	// operand is a vec or a mem.
	operand any
)

func (r reg) at(offset int) mem { return mem{base: r, offset: offset} }

func (m mem) plus(offset int) mem {
	m.offset += offset
	return m
}

func (m mem) indexed(index reg, factor int) mem {
	m.index = fmt.Sprintf("(%s*%d)", index, factor)
	return m
}

// vectorOp is an operation on two vectors, lane by lane.
type vectorOp int

const (
	addFloat vectorOp = iota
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
	addBytes
	subBytesToZero // of unsigned bytes; gives 0 in place of a negative difference
	minBytes       // of unsigned bytes
	lookUpBytes    // the first operand is a table of 16 bytes, and each byte of the second an index into it
)

// condition is a signed comparison. Its value is the suffix of the conditional jump on both architectures.
type condition string

const (
	equal    condition = "EQ"
	notEqual condition = "NE"
	less     condition = "LT"
	atLeast  condition = "GE"
)

// shiftKind is a way to shift each 32-bit lane.
type shiftKind int

const (
	left shiftKind = iota
	right
	rightSigned
	rightInBytes // shifts each byte instead; only if target.shiftsBytes
)

// machine is what an architecture must be able to emit. Destinations come first.
type machine interface {
	// base returns the assembler that the instructions go to.
	base() *assembler

	// General registers and control flow:

	loadReg(dst reg, src mem)
	storeReg(dst mem, src reg)
	setReg(dst reg, value int)
	copyReg(dst, src reg)
	addConst(dst reg, value int)
	addReg(dst, src reg)
	addMem(dst reg, src mem)
	// copyBytes copies one or two bytes, and overwrites the register through.
	copyBytes(dst, src mem, size int, through reg)
	// countDown subtracts 1 from counter, and jumps unless that gives zero.
	countDown(counter reg, label string)
	jumpIf(r reg, c condition, value int, label string)
	callReg(target reg)
	prefetch(src mem)

	// Vector loads and stores:

	// constant returns the address of a vector that repeats the pattern.
	constant(pattern ...uint32) mem
	// load fills dst with numbers of a float type, converted to float32.
	load(dst vec, src mem, kind quant.Type)
	// loadVectors fills some vectors from consecutive memory.
	loadVectors(dst []vec, src mem)
	// loadUint8 fills dst with bytes, extended with zeros.
	loadUint8(dst vec, src mem)
	// loadUint16 fills dst with 16-bit integers, extended with zeros.
	loadUint16(dst vec, src mem)
	// load16Bytes loads the 16-byte part of dst with the given index. It keeps the parts below that one.
	load16Bytes(dst vec, index int, src mem)
	// gather loads each lane of dst from the 32-bit element of table that the same lane of indices names. dst and
	// indices must differ.
	gather(dst vec, table reg, indices vec)
	// broadcast loads the same 32 bits into every lane.
	broadcast(dst vec, src mem)
	store(dst mem, src vec)
	// storeHalves stores each lane rounded to float16.
	storeHalves(dst mem, src vec)
	// storeBytes stores the 16 int32 lanes of some vectors as int8. It may overwrite src.
	storeBytes(dst mem, src []vec)
	// storeFirst stores lane 0.
	storeFirst(dst mem, src vec)

	// Vector arithmetic:

	// apply sets dst to a op b.
	apply(op vectorOp, dst, a vec, b operand)
	shiftBy(kind shiftKind, dst, src vec, bits int)
	// insertBits copies the bits that mask selects from src to dst, where they must be zero. It may overwrite src.
	insertBits(dst, src, mask vec)
	// scaleBy multiplies every lane of some vectors by one float.
	scaleBy(vs []vec, factor mem)
	// fma sets sum to a*b + sum, rounded once.
	fma(sum, a vec, b operand)
	// horner sets p to p*x + addend, rounded once. That is a step of Horner's method for a polynomial.
	horner(p, x vec, addend mem)
	// toFloat converts from int32 to float32.
	toFloat(v vec)
	// toInt rounds to the nearest int32, with ties to even.
	toInt(v vec)

	// Shuffles:

	// upperHalf takes the given number of lanes at the start of src, and copies their upper half to the start of dst.
	upperHalf(dst, src vec, lanes int)
	// swapNeighbours exchanges each even lane with the next.
	swapNeighbours(dst, src vec)
	// broadcastFirst copies lane 0 to every lane.
	broadcastFirst(v vec)
	// splitHalves converts the two float16 values in each lane of v to float32: the low one into low, and the high one
	// into v.
	splitHalves(low, v vec)
	// zipInto alternates the elements of a and b, which have the given number of bits, within each 16 bytes. Those from
	// the lower 8 bytes go to low, and the others to high. high may be the same register as a or b, but low may not.
	zipInto(low, high, a, b vec, bits int)

	// tokenLoop emits the body of a token loop, as panelState describes it.
	tokenLoop(s *panelState)
	// dotOneToken sets products[i][g] to the integer dot products of an input block with group g of the codes in
	// words[i]. It may overwrite words.
	dotOneToken(shape codeShape, input mem, words, products [][]vec)
}

func zero(m machine, vs ...vec) {
	for _, v := range vs {
		m.apply(xor, v, v, v)
	}
}

func copyVec(m machine, dst, src vec) { m.apply(or, dst, src, src) }

// shiftDown shifts each lane of src right by some bits, or left if they are negative. It returns dst, which gets the
// result, or src if there is nothing to do.
func shiftDown(m machine, dst, src vec, bits int) vec {
	switch {
	case bits > 0:
		m.shiftBy(right, dst, src, bits)
	case bits < 0:
		m.shiftBy(left, dst, src, -bits)
	default:
		return src
	}
	return dst
}

// repeat emits a loop that runs body as many times as counter says, which must be at least once. It counts the register
// down to zero.
func repeat(m machine, counter reg, body func()) {
	top := m.base().newLabel()
	m.base().mark(top)
	body()
	m.countDown(counter, top)
}

// unrolled emits two loops that together handle as many items as counter says, which may be none. The first takes
// factor items in each turn, and the second takes the rest one by one. body emits the code for a number of items.
func unrolled(m machine, counter reg, factor int, body func(items int)) {
	a := m.base()
	if factor > 1 {
		top := a.newLabel()
		rest := a.newLabel()
		m.jumpIf(counter, less, factor, rest)
		a.mark(top)
		a.scope(func() { body(factor) })
		m.addConst(counter, -factor)
		m.jumpIf(counter, atLeast, factor, top)
		a.mark(rest)
	}
	unlessEqual(m, counter, 0, func() {
		repeat(m, counter, func() {
			a.scope(func() { body(1) })
		})
	})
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

// prefetchUpTo prefetches the cache lines from base+done up to base+end, and returns the offset that it has reached.
// Its callers use it to spread the prefetches for a block over the work on a block.
func prefetchUpTo(m machine, base reg, done, end int) int {
	for done < end {
		m.prefetch(base.at(done))
		done += cacheLineBytes
	}
	return done
}

// withPrefetches emits body, which must not jump, with prefetches of some bytes from base on spread evenly through it.
func withPrefetches(m machine, base reg, bytes int, body func()) {
	a := m.base()
	lines := slices.Collect(strings.Lines(a.capture(body)))
	done := 0
	for i, line := range lines {
		done = prefetchUpTo(m, base, done, bytes*(i+1)/len(lines))
		a.code.WriteString(line)
	}
}

// pointAtRows points some registers at consecutive rows, from the one at first. pitch names the argument that holds
// the distance between rows.
func pointAtRows(m machine, rows []reg, first reg, pitch string) {
	m.copyReg(rows[0], first)
	for i := 1; i < len(rows); i++ {
		m.copyReg(rows[i], rows[i-1])
		m.addMem(rows[i], m.base().arg(pitch))
	}
}

// reduce combines all the lanes of some vectors into lane 0 of the first, and overwrites the others. It always combines
// the upper half with the lower, which gives the fixed tree of the kernel package's chains.total at any vector width.
func reduce(m machine, op vectorOp, vs []vec, spare vec) {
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
