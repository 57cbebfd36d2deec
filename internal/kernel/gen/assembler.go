package main

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

// A target describes the registers of one vector width, and the sizes that routines are tuned to for it.
type target struct {
	name         string
	lanes        int   // 32-bit lanes in a vector
	vectors      int   // vector registers that a routine may allocate
	regs         []reg // general registers that a routine may allocate
	args         reg   // points at the routine's arguments
	constantsReg reg   // points at the constants; empty if instructions can address them by name
	shiftsBytes  bool  // there is an instruction that shifts each byte by itself

	panelVectors         int // vectors that hold the rows of a panel
	tileRows, tileTokens int // the size of a full tile of a float product
	outerVectors         int // vectors that hold the rows of an outer product
	queries              int // the most queries that attention takes at once
	attentionUnroll      int // lines of keys or values in one turn of attention's loop
	elementwiseUnroll    int // groups of 16 elements in one turn of the loops that compute exp
}

func (t target) vectorBytes() int { return 4 * t.lanes }

func (t target) panelRows() int { return t.panelVectors * t.lanes }

// An assembler collects one file of Go assembly, and allocates the registers of each routine in it.
type assembler struct {
	target
	table     string // the Go variable that the file initialises
	tableSize string // its size in bytes, as an assembler expression

	code      bytes.Buffer
	entries   bytes.Buffer // the DATA lines of the table
	constants [][]uint32   // a whole vector each

	// These describe the routine that is being emitted.
	usedRegs      int
	usedVecs      int
	peakVecs      int // the highest that usedVecs has been since this was last reset
	labels        int
	usesConstants bool
	pinned        map[uint32]vec // see withPinnedConstants
	constantUses  map[uint32]int // nil unless withPinnedConstants is counting
}

func (a *assembler) base() *assembler { return a }

// emit writes one line, with its operands in the order of Go assembly: the destination last.
func (a *assembler) emit(instruction string, operands ...string) {
	fmt.Fprintf(&a.code, "\t%s\n", strings.TrimSpace(instruction+" "+strings.Join(operands, ", ")))
}

// routine emits a function and enters its address in the table at the offset slot.
func (a *assembler) routine(name, slot string, body func()) {
	a.usedRegs = 0
	a.usedVecs = 0
	a.labels = 0
	a.usesConstants = false
	text := a.capture(body) // first, to learn whether it uses constants
	fmt.Fprintf(&a.code, "\nTEXT %s<>(SB), NOSPLIT, $0-0\n", name)
	if a.usesConstants && a.constantsReg != "" {
		a.emit("MOVD", "$constants<>(SB)", a.constantsReg.String())
	}
	a.code.WriteString(text)
	a.emit("RET")
	a.entry(slot, name+"<>(SB)")
}

// capture returns what body emits, and takes it out of the file.
func (a *assembler) capture(body func()) string {
	start := a.code.Len()
	body()
	text := string(a.code.Bytes()[start:])
	a.code.Truncate(start)
	return text
}

// weave emits several independent sequences of instructions, taking one instruction from each in turn, so that the CPU
// can overlap their latencies. body emits one sequence, and all must have the same length.
//
// Because the sequences run side by side, none may reuse a vector that another has freed.
func (a *assembler) weave(count int, body func(index int)) {
	sequences := make([][]string, count)
	a.scope(func() {
		for index := range sequences {
			a.peakVecs = a.usedVecs
			text := a.capture(func() { body(index) })
			sequences[index] = slices.Collect(strings.Lines(text))
			a.usedVecs = a.peakVecs
		}
	})
	for line := range sequences[0] {
		for _, sequence := range sequences {
			a.code.WriteString(sequence[line])
		}
	}
}

// entry sets the eight bytes of the table at the offset slot.
func (a *assembler) entry(slot string, value any) {
	fmt.Fprintf(&a.entries, "DATA ·%s+(%s)(SB)/8, $%v\n", a.table, slot, value)
}

// arg returns the address of a field of the routine's arguments.
func (a *assembler) arg(field string) mem { return mem{base: a.args, field: field} }

// newReg allocates a general register for the rest of the routine.
func (a *assembler) newReg() reg {
	a.usedRegs++
	return a.regs[a.usedRegs-1]
}

// newVec allocates a vector register until the end of the enclosing scope, or of the routine.
func (a *assembler) newVec() vec {
	a.usedVecs++
	if a.usedVecs > a.vectors {
		panic(a.name + ": out of vector registers")
	}
	a.peakVecs = max(a.peakVecs, a.usedVecs)
	return vec(a.usedVecs - 1)
}

func (a *assembler) newVecs(n int) []vec {
	vs := make([]vec, n)
	for i := range vs {
		vs[i] = a.newVec()
	}
	return vs
}

// newVecsFor allocates n vectors for each vector of a panel's rows.
func (a *assembler) newVecsFor(n int) [][]vec {
	all := make([][]vec, a.panelVectors)
	for i := range all {
		all[i] = a.newVecs(n)
	}
	return all
}

// scope runs body, and then frees the vectors that it allocated.
func (a *assembler) scope(body func()) {
	used := a.usedVecs
	body()
	a.usedVecs = used
}

func (a *assembler) newLabel() string {
	a.labels++
	return fmt.Sprintf("l%d", a.labels)
}

// mark places a label at the next instruction.
func (a *assembler) mark(label string) { fmt.Fprintf(&a.code, "%s:\n", label) }

// constantOffset returns the offset among the file's constants of a vector that repeats a pattern. It adds the vector
// if it is new.
func (a *assembler) constantOffset(pattern []uint32) int {
	a.usesConstants = true
	value := slices.Repeat(pattern, a.lanes/len(pattern))
	index := slices.IndexFunc(a.constants, func(c []uint32) bool { return slices.Equal(c, value) })
	if index < 0 {
		index = len(a.constants)
		a.constants = append(a.constants, value)
	}
	return index * a.vectorBytes()
}

func (m mem) String() string {
	if m.field != "" {
		return fmt.Sprintf("%s+%d(%s)", m.field, m.offset, m.base)
	}
	return fmt.Sprintf("%d(%s)%s", m.offset, m.base, m.index)
}

func (r reg) String() string { return string(r) }

func immediate(value int) string { return fmt.Sprintf("$%d", value) }

// source returns the whole file.
func (a *assembler) source() []byte {
	var out bytes.Buffer
	out.WriteString("// Code generated by go generate; DO NOT EDIT.\n\n")
	out.WriteString("#include \"go_asm.h\"\n#include \"textflag.h\"\n")
	out.Write(a.code.Bytes())
	out.WriteString("\n")
	out.Write(a.entries.Bytes())
	fmt.Fprintf(&out, "GLOBL ·%s(SB), RODATA|NOPTR, $%s\n", a.table, a.tableSize)
	words := slices.Concat(a.constants...)
	for i := 0; i < len(words); i += 2 {
		fmt.Fprintf(&out, "DATA constants<>+%d(SB)/8, $0x%08x%08x\n", 4*i, words[i+1], words[i])
	}
	if len(words) > 0 {
		fmt.Fprintf(&out, "GLOBL constants<>(SB), RODATA|NOPTR, $%d\n", 4*len(words))
	}
	return out.Bytes()
}

func littleEndianWords(bytes []byte) []uint32 {
	words := make([]uint32, len(bytes)/4)
	for i, b := range bytes {
		words[i/4] |= uint32(b) << (i % 4 * 8)
	}
	return words
}
