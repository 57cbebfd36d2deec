package dfa

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode"
)

// Regex matches the strings that pattern, in Go's syntax, matches from end to end.
func Regex(budget *Budget, pattern string) (*DFA, error) {
	return compile(budget, pattern, false)
}

// Search matches the strings in which pattern matches anywhere, with the meanings that JSON Schema
// takes from JavaScript.
func Search(budget *Budget, pattern string) (*DFA, error) {
	return compile(budget, pattern, true)
}

// threads is a state of the subset construction.
type threads struct {
	counters string // sorted program counters, four bytes each
	previous rune   // stands for the last character in assertions; -1 at the start
	found    bool   // a search has matched, so anything may follow
}

type determinizer struct {
	program    *syntax.Prog
	budget     *Budget
	search     bool
	contextual bool   // the program has \b, \B or a line anchor
	classes    []rune // where each run of characters that the program treats alike begins
	visited    []int  // the closure that last reached each instruction
	closures   int
}

func compile(budget *Budget, pattern string, search bool) (*DFA, error) {
	program, err := parse(budget, pattern, search)
	if err != nil {
		return nil, err
	}
	d := &determinizer{program: program, budget: budget, search: search, visited: make([]int, len(program.Inst))}
	if err := d.findClasses(); err != nil {
		return nil, err
	}
	return explore(budget, threads{counters: pack([]uint32{uint32(program.Start)}), previous: -1}, d.visit)
}

func (d *determinizer) findClasses() error {
	starts := map[rune]bool{0: true, unicode.MaxRune + 1: true}
	add := func(ranges ...rune) {
		for i := 0; i < len(ranges); i += 2 {
			starts[ranges[i]], starts[ranges[i+1]+1] = true, true
		}
	}
	for _, inst := range d.program.Inst {
		d.budget.Spend(16 + len(inst.Rune))
		if err := d.budget.Err(); err != nil {
			return err
		}
		switch {
		case inst.Op == syntax.InstEmptyWidth && syntax.EmptyOp(inst.Arg)&^(syntax.EmptyBeginText|syntax.EmptyEndText) != 0:
			d.contextual = true
			add('\n', '\n', '0', '9', 'A', 'Z', '_', '_', 'a', 'z')
		case len(inst.Rune) == 1:
			first := inst.Rune[0]
			add(first, first)
			for r := unicode.SimpleFold(first); r != first && syntax.Flags(inst.Arg)&syntax.FoldCase != 0; r = unicode.SimpleFold(r) {
				add(r, r)
			}
		default:
			add(inst.Rune...)
		}
	}
	for start := range starts {
		d.classes = append(d.classes, start)
	}
	slices.Sort(d.classes)
	return nil
}

// standIn returns one character for all those that the program's assertions treat like r.
func (d *determinizer) standIn(r rune) rune {
	switch {
	case d.contextual && r == '\n':
		return '\n'
	case d.contextual && syntax.IsWordChar(r):
		return 'a'
	}
	return ' '
}

func (d *determinizer) visit(from threads, edge func(lo, hi rune, to threads)) bool {
	if from.found {
		edge(0, unicode.MaxRune, from)
		return true
	}
	var (
		waiting []*syntax.Inst
		matched bool
		context rune
		next    []uint32
	)
	for i, lo := range d.classes[:len(d.classes)-1] {
		hi := d.classes[i+1] - 1
		if standIn := d.standIn(lo); standIn != context {
			context = standIn
			waiting, matched = d.closure(from, context)
		}
		if matched && d.search {
			edge(lo, hi, threads{found: true})
			continue
		}
		next = next[:0]
		if d.search {
			next = append(next, uint32(d.program.Start))
		}
		for _, inst := range waiting {
			if inst.MatchRune(lo) {
				next = append(next, inst.Out)
			}
		}
		if d.budget.Spend(1 + len(waiting) + 4*len(next)); d.budget.Err() != nil {
			return false
		}
		if len(next) > 0 {
			slices.Sort(next)
			edge(lo, hi, threads{counters: pack(slices.Compact(next)), previous: context})
		}
	}
	_, matched = d.closure(from, -1)
	return matched
}

// closure follows the instructions that read nothing, given the character that comes next.
func (d *determinizer) closure(from threads, next rune) (waiting []*syntax.Inst, matched bool) {
	d.closures++
	holds := syntax.EmptyOpContext(from.previous, next)
	stack := unpack(from.counters)
	for len(stack) > 0 {
		d.budget.Spend(1)
		counter := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if d.visited[counter] == d.closures {
			continue
		}
		d.visited[counter] = d.closures
		switch inst := &d.program.Inst[counter]; inst.Op {
		case syntax.InstAlt, syntax.InstAltMatch:
			stack = append(stack, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			stack = append(stack, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^holds == 0 {
				stack = append(stack, inst.Out)
			}
		case syntax.InstMatch:
			matched = true
		case syntax.InstFail:
		default:
			waiting = append(waiting, inst)
		}
	}
	return waiting, matched
}

func pack(counters []uint32) string {
	packed := make([]byte, 0, 4*len(counters))
	for _, counter := range counters {
		packed = binary.LittleEndian.AppendUint32(packed, counter)
	}
	return string(packed)
}

func unpack(packed string) []uint32 {
	counters := make([]uint32, len(packed)/4)
	for i := range counters {
		counters[i] = binary.LittleEndian.Uint32([]byte(packed[4*i : 4*i+4]))
	}
	return counters
}
