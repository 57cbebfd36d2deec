package kernel

import (
	"unsafe"

	"github.com/verbatim/verbatim/internal/quant"
)

// This file is the interface to the generated assembly. The assembly finds the fields of these structs by name, through
// go_asm.h, so a field that is renamed here must be renamed in gen too.
//
// In the arguments of routines, a pitch is a stride in bytes. ahead is the next address to prefetch: it is a uintptr
// because it may be past the end of the data, which a prefetch allows and a Go pointer does not.

// A routine is the address of generated code that takes a pointer to its arguments. It is 0 if there is no such code.
type routine uintptr

// routines is the table that the generator fills in for each vector width. It does so in the order of these fields.
type routines struct {
	panelRows            int                    // rows in a panel of block weights
	tileRows, tileTokens int                    // the size of a full tile of a float product
	tilePasses           [maxTileTokens + 1]int // by tokens: how many passes a tile routine makes over its rows
	outerRows            int                    // rows that mulFloatOuter takes at once
	queries              int                    // the most queries that an attention routine takes at once
	lanes                int                    // floats in a vector

	// These take elementArgs, and serve the functions of elementwise.go, gates.go and activations.go.
	largest, exp, sum, sumSquares, normalize, add, multiply, scale, silu, gelu, narrow routine
	multiplyAdd, sigmoid, softCap, exactGELU, squaredReLU, clampedSwiGLU               routine

	delta, scan routine // take deltaArgs
	fold        routine // takes elementArgs; for storeTotals
	quantize    routine // takes quantizeArgs

	rotateHalves, rotateNeighbours routine // take rotateArgs

	// The arrays here are indexed by the weights' type.
	tile       [quant.TypeLimit][maxTileTokens + 1]routine // takes tileArgs; also indexed by the number of tokens
	widen      [quant.TypeLimit]routine                    // takes outerArgs; transposes rows into float32 sheets
	outer      routine                                     // takes outerArgs; computes one chain, for any type
	panel      [quant.TypeLimit]routine                    // takes panelArgs; multiplies a panel by some tokens
	interleave [quant.TypeLimit]routine                    // takes panelArgs; makes a panel

	// These take pageArgs. They are indexed by the cache's type, F32 or F16, and by the number of queries.
	scores [2][maxQueries + 1]routine // for Head.scoreKeys
	mix    [2][maxQueries + 1]routine // for Head.sumValues

	// These take lowRankArgs, and are indexed by the weights' type, F32 or F16.
	lowRankOne    [2]routine // for a strip by one token
	lowRankNarrow [2]routine // for a strip by tileTokens
	lowRankWide   [2]routine // for outerRows by tileTokens

	// These take elementArgs, and serve the functions of limits.go.
	read, spin routine
	spinLanes  int // multiply-adds in one turn of spin's loop
}

// byteRoutines multiply bytes. Instruction sets of the same vector width differ only in these.
type byteRoutines struct {
	tokenLoops tokenLoops
	// oneToken, if it is not 0 for a type, takes the place of the panel routine when the input has only one token.
	oneToken [quant.TypeLimit]routine
	// inPlace, if it is not 0, does the same as oneToken but reads rows. It uses weights as scratch.
	inPlace [quant.TypeLimit]routine
}

// tokenLoops holds, by the weights' type, the inner loop that the panel routine calls.
type tokenLoops [quant.TypeLimit]routine

// amxRoutines multiply many tokens by a panel with Intel's matrix instructions.
type amxRoutines struct {
	withTiles  routine    // takes panelArgs, and runs its panel routine
	tokenLoops tokenLoops // 0 for a type that gains nothing
}

// These are the largest tileTokens and queries of any instruction set.
const (
	maxTileTokens = 6
	maxQueries    = 8
)

type elementArgs struct {
	dst, x, y    unsafe.Pointer
	count        int // turns of the routine's loop, at least 1; a turn is 16 elements in the elementwise routines
	shift, scale float32
	chains       chains // receives the chains of a sum
}

type deltaArgs struct {
	state, query, key, x unsafe.Pointer
	strips               int // of StripWidth value dimensions
	rows                 int // the key's dimensions
	decay, beta          float32
}

type quantizeArgs struct {
	dst           *inputBlock
	x             *float32
	blocks        int
	pitch         int     // from one block of dst to the next
	group, offset int     // of the inputFormat
	minusOffset   float32 // -offset
}

type rotateArgs struct {
	x, y, cos, sin unsafe.Pointer
	vectors        int
}

type tileArgs struct {
	sums      *chains // [token][chunkRows]
	weights   *byte
	inputs    *float32 // [column/16][token][column%16]
	pitch     int      // from one row of weights to the next
	tiles     int      // of tileRows rows each
	steps     int      // of stepColumns columns each
	resume    int      // 0 starts the sums from zero, and anything else adds to them
	ahead     uintptr  // the routine advances it
	aheadStep uintptr  // how far ahead moves with each step
}

type outerArgs struct {
	weights    *byte
	sheets     *float32 // [chain][column/16][row]; outer takes the sheet of one chain
	inputs     *float32 // one chain's activations: [tile][column/16][token]
	sums       *float32 // the first free level of the stack: [token][row]
	pitch      int      // from one row of weights to the next
	sheetPitch int      // from one sheet to the next
	levelPitch int      // from one level of the stack to the next older one
	tiles      int      // of tileTokens tokens each
	steps      int      // of stepColumns columns each
	waiting    int      // how many entries to take off the stack and add to this chain
	ahead      uintptr  // outer advances it
	aheadStep  int      // how far ahead moves with each step
}

type panelArgs struct {
	dst        *float32       // [token][row]
	rows       *byte          // the rows as the file stores them, for interleave to read
	weights    *byte          // the panel
	rowPitch   int            // from one of rows to the next
	ahead      uintptr        // interleave advances it
	aheadStep  int            // how far ahead moves with each block of the product; interleave sets it
	inputs     *inputBlock    // [column/32][token]
	sums       unsafe.Pointer // scratch for the running sums: [token][row]
	spill      unsafe.Pointer // scratch of spillFloats floats
	blocks     int            // in each row
	resume     int            // 0 starts the sums from zero, and 1 adds to those in sums
	tokens     int            // at most TokenGrain
	dstPitch   int            // from one token of dst to the next
	inputPitch int            // from 32 columns of inputs to the next 32
	codebook   *uint32        // the entries, for a type that has them
	tokenLoop  routine
	panel      routine        // for withTiles to run
	products   unsafe.Pointer // scratch for AMX, of the size of sums
	lastInputs *inputBlock    // those of the last 32 columns
}

type pageArgs struct {
	dst         *float32 // a row for each query
	factors     *float32 // a row for each query: the query itself for scores, or its weights for mix
	pages       *[]byte  // the first element of a slice of pages
	offset      int      // of the keys or the values within each page
	count       int      // pages to read
	lead        int      // bytes from a page's element of that slice to the element of the page to prefetch
	leading     int      // how many more pages have a page to prefetch; the routine counts it down
	steps       int      // lines to read in each page but the last
	lastSteps   int      // lines to read in the last page
	dstPitch    int
	factorPitch int
}

type lowRankArgs struct {
	dst        *float32 // [token][row]; the routine advances it
	weights    *byte    // [strip][column][lane]
	inputs     *float32 // [token][column]
	tiles      int      // each of the routine's own number of strips
	columns    int
	stripPitch int // from one strip of weights to the next
	dstPitch   int // from one token of dst to the next
	inputPitch int // likewise
}
