package kernel

import "unsafe"

// These functions apply rotary position embeddings (RoPE). The conversions keep products and sums from being fused.

// RotateHalves turns each pair x[i], x[i+len(cos)] by the angle that has cos[i] and sin[i].
func RotateHalves(x, cos, sin []float32) {
	pairs := len(cos)
	y := x[pairs : 2*pairs]
	a := rotateArgs{y: pointer(y, pairs)}
	for i := a.run(active.rotateHalves, x, cos, sin); i < pairs; i++ {
		first, second := x[i], y[i]
		x[i] = float32(first*cos[i]) - float32(second*sin[i])
		y[i] = float32(second*cos[i]) + float32(first*sin[i])
	}
}

// RotateNeighbours turns each pair x[2i], x[2i+1]. Its angle's cosine must be in both those places of cos. sin must
// have the negated sine in the first, and the sine in the second.
func RotateNeighbours(x, cos, sin []float32) {
	var a rotateArgs
	for i := a.run(active.rotateNeighbours, x, cos, sin); i < len(cos); i += 2 {
		first, second := x[i], x[i+1]
		x[i] = float32(first*cos[i]) + float32(second*sin[i])
		x[i+1] = float32(second*cos[i+1]) + float32(first*sin[i+1])
	}
}

// run applies a routine to as many whole vectors as cos holds, and returns their number of elements.
func (a *rotateArgs) run(r routine, x, cos, sin []float32) (done int) {
	if r == 0 || len(cos) < active.lanes {
		return 0
	}
	a.x = pointer(x, len(cos))
	a.cos = pointer(cos, len(cos))
	a.sin = pointer(sin, len(cos))
	a.vectors = len(cos) / active.lanes
	call(r, unsafe.Pointer(a))
	return a.vectors * active.lanes
}
