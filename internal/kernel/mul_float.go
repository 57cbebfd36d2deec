package kernel

import "unsafe"

// floatRows defines a product with float weights: 16 chains of fused multiply-adds, then the fixed tree.
// Vectors can follow that along a row as the file stores it, so float weights are never repacked.
func (p *product) floatRows(s *Scratch) {
	weights := s.take(p.columns)
	for row := p.rows.Start; row < p.rows.End; row++ {
		p.kind.Dequantize(weights, p.from(row))
		for token := p.tokens.Start; token < p.tokens.End; token++ {
			var sums chains
			p.extend(&sums, weights, token, 0)
			p.at(token, row)[0] = sums.total()
		}
	}
}

// extend continues a token's chains with weights that begin at a column.
func (p *product) extend(sums *chains, weights []float32, token, column int) {
	x, width := p.in.floatsOf(token)
	for i, weight := range weights {
		k := uint(column + i)
		sums[k%16] = fma(weight, x[k/16*16*uint(width)+k%16], sums[k%16])
	}
}

const (
	tileStep  = 32   // columns in a step of a tile routine
	chunkRows = 48   // rows whose sums wait in the first-level cache
	blockSize = 1024 // columns of a tile of tokens that stay there beside them
)

// floatTiles computes floatRows with routines, a chunk of rows at a time.
func (p *product) floatTiles(s *Scratch) {
	sums := View[chains](s.take(2 * maxTileTokens * chunkRows * 16))
	tokenTiles := roundUp(p.tokens.Len(), active.tileTokens) / active.tileTokens
	for row := p.rows.Start; row < p.rows.End; row += chunkRows {
		rows := min(chunkRows, p.rows.End-row)
		// With one token, memory sets the pace: read straight through and prefetch closely.
		// With more, fetch the next chunk little by little while this one is worked on.
		block, lead := p.columns, 2*active.tileRows
		if p.tokens.Len() > 1 {
			block, lead = blockSize, chunkRows
		}
		a := tileArgs{ahead: uintptr(unsafe.Pointer(&p.from(row)[0])) + uintptr(lead*p.rowBytes())}
		for token := p.tokens.Start; token < p.tokens.End; token += active.tileTokens {
			_, width := p.in.floatsOf(token)
			a.aheadStep = uintptr(roundUp(active.tileRows*p.kind.RowBytes(tileStep)/active.tilePasses[width], tokenTiles) / tokenTiles)
			p.sumChunk(&a, sums, row, rows, token, block)
			for t := range width {
				fold := elementArgs{dst: pointer(p.at(token+t, row), rows), x: unsafe.Pointer(&sums[t*chunkRows]), count: rows}
				call(active.fold, unsafe.Pointer(&fold))
			}
		}
	}
}

// sumChunk fills the chains of some rows for the tile that starts at a token, a block of columns at a time.
func (p *product) sumChunk(a *tileArgs, sums []chains, row, rows, token, block int) {
	x, width := p.in.floatsOf(token)
	tile, tiled := active.tile[p.kind][width], rows/active.tileRows*active.tileRows
	stepped := p.columns / tileStep * tileStep
	for column := 0; column < stepped; column += block {
		a.inputs, a.steps, a.resume = &x[column*width], min(block, stepped-column)/tileStep, column
		if tiled > 0 {
			a.sums, a.weights = &sums[0], &p.from(row)[p.kind.RowBytes(column)]
			a.pitch, a.tiles = p.rowBytes(), tiled/active.tileRows
			call(tile, unsafe.Pointer(a))
		}
	}
	// A row left over fills a tile by itself.
	spare := sums[maxTileTokens*chunkRows:]
	for r := tiled; r < rows; r++ {
		a.sums, a.weights, a.inputs = &spare[0], &p.from(row + r)[0], &x[0]
		a.pitch, a.tiles, a.steps, a.resume = 0, 1, stepped/tileStep, 0
		call(tile, unsafe.Pointer(a))
		for t := range width {
			sums[t*chunkRows+r] = spare[t*chunkRows]
		}
	}
	if stepped == p.columns {
		return
	}
	var tail [tileStep]float32
	for r := range rows {
		weights := tail[:p.columns-stepped]
		p.kind.Dequantize(weights, p.from(row + r)[p.kind.RowBytes(stepped):])
		for t := range width {
			p.extend(&sums[t*chunkRows+r], weights, token+t, stepped)
		}
	}
}
