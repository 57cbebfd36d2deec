package main

import (
	"math"

	"github.com/verbatim/verbatim/internal/quant"
)

const signBit = 1 << 31

func float(m machine, value float32) mem { return m.constant(math.Float32bits(value)) }

// sweep is the state of a routine that takes elementArgs.
type sweep struct {
	machine
	dst, x, y    reg
	shift, scale vec
	chains       []vec
	together     int // sixteens that are woven together
}

// each loads x sixteen elements at a time and calls body for each vector, with its offset in bytes.
func (s *sweep) each(dstSize int, body func(v, chain vec, offset int)) {
	a := s.base()
	unrolled(s, loadArg(s, "elementArgs_count"), s.together, func(sixteens int) {
		for i, chain := range s.chains {
			a.weave(sixteens, func(sixteen int) {
				v, offset := a.newVec(), 64*sixteen+i*a.vectorBytes()
				s.load(v, s.x.at(offset), quant.F32)
				body(v, chain, offset)
			})
		}
		s.addConst(s.x, 64*sixteens)
		s.addConst(s.y, 64*sixteens)
		s.addConst(s.dst, 16*dstSize*sixteens)
	})
}

// transform emits a loop that stores what body leaves in v.
func (s *sweep) transform(body func(v, chain vec, y mem)) {
	s.each(4, func(v, chain vec, offset int) {
		body(v, chain, s.y.at(offset))
		s.store(s.dst.at(offset), v)
	})
}

func (s *sweep) storeChains() {
	for i, chain := range s.chains {
		s.store(s.base().arg("elementArgs_chains").plus(i*s.base().vectorBytes()), chain)
	}
}

func emitElementwise(m machine) {
	a := m.base()
	define := func(name string, body func(s *sweep)) {
		a.routine(name, "routines_"+name, func() {
			s := &sweep{machine: m, shift: a.newVec(), scale: a.newVec(), chains: a.newVecs(16 / a.lanes)}
			s.dst, s.x, s.y = loadArg(m, "elementArgs_dst"), loadArg(m, "elementArgs_x"), loadArg(m, "elementArgs_y")
			m.broadcast(s.shift, a.arg("elementArgs_shift"))
			m.broadcast(s.scale, a.arg("elementArgs_scale"))
			zero(m, s.chains...)
			body(s)
		})
	}
	define("largest", emitLargest)
	define("exp", func(s *sweep) {
		s.together = a.sixteensAtOnce
		s.transform(func(v, chain vec, _ mem) {
			m.apply(subFloat, v, v, s.shift)
			m.apply(mulFloat, v, v, s.scale)
			emitExp(m, v)
			m.apply(addFloat, chain, chain, v)
		})
		s.storeChains()
	})
	define("sum", func(s *sweep) {
		s.each(0, func(v, chain vec, _ int) { m.apply(addFloat, chain, chain, v) })
		s.storeChains()
	})
	define("sumSquares", func(s *sweep) {
		s.each(0, func(v, chain vec, _ int) {
			m.apply(subFloat, v, v, s.shift)
			m.fma(chain, v, v)
		})
		s.storeChains()
	})
	define("normalize", func(s *sweep) {
		s.transform(func(v, _ vec, y mem) {
			m.apply(subFloat, v, v, s.shift)
			m.apply(mulFloat, v, v, s.scale)
			m.apply(mulFloat, v, v, y)
		})
	})
	define("add", func(s *sweep) { s.transform(func(v, _ vec, y mem) { m.apply(addFloat, v, v, y) }) })
	define("multiply", func(s *sweep) { s.transform(func(v, _ vec, y mem) { m.apply(mulFloat, v, v, y) }) })
	define("scale", func(s *sweep) { s.transform(func(v, _ vec, _ mem) { m.apply(mulFloat, v, v, s.scale) }) })
	define("silu", func(s *sweep) {
		s.together = a.sixteensAtOnce
		s.transform(func(v, _ vec, _ mem) { emitGate(m, v, v) })
	})
	define("gelu", func(s *sweep) {
		const linear = 2 * math.Sqrt2 / math.SqrtPi
		s.together = a.sixteensAtOnce
		cubic := loadConstant(m, math.Float32bits(0.044715*linear))
		s.transform(func(v, _ vec, _ mem) {
			z := a.newVec()
			m.apply(mulFloat, z, v, v)
			m.horner(z, cubic, float(m, linear))
			m.apply(mulFloat, z, z, v)
			emitGate(m, v, z)
		})
	})
	define("narrow", func(s *sweep) {
		high, low := loadConstant(m, math.Float32bits(65504)), loadConstant(m, math.Float32bits(-65504))
		s.each(2, func(v, _ vec, offset int) {
			m.apply(minFloat, v, high, v)
			m.apply(maxFloat, v, low, v)
			m.storeHalves(s.dst.at(offset/2), v)
		})
	})
	define("multiplyAdd", func(s *sweep) {
		s.each(4, func(v, sum vec, offset int) {
			m.load(sum, s.dst.at(offset), quant.F32)
			m.fma(sum, v, s.y.at(offset))
			m.store(s.dst.at(offset), sum)
		})
	})
	define("sigmoid", func(s *sweep) {
		s.transform(func(v, _ vec, _ mem) {
			result := emitSigmoid(m, v)
			m.apply(mulFloat, v, v, m.constant(0))
			m.apply(addFloat, v, v, result)
		})
	})
	define("softCap", emitSoftCap)
}

