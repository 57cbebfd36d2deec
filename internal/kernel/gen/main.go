// Command gen writes the assembly files of the kernel package. Run it with go generate.
//
// Each routine is described once, by a Go function such as emitTile or emitPanel. That function calls methods of the
// machine interface (machine.go), which x86.go and neon.go implement by writing instructions. So the Go code here runs
// when the assembly is generated: a Go loop is unrolled, and a Go condition picks which instructions to write. The
// helpers repeat, unrolled and unlessEqual write loops and branches that run in the routine itself.
//
// A routine takes a pointer to a struct of arguments, and may overwrite any of the registers that its target lists.
// A string such as "tileArgs_pitch" is the name that go_asm.h gives to the offset of a field of such a struct. The
// structs, and the tables that the routines are entered in, are in the kernel package's routines.go.
//
// Each vector width gets one file of routines. The inner loops of products with block weights get a file for each
// instruction set, since only they use the instructions for dot products of bytes.
package main

import (
	"fmt"
	"log"
	"os"

	"github.com/verbatim/verbatim/internal/quant"
)

func main() {
	routineFiles := map[string]machine{
		"avx2_amd64.s":   newAVX2(),
		"avx512_amd64.s": newAVX512(),
		"neon_arm64.s":   newNEON(),
	}
	for name, m := range routineFiles {
		emitRoutines(m)
		write(name, m)
	}
	tokenLoopFiles := map[string]machine{
		"avx2_loops_amd64.s":         newAVX2(),
		"avxvnni_loops_amd64.s":      newAVX2().withVNNI("avxVNNI"),
		"avx512_loops_amd64.s":       newAVX512(),
		"avx512vnni_loops_amd64.s":   newAVX512().withVNNI("avx512VNNI"),
		"neon_loops_arm64.s":         newNEON().forLoops("neon", baseline),
		"neon_dotprod_loops_arm64.s": newNEON().forLoops("dotProd", dotProduct),
		"neon_i8mm_loops_arm64.s":    newNEON().forLoops("i8mm", matrixMultiply),
	}
	for name, m := range tokenLoopFiles {
		emitTokenLoops(m)
		write(name, m)
	}
	amx := newAVX512()
	emitAMX(amx)
	write("amx_amd64.s", amx)
}

func write(name string, m machine) {
	if err := os.WriteFile(name, m.base().source(), 0o644); err != nil {
		log.Fatal(err)
	}
}

// emitRoutines emits every routine, and fills in a table of the type kernel.routines. It must go in the order of that
// struct's fields, because Go's assembler wants the DATA lines of a symbol in ascending order.
func emitRoutines(m machine) {
	a := m.base()
	a.table = a.name + "Routines"
	a.tableSize = "routines__size"
	emitSizes(a)
	emitElementwise(m)
	a.routine("delta", "routines_delta", func() { emitDelta(m, true) })
	a.routine("scan", "routines_scan", func() { emitDelta(m, false) })
	a.routine("fold", "routines_fold", func() { emitFold(m) })
	a.routine("quantize", "routines_quantize", func() { emitQuantize(m) })
	a.routine("rotateHalves", "routines_rotateHalves", func() { emitRotate(m, true) })
	a.routine("rotateNeighbours", "routines_rotateNeighbours", func() { emitRotate(m, false) })
	emitFloatProducts(m)
	emitBlockProducts(m)
	emitAttention(m)
	emitLowRankProducts(m)
	emitLimits(m)
}

// emitSizes tells the kernel package the sizes that this target's routines work in.
func emitSizes(a *assembler) {
	a.entry("routines_panelRows", a.panelRows())
	a.entry("routines_tileRows", a.tileRows)
	a.entry("routines_tileTokens", a.tileTokens)
	for tokens := 1; tokens <= a.tileTokens; tokens++ {
		a.entry(fmt.Sprintf("routines_tilePasses+8*%d", tokens), tilePasses(a, tokens))
	}
	a.entry("routines_outerRows", a.outerVectors*a.lanes)
	a.entry("routines_queries", a.queries)
	a.entry("routines_lanes", a.lanes)
}

// slotFor returns the offset of a weight type's element in a field of kernel.routines that is indexed by type.
func slotFor(field string, kind quant.Type) string {
	return fmt.Sprintf("routines_%s+8*%d", field, uint8(kind))
}

