package main

import (
	"cmp"
	"maps"
	"slices"
)

// withPinnedConstants emits body, having put the constants that it uses most in the vectors that it leaves free.
// It finds those by a trial run of body, and counts only what comes from constantOperand and constantVec.
func withPinnedConstants(m machine, body func()) {
	a := m.base()
	uses := map[uint32]int{}
	usedRegs := a.usedRegs
	a.constantUses = uses
	a.peakVecs = a.usedVecs
	a.capture(body)
	a.constantUses = nil
	a.usedRegs = usedRegs

	constants := slices.Sorted(maps.Keys(uses))
	slices.SortStableFunc(constants, func(x, y uint32) int { return cmp.Compare(uses[y], uses[x]) })
	free := a.vectors - a.peakVecs
	a.scope(func() {
		a.pinned = map[uint32]vec{}
		for _, bits := range constants[:min(free, len(constants))] {
			a.pinned[bits] = loadConstant(m, bits)
		}
		body()
		a.pinned = nil
	})
}

// constantOperand returns a constant's vector if it is pinned, and otherwise its address.
func constantOperand(m machine, bits uint32) operand {
	a := m.base()
	if a.constantUses != nil {
		a.constantUses[bits]++
	}
	if v, ok := a.pinned[bits]; ok {
		return v
	}
	return m.constant(bits)
}

// constantVec returns a vector that holds a constant, and that the caller must not change.
func constantVec(m machine, bits uint32) vec {
	if v, ok := constantOperand(m, bits).(vec); ok {
		return v
	}
	return loadConstant(m, bits)
}
