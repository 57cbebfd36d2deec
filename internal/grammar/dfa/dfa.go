// Package dfa describes sets of strings as deterministic automata over Unicode characters.
package dfa

import (
	"errors"
	"slices"
	"sort"
	"unicode"
)

const (
	lastBeforeSurrogates = 0xD7FF
	firstAfterSurrogates = 0xE000
)

// A DFA starts in state 0. Every edge leads to a state from which a string can be finished.
type DFA struct{ states []state }

type state struct {
	edges  []transition // ascending, and never covering a surrogate
	accept bool
}

// A transition is taken by the characters from Lo to Hi inclusive.
type transition struct {
	Lo, Hi rune
	To     int32
}

// ErrTooComplex reports that a Budget ran out.
var ErrTooComplex = errors.New("too complex: it passes the limit on compile work; shorten long repeats or nested alternatives")

// A Budget limits the work of compiling one constraint. It counts steps rather than time, so that
// every machine refuses the same constraints. The zero value is a full budget.
type Budget struct{ spent int64 }

const (
	budgetSteps = 50_000_000
	// AllocationSteps is the charge for an object that stays in memory.
	AllocationSteps = 100
)

// Spend charges for steps, each about the work of a map lookup.
func (b *Budget) Spend(steps int) { b.spent += int64(steps) }

// Err returns ErrTooComplex once the budget is spent.
func (b *Budget) Err() error {
	if b.spent > budgetSteps {
		return ErrTooComplex
	}
	return nil
}

// explore builds the states reachable from start. visit reports a state's edges in ascending order,
// and whether it accepts.
func explore[K comparable](budget *Budget, start K, visit func(from K, edge func(lo, hi rune, to K)) bool) (*DFA, error) {
	keys, ids := []K{start}, map[K]int32{start: 0}
	var edges []transition
	add := func(e transition) {
		if last := len(edges) - 1; last >= 0 && edges[last].To == e.To && edges[last].Hi+1 == e.Lo && e.Lo <= e.Hi {
			edges[last].Hi = e.Hi
		} else if e.Lo <= e.Hi {
			edges = append(edges, e)
		}
	}
	edge := func(lo, hi rune, to K) {
		budget.Spend(4)
		id, seen := ids[to]
		if !seen {
			budget.Spend(AllocationSteps)
			id = int32(len(keys))
			keys, ids[to] = append(keys, to), id
		}
		add(transition{lo, min(hi, lastBeforeSurrogates), id})
		add(transition{max(lo, firstAfterSurrogates), hi, id})
	}
	d := &DFA{}
	for i := 0; i < len(keys); i++ {
		edges = edges[:0]
		accept := visit(keys[i], edge)
		if err := budget.Err(); err != nil {
			return nil, err
		}
		d.states = append(d.states, state{slices.Clone(edges), accept})
	}
	shortest := d.shortest()
	for i := range d.states {
		s := &d.states[i]
		s.edges = slices.DeleteFunc(s.edges, func(e transition) bool { return shortest[e.To] == Unlimited })
	}
	return d, nil
}

// shortest returns each state's distance from an accepting one, or Unlimited.
func (d *DFA) shortest() []int32 {
	distance := make([]int32, len(d.states))
	sources := make([][]int32, len(d.states))
	var queue []int32
	for i, s := range d.states {
		distance[i] = Unlimited
		if s.accept {
			distance[i], queue = 0, append(queue, int32(i))
		}
		for _, e := range s.edges {
			sources[e.To] = append(sources[e.To], int32(i))
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, source := range sources[queue[0]] {
			if distance[source] == Unlimited {
				distance[source], queue = distance[queue[0]]+1, append(queue, source)
			}
		}
	}
	return distance
}

// edgesWithin returns the edges of a state that any character from lo to hi takes.
func (d *DFA) edgesWithin(from int32, lo, hi rune) []transition {
	if lo > hi {
		return nil
	}
	edges := d.states[from].edges
	edges = edges[sort.Search(len(edges), func(i int) bool { return edges[i].Hi >= lo }):]
	return edges[:sort.Search(len(edges), func(i int) bool { return edges[i].Lo > hi })]
}

// Anything matches every string.
func Anything() *DFA {
	loop := []transition{{0, lastBeforeSurrogates, 0}, {firstAfterSurrogates, unicode.MaxRune, 0}}
	return &DFA{[]state{{loop, true}}}
}

// Intersect matches what both a and b match.
func Intersect(budget *Budget, a, b *DFA) (*DFA, error) {
	return explore(budget, [2]int32{}, func(from [2]int32, edge func(lo, hi rune, to [2]int32)) bool {
		for _, x := range a.states[from[0]].edges {
			budget.Spend(1)
			for _, y := range b.edgesWithin(from[1], x.Lo, x.Hi) {
				edge(max(x.Lo, y.Lo), min(x.Hi, y.Hi), [2]int32{x.To, y.To})
			}
		}
		return a.states[from[0]].accept && b.states[from[1]].accept
	})
}

// Except matches every string but the given ones.
func Except(budget *Budget, words []string) (*DFA, error) {
	sorted := make([][]rune, len(words))
	for i, word := range words {
		sorted[i] = []rune(word)
	}
	slices.SortFunc(sorted, slices.Compare)
	type prefix struct{ first, end, length int } // shared by sorted[first:end]; zero once no word matches
	return explore(budget, prefix{end: len(sorted)}, func(from prefix, edge func(lo, hi rune, to prefix)) bool {
		accept, uncovered := true, rune(0)
		for i := from.first; i < from.end; {
			if len(sorted[i]) == from.length {
				accept = false
				i++
				continue
			}
			first, r := i, sorted[i][from.length]
			for i < from.end && sorted[i][from.length] == r {
				i++
			}
			edge(uncovered, r-1, prefix{})
			edge(r, r, prefix{first, i, from.length + 1})
			uncovered = r + 1
		}
		edge(uncovered, unicode.MaxRune, prefix{})
		return accept
	})
}
