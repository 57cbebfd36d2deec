package main

import (
	"math"

	"github.com/verbatim/verbatim/internal/quant"
)

// readScales computes the scales of the groups from firstGroup on.
func (p unpacker) readScales(dst []vec, firstGroup int) {
	l := p.layout
	if l.Scaling == quant.IntegerScale {
		p.readFactors(dst, l.Halves[0], l.Scales, firstGroup, false)
		return
	}
	p.readFields(dst, l.Scales[firstGroup:], unsignedPerLane)
	p.base().scope(func() {
		switch l.Scaling {
		case quant.HalfIntegerScale:
			p.scaleHalfIntegers(dst)
		case quant.E8M0Scale:
			p.convertE8M0(dst[0])
		case quant.E4M3Scale:
			for _, v := range dst {
				p.base().scope(func() { p.convertE4M3(v) })
			}
		}
	})
}

// readFactors computes the scales or the biases of the groups from firstGroup on. If fields is nil, that is just the
// float16 at the offset half. Otherwise it is that float16, negated if asked, times each group's field.
func (p unpacker) readFactors(dst []vec, half int, fields []quant.Field, firstGroup int, negate bool) {
	at, _ := p.address(half)
	if fields == nil {
		p.load(dst[0], at, quant.F16)
		return
	}
	p.readFields(dst, fields[firstGroup:], onePerLane)
	offset := fields[firstGroup].Offset
	p.base().scope(func() {
		factor := p.base().newVec()
		p.load(factor, at, quant.F16)
		if negate {
			p.apply(xor, factor, factor, constantOperand(p, signBit))
		}
		for _, v := range dst {
			if offset != 0 {
				p.apply(subInt, v, v, constantOperand(p, uint32(offset)))
			}
			p.toFloat(v)
			p.apply(mulFloat, v, v, factor)
		}
	})
}

// scaleHalfIntegers turns each field into d * (field + 1/2) * Step. No product rounds, so their order is free.
func (p unpacker) scaleHalfIntegers(fields []vec) {
	d := p.base().newVec()
	if scattered := p.layout.ScatteredD; scattered != nil {
		bits := p.base().newVec()
		p.readFields([]vec{bits}, []quant.Field{*scattered}, unsignedPerLane)
		p.splitHalves(d, bits)
	} else {
		at, _ := p.address(p.layout.Halves[0])
		p.load(d, at, quant.F16)
	}
	p.apply(mulFloat, d, d, p.constant(math.Float32bits(p.layout.Step)))
	for _, v := range fields {
		p.toFloat(v)
		p.apply(addFloat, v, v, p.constant(math.Float32bits(0.5)))
		p.apply(mulFloat, v, v, d)
	}
}

// convertE8M0 turns e into the float 2^(e-128). Its bits are (e-1)<<23, or (e+1)<<21 for the two subnormal ones, and
// the right one of those is always the greater.
func (p unpacker) convertE8M0(e vec) {
	subnormal := p.base().newVec()
	p.apply(addInt, subnormal, e, p.constant(1))
	p.shiftBy(left, subnormal, subnormal, 21)
	p.apply(subInt, e, e, p.constant(1))
	p.shiftBy(left, e, e, 23)
	p.apply(maxInt, e, e, subnormal)
}

// convertE4M3 turns a byte into half the 8-bit float that it stands for. It never makes a subnormal float32 on the
// way, as those are slow on some CPUs.
func (p unpacker) convertE4M3(v vec) {
	isNaN := p.base().newVec()
	p.apply(xor, isNaN, v, p.constant(0x7f))
	p.apply(subInt, isNaN, isNaN, p.constant(1))
	p.shiftBy(rightSigned, isNaN, isNaN, 31)

	const exponentBias = 127 - 7 - 1 // float32's, less that of the byte, less one for the halving
	p.apply(and, v, v, p.constant(0x7f))
	p.shiftBy(left, v, v, 20)
	p.apply(addInt, v, v, p.constant(exponentBias<<23))

	// That read an exponent of 0 as a normal number's. The true value is twice that, less the smallest normal number.
	// For any other exponent, that difference is no less than v.
	subnormal := p.base().newVec()
	p.apply(addFloat, subnormal, v, v)
	p.apply(subFloat, subnormal, subnormal, p.constant(math.Float32bits(0x1p-7)))
	p.apply(minFloat, v, v, subnormal)
	p.apply(andNot, v, isNaN, v)
}
