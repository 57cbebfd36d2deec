// Package chat turns messages into a prompt with a model's chat template, and records into prompts
// with a user's template.
package chat

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/ardanlabs/jinja"

	"github.com/verbatim/verbatim/internal/chat/jinja2"
	"github.com/verbatim/verbatim/tokenizer"
)

// A Message is one turn of a chat.
type Message struct{ Role, Content, Name, Reasoning string }

// value leaves out what is empty and optional, since templates ask whether it is defined.
func (m Message) value() jinja.Value {
	v := jinja.NewDict()
	v.AsDict().Set("role", jinja.NewString(m.Role))
	v.AsDict().Set("content", jinja.NewString(m.Content))
	if m.Name != "" {
		v.AsDict().Set("name", jinja.NewString(m.Name))
	}
	if m.Reasoning != "" {
		v.AsDict().Set("reasoning_content", jinja.NewString(m.Reasoning))
	}
	return v
}

// Context is what a template sees besides the messages.
type Context struct {
	Vars          map[string]any    // each as json.Marshal writes it
	SpecialTokens map[string]string // bos_token, eos_token and so on
	Now           time.Time         // for strftime_now, which gives UTC
}

// A Template is a chat template. It is safe for concurrent use.
type Template struct {
	program *jinja2.Template
	edges   atomic.Pointer[controlEdges] // of the last tokenizer used
}

// Parse reads a Jinja chat template.
func Parse(source string) (*Template, error) {
	program, err := jinja2.Compile(source, false)
	if err != nil {
		return nil, fmt.Errorf("chat template: %w", err)
	}
	return &Template{program: program}, nil
}

// UsesClock reports whether the prompt may depend on Context.Now.
func (t *Template) UsesClock() bool { return t.program.UsesClock() }

// Encode renders the messages and the generation prompt, and tokenizes the result. Only the
// template and c.SpecialTokens can write a control token: in a message or a variable it stays text.
// dropped counts the bytes that the vocabulary cannot spell.
func (t *Template) Encode(tok *tokenizer.Tokenizer, messages []Message, c Context) (ids []int, dropped int, err error) {
	text, typed, err := t.render(messages, c, t.edgesOf(tok))
	if err != nil {
		return nil, 0, fmt.Errorf("chat template: %w", err)
	}
	// The template writes BOS if the model wants one, so nothing is added.
	ids, dropped = tok.Encode(text, tokenizer.EncodeOptions{Literal: typed})
	return ids, dropped, nil
}

// render also returns where the given characters of the messages and variables ended up.
func (t *Template) render(messages []Message, c Context, edges map[rune]bool) (text string, typed []tokenizer.Span, err error) {
	if _, ok := c.Vars["messages"]; ok {
		return "", nil, errors.New(`a template variable cannot be named "messages"`)
	}
	vars := map[string]jinja.Value{"add_generation_prompt": jinja.NewBool(true), "tools": jinja.None(), "documents": jinja.None()}
	for name, token := range c.SpecialTokens {
		vars[name] = jinja.NewString(token)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Vars)) {
		v, err := fromGo(c.Vars[name])
		if err != nil {
			return "", nil, fmt.Errorf("the variable %q is not JSON: %w", name, err)
		}
		vars[name] = mark(v, edges)
	}
	turns := make([]jinja.Value, len(messages))
	for i, m := range messages {
		turns[i] = m.value()
	}
	vars["messages"] = mark(jinja.NewList(turns), edges)

	if text, err = t.program.Render(vars, c.Now); err != nil {
		return "", nil, err
	}
	text = jinja2.Unmark(text, func(at int) { typed = append(typed, tokenizer.Span{Start: at, End: at + 1}) })
	return text, typed, nil
}

// mark copies v with the given characters marked in all its strings.
func mark(v jinja.Value, characters map[rune]bool) jinja.Value {
	switch {
	case v.IsString():
		return jinja.NewString(jinja2.Mark(v.AsString(), characters))
	case v.IsList():
		items := make([]jinja.Value, v.AsList().Len())
		for i, item := range v.AsList().Items {
			items[i] = mark(item, characters)
		}
		return jinja.NewList(items)
	case v.IsDict():
		dict := jinja.NewDict()
		for _, key := range v.AsDict().Keys {
			dict.AsDict().Set(jinja2.Mark(key, characters), mark(v.AsDict().Data[key], characters))
		}
		return dict
	}
	return v
}

// controlEdges are the characters that start or end a control token. Marking only these lets a
// template build a token around a variable, as in '<|' + role + '|>'.
type controlEdges struct {
	tokenizer  *tokenizer.Tokenizer
	characters map[rune]bool
}

func (t *Template) edgesOf(tok *tokenizer.Tokenizer) map[rune]bool {
	if known := t.edges.Load(); known != nil && known.tokenizer == tok {
		return known.characters
	}
	characters := map[rune]bool{}
	for id := range tok.Size() {
		if tok.IsControl(id) {
			token := bytes.TrimPrefix(tok.Bytes(id), []byte(" ")) // a normalizer's, not the token's
			first, _ := utf8.DecodeRune(token)
			last, _ := utf8.DecodeLastRune(token)
			characters[first], characters[last] = true, true
		}
	}
	t.edges.Store(&controlEdges{tok, characters})
	return characters
}
