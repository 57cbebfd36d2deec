package kernel

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

//go:generate go run ./gen

// An instructionSet is a set of routines, for the CPUs that have certain instructions.
type instructionSet struct {
	name, family string // VERBATIM_ISA takes either
	supported    bool   // by this CPU
	routines
	byteRoutines
	amx amxRoutines
}

// portable has no routines, so each operation runs its Go definition.
var portable = instructionSet{name: "portable", family: "portable", supported: true}

// instructionSets lists the sets of this architecture, fastest first.
var instructionSets = append(vectorSets(), &portable)

// active is the set that every operation uses.
var active, activeErr = choose(instructionSets, os.Getenv("VERBATIM_ISA"))

// ISA returns the name of the instruction set in use, or why VERBATIM_ISA cannot be honoured.
func ISA() (string, error) { return active.name, activeErr }

// choose returns the first supported set that has the requested name or family. An empty request matches any. With an
// error it returns the portable set, so that active is never nil.
func choose(sets []*instructionSet, request string) (*instructionSet, error) {
	wanted := strings.ToLower(strings.TrimSpace(request))
	var usable []string
	for _, set := range sets {
		if !set.supported {
			continue
		}
		if wanted == "" || wanted == set.name || wanted == set.family {
			return set, nil
		}
		usable = append(usable, set.family)
	}
	return &portable, fmt.Errorf("VERBATIM_ISA=%q is not an instruction set of this CPU; unset it or use one of: %s",
		request, strings.Join(slices.Compact(usable), ", "))
}