func emitFloatProducts(m machine) {
	a := m.base()
	for _, kind := range quant.FloatTypes {
		for tokens := 1; tokens <= a.tileTokens; tokens++ {
			slot := fmt.Sprintf("routines_tile+8*(%d*(const_maxTileTokens+1)+%d)", uint8(kind), tokens)
			a.routine(fmt.Sprintf("tile%sx%d", kind, tokens), slot, func() { emitTile(m, kind, tokens) })
		}
	}
	for _, kind := range quant.FloatTypes {
		a.routine("widen"+kind.String(), slotFor("widen", kind), func() { emitWiden(m, kind) })
	}
	a.routine("outer", "routines_outer", func() { emitOuter(m) })
}

func emitBlockProducts(m machine) {
	a := m.base()
	for _, kind := range quant.BlockTypes() {
		a.routine("panel"+kind.String(), slotFor("panel", kind), func() { emitPanel(m, kind.Layout()) })
	}
	for _, kind := range quant.BlockTypes() {
		a.routine("interleave"+kind.String(), slotFor("interleave", kind), func() { emitInterleave(m, kind.Layout()) })
	}
}

func emitAttention(m machine) {
	a := m.base()
	for _, field := range []string{"scores", "mix"} {
		sumPerPage := field == "scores"
		for _, kind := range []quant.Type{quant.F32, quant.F16} {
			for queries := 1; queries <= a.queries; queries++ {
				name := fmt.Sprintf("%s%sx%d", field, kind, queries)
				slot := fmt.Sprintf("routines_%s+8*(%d*(const_maxQueries+1)+%d)", field, uint8(kind), queries)
				a.routine(name, slot, func() { emitPages(m, kind, queries, sumPerPage) })
			}
		}
	}
}

func emitLowRankProducts(m machine) {
	a := m.base()
	for _, shape := range []struct {
		field          string
		strips, tokens int
	}{
		{field: "lowRankOne", strips: 1, tokens: 1},
		{field: "lowRankNarrow", strips: 1, tokens: a.tileTokens},
		{field: "lowRankWide", strips: a.outerVectors, tokens: a.tileTokens},
	} {
		for _, kind := range []quant.Type{quant.F32, quant.F16} {
			emit := func() { emitLowRank(m, kind, shape.strips, shape.tokens) }
			a.routine(shape.field+kind.String(), slotFor(shape.field, kind), emit)
		}
	}
}

// emitTokenLoops emits the routines that multiply bytes, and fills in a table of the type kernel.byteRoutines.
func emitTokenLoops(m machine) {
	a := m.base()
	a.table = a.name + "Loops"
	a.tableSize = "byteRoutines__size"
	emitLoopsByShape(m, "byteRoutines_tokenLoops+", func(codeShape) bool { return true }, m.tokenLoop)
	for _, kind := range quant.BlockTypes() {
		// Look-ups in a codebook take so long that a routine for one token would gain little.
		if l := kind.Layout(); l.Codebook == nil {
			slot := fmt.Sprintf("byteRoutines_oneToken+8*%d", uint8(kind))
			a.routine("oneToken"+kind.String(), slot, func() { emitOneToken(m, l) })
		}
	}
	for _, kind := range quant.BlockTypes() {
		if x, isX86 := m.(*x86); isX86 && readsInPlace(kind.Layout()) {
			slot := fmt.Sprintf("byteRoutines_inPlace+8*%d", uint8(kind))
			a.routine("inPlace"+kind.String(), slot, func() { x.emitInPlace(kind.Layout()) })
		}
	}
}

// emitLoopsByShape emits a loop for each shape of codes that is wanted, and enters it for each weight type of that
// shape in the array at tableOffset.
func emitLoopsByShape(m machine, tableOffset string, wanted func(codeShape) bool, emit func(*panelState)) {
	a := m.base()
	emitted := map[codeShape]string{}
	for _, kind := range quant.BlockTypes() {
		shape := shapeOf(kind.Layout())
		if !wanted(shape) {
			continue
		}
		slot := fmt.Sprintf("%s8*%d", tableOffset, uint8(kind))
		if name, ok := emitted[shape]; ok {
			a.entry(slot, name+"<>(SB)")
			continue
		}
		name := "tokens" + kind.String()
		emitted[shape] = name
		a.routine(name, slot, func() { emit(newPanelState(a, shape)) })
	}
}
