package kernel

import "unsafe"

// Resize returns a slice of n elements with any contents, reusing s if it is large enough.
// A new one starts on a cache line, since a vector load that straddles two costs double.
// T must hold no pointers.
func Resize[T any](s []T, n int) []T {
	if n <= cap(s) {
		return s[:n]
	}
	const line = 64
	capacity := max(n, cap(s)+cap(s)/4)
	raw := make([]byte, capacity*int(unsafe.Sizeof(s[0]))+line)
	skip := -uintptr(unsafe.Pointer(&raw[0])) % line
	return unsafe.Slice((*T)(unsafe.Pointer(&raw[skip])), capacity)[:n]
}

// Scratch is the working memory of one thread. The zero value is ready.
type Scratch struct {
	floats []float32
	halves []uint16
}

func (s *Scratch) take(n int) []float32 {
	s.floats = Resize(s.floats, n)
	return s.floats
}

// View reinterprets a slice of numbers. Every supported CPU is little-endian.
func View[To, From any](s []From) []To {
	var to To
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), uintptr(len(s))*unsafe.Sizeof(s[0])/unsafe.Sizeof(to))
}

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }
