package schema

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"

	"github.com/verbatim/verbatim/internal/grammar/dfa"
)

// literals returns the constants that also meet c's other keywords.
func (b *builder) literals(c conjunction, values []constant) ([]constant, error) {
	allowed := c.types()
	// A listed value needs no format to guide it, and may be one of the rarer forms that formats omit.
	texts, err := b.texts(c, false)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(values, func(v constant) bool {
		b.budget.Spend(len(c) + len(v.spelling))
		return v.kind&allowed == 0 || v.kind == stringType && !texts.Contains(v.text) || v.number != nil && !c.inRange(v.number)
	}), nil
}

func (c conjunction) inRange(number *big.Rat) bool {
	for _, r := range c {
		for _, bound := range r.limits {
			if order := number.Cmp(bound.value); order == -bound.inward() || order == 0 && bound.exclusive {
				return false
			}
		}
	}
	return true
}

// texts returns the strings that meet c and match every one of more.
func (b *builder) texts(c conjunction, withFormats bool, more ...*dfa.DFA) (*dfa.Language, error) {
	length := unbounded
	for _, r := range c {
		length, more = length.and(r.length), append(more, r.patterns...)
	}
	hasPattern := slices.ContainsFunc(c, func(r *rule) bool { return r.patterns != nil })
	for _, r := range c {
		if r.format == nil || !withFormats {
			continue
		}
		name, _ := r.format.token.(string)
		known, ok := formats[name]
		if !ok {
			// Zod names its own formats, and spells each out in a pattern.
			if hasPattern || slices.Contains(freeFormats, name) {
				continue
			}
			return nil, r.format.errorf(`is %.60q, which is not supported; remove it, or add a "pattern"`, name)
		}
		if b.formats[name] == nil {
			var err error
			if b.formats[name], err = dfa.Regex(b.budget, known.pattern); err != nil {
				return nil, err
			}
		}
		length, more = length.and(bounds{0, known.maxLength}), append(more, b.formats[name])
	}
	return b.language(more, length)
}

// language is shared by the properties that ask for the same strings.
func (b *builder) language(patterns []*dfa.DFA, length bounds) (_ *dfa.Language, err error) {
	key := fmt.Sprint(length)
	for _, pattern := range patterns {
		key += fmt.Sprintf("%p", pattern)
	}
	if b.languages[key] != nil {
		return b.languages[key], nil
	}
	all := dfa.Anything()
	for _, pattern := range patterns {
		if all, err = dfa.Intersect(b.budget, all, pattern); err != nil {
			return nil, err
		}
	}
	b.languages[key], err = all.Bound(b.budget, length.min, length.max)
	return b.languages[key], err
}

func (b *builder) numbers(c conjunction, fractions bool) (_ *dfa.Language, err error) {
	var lowest, highest *big.Rat
	for _, r := range c {
		for _, bound := range r.limits {
			value := bound.inclusive(fractions)
			if bound.upper && (highest == nil || value.Cmp(highest) < 0) {
				highest = value
			} else if !bound.upper && (lowest == nil || value.Cmp(lowest) > 0) {
				lowest = value
			}
		}
	}
	key := fmt.Sprint(lowest, highest, fractions)
	if b.languages[key] != nil {
		return b.languages[key], nil
	}
	var numbers *dfa.DFA
	if fractions && lowest == nil && highest == nil {
		numbers, err = dfa.AnyNumber(b.budget)
	} else {
		numbers, err = dfa.Range(b.budget, lowest, highest, fractions)
	}
	if err != nil {
		return nil, err
	}
	b.languages[key], err = numbers.Bound(b.budget, 0, dfa.Unlimited)
	return b.languages[key], err
}

// inward is the sign of a step from l toward the values that it allows.
func (l limit) inward() int {
	if l.upper {
		return -1
	}
	return 1
}

// inclusive returns the last value that l allows. An exclusive bound on fractions moves to the next
// float64, because a reader would round 0.99999999999999999 up to the 1 that it must stay below.
func (l limit) inclusive(fractions bool) *big.Rat {
	switch {
	case l.exclusive && fractions:
		rounded, _ := l.value.Float64()
		next := math.Nextafter(rounded, math.Inf(l.inward()))
		if value, finite := new(big.Rat).SetString(strconv.FormatFloat(next, 'e', -1, 64)); finite {
			return value
		}
	case l.exclusive && l.value.IsInt():
		return new(big.Rat).Add(l.value, big.NewRat(int64(l.inward()), 1))
	}
	return l.value
}
