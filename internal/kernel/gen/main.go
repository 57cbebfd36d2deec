// Command gen writes the kernel package's assembly. Each routine is described once, against the
// machine interface, and emitted for every vector width.
package main

import (
	"fmt"
	"log"
	"os"

	"github.com/verbatim/verbatim/internal/quant"
)

func main() {
	for name, m := range map[string]machine{
		"avx2_amd64.s": newAVX2(), "avx512_amd64.s": newAVX512(), "neon_arm64.s": newNEON(),
	} {
		emitRoutines(m)
		write(name, m)
	}
	for name, m := range map[string]machine{
		"avx2_loops_amd64.s":         newAVX2(),
		"avxvnni_loops_amd64.s":      newAVX2().withVNNI("avxVNNI"),
		"avx512_loops_amd64.s":       newAVX512(),
		"avx512vnni_loops_amd64.s":   newAVX512().withVNNI("avx512VNNI"),
		"neon_loops_arm64.s":         newNEON().forLoops("neon", baseline),
		"neon_dotprod_loops_arm64.s": newNEON().forLoops("dotProd", dotProduct),
		"neon_i8mm_loops_arm64.s":    newNEON().forLoops("i8mm", matrixMultiply),
	} {
		emitTokenLoops(m)
		write(name, m)
	}
}

func write(name string, m machine) {
	if err := os.WriteFile(name, m.base().source(), 0o644); err != nil {
		log.Fatal(err)
	}
}

// emitRoutines fills a table of the kernel package's type routines, in the order of its fields, as the
// assembler requires.
func emitRoutines(m machine) {
	a := m.base()
	a.table, a.tableSize = a.name+"Routines", "routines__size"
	a.entry("routines_panelRows", a.panelVectors*a.lanes)
	a.entry("routines_tileRows", a.tileRows)
	a.entry("routines_tileTokens", a.tileTokens)
	for tokens := 1; tokens <= a.tileTokens; tokens++ {
		a.entry(fmt.Sprintf("routines_tilePasses+8*%d", tokens), tilePasses(a, tokens))
	}
	a.entry("routines_outerRows", a.outerVectors*a.lanes)
	a.entry("routines_queries", a.queries)

	emitElementwise(m)
	a.routine("delta", "routines_delta", func() { emitDelta(m) })
	a.routine("fold", "routines_fold", func() { emitFold(m) })
	a.routine("quantize", "routines_quantize", func() { emitQuantize(m) })
	for _, kind := range quant.FloatTypes {
		for tokens := 1; tokens <= a.tileTokens; tokens++ {
			slot := fmt.Sprintf("routines_tile+8*(%d*(const_maxTileTokens+1)+%d)", uint8(kind), tokens)
			a.routine(fmt.Sprintf("tile%sx%d", kind, tokens), slot, func() { emitTile(m, kind, tokens) })
		}
	}
	emitOuterProducts(m)
	for _, kind := range quant.BlockTypes() {
		a.routine("panel"+kind.String(), fmt.Sprintf("routines_panel+8*%d", uint8(kind)), func() { emitPanel(m, kind.Layout()) })
	}
	for _, kind := range quant.BlockTypes() {
		a.routine("interleave"+kind.String(), fmt.Sprintf("routines_interleave+8*%d", uint8(kind)), func() { emitInterleave(m, kind.Layout()) })
	}
	for _, name := range []string{"scores", "mix"} {
		for _, kind := range []quant.Type{quant.F32, quant.F16} {
			for queries := 1; queries <= a.queries; queries++ {
				slot := fmt.Sprintf("routines_%s+8*(%d*(const_maxQueries+1)+%d)", name, uint8(kind), queries)
				a.routine(fmt.Sprintf("%s%sx%d", name, kind, queries), slot, func() { emitPages(m, kind, queries, name == "scores") })
			}
		}
	}
	emitLimits(m)
}

// emitTokenLoops fills a table of the type tokenLoops. Types whose codes look alike once unpacked share a loop.
func emitTokenLoops(m machine) {
	a := m.base()
	a.table, a.tableSize = a.name+"Loops", fmt.Sprint(8*quant.TypeLimit)
	emitted := map[codeShape]string{}
	for _, kind := range quant.BlockTypes() {
		shape, slot := shapeOf(kind.Layout()), fmt.Sprintf("8*%d", uint8(kind))
		if name, ok := emitted[shape]; ok {
			a.entry(slot, name+"<>(SB)")
			continue
		}
		emitted[shape] = "tokens" + kind.String()
		a.routine(emitted[shape], slot, func() { m.tokenLoop(newPanelState(a, shape)) })
	}
}
