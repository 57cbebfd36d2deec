package dfa

import (
	"math"
	"unicode"
)

// Unlimited is the maximum length that sets no limit.
const Unlimited = math.MaxInt32

// A Language is the strings of a DFA whose length in characters is within bounds. Lengths are
// counted beside the automaton, so a large maximum costs nothing.
type Language struct {
	dfa      *DFA
	min, max int32
	// finish[owed*states+s] is the length of the shortest ending from state s that has at least owed
	// characters, or Unlimited.
	finish   []int32
	farthest int32 // the longest of the shortest endings
}

// A Position is a prefix of some string of a Language. The zero value is the empty prefix.
type Position struct {
	State  int32
	Length int32 // stops at the minimum when there is no maximum
}

// uncounted is the Length of a position that ignores the bounds.
const uncounted = -1

// Bound returns the strings of d that have from minLength to maxLength characters.
func (d *DFA) Bound(budget *Budget, minLength, maxLength int32) (*Language, error) {
	l := &Language{dfa: d, min: minLength, max: maxLength, finish: d.shortest()}
	budget.Spend(AllocationSteps + 8*len(d.states))
	for _, distance := range l.finish {
		if distance != Unlimited {
			l.farthest = max(l.farthest, distance)
		}
	}
	for range minLength {
		if err := budget.Err(); err != nil {
			return nil, err
		}
		previous := l.finish[len(l.finish)-len(d.states):]
		for _, s := range d.states {
			budget.Spend(4 + len(s.edges))
			best := int32(Unlimited - 1)
			for _, e := range s.edges {
				best = min(best, previous[e.To])
			}
			l.finish = append(l.finish, best+1)
		}
	}
	return l, budget.Err()
}

// Empty reports whether l has no strings.
func (l *Language) Empty() bool { return !l.viable(Position{}) }

func (l *Language) viable(p Position) bool {
	if p.Length == uncounted {
		return true
	}
	rest := l.finish[int(max(l.min-p.Length, 0))*len(l.dfa.states)+int(p.State)]
	return rest != Unlimited && rest <= l.max-p.Length
}

func (l *Language) follow(p Position, e transition) Position {
	if p.Length != uncounted && (p.Length < l.min || l.max != Unlimited) {
		p.Length++
	}
	p.State = e.To
	return p
}

// Accepts reports whether p is a whole string.
func (l *Language) Accepts(p Position) bool {
	return l.dfa.states[p.State].accept && (p.Length >= l.min || p.Length == uncounted)
}

// Step returns the position after any one character from lo to hi. ok is false unless they are all
// allowed and all lead to the same place.
func (l *Language) Step(p Position, lo, hi rune) (next Position, ok bool) {
	edges := l.dfa.edgesWithin(p.State, lo, hi)
	if len(edges) != 1 || edges[0].Lo > lo || edges[0].Hi < hi {
		return p, false
	}
	next = l.follow(p, edges[0])
	return next, l.viable(next)
}

// AllowsAny reports whether some character from lo to hi may follow p.
func (l *Language) AllowsAny(p Position, lo, hi rune) bool {
	for _, e := range l.dfa.edgesWithin(p.State, lo, hi) {
		if l.viable(l.follow(p, e)) {
			return true
		}
	}
	return false
}

// Contains reports whether text is one of l's strings.
func (l *Language) Contains(text string) bool {
	var p Position
	for _, r := range text {
		var ok bool
		if p, ok = l.Step(p, r, r); !ok {
			return false
		}
	}
	return l.Accepts(p)
}

// Free reports whether only the length limits what follows p, and how many characters may follow.
func (l *Language) Free(p Position) (room int, ok bool) {
	s := l.dfa.states[p.State]
	ok = s.accept && len(s.edges) == 2 &&
		s.edges[0] == transition{0, lastBeforeSurrogates, p.State} &&
		s.edges[1] == transition{firstAfterSurrogates, unicode.MaxRune, p.State}
	return int(l.max - max(p.Length, 0)), ok
}

// Uncounted returns p without its maximum length, and a number of characters for which the two
// allow the same. That number is not positive if the bounds are absent or already matter.
func (l *Language) Uncounted(p Position) (relaxed Position, agree int) {
	if l.max == Unlimited || p.Length < l.min {
		return p, 0
	}
	return Position{p.State, uncounted}, int(l.max - p.Length - l.farthest)
}
