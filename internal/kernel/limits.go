package kernel

import "unsafe"

// These do no useful work. Timing them gives the limits that a benchmark compares products with.

// Read brings data, a multiple of 256 bytes, from memory as fast as one thread can.
func Read(data []byte) {
	a := elementArgs{x: pointer(data, len(data)), count: len(data) / 256}
	if active.read == 0 {
		Mean(View[float32](data))
		return
	}
	call(active.read, unsafe.Pointer(&a))
}

// SpinMultiplyAdds does some millions of independent multiply-adds in registers, and returns how many.
func SpinMultiplyAdds() int {
	a := elementArgs{count: 1 << 16}
	if active.spin == 0 {
		for i := range a.count {
			a.chains[i%16] = fma(0.1, 0.3, a.chains[i%16])
		}
		return a.count
	}
	call(active.spin, unsafe.Pointer(&a))
	return a.count * active.spinLanes
}
