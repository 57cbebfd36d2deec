package schema

import (
	"slices"

	"github.com/verbatim/verbatim/internal/grammar/dfa"
)

// oneOf is generated like anyOf, which is the same thing only if no value can match two branches.
type oneOf struct {
	union *rule
	owner *rule // the schema that has the keyword
}

func (p *parser) union(owner *rule, e *element) (*rule, error) {
	union := p.newRule(e)
	var err error
	if union.anyOf, err = p.branches(e); err != nil {
		return nil, err
	}
	// Pydantic leaves a tag with a default out of "required", and yet cannot read a value without it.
	if name := e.parent.resolve("#/discriminator/propertyName"); name != nil {
		tag, err := readString(name)
		if err != nil {
			return nil, err
		}
		tagged := p.newRule(name)
		tagged.mentioned, tagged.required = objectType, []string{tag}
		owner.allOf = append(owner.allOf, tagged)
	}
	if e.name == "oneOf" {
		p.oneOfs = append(p.oneOfs, oneOf{union, owner})
	}
	return union, nil
}

// An outline is enough of an alternative to tell it from others.
type outline struct {
	rules      conjunction
	types      types
	constants  map[string]types // by identity; nil allows any value
	properties map[string][]*outline
}

func outlines(budget *dfa.Budget, c conjunction) []*outline {
	var all []*outline
	for _, rules := range c.alternatives(budget) {
		o := &outline{rules: rules, types: rules.types(), properties: map[string][]*outline{}}
		if values, listed := rules.constants(budget); listed {
			o.constants = map[string]types{}
			for _, value := range values {
				o.constants[value.identity] = value.kind
			}
		}
		all = append(all, o)
	}
	return all
}

func (o *outline) property(budget *dfa.Budget, name string) []*outline {
	if o.properties[name] == nil {
		o.properties[name] = outlines(budget, o.rules.property(budget, name))
	}
	return o.properties[name]
}

// mayOverlap is false only if no value is in both. It looks into objects for depth levels.
func mayOverlap(budget *dfa.Budget, first, second []*outline, depth int) bool {
	for _, a := range first {
		for _, b := range second {
			if budget.Spend(4); budget.Err() != nil || a.mayOverlap(budget, b, depth) {
				return true
			}
		}
	}
	return false
}

func (o *outline) mayOverlap(budget *dfa.Budget, other *outline, depth int) bool {
	shared := o.types & other.types
	if o.constants != nil && other.constants != nil {
		budget.Spend(len(o.constants))
		var listed types
		for identity := range o.constants {
			listed |= other.constants[identity]
		}
		return shared&listed != 0
	}
	if shared != objectType || depth == 0 {
		return shared != 0
	}
	for _, r := range slices.Concat(o.rules, other.rules) {
		for _, name := range r.required {
			if !mayOverlap(budget, o.property(budget, name), other.property(budget, name), depth-1) {
				return false
			}
		}
	}
	return true
}

func (u oneOf) check(budget *dfa.Budget) error {
	siblings := slices.DeleteFunc(conjunction(nil).and(budget, u.owner), func(r *rule) bool { return r == u.union })
	branches := make([][]*outline, len(u.union.anyOf))
	for i, branch := range u.union.anyOf {
		branches[i] = outlines(budget, siblings.and(budget, branch))
		for j, earlier := range branches[:i] {
			overlaps := mayOverlap(budget, earlier, branches[i], 1)
			if err := budget.Err(); err != nil {
				return err
			}
			if overlaps {
				return u.union.source.errorf(`has branches, %d and %d, that one value might both match; `+
					`use "anyOf", or give each a required property with its own "const"`, j, i)
			}
		}
	}
	return nil
}
