package kernel

import (
	"unsafe"

	"github.com/verbatim/verbatim/internal/quant"
)

const (
	// PageTokens is the number of positions in a page of keys and values.
	PageTokens = 32
	// sheetWidth is the length of a line of keys or values: positions of one dimension for keys,
	// and dimensions of one position for values. Either way, a lane is an output.
	sheetWidth = PageTokens
)

// Head says where one head's keys and values lie in each page of a sequence.
type Head struct {
	Type   quant.Type // F16 or F32
	Size   int        // dimensions
	Offset int        // bytes from the start of a page
}

// Bytes returns the room that the head takes in a page.
func (h Head) Bytes() int { return (h.Size + roundUp(h.Size, sheetWidth)) * h.lineBytes() }

func (h Head) lineBytes() int { return h.Type.RowBytes(sheetWidth) }

// valuesAt returns the offset of the sheet of values that starts at a dimension.
func (h Head) valuesAt(dimension int) int { return h.Offset + (h.Size+dimension)*h.lineBytes() }

// Store writes the key and value of a position to its page.
func (h Head) Store(page []byte, position int, key, value []float32, s *Scratch) {
	page, slot := page[h.Offset:][:h.Bytes()], position%PageTokens
	if h.Type == quant.F32 {
		scatter(View[float32](page), slot, key[:h.Size], value[:h.Size])
		return
	}
	s.halves = Resize(s.halves, 2*h.Size)
	narrow(s.halves[:h.Size], key[:h.Size])
	narrow(s.halves[h.Size:], value[:h.Size])
	scatter(View[uint16](page), slot, s.halves[:h.Size], s.halves[h.Size:])
}

func scatter[T any](page []T, slot int, key, value []T) {
	for dimension, k := range key {
		page[dimension*sheetWidth+slot] = k
	}
	for dimension := 0; dimension < len(value); dimension += sheetWidth {
		line := page[(len(key)+dimension+slot)*sheetWidth:][:sheetWidth]
		clear(line[copy(line, value[dimension:]):])
	}
}

// grid is rows of floats, a stride apart.
type grid struct {
	data   []float32
	stride int
}

func (g grid) from(row, column int) grid { return grid{g.data[row*g.stride+column:], g.stride} }

// every returns each nth row.
func (g grid) every(n int) grid { return grid{g.data, n * g.stride} }

// score multiplies queries with the keys of some positions: one chain over the dimensions for each pair.
// Routines also fill the rest of the last page's line, with whatever its stale keys give.
func (h Head) score(dst, queries grid, count int, pages [][]byte, positions int) {
	if active.queries > 0 {
		a := pageArgs{offset: h.Offset, steps: h.Size, lastSteps: h.Size}
		a.run(&active.scores[h.Type], h, dst, queries, count, pages, positions)
		return
	}
	for row := range count {
		for position := range positions {
			keys := pages[position/PageTokens][h.Offset:]
			var sum float32
			for dimension, q := range queries.data[row*queries.stride:][:h.Size] {
				sum = fma(q, h.Type.Float(keys, dimension*sheetWidth+position%PageTokens), sum)
			}
			dst.data[row*dst.stride+position] = sum
		}
	}
}

// mix weighs one sheet of the values of some positions: one chain over the positions for each output.
func (h Head) mix(dst, weights grid, count int, pages [][]byte, positions, dimension int) {
	offset := h.valuesAt(dimension)
	if active.queries > 0 {
		a := pageArgs{offset: offset, steps: PageTokens, lastSteps: (positions-1)%PageTokens + 1}
		a.run(&active.mix[h.Type], h, dst, weights, count, pages, positions)
		return
	}
	for row := range count {
		for lane := range sheetWidth {
			var sum float32
			for position, weight := range weights.data[row*weights.stride:][:positions] {
				sum = fma(weight, h.Type.Float(pages[position/PageTokens][offset:], position%PageTokens*sheetWidth+lane), sum)
			}
			dst.data[row*dst.stride+lane] = sum
		}
	}
}

// pageLead is how far ahead attention prefetches, in bytes that it reads.
const pageLead = 8192

// run shares the queries evenly among as few calls as the registers allow. It prefetches past the
// positions, into the rest of the pages.
func (a *pageArgs) run(byQueries *[maxQueries + 1]routine, h Head, dst, factors grid, queries int, pages [][]byte, positions int) {
	a.count = roundUp(positions, PageTokens) / PageTokens
	a.pages, a.dstPitch, a.factorPitch = &pages[:a.count][0], 4*dst.stride, 4*factors.stride
	lead := max(1, min(pageLead/(a.steps*h.lineBytes()), len(pages)/4))
	a.lead = lead * int(unsafe.Sizeof(pages[0]))
	for query, calls := 0, callsFor(queries); calls > 0; calls-- {
		n := (queries - query) / calls
		a.dst, a.factors, a.leading = &dst.data[query*dst.stride], &factors.data[query*factors.stride], len(pages)-lead
		call(byQueries[n], unsafe.Pointer(a))
		query += n
	}
}

// callsFor returns how many times some queries read the same keys or values.
func callsFor(queries int) int {
	atOnce := max(active.queries, 1)
	return roundUp(queries, atOnce) / atOnce
}
