package schema

import (
	"cmp"
	"slices"

	"github.com/verbatim/verbatim/internal/grammar/dfa"
	"github.com/verbatim/verbatim/internal/jsonenc"
)

type builder struct {
	budget    *dfa.Budget
	values    []*Value // the root first
	byRules   map[string]*Value
	forms     map[string][]Form
	formats   map[string]*dfa.DFA
	languages map[string]*dfa.Language
}

func newBuilder(budget *dfa.Budget) *builder {
	return &builder{
		budget: budget, byRules: map[string]*Value{}, forms: map[string][]Form{},
		formats: map[string]*dfa.DFA{}, languages: map[string]*dfa.Language{},
	}
}

// value returns the Value for c, which build fills in later. That is what lets schemas recur.
func (b *builder) value(c conjunction) *Value {
	key := c.key()
	if b.byRules[key] == nil {
		b.budget.Spend(dfa.AllocationSteps)
		b.byRules[key] = &Value{rules: c}
		b.values = append(b.values, b.byRules[key])
	}
	return b.byRules[key]
}

func (b *builder) build() error {
	for i := 0; i < len(b.values); i++ {
		value := b.values[i]
		for _, c := range value.rules.alternatives(b.budget) {
			key := c.key()
			forms, built := b.forms[key]
			if !built {
				var err error
				forms, err = b.formsOf(c)
				if err = cmp.Or(err, b.budget.Err()); err != nil {
					return err
				}
				b.forms[key] = forms
			}
			value.Forms = append(value.Forms, forms...)
		}
	}
	return b.budget.Err()
}

// intendedTypes reads a schema with properties and no type, say, as asking for an object.
func (c conjunction) intendedTypes() types {
	allowed := c.types()
	var mentioned types
	for _, r := range c {
		mentioned |= r.mentioned
		if r.format != nil {
			if name, _ := r.format.token.(string); formats[name].pattern != "" {
				mentioned |= stringType
			}
		}
	}
	if allowed == anyType && mentioned != 0 {
		return mentioned
	}
	return allowed
}

func spellings(values []constant) *Literals {
	literals := &Literals{}
	for _, value := range values {
		literals.Spellings = append(literals.Spellings, value.spelling)
	}
	return literals
}

func (b *builder) formsOf(c conjunction) ([]Form, error) {
	if values, listed := c.constants(b.budget); listed {
		values, err := b.literals(c, values)
		return []Form{spellings(values)}, err
	}
	allowed := c.intendedTypes()
	words := &Literals{}
	forms := []Form{words}
	if allowed&nullType != 0 {
		words.Spellings = append(words.Spellings, "null")
	}
	if allowed&booleanType != 0 {
		words.Spellings = append(words.Spellings, "true", "false")
	}
	if allowed&numberType != 0 {
		numbers, err := b.numbers(c, allowed&fractionType != 0)
		if err != nil {
			return nil, err
		}
		forms = append(forms, Number{numbers})
	}
	if allowed&stringType != 0 {
		texts, err := b.texts(c, true)
		if err != nil {
			return nil, err
		}
		forms = append(forms, String{texts})
	}
	if allowed&arrayType != 0 {
		forms = append(forms, b.array(c))
	}
	if allowed&objectType != 0 {
		object, err := b.object(c)
		return append(forms, object), err
	}
	return forms, nil
}

func (b *builder) array(c conjunction) *Array {
	count, prefix := unbounded, 0
	for _, r := range c {
		count, prefix = count.and(r.count), max(prefix, len(r.prefixItems))
	}
	item := func(i int) *Value {
		return b.value(c.child(b.budget, func(r *rule) *rule {
			if i < len(r.prefixItems) {
				return r.prefixItems[i]
			}
			return r.items
		}))
	}
	array := &Array{Min: count.min, Max: count.max}
	for i := 0; i < prefix && b.budget.Err() == nil; i++ {
		array.Prefix = append(array.Prefix, item(i))
	}
	array.Rest = item(prefix)
	return array
}

func (b *builder) object(c conjunction) (*Object, error) {
	keys, err := b.keyRules(c)
	if err != nil {
		return nil, err
	}
	var declared, demanded []string
	open := false
	for _, r := range c {
		declared, demanded = append(declared, r.names...), append(demanded, r.required...)
		open = open || r.additional != nil
	}
	required := set(demanded)
	names := unique(slices.Concat(declared, keys.listed, demanded))
	object := &Object{}
	for _, name := range names {
		if b.budget.Spend(dfa.AllocationSteps + len(name)); b.budget.Err() != nil {
			return nil, b.budget.Err()
		}
		value := &Value{rules: keys.rules} // never built, and so impossible
		if keys.allows(name) {
			value = b.value(c.property(b.budget, name))
		}
		object.Properties = append(object.Properties, Property{string(jsonenc.AppendString(nil, name)), required[name], value})
	}
	// Keys that nobody asked for are valid by default, but are not what the author of a list wants.
	other := c.child(b.budget, func(r *rule) *rule { return r.additional })
	if len(declared) > 0 && !open || keys.isListed != nil || other.types() == 0 {
		return object, nil
	}
	var unnamed []*dfa.DFA
	if len(names) > 0 {
		except, err := dfa.Except(b.budget, names)
		if err != nil {
			return nil, err
		}
		unnamed = append(unnamed, except)
	}
	object.Other = b.value(other)
	object.OtherKeys.Language, err = b.texts(keys.rules, true, unnamed...)
	return object, err
}

// keyRules is what propertyNames allows.
type keyRules struct {
	rules    conjunction
	texts    *dfa.Language
	listed   []string
	isListed map[string]bool // nil unless the keys are a fixed list
}

func (k keyRules) allows(name string) bool {
	if k.isListed != nil {
		return k.isListed[name]
	}
	return k.texts.Contains(name)
}

func (b *builder) keyRules(c conjunction) (keyRules, error) {
	k := keyRules{rules: c.child(b.budget, func(r *rule) *rule { return r.propertyNames })}
	if i := slices.IndexFunc(k.rules, func(r *rule) bool { return r.anyOf != nil }); i >= 0 {
		return k, k.rules[i].source.errorf(`is not supported in "propertyNames"; use one "pattern", or an "enum" of strings`)
	}
	values, listed := k.rules.constants(b.budget)
	var err error
	if !listed && k.rules.types()&stringType != 0 {
		k.texts, err = b.texts(k.rules, true)
		return k, err
	}
	values, err = b.literals(k.rules, values)
	for _, value := range values {
		if value.kind == stringType {
			k.listed = append(k.listed, value.text)
		}
	}
	k.isListed = set(k.listed)
	return k, err
}

func set(names []string) map[string]bool {
	has := make(map[string]bool, len(names))
	for _, name := range names {
		has[name] = true
	}
	return has
}

// unique keeps the first of each name.
func unique(names []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(names, func(name string) bool {
		repeated := seen[name]
		seen[name] = true
		return repeated
	})
}
