// Package schema turns a JSON Schema into a graph of the values that may be generated for it.
package schema

import (
	"fmt"

	"github.com/verbatim/verbatim/internal/grammar/dfa"
)

// A Value is any one of its forms. It has at least one, and each can be finished.
type Value struct {
	Forms []Form

	rules    conjunction
	possible bool
}

// A Form is a *Literals, a String, a Number, an *Array or an *Object.
type Form interface{ possible() bool }

// Literals are fixed values, spelt as JSON.
type Literals struct{ Spellings []string }

// A String holds one of a language's strings between its quotes.
type String struct{ *dfa.Language }

// A Number is written as one of a language's strings.
type Number struct{ *dfa.Language }

// An Array has from Min to Max items: those of Prefix, and then Rest.
type Array struct {
	Prefix   []*Value
	Rest     *Value // nil if Max leaves no room
	Min, Max int32
}

// An Object has its Properties in order, and then any number of other keys.
type Object struct {
	Properties []Property
	OtherKeys  String
	Other      *Value // nil allows no other keys
}

// A Property is a key that the schema names.
type Property struct {
	Spelling string // as JSON
	Required bool
	Value    *Value
}

// Compile reads a schema file. It refuses a schema that no value can meet.
func Compile(source []byte) (*Value, error) {
	value, err := compile(source)
	if err == dfa.ErrTooComplex { //nolint:errorlint // a wrapped one already names its keyword
		return nil, fmt.Errorf("the schema is %w", err)
	}
	return value, err
}

func compile(source []byte) (*Value, error) {
	document, err := readDocument(source)
	if err != nil {
		return nil, err
	}
	budget := &dfa.Budget{}
	p := &parser{budget: budget, root: document, bySource: map[*element]*rule{}, patterns: map[string]*dfa.DFA{}}
	root, err := p.schema(document)
	if err != nil {
		return nil, err
	}
	if err := p.checkCycles(); err != nil {
		return nil, err
	}
	for _, union := range p.oneOfs {
		if err := union.check(budget); err != nil {
			return nil, err
		}
	}
	b := newBuilder(budget)
	value := b.value(conjunction(nil).and(budget, root))
	if err := b.build(); err != nil {
		return nil, err
	}
	return value, prune(budget, b.values)
}
