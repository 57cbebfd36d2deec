package quant

import (
	"encoding/binary"
	"math"
)

// Quantize writes src, a whole number of blocks, as Q8_0 or Q4_0, with the values that llama.cpp's
// quantiser gives. A block with a NaN or an infinity gets a scale that is not finite.
func (t Type) Quantize(dst []byte, src []float32) {
	for ; len(src) > 0; dst, src = dst[t.BlockBytes():], src[32:] {
		switch t {
		case Q8_0:
			encodeQ8((*[34]byte)(dst), (*[32]float32)(src))
		case Q4_0:
			encodeQ4((*[18]byte)(dst), (*[32]float32)(src))
		default:
			panic("quant: no quantiser for " + t.String())
		}
	}
}

func encodeQ8(dst *[34]byte, src *[32]float32) {
	inverse := putScale(dst[:], math.Float32frombits(largestMagnitude(src))/127)
	for i, x := range src {
		// Doubling is exact, and turns rounding half away from zero into integer arithmetic.
		twice := int32(2 * float32(x*inverse))
		dst[2+i] = byte((twice + 1 + twice>>31) >> 1)
	}
}

func encodeQ4(dst *[18]byte, src *[32]float32) {
	largest, first := largestMagnitude(src), 0
	for math.Float32bits(src[first])&^signBit != largest {
		first++
	}
	extreme := src[first]
	if extreme == 0 {
		extreme = 0 // a block of zeros has one encoding, whatever their signs
	}
	inverse := putScale(dst[:], extreme/-8)
	for i := range 16 {
		low := min(15, int32(float32(src[i]*inverse)+8.5))
		high := min(15, int32(float32(src[i+16]*inverse)+8.5))
		dst[2+i] = byte(low | high<<4)
	}
}

const signBit = 1 << 31

// largestMagnitude compares bit patterns, so that a NaN wins on every CPU.
func largestMagnitude(src *[32]float32) uint32 {
	var largest uint32
	for _, x := range src {
		largest = max(largest, math.Float32bits(x)&^signBit)
	}
	return largest
}

// putScale stores a block's scale and returns its inverse, or 0 if that is not finite: CPUs differ
// in how they convert an infinity to an integer, and the stored scale is then zero anyway.
func putScale(dst []byte, scale float32) float32 {
	binary.LittleEndian.PutUint16(dst, ToHalf(scale))
	if inverse := 1 / scale; !math.IsInf(float64(inverse), 0) {
		return inverse
	}
	return 0
}
