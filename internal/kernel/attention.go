package kernel

import (
	"math"
	"unsafe"

	"github.com/verbatim/verbatim/internal/quant"
)

const (
	// PageTokens is the number of positions in a page of keys and values.
	PageTokens = 32
	// segmentTokens is the length of one chain of attention output.
	segmentTokens = 256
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

// Queries are the queries of consecutive positions that share one head of keys and values.
type Queries struct {
	Data, Out       []float32 // a position's heads lie together, in Out as in Data
	Stride          int       // from one position to the next in Data
	OutStride       int
	Gap             int // floats that follow each head in Data
	Heads           int
	Position, Count int
	Window          int     // how many positions a query sees, its own included; 0 for all
	Scale           float32 // of the scores
}

// oldest returns the first position that query t sees.
func (q *Queries) oldest(t int) int {
	if q.Window == 0 {
		return 0
	}
	return max(0, q.Position+t+1-q.Window)
}

// reads returns the positions of a segment that query t reads, if any: those it sees, and with a weight
// of zero the earlier ones of their first page.
func (q *Queries) reads(t, segment int) Range {
	return Range{max(segment, q.oldest(t)&^(PageTokens-1)), min(segment+segmentTokens, q.Position+t+1)}
}

// Origin returns a position at or before all that the queries read. Counting pages and positions from
// there changes no result.
func (q *Queries) Origin() int { return q.oldest(0) &^ (segmentTokens - 1) }

// Attend computes causal attention. Several positions are taken together only so that they meet each
// segment of keys and values while it is in the cache: their arithmetic is separate.
func (h Head) Attend(pages [][]byte, q Queries, s *Scratch) {
	end, rows := q.Position+q.Count, q.Count*q.Heads
	stride, size := roundUp(end, PageTokens)+16, roundUp(h.Size, sheetWidth) // the extra line spreads rows over cache sets
	scratch := s.take(rows*(stride+size+1) + q.Heads*size)
	scores, scratch := scratch[:rows*stride], scratch[rows*stride:]
	outputs, scratch := scratch[:rows*size], scratch[rows*size:]
	part, totals := scratch[:q.Heads*size], scratch[q.Heads*size:]

	for first := 0; first < end; first += segmentTokens {
		for t := range q.Count {
			if r := q.reads(t, first); r.Len() > 0 {
				h.score(grid{scores[t*q.Heads*stride+r.Start:], stride}, grid{q.Data[t*q.Stride:], h.Size + q.Gap}, q.Heads, pages[r.Start/PageTokens:], r.Len())
			}
		}
	}
	for row := range rows {
		totals[row] = softmaxWeights(scores[row*stride:], Range{q.oldest(row / q.Heads), q.Position + row/q.Heads + 1}, q.Scale)
	}
	clear(outputs)
	for first := 0; first < end; first += segmentTokens {
		for t := range q.Count {
			r := q.reads(t, first)
			if r.Len() <= 0 {
				continue
			}
			for dimension := 0; dimension < size; dimension += sheetWidth {
				h.mix(grid{part[dimension:], size}, grid{scores[t*q.Heads*stride+r.Start:], stride}, q.Heads, pages[r.Start/PageTokens:], r.Len(), dimension)
			}
			Add(outputs[t*len(part):][:len(part)], part)
		}
	}
	for row := range rows {
		Scale(q.Out[row/q.Heads*q.OutStride+row%q.Heads*h.Size:], outputs[row*size:][:h.Size], 1/totals[row])
	}
}

// softmaxWeights turns some scores of a row into weights under their maximum, and returns their sum, which
// is NaN if a score is not finite. It pads the row with neutral values so that routines cover all of it.
func softmaxWeights(scores []float32, seen Range, scale float32) float32 {
	first, end := seen.Start&^(PageTokens-1), roundUp(seen.End, 16)
	before, after := scores[first:seen.Start], scores[seen.End:end]
	fill(before, scores[seen.Start])
	fill(after, scores[seen.Start])
	scores = scores[first:end]
	largest := Max(scores)
	if math.IsNaN(float64(largest)) {
		return largest
	}
	fill(before, float32(math.Inf(-1)))
	fill(after, float32(math.Inf(-1)))
	return Exp(scores, scores, largest, scale)
}

func fill(x []float32, value float32) {
	for i := range x {
		x[i] = value
	}
}

// grid is rows of floats, a stride apart.
type grid struct {
	data   []float32
	stride int
}

// score multiplies queries with the keys of some positions: one chain over the dimensions for each pair.
// Routines also fill the rest of the last page's line, with whatever its stale keys give.
func (h Head) score(dst, queries grid, heads int, pages [][]byte, positions int) {
	if active.queries > 0 {
		a := pageArgs{offset: h.Offset, steps: h.Size, lastSteps: h.Size}
		a.run(&active.scores[h.Type], dst, queries, heads, pages, positions)
		return
	}
	for head := range heads {
		for position := range positions {
			keys := pages[position/PageTokens][h.Offset:]
			var sum float32
			for dimension, q := range queries.data[head*queries.stride:][:h.Size] {
				sum = fma(q, h.Type.Float(keys, dimension*sheetWidth+position%PageTokens), sum)
			}
			dst.data[head*dst.stride+position] = sum
		}
	}
}

// mix weighs one sheet of the values of some positions: one chain over the positions for each output.
func (h Head) mix(dst, weights grid, heads int, pages [][]byte, positions, dimension int) {
	offset := h.valuesAt(dimension)
	if active.queries > 0 {
		a := pageArgs{offset: offset, steps: PageTokens, lastSteps: (positions-1)%PageTokens + 1}
		a.run(&active.mix[h.Type], dst, weights, heads, pages, positions)
		return
	}
	for head := range heads {
		for lane := range sheetWidth {
			var sum float32
			for position, weight := range weights.data[head*weights.stride:][:positions] {
				sum = fma(weight, h.Type.Float(pages[position/PageTokens][offset:], position%PageTokens*sheetWidth+lane), sum)
			}
			dst.data[head*dst.stride+lane] = sum
		}
	}
}

// run shares the heads evenly among as few calls as the registers allow.
func (a *pageArgs) run(byQueries *[maxQueries + 1]routine, dst, factors grid, heads int, pages [][]byte, positions int) {
	a.count = roundUp(positions, PageTokens) / PageTokens
	a.pages, a.dstPitch, a.factorPitch = &pages[:a.count][0], 4*dst.stride, 4*factors.stride
	for head, calls := 0, roundUp(heads, active.queries)/active.queries; calls > 0; calls-- {
		n := (heads - head) / calls
		a.dst, a.factors = &dst.data[head*dst.stride], &factors.data[head*factors.stride]
		call(byQueries[n], unsafe.Pointer(a))
		head += n
	}
}
