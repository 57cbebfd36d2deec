package kernel

import "math"

// These follow the pattern of elementwise.go. The bounded ones add x*0, so that a value which is not
// finite comes out as NaN on every CPU and is not hidden.

// MultiplyAdd adds x times y to dst, rounding once.
func MultiplyAdd(dst, x, y []float32) {
	a := elementArgs{dst: pointer(dst, len(x)), y: pointer(y, len(x))}
	for i := a.run(active.multiplyAdd, x); i < len(x); i++ {
		dst[i] = fma(x[i], y[i], dst[i])
	}
}

// Sigmoid replaces x with 1/(1+exp(-x)).
func Sigmoid(x []float32) {
	a := elementArgs{dst: pointer(x, len(x))}
	for i := a.run(active.sigmoid, x); i < len(x); i++ {
		x[i] = float32(x[i]*0) + sigmoid(x[i])
	}
}

// SoftCap replaces x with limit*tanh(x/limit).
func SoftCap(x []float32, limit float32) {
	a := elementArgs{dst: pointer(x, len(x)), shift: 2 / limit, scale: limit}
	for i := a.run(active.softCap, x); i < len(x); i++ {
		e := exp(minusMagnitude(x[i] * a.shift))
		tanh := math.Float32frombits(math.Float32bits((1-e)/(e+1)) ^ math.Float32bits(x[i])&signBit)
		x[i] = fma(tanh, limit, x[i]*0)
	}
}

// Decay returns exp(rate*softplus(x)), for a rate that is not positive.
func Decay(rate, x float32) float32 {
	softplus := max(x, 0) + float32(Log(1+float64(exp(minusMagnitude(x)))))
	return exp(rate*softplus) + float32(x*0)
}

func minusMagnitude(x float32) float32 { return math.Float32frombits(math.Float32bits(x) | signBit) }
