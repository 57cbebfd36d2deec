package kernel

import (
	"unsafe"

	"github.com/verbatim/verbatim/internal/quant"
)

// This file is the interface to the generated assembly, which finds these fields by name.

// routine is the address of generated code that takes a pointer to its arguments. Zero is none.
type routine uintptr

// routines is the table that the generator fills for each vector width.
type routines struct {
	panelRows            int // rows in a panel of block weights
	tileRows, tileTokens int // the largest tile of a float product
	tilePasses           [maxTileTokens + 1]int
	outerRows            int // rows in a float product of many tokens
	queries              int // the most queries that attention takes at once

	largest, exp, sum, sumSquares, normalize, add, multiply, scale, silu, gelu, narrow routine // elementArgs

	multiplyAdd, sigmoid, softCap routine // elementArgs
	delta                         routine // deltaArgs

	fold       routine                                     // elementArgs
	quantize   routine                                     // quantizeArgs
	tile       [quant.TypeLimit][maxTileTokens + 1]routine // tileArgs, by type and tokens
	widen      [quant.TypeLimit]routine                    // outerArgs
	outer      routine                                     // outerArgs
	panel      [quant.TypeLimit]routine                    // panelArgs
	interleave [quant.TypeLimit]routine                    // panelArgs
	scores     [2][maxQueries + 1]routine                  // pageArgs, by F32 or F16 and queries
	mix        [2][maxQueries + 1]routine                  // pageArgs

	read, spin routine // elementArgs
	spinLanes  int     // multiply-adds in a turn of spin
}

// tokenLoops holds the inner loop that each type's panel routine calls. Only these differ between
// instruction sets of one width.
type tokenLoops [quant.TypeLimit]routine

const (
	maxTileTokens = 6
	maxQueries    = 8
)

type elementArgs struct {
	dst, x, y    unsafe.Pointer
	count        int // in sixteens, at least one
	shift, scale float32
	chains       chains
}

type deltaArgs struct {
	state, query, key, x unsafe.Pointer
	strips, rows         int
	decay, beta          float32
}

type quantizeArgs struct {
	dst           *inputBlock
	x             *float32
	blocks, pitch int // every pitch is in bytes
	group, offset int // of the blockForm
	minusOffset   float32
}

type tileArgs struct {
	sums             *chains // [token][chunkRows]
	weights          *byte
	inputs           *float32 // [column/16][token][16]
	pitch            int
	tiles, steps     int     // a step is 32 columns
	resume           int     // nonzero to continue the sums, not start them
	ahead, aheadStep uintptr // what to prefetch, and how far each step moves that on
}

type outerArgs struct {
	weights                       *byte
	sheets                        *float32 // [chain][column/16][row]
	inputs                        *float32 // [tile][column/16][token]
	sums                          *float32 // [token][row]; the sums that wait follow, a level apart
	pitch, sheetPitch, levelPitch int
	tiles, steps, waiting         int
	ahead                         uintptr
	aheadStep                     int
}

type panelArgs struct {
	dst                  *float32
	rows, weights        *byte // as stored, and as a panel
	rowPitch             int
	ahead                uintptr     // what to prefetch
	aheadStep            int         // how far that moves with each block of the product
	inputs               *inputBlock // [column/32][token]
	sums, spill          unsafe.Pointer
	blocks, tokens       int
	dstPitch, inputPitch int
	tokenLoop            routine
}

type pageArgs struct {
	dst, factors          *float32
	pages                 *[]byte
	offset                int // of the keys or values within each page
	count                 int // pages
	lead, leading         int // how far on in pages, in bytes, is the one to prefetch, and for how many pages there is one
	steps, lastSteps      int // for each page but the last, and for that one
	dstPitch, factorPitch int
}
