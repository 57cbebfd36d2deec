package kernel

import "unsafe"

// mulFloat is the definition of a product with float weights: 16 chains of fused multiply-adds, added up in the fixed
// tree. SIMD code can do that along a row as the file stores it, so float weights never need to be repacked.
func (p *product) mulFloat(s *Scratch) {
	weights := s.take(p.columns)
	for row := p.rows.Start; row < p.rows.End; row++ {
		p.kind.Dequantize(weights, p.dataFrom(row))
		for token := p.tokens.Start; token < p.tokens.End; token++ {
			var sums chains
			p.accumulate(&sums, weights, token, 0)
			p.dstFrom(token, row)[0] = sums.total()
		}
	}
}

// accumulate adds to sums the products of a token's activations and some weights, the first of which is in firstColumn.
func (p *product) accumulate(sums *chains, weights []float32, token, firstColumn int) {
	x, tileTokens := p.in.tileFloats(token)
	for i, weight := range weights {
		column := uint(firstColumn + i) // unsigned, so that dividing by 16 is a shift
		chain := column % 16
		sums[chain] = fma(weight, x[column/16*16*uint(tileTokens)+chain], sums[chain])
	}
}

// A tile is a few rows by a few tokens, whose chains a routine keeps in registers. The other sizes here keep the data
// that is used again in the CPU's first-level cache. None of them affects a result.
const (
	stepColumns  = 32   // columns that a routine takes in one turn of its loop
	chunkRows    = 48   // rows in a chunk, whose chains stay in the cache until they are complete
	chunkColumns = 1024 // columns of a tile's activations that stay there while all the rows of a chunk use them
)

// mulFloatTiles computes the same as mulFloat with routines, for a chunk of rows and a tile of tokens at a time.
func (p *product) mulFloatTiles(s *Scratch) {
	// The first half is [token][row of the chunk]. The second half is scratch for accumulateLeftoverRow.
	sums := View[chains](s.take(2 * maxTileTokens * chunkRows * 16))

	// With one token, memory bandwidth is the limit: read each row straight through, and prefetch just ahead. With
	// more, prefetch the next chunk little by little while this one is worked on.
	columnsAtOnce := p.columns
	rowsAhead := 2 * active.tileRows
	if p.tokens.Len() > 1 {
		columnsAtOnce = chunkColumns
		rowsAhead = chunkRows
	}
	tokenTiles := divideRoundingUp(p.tokens.Len(), active.tileTokens)
	stepBytes := active.tileRows * p.kind.RowBytes(stepColumns)

	for row := p.rows.Start; row < p.rows.End; row += chunkRows {
		chunk := Range{Start: row, End: min(row+chunkRows, p.rows.End)}
		a := tileArgs{ahead: uintptr(unsafe.Pointer(&p.dataFrom(row)[0])) + uintptr(rowsAhead*p.rowBytes)}
		for token := p.tokens.Start; token < p.tokens.End; token += active.tileTokens {
			_, tileTokens := p.in.tileFloats(token)
			// Each pass of each tile of tokens reads the same weights, and does its share of the prefetching.
			a.aheadStep = uintptr(divideRoundingUp(stepBytes/active.tilePasses[tileTokens], tokenTiles))
			p.accumulateChunk(&a, sums, chunk, token, columnsAtOnce)
			for t := range tileTokens {
				storeTotals(p.dstFrom(token+t, row), sums[t*chunkRows:][:chunk.Len()])
			}
		}
	}
}

// storeTotals sets dst[i] to sums[i].total(), with a routine.
func storeTotals(dst []float32, sums []chains) {
	a := elementArgs{dst: pointer(dst, len(sums)), x: unsafe.Pointer(&sums[0]), count: len(sums)}
	call(active.fold, unsafe.Pointer(&a))
}

// accumulateChunk computes the chains of a chunk of rows, for the tile of tokens that starts at token.
func (p *product) accumulateChunk(a *tileArgs, sums []chains, chunk Range, token, columnsAtOnce int) {
	x, tileTokens := p.in.tileFloats(token)
	tiles := chunk.Len() / active.tileRows
	steppedColumns := p.columns / stepColumns * stepColumns
	if tiles > 0 {
		a.sums = &sums[0]
		a.pitch = p.rowBytes
		a.tiles = tiles
		rows := p.dataFrom(chunk.Start)
		for column := 0; column < steppedColumns; column += columnsAtOnce {
			a.weights = &rows[p.kind.RowBytes(column)]
			a.inputs = &x[column*tileTokens]
			a.steps = min(columnsAtOnce, steppedColumns-column) / stepColumns
			a.resume = column
			call(active.tile[p.kind][tileTokens], unsafe.Pointer(a))
		}
	}
	for r := tiles * active.tileRows; r < chunk.Len(); r++ {
		p.accumulateLeftoverRow(a, sums, chunk, r, token)
	}
	if steppedColumns < p.columns {
		p.accumulateLeftoverColumns(sums, chunk, token, steppedColumns)
	}
}

// accumulateLeftoverRow computes the chains of row r of a chunk, which is past the last whole tile. With a pitch of 0,
// the routine takes this one row for every row of a tile.
func (p *product) accumulateLeftoverRow(a *tileArgs, sums []chains, chunk Range, r, token int) {
	x, tileTokens := p.in.tileFloats(token)
	scratch := sums[maxTileTokens*chunkRows:]
	a.sums = &scratch[0]
	a.pitch = 0
	a.tiles = 1
	a.weights = &p.dataFrom(chunk.Start + r)[0]
	a.inputs = &x[0]
	a.steps = p.columns / stepColumns
	a.resume = 0
	call(active.tile[p.kind][tileTokens], unsafe.Pointer(a))
	for t := range tileTokens {
		sums[t*chunkRows+r] = scratch[t*chunkRows]
	}
}

// accumulateLeftoverColumns adds the columns from firstColumn on, which are too few for a step, by the definition.
func (p *product) accumulateLeftoverColumns(sums []chains, chunk Range, token, firstColumn int) {
	_, tileTokens := p.in.tileFloats(token)
	var buffer [stepColumns]float32
	weights := buffer[:p.columns-firstColumn]
	for r := range chunk.Len() {
		p.kind.Dequantize(weights, p.dataFrom(chunk.Start + r)[p.kind.RowBytes(firstColumn):])
		for t := range tileTokens {
			p.accumulate(&sums[t*chunkRows+r], weights, token+t, firstColumn)
		}
	}
}
