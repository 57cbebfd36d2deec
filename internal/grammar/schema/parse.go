package schema

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/verbatim/verbatim/internal/grammar/dfa"
)

// annotations say nothing about which values are valid. Definitions are read when a $ref names them.
var annotations = []string{
	"$schema", "$id", "id", "$anchor", "$comment", "$defs", "definitions", "title", "description", "default",
	"examples", "example", "deprecated", "readOnly", "writeOnly", "contentEncoding", "contentMediaType",
	"contentSchema", "discriminator", "markdownDescription",
}

// subjects gives the type that a keyword is about.
var subjects = map[string]types{
	"minimum": numberType, "maximum": numberType, "exclusiveMinimum": numberType, "exclusiveMaximum": numberType,
	"minLength": stringType, "maxLength": stringType, "pattern": stringType,
	"items": arrayType, "prefixItems": arrayType, "additionalItems": arrayType, "minItems": arrayType, "maxItems": arrayType,
	"properties": objectType, "required": objectType, "additionalProperties": objectType, "propertyNames": objectType,
}

const maxCount = 1_000_000 // of minLength and minItems

type parser struct {
	budget   *dfa.Budget
	root     *element
	rules    []*rule
	bySource map[*element]*rule
	patterns map[string]*dfa.DFA
	oneOfs   []oneOf
}

func (p *parser) newRule(source *element) *rule {
	p.budget.Spend(2 * dfa.AllocationSteps)
	r := &rule{id: len(p.rules), source: source, types: anyType, length: unbounded, count: unbounded}
	p.rules = append(p.rules, r)
	return r
}

func (p *parser) schema(e *element) (*rule, error) {
	if r := p.bySource[e]; r != nil {
		return r, nil
	}
	r := p.newRule(e)
	p.bySource[e] = r
	if allowed, ok := e.token.(bool); ok {
		if !allowed {
			r.types = 0
		}
		return r, nil
	}
	if !e.isObject() {
		return nil, fmt.Errorf(`the schema at %s must be an object, such as {"type": "string"}`, e.path())
	}
	for _, keyword := range e.children {
		r.mentioned |= subjects[keyword.name]
		if err := p.keyword(r, keyword); err != nil {
			return nil, err
		}
	}
	return r, p.budget.Err()
}

func (p *parser) keyword(r *rule, e *element) (err error) {
	var conjunct *rule
	switch e.name {
	case "type":
		err = r.readType(e)
	case "enum":
		if !e.isArray() {
			return e.errorf("must be a list")
		}
		conjunct, err = p.oneOfValues(e, e.children)
	case "const":
		conjunct, err = p.oneOfValues(e, []*element{e})
	case "$ref":
		conjunct, err = p.reference(e)
	case "allOf":
		conjunct = p.newRule(e)
		conjunct.allOf, err = p.branches(e)
	case "anyOf", "oneOf":
		conjunct, err = p.union(r, e)
	case "not":
		if e.token != true && (!e.isObject() || len(e.children) > 0) {
			return e.errorf("is supported only as an empty schema")
		}
		conjunct = p.newRule(e)
		conjunct.types = 0
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum":
		bound := limit{upper: strings.HasSuffix(e.name, "aximum"), exclusive: strings.HasPrefix(e.name, "exclusive")}
		bound.value, err = readNumber(e)
		r.limits = append(r.limits, bound)
	case "minLength":
		r.length.min, err = readCount(e)
	case "maxLength":
		r.length.max, err = readCount(e)
	case "minItems":
		r.count.min, err = readCount(e)
	case "maxItems":
		r.count.max, err = readCount(e)
	case "pattern":
		err = p.pattern(r, e)
	case "format":
		r.format = e
		_, err = readString(e)
	case "prefixItems", "items", "additionalItems":
		err = p.items(r, e)
	case "properties":
		err = p.properties(r, e)
	case "required":
		r.required, err = readStrings(e)
	case "additionalProperties":
		r.additional, err = p.schema(e)
	case "propertyNames":
		r.propertyNames, err = p.schema(e)
	default:
		ignored := slices.Contains(annotations, e.name) || strings.HasPrefix(e.name, "x-") ||
			e.name == "uniqueItems" && e.token == false
		if !ignored {
			return e.errorf("is not a supported keyword; remove it, and check the results for it afterwards")
		}
	}
	if conjunct != nil {
		r.allOf = append(r.allOf, conjunct)
	}
	return err
}

