package kernel

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

//go:noescape
func call(r routine, args unsafe.Pointer)

// The generated files fill these.
var (
	neonRoutines                       routines
	neonLoops, dotProdLoops, i8mmLoops tokenLoops
)

func vectorSets() []*instructionSet {
	dotProduct := cpu.ARM64.HasASIMDDP
	return []*instructionSet{
		{name: "neon-i8mm", family: "neon", supported: dotProduct && cpu.ARM64.HasI8MM, routines: neonRoutines, tokenLoops: i8mmLoops},
		{name: "neon-dotprod", family: "neon", supported: dotProduct, routines: neonRoutines, tokenLoops: dotProdLoops},
		{name: "neon-base", family: "neon", supported: true, routines: neonRoutines, tokenLoops: neonLoops},
	}
}
