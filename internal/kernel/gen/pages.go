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
	pages, count := loadArg(m, "pageArgs_pages"), loadArg(m, "pageArgs_count")
	line, ahead, steps := a.newReg(), a.newReg(), a.newReg()
	factors := make([]reg, queries)
	for q := range factors {
		factors[q] = a.newReg()
	}
	width, lineBytes := sheetWidth/a.lanes, kind.RowBytes(sheetWidth)
	sums, factor, loaded := a.newVecs(queries*width), a.newVecs(queries), a.newVec()
	start := func() {
		zero(m, sums...)
		m.loadReg(line, a.arg("pageArgs_factors"))
		spreadPointers(m, factors, line, "pageArgs_factorPitch")
	}
	finish := func() {
		m.loadReg(line, a.arg("pageArgs_dst"))
		m.copyReg(steps, line)
		m.addConst(steps, 4*sheetWidth)
		m.storeReg(a.arg("pageArgs_dst"), steps)
		for q := range queries {
			for i := range width {
				m.store(line.at(i*a.vectorBytes()), sums[q*width+i])
			}
			m.addMem(line, a.arg("pageArgs_dstPitch"))
		}
	}
	addLine := func(l int) {
		for offset := 0; offset < lineBytes; offset += 64 {
			m.prefetch(ahead.at(l*lineBytes + offset))
		}
		for q, from := range factors {
			m.broadcast(factor[q], from.at(4*l))
		}
		for i := range width {
			m.load(loaded, line.at(l*lineBytes+kind.RowBytes(i*a.lanes)), kind)
			for q := range queries {
				m.fma(sums[q*width+i], factor[q], loaded)
			}
		}
	}
	page := func() {
		m.loadReg(line, pages.at(0))
		m.addMem(line, a.arg("pageArgs_offset"))
		m.copyReg(ahead, line)
		m.loadReg(steps, a.arg("pageArgs_leading"))
		unlessEqual(m, steps, 0, func() {
			m.addConst(steps, -1)
			m.storeReg(a.arg("pageArgs_leading"), steps)
			m.copyReg(ahead, pages)
			m.addMem(ahead, a.arg("pageArgs_lead"))
			m.loadReg(ahead, ahead.at(0))
			m.addMem(ahead, a.arg("pageArgs_offset"))
		})
		m.addConst(pages, sliceHeader)
		m.loadReg(steps, a.arg("pageArgs_lastSteps"))
		unlessEqual(m, count, 1, func() { m.loadReg(steps, a.arg("pageArgs_steps")) })
		unrolled(m, steps, a.linesAtOnce, func(lines int) {
			for l := range lines {
				addLine(l)
			}
			for _, from := range factors {
				m.addConst(from, 4*lines)
			}
			m.addConst(line, lines*lineBytes)
			m.addConst(ahead, lines*lineBytes)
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