func (r *rule) readType(e *element) error {
	names := []*element{e}
	if e.isArray() {
		names = e.children
	}
	r.types = 0
	for _, element := range names {
		name, _ := element.token.(string)
		if typeNames[name] == 0 {
			return e.errorf(`must be "object", "array", "string", "number", "integer", "boolean", "null" or a list of those`)
		}
		r.types |= typeNames[name]
	}
	return nil
}

func (p *parser) reference(e *element) (*rule, error) {
	reference, err := readString(e)
	if err != nil {
		return nil, err
	}
	target := p.root.resolve(reference)
	if target == nil {
		return nil, e.errorf("points to %.200q, which is not in this file; it must look like #/$defs/Name", reference)
	}
	return p.schema(target)
}

func (p *parser) list(e *element) (rules []*rule, err error) {
	if !e.isArray() {
		return nil, e.errorf("must be a list of schemas")
	}
	rules = make([]*rule, len(e.children))
	for i, child := range e.children {
		if rules[i], err = p.schema(child); err != nil {
			return nil, err
		}
	}
	return rules, nil
}

func (p *parser) branches(e *element) ([]*rule, error) {
	if e.isArray() && len(e.children) == 0 {
		return nil, e.errorf("must not be empty")
	}
	return p.list(e)
}

func (p *parser) pattern(r *rule, e *element) error {
	pattern, err := readString(e)
	if err != nil {
		return err
	}
	if p.patterns[pattern] == nil {
		if p.patterns[pattern], err = dfa.Search(p.budget, pattern); err != nil {
			return e.errorf("cannot be used: %w", err)
		}
	}
	r.patterns = append(r.patterns, p.patterns[pattern])
	return nil
}

// items also reads draft 7's tuples: a list of items, and then additionalItems.
func (p *parser) items(r *rule, e *element) (err error) {
	items := e.parent.byName["items"]
	draft7 := items != nil && items.isArray()
	switch {
	case e.name == "prefixItems" && draft7:
		return e.errorf(`cannot be used with a list of "items"; remove one`)
	case e.name == "prefixItems" || e.name == "items" && draft7:
		r.prefixItems, err = p.list(e)
	case e.name == "items" || draft7:
		r.items, err = p.schema(e)
	}
	return err
}

func (p *parser) properties(r *rule, e *element) (err error) {
	if !e.isObject() {
		return e.errorf("must be an object")
	}
	r.properties = map[string]*rule{}
	for _, child := range e.children {
		r.names = append(r.names, child.name)
		if r.properties[child.name], err = p.schema(child); err != nil {
			return err
		}
	}
	return nil
}

// checkCycles refuses a schema that is defined as itself, with no object or array in between.
func (p *parser) checkCycles() error {
	started, finished := make([]bool, len(p.rules)), make([]bool, len(p.rules))
	var visit func(rules []*rule) error
	visit = func(rules []*rule) error {
		for _, r := range rules {
			if finished[r.id] {
				continue
			}
			if started[r.id] {
				return fmt.Errorf(`the schema at %s is defined as itself; a "$ref" may recur only inside a property or an item`, r.source.path())
			}
			started[r.id] = true
			if err := visit(slices.Concat(r.allOf, r.anyOf)); err != nil {
				return err
			}
			finished[r.id] = true
		}
		return nil
	}
	return visit(p.rules)
}

func readString(e *element) (string, error) {
	text, ok := e.token.(string)
	if !ok {
		return "", e.errorf("must be a string")
	}
	return text, nil
}

func readStrings(e *element) ([]string, error) {
	texts := make([]string, len(e.children))
	ok := e.isArray()
	for i := 0; ok && i < len(texts); i++ {
		texts[i], ok = e.children[i].token.(string)
	}
	if !ok {
		return nil, e.errorf("must be a list of property names")
	}
	return texts, nil
}

func readCount(e *element) (int32, error) {
	count, err := readNumber(e)
	switch {
	case err != nil:
		return 0, err
	case !count.IsInt() || count.Sign() < 0:
		return 0, e.errorf("must be a whole number, 0 or more")
	case strings.HasPrefix(e.name, "min") && count.Cmp(big.NewRat(maxCount, 1)) > 0:
		return 0, e.errorf("is past the limit of %d", maxCount)
	case count.Cmp(big.NewRat(dfa.Unlimited, 1)) > 0:
		return dfa.Unlimited, nil
	}
	return int32(count.Num().Int64()), nil
}
