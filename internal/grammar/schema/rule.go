package schema

import (
	"math/big"
	"slices"
	"strconv"

	"github.com/verbatim/verbatim/internal/grammar/dfa"
)

// types is a set of JSON types.
type types uint8

const (
	nullType types = 1 << iota
	booleanType
	integerType
	fractionType // the numbers that are not integers
	stringType
	arrayType
	objectType

	numberType = integerType | fractionType
	anyType    = objectType<<1 - 1
)

var typeNames = map[string]types{
	"null": nullType, "boolean": booleanType, "integer": integerType, "number": numberType,
	"string": stringType, "array": arrayType, "object": objectType,
}

type bounds struct{ min, max int32 }

var unbounded = bounds{0, dfa.Unlimited}

func (b bounds) and(other bounds) bounds { return bounds{max(b.min, other.min), min(b.max, other.max)} }

type limit struct {
	value            *big.Rat
	upper, exclusive bool
}

// A rule is one schema's keywords. A value must meet them, all of allOf, and one of anyOf.
// A rule with anyOf has no other keywords, so that choosing a branch replaces the whole rule.
type rule struct {
	id     int
	source *element
	allOf  []*rule
	anyOf  []*rule

	types     types
	mentioned types   // the types that the other keywords are about
	enum      *enum   // nil allows any value
	limits    []limit // of numbers

	length   bounds
	patterns []*dfa.DFA
	format   *element

	count       bounds
	prefixItems []*rule
	items       *rule

	names         []string // the keys of properties, in order
	properties    map[string]*rule
	required      []string
	additional    *rule
	propertyNames *rule
}

func (r *rule) constrains() bool {
	return r.types != anyType || r.mentioned != 0 || r.enum != nil || r.anyOf != nil || r.format != nil
}

// A conjunction is rules that one value must meet, with every allOf and $ref spread out.
type conjunction []*rule

// and returns c with more rules. It skips nil ones.
func (c conjunction) and(budget *dfa.Budget, rules ...*rule) conjunction {
	c = slices.Clone(c)
	seen := map[*rule]bool{nil: true}
	for _, r := range c {
		seen[r] = true
	}
	var add func(rules []*rule)
	add = func(rules []*rule) {
		budget.Spend(len(rules))
		for _, r := range rules {
			if seen[r] {
				continue
			}
			seen[r] = true
			// A base that a schema extends puts its keys first.
			add(r.allOf)
			if r.constrains() {
				c = append(c, r)
			}
		}
	}
	add(rules)
	budget.Spend(8 * len(seen))
	return c
}

func (c conjunction) key() string {
	var key []byte
	for _, r := range c {
		key = append(strconv.AppendInt(key, int64(r.id), 36), ' ')
	}
	return string(key)
}

// alternatives multiplies out every anyOf. The list is cut short if the budget runs out.
func (c conjunction) alternatives(budget *dfa.Budget) []conjunction {
	var found []conjunction
	seen := map[string]bool{}
	var expand func(c conjunction)
	expand = func(c conjunction) {
		key := c.key()
		if seen[key] || budget.Err() != nil {
			return
		}
		seen[key] = true
		budget.Spend(dfa.AllocationSteps)
		i := slices.IndexFunc(c, func(r *rule) bool { return r.anyOf != nil })
		if i < 0 {
			found = append(found, c)
			return
		}
		for _, branch := range c[i].anyOf {
			expand(slices.Concat(c[:i], c[i+1:]).and(budget, branch))
		}
	}
	expand(c)
	return found
}

// child returns the rules that pick selects from each of c's, such as those for one property.
func (c conjunction) child(budget *dfa.Budget, pick func(*rule) *rule) conjunction {
	picked := make([]*rule, len(c))
	for i, r := range c {
		picked[i] = pick(r)
	}
	return conjunction(nil).and(budget, picked...)
}

func (c conjunction) property(budget *dfa.Budget, name string) conjunction {
	return c.child(budget, func(r *rule) *rule {
		if declared, ok := r.properties[name]; ok {
			return declared
		}
		return r.additional
	})
}

func (c conjunction) types() types {
	allowed := anyType
	for _, r := range c {
		allowed &= r.types
		if r.enum != nil {
			allowed &= r.enum.types
		}
	}
	return allowed
}

// constants returns the values that every enum in c lists. listed is false if there is no enum.
func (c conjunction) constants(budget *dfa.Budget) (values []constant, listed bool) {
	for _, r := range c {
		if r.enum == nil {
			continue
		}
		if !listed {
			values, listed = slices.Clone(r.enum.values), true
		}
		budget.Spend(4 * len(values))
		values = slices.DeleteFunc(values, func(v constant) bool { return !r.enum.has[v.identity] })
	}
	return values, listed
}
