package jinja2

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ardanlabs/jinja"
)

func hook(name string, args ...string) string {
	return reserved + name + "(" + strings.Join(args, ",") + ")"
}

func (t *translator) constant(v jinja.Value) string {
	t.constants = append(t.constants, v)
	return fmt.Sprintf("%sconstants[%d]", reserved, len(t.constants)-1)
}

// tuple reads one item, or several as a list.
func (t *translator) tuple(item func() string) string {
	items := []string{item()}
	if !t.peek(0).is(",") {
		return items[0]
	}
	for t.accept(",") && !t.peek(0).is(")", "") {
		items = append(items, item())
	}
	return "[" + strings.Join(items, ",") + "]"
}

// The methods from expression to primary follow Jinja2's precedence, loosest first.
// Each returns a form that needs no parentheses around it.

func (t *translator) expression() string {
	value := t.or()
	for t.accept("if") {
		value += " if " + t.or()
		if t.accept("else") {
			value += " else " + t.expression()
		}
		value = "(" + value + ")"
	}
	return value
}

func (t *translator) or() string  { return t.logic("or", t.and) }
func (t *translator) and() string { return t.logic("and", t.not) }

func (t *translator) logic(operator string, operand func() string) string {
	value := operand()
	for t.accept(operator) {
		value = "(" + value + " " + operator + " " + operand() + ")"
	}
	return value
}

func (t *translator) not() string {
	if t.accept("not") {
		return "(not " + t.not() + ")"
	}
	chain := []string{t.arithmetic(0)}
	for t.peek(0).is("==", "!=", "<", "<=", ">", ">=", "in") || t.peek(0).is("not") && t.peek(1).is("in") {
		operator := t.take().text
		if operator == "not" {
			operator += " " + t.take().text
		}
		chain = append(chain, quote(operator), t.arithmetic(0))
	}
	if len(chain) == 1 {
		return chain[0]
	}
	return hook("compare", chain...)
}

var precedence = [][]string{{"+", "-"}, {"~"}, {"*", "/", "//", "%"}}

func (t *translator) arithmetic(level int) string {
	if level == len(precedence) {
		return t.filters(t.signed())
	}
	value := t.arithmetic(level + 1)
	for t.peek(0).is(precedence[level]...) {
		value = hook("operate", value, quote(t.take().text), t.arithmetic(level+1))
	}
	return value
}

func (t *translator) filters(value string) string {
	for {
		switch {
		case t.accept("|"):
			name := t.name()
			if filters[name] == nil && !t.conditional && !slices.Contains(t.tag, token{nameToken, "if"}) {
				fail("the filter %q is not supported", name)
			}
			value = hook("filter", append([]string{quote(name), value}, t.arguments()...)...)
		case t.accept("is"):
			negated, name := t.accept("not"), t.name()
			args := t.arguments()
			if next := t.peek(0); args == nil && (next.is("[", "{") ||
				next.kind != endOfTag && next.kind != operatorToken && !next.is("else", "or", "and", "if")) {
				args = []string{t.postfix()}
			}
			if value = hook("test", append([]string{quote(name), value}, args...)...); negated {
				value = "(not " + value + ")"
			}
		default:
			return value
		}
	}
}

func (t *translator) signed() string {
	if t.peek(0).is("-", "+") {
		return hook("operate", "0", quote(t.take().text), t.signed())
	}
	return t.postfix()
}

// arguments reads a call's arguments, if a parenthesis comes next.
func (t *translator) arguments() (args []string) {
	if t.accept("(") {
		t.list(")", func() {
			keyword := ""
			if t.peek(1).is("=") {
				keyword = t.variable() + t.take().text
			}
			args = append(args, keyword+t.expression())
		})
	}
	return args
}

func (t *translator) postfix() string {
	start := t.tag
	value := t.primary()
	for {
		// The source so far names the value in errors.
		label := func() string { return t.constant(jinja.NewString(spelling(start[:len(start)-len(t.tag)]))) }
		if t.strict && start[0].kind == nameToken && !t.toleratesUndefined() {
			value = hook("defined", label(), value)
		}
		switch {
		case t.peek(0).is(".") && t.peek(1).kind == nameToken && t.peek(2).is("("):
			args := []string{label(), value}
			t.take()
			args = append(args, quote(t.name()))
			value = hook("method", append(args, t.arguments()...)...)
		case t.peek(0).is("("):
			value = hook("call", append([]string{label(), value}, t.arguments()...)...)
		case t.peek(0).is(".", "["):
			value = t.subscript(hook("defined", label(), value))
		default:
			return value
		}
	}
}

func spelling(tokens []token) string {
	var text strings.Builder
	for _, k := range tokens[:min(len(tokens), 12)] {
		if k.kind == stringToken {
			fmt.Fprintf(&text, "%.40q", k.text)
		} else {
			fmt.Fprintf(&text, "%.40s", k.text)
		}
	}
	return text.String()
}

func (t *translator) toleratesUndefined() bool {
	return t.peek(0).is("|") && t.peek(1).is("default", "d") || t.peek(0).is("is") &&
		(t.peek(1).is("defined", "undefined") || t.peek(1).is("not") && t.peek(2).is("defined", "undefined"))
}

func (t *translator) subscript(value string) string {
	if t.accept(".") {
		if t.peek(0).kind == numberToken {
			return hook("get", value, t.primary())
		}
		return hook("get", value, quote(t.name()))
	}
	t.expect("[")
	bound := func() string {
		if t.peek(0).is(":", "]") {
			return "none"
		}
		return t.expression()
	}
	args := []string{value, bound()}
	for len(args) < 4 && t.accept(":") {
		args = append(args, bound())
	}
	if t.expect("]"); len(args) == 2 {
		return hook("get", args...)
	}
	return hook("slice", args...)
}

func (t *translator) primary() string {
	var items []string
	switch next := t.peek(0); {
	case next.is("dict", "namespace") && t.peek(1).is("(") && t.peek(3).is("="):
		// As a literal, since the library would lose the order of the keywords.
		t.tag = t.tag[2:]
		t.list(")", func() {
			items = append(items, quote(t.name()))
			t.expect("=")
			items = append(items, t.expression())
		})
		return hook("dict", items...)
	case next.kind == nameToken:
		name := t.variable()
		t.usesClock = t.usesClock || name == "strftime_now"
		if alias, ok := t.aliases[name]; ok {
			return alias
		}
		return name
	case next.kind == numberToken:
		return t.constant(Number(strings.ReplaceAll(t.take().text, "_", "")))
	case next.kind == stringToken:
		for t.peek(0).kind == stringToken {
			items = append(items, t.take().text)
		}
		return t.constant(jinja.NewString(strings.Join(items, "")))
	case t.accept("["):
		t.list("]", func() { items = append(items, t.expression()) })
		return "[" + strings.Join(items, ",") + "]"
	case t.accept("{"):
		t.list("}", func() {
			items = append(items, t.expression())
			t.expect(":")
			items = append(items, t.expression())
		})
		return hook("dict", items...)
	}
	if t.expect("("); t.accept(")") {
		return "[]"
	}
	value := t.tuple(t.expression)
	t.expect(")")
	return value
}
