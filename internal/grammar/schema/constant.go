package schema

import (
	"encoding/json"
	"math/big"
	"strconv"
	"strings"

	"github.com/verbatim/verbatim/internal/jsonenc"
)

// A constant is a value of an enum or a const that is neither an array nor an object.
type constant struct {
	kind     types
	spelling string // as JSON
	identity string // the same for equal values, such as 1 and 1.0
	text     string
	number   *big.Rat
}

type enum struct {
	values []constant
	has    map[string]bool // by identity
	types  types
}

func readConstant(e *element) (constant, error) {
	switch value := e.token.(type) {
	case string:
		quoted := string(jsonenc.AppendString(nil, value))
		return constant{kind: stringType, spelling: quoted, identity: quoted, text: value}, nil
	case bool:
		word := strconv.FormatBool(value)
		return constant{kind: booleanType, spelling: word, identity: word}, nil
	case json.Number:
		number, err := readNumber(e)
		if err != nil {
			return constant{}, err
		}
		kind := fractionType
		if number.IsInt() {
			kind = integerType
		}
		return constant{kind: kind, spelling: value.String(), identity: number.String(), number: number}, nil
	}
	return constant{kind: nullType, spelling: "null", identity: "null"}, nil
}

// readNumber bounds a number's length and exponent, since exact arithmetic pays for both.
func readNumber(e *element) (*big.Rat, error) {
	const maxBytes, maxExponent = 400, 400
	number, ok := e.token.(json.Number)
	if !ok {
		return nil, e.errorf("must be a number")
	}
	_, power, _ := strings.Cut(strings.ToLower(number.String()), "e")
	exponent, _ := strconv.Atoi(power) // zero if absent, and saturated if huge
	if len(number) > maxBytes || exponent > maxExponent || exponent < -maxExponent {
		return nil, e.errorf("has a length or an exponent past the limit of %d", maxExponent)
	}
	value, _ := new(big.Rat).SetString(number.String())
	return value, nil
}

// oneOfValues returns the rule that only the given values meet. Arrays and objects become schemas,
// so that they take whitespace like any others.
func (p *parser) oneOfValues(source *element, values []*element) (*rule, error) {
	scalars := p.newRule(source)
	scalars.enum = &enum{has: map[string]bool{}}
	union := p.newRule(source)
	for _, e := range values {
		if e.isObject() || e.isArray() {
			exact, err := p.exactly(e)
			if err != nil {
				return nil, err
			}
			union.anyOf = append(union.anyOf, exact)
			continue
		}
		value, err := readConstant(e)
		if err != nil {
			return nil, err
		}
		scalars.enum.values = append(scalars.enum.values, value)
		scalars.enum.has[value.identity] = true
		scalars.enum.types |= value.kind
	}
	if union.anyOf == nil {
		return scalars, p.budget.Err()
	}
	union.anyOf = append(union.anyOf, scalars)
	return union, p.budget.Err()
}

func (p *parser) exactly(container *element) (*rule, error) {
	r := p.newRule(container)
	r.types, r.properties, r.additional = objectType, map[string]*rule{}, p.newRule(container)
	r.additional.types = 0
	if container.isArray() {
		r.types, r.count = arrayType, bounds{int32(len(container.children)), int32(len(container.children))}
	}
	for _, child := range container.children {
		value, err := p.oneOfValues(child, []*element{child})
		if err != nil {
			return nil, err
		}
		if container.isArray() {
			r.prefixItems = append(r.prefixItems, value)
		} else {
			r.names, r.properties[child.name] = append(r.names, child.name), value
		}
	}
	r.required = r.names
	return r, nil
}