// emitLargest leaves the maximum in the first chain. Beside it runs a sum of x*0, which stays zero
// unless some x is not finite, and then makes the result NaN whatever the CPU's maximum did.
func emitLargest(s *sweep) {
	a := s.base()
	nothing, poison := loadConstant(s, 0), a.newVecs(len(s.chains))
	zero(s, poison...)
	for _, chain := range s.chains {
		s.load(chain, s.x.at(0), quant.F32)
	}
	s.each(0, func(v, chain vec, offset int) {
		s.apply(maxFloat, chain, chain, v)
		s.fma(poison[offset/a.vectorBytes()], v, nothing)
	})
	reduce(s, maxFloat, s.chains, nothing)
	reduce(s, addFloat, poison, nothing)
	s.apply(addFloat, s.chains[0], s.chains[0], poison[0])
	s.storeFirst(a.arg("elementArgs_chains"), s.chains[0])
}

// emitExp replaces x, which is not positive, with its exponential.
func emitExp(m machine, x vec) {
	const roundingAdd, ln2High = 0x1.8p23, 0x1.63p-1
	a := m.base()
	a.scope(func() {
		belowCut, rounded, p := a.newVec(), loadConstant(m, math.Float32bits(roundingAdd)), a.newVec()
		m.apply(addFloat, belowCut, x, float(m, 80))
		m.shiftBy(rightSigned, belowCut, belowCut, 31)
		m.fma(rounded, x, float(m, math.Log2E))
		m.apply(subFloat, p, rounded, float(m, roundingAdd))
		m.fma(x, p, float(m, -ln2High))
		m.fma(x, p, float(m, ln2High-math.Ln2))
		m.load(p, float(m, 1.0/720), quant.F32)
		for _, coefficient := range []float32{1.0 / 120, 1.0 / 24, 1.0 / 6, 1.0 / 2, 1, 1} {
			m.horner(p, x, float(m, coefficient))
		}
		m.shiftBy(left, rounded, rounded, 23)
		m.apply(addInt, rounded, rounded, float(m, 1))
		m.apply(andNot, rounded, belowCut, rounded) // here too, so that the product is never subnormal
		m.apply(mulFloat, x, p, rounded)
		m.apply(andNot, x, belowCut, x)
	})
}

// emitGate multiplies x by sigmoid(z).
func emitGate(m machine, x, z vec) { m.apply(mulFloat, x, x, emitSigmoid(m, z)) }

// emitSigmoid returns a new vector.
func emitSigmoid(m machine, z vec) vec {
	a := m.base()
	e, numerator := a.newVec(), a.newVec()
	m.apply(or, e, z, m.constant(signBit))
	emitExp(m, e)
	m.shiftBy(rightSigned, numerator, z, 31)
	m.apply(andNot, numerator, numerator, float(m, 1))
	m.apply(maxFloat, numerator, numerator, e)
	m.apply(addFloat, e, e, float(m, 1))
	m.apply(divFloat, e, numerator, e)
	return e
}

// emitSoftCap takes the limit as its scale, and two over the limit as its shift.
func emitSoftCap(s *sweep) {
	a := s.base()
	one := loadConstant(s, math.Float32bits(1))
	s.transform(func(v, _ vec, _ mem) {
		e, tanh := a.newVec(), a.newVec()
		s.apply(mulFloat, e, v, s.shift)
		s.apply(or, e, e, s.constant(signBit))
		emitExp(s, e)
		s.apply(subFloat, tanh, one, e)
		s.apply(addFloat, e, e, one)
		s.apply(divFloat, tanh, tanh, e)
		s.apply(and, e, v, s.constant(signBit))
		s.apply(xor, tanh, tanh, e)
		s.apply(mulFloat, v, v, s.constant(0))
		s.fma(v, tanh, s.scale)
	})
}
