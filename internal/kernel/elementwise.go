package kernel

import (
	"math"
	"unsafe"

	"github.com/verbatim/verbatim/internal/quant"
)

// Each function here hands its whole sixteens to a routine, if there is one, and does the rest by the
// definition. A dst may be the same slice as x.

// run applies a routine to the leading sixteens of x and returns how many elements that covered.
func (a *elementArgs) run(r routine, x []float32) int {
	if a.count = len(x) / 16; r == 0 || a.count == 0 {
		return 0
	}
	a.x = pointer(x, len(x))
	call(r, unsafe.Pointer(a))
	return a.count * 16
}

// pointer returns the start of a slice, after the bounds check that assembly does not make.
func pointer[T any](s []T, length int) unsafe.Pointer {
	return unsafe.Pointer(unsafe.SliceData(s[:length:len(s)]))
}

// Max returns the largest element of x, or NaN if any is NaN or infinite.
func Max(x []float32) float32 {
	var a elementArgs
	largest := float32(math.Inf(-1))
	done := a.run(active.largest, x)
	if done > 0 {
		largest = a.chains[0]
	}
	for _, v := range x[done:] {
		largest = max(largest, v+float32(v*0))
	}
	return largest + 0
}

// Exp sets dst[i] to exp((x[i]-shift)*scale) and returns the sum. It needs x[i] <= shift and scale > 0.
func Exp(dst, x []float32, shift, scale float32) float32 {
	a := elementArgs{dst: pointer(dst, len(x)), shift: shift, scale: scale}
	for i := a.run(active.exp, x); i < len(x); i++ {
		dst[i] = exp((x[i] - shift) * scale)
		a.chains[i%16] += dst[i]
	}
	return a.chains.total()
}

// Mean returns the average of x.
func Mean(x []float32) float32 {
	var a elementArgs
	for i := a.run(active.sum, x); i < len(x); i++ {
		a.chains[i%16] += x[i]
	}
	return a.chains.total() / float32(len(x))
}

// Normalize sets dst to (x-center)*weight over the root of the mean square of x-center plus epsilon.
// That is RMSNorm for a center of 0, and LayerNorm without its bias for a center of Mean(x).
func Normalize(dst, x, weight []float32, center, epsilon float32) {
	a := elementArgs{dst: pointer(dst, len(x)), y: pointer(weight, len(x)), shift: center}
	for i := a.run(active.sumSquares, x); i < len(x); i++ {
		a.chains[i%16] = fma(x[i]-center, x[i]-center, a.chains[i%16])
	}
	a.scale = 1 / float32(math.Sqrt(float64(a.chains.total()/float32(len(x))+epsilon)))
	for i := a.run(active.normalize, x); i < len(x); i++ {
		dst[i] = (x[i] - center) * a.scale * weight[i]
	}
}

// Add adds y to x.
func Add(x, y []float32) {
	a := elementArgs{dst: pointer(x, len(x)), y: pointer(y, len(x))}
	for i := a.run(active.add, x); i < len(x); i++ {
		x[i] += y[i]
	}
}

// Multiply multiplies x by y.
func Multiply(x, y []float32) {
	a := elementArgs{dst: pointer(x, len(x)), y: pointer(y, len(x))}
	for i := a.run(active.multiply, x); i < len(x); i++ {
		x[i] *= y[i]
	}
}

// Scale sets dst to x times a factor.
func Scale(dst, x []float32, factor float32) {
	a := elementArgs{dst: pointer(dst, len(x)), scale: factor}
	for i := a.run(active.scale, x); i < len(x); i++ {
		dst[i] = x[i] * factor
	}
}

// SiLU replaces x with x*sigmoid(x).
func SiLU(x []float32) {
	a := elementArgs{dst: pointer(x, len(x))}
	for i := a.run(active.silu, x); i < len(x); i++ {
		x[i] *= sigmoid(x[i])
	}
}

// GELU replaces x with the tanh form of its GELU.
func GELU(x []float32) {
	a := elementArgs{dst: pointer(x, len(x))}
	for i := a.run(active.gelu, x); i < len(x); i++ {
		x[i] *= sigmoid(fma(x[i]*x[i], geluCubic, geluLinear) * x[i])
	}
}

const largestHalf = 65504

// narrow rounds x to float16, saturating. A NaN stays one.
func narrow(dst []uint16, x []float32) {
	a := elementArgs{dst: pointer(dst, len(x))}
	for i := a.run(active.narrow, x); i < len(x); i++ {
		dst[i] = quant.ToHalf(max(-largestHalf, min(largestHalf, x[i])))
	}
}
