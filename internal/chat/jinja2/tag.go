package jinja2

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// These methods read the tokens of the current tag.

func (t *translator) peek(ahead int) token {
	if ahead < len(t.tag) {
		return t.tag[ahead]
	}
	return token{}
}

// is reports whether the token is one of the given operators or words.
func (k token) is(texts ...string) bool {
	return k.kind != stringToken && slices.Contains(texts, k.text)
}

func (t *translator) take() token {
	next := t.tag[0]
	t.tag = t.tag[1:]
	return next
}

func (t *translator) accept(text string) bool {
	found := t.peek(0).is(text)
	if found {
		t.take()
	}
	return found
}

func (t *translator) expect(text string) {
	if !t.accept(text) {
		t.unexpected()
	}
}

func (t *translator) unexpected() {
	if len(t.tag) == 0 {
		fail("a tag ends too soon")
	}
	fail("unexpected %.40q", t.peek(0).text)
}

func (t *translator) name() string {
	if t.peek(0).kind != nameToken {
		t.unexpected()
	}
	return t.take().text
}

func (t *translator) variable() string {
	return libraryName(t.name())
}

// libraryName respells a variable that the library would misread, or that could hide a hook.
func libraryName(name string) string {
	if name == "null" || name == "recursive" || strings.HasPrefix(name, reserved) || utf8.RuneCountInString(name) < len(name) {
		return fmt.Sprintf("%sname_%x", reserved, name)
	}
	return name
}

// quote writes a name or an operator as a string. Neither can hold a quote or a backslash.
func quote(word string) string { return `"` + word + `"` }

// list reads items with commas between them, through the closing bracket.
func (t *translator) list(closing string, item func()) {
	for !t.accept(closing) {
		if item(); !t.peek(0).is(closing) {
			t.expect(",")
		}
	}
}
