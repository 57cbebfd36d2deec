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
	avx2Routines, avx512Routines                          routines
	avx2Loops, avxVNNILoops, avx512Loops, avx512VNNILoops byteRoutines
	amxTable                                              amxRoutines
)

// vectorSets returns the SIMD instruction sets of this architecture, fastest first.
func vectorSets() []*instructionSet {
	x := cpu.X86
	avx2 := x.HasAVX2 && x.HasFMA && x.HasF16C
	avx512 := avx2 && x.HasAVX512F && x.HasAVX512BW && x.HasAVX512DQ && x.HasAVX512VL
	vnni := avx512 && x.HasAVX512VNNI
	return []*instructionSet{
		{
			name: "avx512-amx", family: "avx512", supported: vnni && x.HasAMXTile && x.HasAMXInt8 && amxAllowed(),
			routines: avx512Routines, byteRoutines: avx512VNNILoops, amx: amxTable,
		},
		{
			name: "avx512-vnni", family: "avx512", supported: vnni,
			routines: avx512Routines, byteRoutines: avx512VNNILoops,
		},
		{
			name: "avx512-bw", family: "avx512", supported: avx512,
			routines: avx512Routines, byteRoutines: avx512Loops,
		},
		{
			name: "avxvnni", family: "avxvnni", supported: avx2 && x.HasAVXVNNI,
			routines: avx2Routines, byteRoutines: avxVNNILoops,
		},
		{
			name: "avx2", family: "avx2", supported: avx2,
			routines: avx2Routines, byteRoutines: avx2Loops,
		},
	}
}
