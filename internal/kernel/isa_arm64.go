package kernel

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

// call runs a routine. args points to the struct of arguments that the routine expects.
//
//go:noescape
func call(r routine, args unsafe.Pointer)

// The generated assembly files initialise these tables.
var (
	neonRoutines                       routines
	neonLoops, dotProdLoops, i8mmLoops byteRoutines
)

// vectorSets returns the SIMD instruction sets of this architecture, fastest first.
func vectorSets() []*instructionSet {
	dotProduct := cpu.ARM64.HasASIMDDP
	return []*instructionSet{
		{
			name: "neon-i8mm", family: "neon", supported: dotProduct && cpu.ARM64.HasI8MM,
			routines: neonRoutines, byteRoutines: i8mmLoops,
		},
		{
			name: "neon-dotprod", family: "neon", supported: dotProduct,
			routines: neonRoutines, byteRoutines: dotProdLoops,
		},
		{
			name: "neon-base", family: "neon", supported: true,
			routines: neonRoutines, byteRoutines: neonLoops,
		},
	}
}
