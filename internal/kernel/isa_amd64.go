package kernel

import "unsafe"

func vectorSets() []*instructionSet { return nil }

func call(routine, unsafe.Pointer) { panic("kernel: no routines on this architecture") }
