// Package grammar limits generated text to a list of choices, a regular expression or a JSON schema.
//
// A Grammar is a pushdown automaton over bytes, compiled without a model. A Vocabulary turns its
// states into token masks as they are reached, and a State follows one sequence.
package grammar

import (
	"errors"
	"fmt"
	"sync"
	"unicode/utf8"

	"github.com/verbatim/verbatim/internal/grammar/dfa"
	"github.com/verbatim/verbatim/internal/grammar/schema"
)

// MaxSchemaBytes is the size of the largest schema.
const MaxSchemaBytes = schema.MaxBytes

// A Grammar is a set of allowed outputs, all valid UTF-8. It is safe for concurrent use.
type Grammar struct{ root *alternatives }

// Choice allows exactly the given texts.
func Choice(choices []string) (*Grammar, error) {
	if len(choices) == 0 {
		return nil, errors.New("there are no choices; give at least one")
	}
	for _, choice := range choices {
		if choice == "" {
			return nil, errors.New("a choice is empty; give each one some text")
		}
		if !utf8.ValidString(choice) {
			return nil, fmt.Errorf("the choice %.60q is not valid UTF-8", choice)
		}
	}
	return &Grammar{&alternatives{newLiterals(choices)}}, nil
}

// Regex allows the texts that pattern matches from end to end.
func Regex(pattern string) (*Grammar, error) {
	language, err := regexLanguage(pattern)
	if err != nil {
		return nil, fmt.Errorf("the regex cannot be used: %w", err)
	}
	return &Grammar{&alternatives{&text{newIdentity(), language, false}}}, nil
}

func regexLanguage(pattern string) (*dfa.Language, error) {
	var budget dfa.Budget
	automaton, err := dfa.Regex(&budget, pattern)
	if err != nil {
		return nil, err
	}
	language, err := automaton.Bound(&budget, 0, dfa.Unlimited)
	if err == nil && language.Empty() {
		return nil, errors.New("no text matches it")
	}
	return language, err
}

// JSON allows any JSON value.
func JSON() *Grammar { return anyJSON() }

var anyJSON = sync.OnceValue(func() *Grammar {
	g, err := Schema([]byte("true"))
	if err != nil {
		panic(err)
	}
	return g
})

// Schema allows JSON values that are valid under a JSON Schema, given as the bytes of its file.
func Schema(source []byte) (*Grammar, error) {
	value, err := schema.Compile(source)
	if err != nil {
		return nil, err
	}
	t := translator{map[*schema.Value]*alternatives{}, map[schema.Form]node{}}
	return &Grammar{t.value(value)}, nil
}

// CompactSchema returns a schema file as one line of UTF-8 JSON, with its keys in the same order.
func CompactSchema(source []byte) ([]byte, error) { return schema.Compact(source) }

// translator makes one node for each form in a schema's graph.
type translator struct {
	values map[*schema.Value]*alternatives
	forms  map[schema.Form]node
}

func (t translator) value(v *schema.Value) *alternatives {
	if v == nil || t.values[v] != nil {
		return t.values[v]
	}
	var nodes alternatives
	t.values[v] = &nodes
	// A union of thousands of consts is searched as one list. Longer lists stay shared between values.
	var consts []string
	for _, form := range v.Forms {
		if list, ok := form.(*schema.Literals); ok && len(list.Spellings) == 1 {
			consts = append(consts, list.Spellings[0])
		} else {
			nodes = append(nodes, t.form(form))
		}
	}
	if consts != nil {
		nodes = append(nodes, newLiterals(consts))
	}
	return &nodes
}

func (t translator) form(form schema.Form) node {
	if known := t.forms[form]; known != nil {
		return known
	}
	switch form := form.(type) {
	case *schema.Literals:
		t.forms[form] = newLiterals(form.Spellings)
	case schema.String:
		t.forms[form] = &text{newIdentity(), form.Language, true}
	case schema.Number:
		t.forms[form] = &text{newIdentity(), form.Language, false}
	case *schema.Array:
		a := &array{identity: newIdentity()}
		t.forms[form] = a
		a.fill(t, form)
	case *schema.Object:
		o := &object{identity: newIdentity()}
		t.forms[form] = o
		o.fill(t, form)
	}
	return t.forms[form]
}
