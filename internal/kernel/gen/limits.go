package main

import "github.com/verbatim/verbatim/internal/quant"

// readLead is how far ahead of its reading the read routine prefetches, in bytes.
const readLead = 2048

// emitLimits emits the routines that measure the machine.
func emitLimits(m machine) {
	a := m.base()
	a.routine("read", "routines_read", func() {
		x, v := loadArg(m, "elementArgs_x"), a.newVec()
		repeat(m, loadArg(m, "elementArgs_count"), func() {
			for line := 0; line < 256; line += 64 {
				m.prefetch(x.at(readLead + line))
				m.load(v, x.at(line), quant.F32)
			}
			m.addConst(x, 256)
		})
	})
	chains := a.vectors * 3 / 4
	a.routine("spin", "routines_spin", func() {
		sums, factor := a.newVecs(chains), a.newVec()
		zero(m, append(sums, factor)...)
		repeat(m, loadArg(m, "elementArgs_count"), func() {
			for _, sum := range sums {
				m.fma(sum, factor, factor)
			}
		})
	})
	a.entry("routines_spinLanes", chains*a.lanes)
}
