package kernel

import "unsafe"

// StripWidth is the number of value dimensions that lie side by side in the state of Delta.
const StripWidth = 32

// Delta is one token's step of the gated delta rule in one head. It replaces the value x, whose length is
// a multiple of StripWidth, with the output. The state is [len(x)/StripWidth][len(key)][StripWidth].
//
// Each value dimension has its own two chains over the key's dimensions: the first recalls what the state
// holds for the key, and the second reads the corrected state with the query.
func Delta(state, query, key, x []float32, decay, beta float32) {
	if active.delta != 0 {
		a := deltaArgs{
			state: pointer(state, len(x)*len(key)), query: pointer(query, len(key)), key: pointer(key, len(key)), x: pointer(x, len(x)),
			strips: len(x) / StripWidth, rows: len(key), decay: decay, beta: beta,
		}
		call(active.delta, unsafe.Pointer(&a))
		return
	}
	for i, value := range x {
		column := state[i/StripWidth*StripWidth*len(key)+i%StripWidth:]
		var recalled, output float32
		for row, k := range key {
			recalled = fma(k, column[row*StripWidth], recalled)
		}
		correction := fma(recalled, -decay, value) * beta
		for row, k := range key {
			s := fma(decay, column[row*StripWidth], k*correction)
			column[row*StripWidth], output = s, fma(s, query[row], output)
		}
		x[i] = output
	}
}
