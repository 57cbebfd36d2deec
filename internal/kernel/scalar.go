package kernel

import "math"

// fma returns a*b + c, rounded once.
func fma(a, b, c float32) float32 {
	product, addend := float64(float64(a)*float64(b)), float64(c) // exact
	sum := product + addend
	bits := math.Float64bits(sum)
	if bits&(1<<28-1) != 0 {
		return float32(sum) // not on a tie, so rounding again cannot go wrong
	}
	// Round to odd, with the error that the addition dropped.
	part := sum - product
	lost := (product - (sum - part)) + (addend - part)
	if lost > 0 || lost < 0 {
		if (lost > 0) == (sum > 0) {
			bits++
		} else {
			bits--
		}
	}
	return float32(math.Float64frombits(bits))
}

// chains holds the 16 running sums of a reduction: element i belongs to sum i modulo 16.
type chains [16]float32

// total adds the chains in the one fixed tree: the upper half onto the lower, four times.
func (c *chains) total() float32 {
	a0, a1, a2, a3 := c[0]+c[8], c[1]+c[9], c[2]+c[10], c[3]+c[11]
	a4, a5, a6, a7 := c[4]+c[12], c[5]+c[13], c[6]+c[14], c[7]+c[15]
	return ((a0 + a4) + (a2 + a6)) + ((a1 + a5) + (a3 + a7))
}

const (
	expCut      = -80       // exp is 0 below it, which keeps slow subnormal numbers out
	roundingAdd = 0x1.8p23  // adding it leaves a nearest integer in the low bits
	ln2High     = 0x1.63p-1 // so short that its product with an exponent is exact
	ln2Low      = math.Ln2 - ln2High
	signBit     = 1 << 31
)

// exp returns e to the x, for x <= 0, to within three units in the last place.
func exp(x float32) float32 {
	if x < expCut {
		return 0
	}
	rounded := fma(x, math.Log2E, roundingAdd)
	n := rounded - roundingAdd
	r := fma(n, -ln2Low, fma(n, -ln2High, x))
	p := float32(1.0 / 720)
	for _, coefficient := range [...]float32{1.0 / 120, 1.0 / 24, 1.0 / 6, 1.0 / 2, 1, 1} {
		p = fma(p, r, coefficient)
	}
	return float32(p * math.Float32frombits((math.Float32bits(rounded)+127)<<23))
}

// sigmoid returns 1/(1+exp(-z)) without ever raising e to a positive power.
func sigmoid(z float32) float32 {
	e := exp(minusMagnitude(z))
	if z < 0 {
		return e / (e + 1)
	}
	return 1 / (e + 1)
}

// The tanh form of GELU is x*sigmoid(x*(geluLinear + geluCubic*x*x)).
const (
	geluLinear = 2 * math.Sqrt2 / math.SqrtPi
	geluCubic  = 0.044715 * geluLinear
)
