package main

import "github.com/verbatim/verbatim/internal/quant"

const (
	sheetWidth  = 32
	sliceHeader = 24
)

// emitPages serves both halves of attention: for each query it adds up the lines of a sheet in each
// page, each times a factor. Scores are stored page by page; a mix of values runs on through all pages.
func emitPages(m machine, kind quant.Type, queries int, perPage bool) {
	a := m.base()
	pages, count, dst := loadArg(m, "pageArgs_pages"), loadArg(m, "pageArgs_count"), loadArg(m, "pageArgs_dst")
	line, ahead, steps := a.newReg(), a.newReg(), a.newReg()
	factors := make([]reg, queries)
	for q := range factors {
		factors[q] = a.newReg()
	}
	width := sheetWidth / a.lanes
	sums, factor, loaded := a.newVecs(queries*width), a.newVecs(queries), a.newVec()
	start := func() {
		zero(m, sums...)
		m.loadReg(line, a.arg("pageArgs_factors"))
		spreadPointers(m, factors, line, "pageArgs_factorPitch")
	}
	finish := func() {
		m.copyReg(line, dst)
		for q := range queries {
			for i := range width {
				m.store(line.at(i*a.vectorBytes()), sums[q*width+i])
			}
			m.addMem(line, a.arg("pageArgs_dstPitch"))
		}
		m.addConst(dst, 4*sheetWidth)
	}
	page := func() {
		m.loadReg(line, pages.at(0))
		m.addMem(line, a.arg("pageArgs_offset"))
		m.addConst(pages, sliceHeader)
		m.loadReg(steps, a.arg("pageArgs_lastSteps"))
		m.copyReg(ahead, line)
		unlessEqual(m, count, 1, func() {
			m.loadReg(steps, a.arg("pageArgs_steps"))
			m.loadReg(ahead, pages.at(0))
			m.addMem(ahead, a.arg("pageArgs_offset"))
		})
		repeat(m, steps, func() {
			for offset := 0; offset < kind.RowBytes(sheetWidth); offset += 64 {
				m.prefetch(ahead.at(offset))
			}
			for q, from := range factors {
				m.broadcast(factor[q], from.at(0))
				m.addConst(from, 4)
			}
			for i := range width {
				m.load(loaded, line.at(kind.RowBytes(i*a.lanes)), kind)
				for q := range queries {
					m.fma(sums[q*width+i], factor[q], loaded)
				}
			}
			m.addConst(line, kind.RowBytes(sheetWidth))
			m.addConst(ahead, kind.RowBytes(sheetWidth))
		})
	}

	if perPage {
		repeat(m, count, func() { start(); page(); finish() })
		return
	}
	start()
	repeat(m, count, page)
	finish()
}
