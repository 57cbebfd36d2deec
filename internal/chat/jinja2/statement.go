package jinja2

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ardanlabs/jinja"
)

// reserved starts the names that the translation uses.
const reserved = "__"

// A translator rewrites a template for the library. Its methods return or emit the library's syntax.
type translator struct {
	lexer
	strict    bool
	usesClock bool
	constants []jinja.Value
	out       []string

	depth       int
	conditional bool            // inside an if, where Jinja2 lets unknown filters wait until they run
	assigned    map[string]bool // the variables set in the innermost loop; nil outside loops
	tag         []token
	aliases     map[string]string
}

func (t *translator) translate(source string) string {
	t.lexer = newLexer(source)
	t.body("")
	// The library searches from each tag for the nearest text, so there is some between all tags.
	return strings.Join(t.out, " ")
}

func statementTag(format string, args ...any) string {
	return "{%- " + fmt.Sprintf(format, args...) + " -%}"
}

func (t *translator) emit(format string, args ...any) {
	t.out = append(t.out, statementTag(format, args...))
}

func (t *translator) print(value string) {
	t.out = append(t.out, "{{- "+hook("print", value)+" -}}")
}

// step is a false value that notes the line and pays for the rest of the tag.
func (t *translator) step() string {
	return hook("step", fmt.Sprint(t.line), fmt.Sprint(len(t.tag)+1))
}

// body translates up to one of the closing statements, and returns which it was.
func (t *translator) body(opening string, closings ...string) string {
	if t.endTag(); t.depth > maxDepth {
		fail("blocks are nested more than %d deep", maxDepth)
	}
	t.depth++
	for openingLine := t.line; ; t.endTag() {
		text, kind, tag := t.next()
		if text != "" {
			t.print(t.constant(jinja.NewString(text)))
		}
		t.tag = tag
		switch kind {
		case 0:
			if opening != "" {
				t.line = openingLine
				fail("%s has no end%[1]s", opening)
			}
			return ""
		case '{':
			t.print(t.step() + " or " + t.tuple(t.expression))
		case '%':
			keyword := t.name()
			if slices.Contains(closings, keyword) {
				t.depth--
				return keyword
			}
			t.statement(keyword)
		}
	}
}

func (t *translator) endTag() {
	if len(t.tag) > 0 {
		t.unexpected()
	}
}

func (t *translator) statement(keyword string) {
	switch keyword {
	case "if":
		t.ifBlock()
	case "for":
		t.forBlock()
	case "set":
		t.set()
	case "macro":
		t.macro()
	case "filter":
		t.tag = slices.Insert(t.tag, 0, token{operatorToken, "|"})
		t.print(t.capture(keyword))
	case "generation":
		t.print(t.capture(keyword))
	case "break", "continue":
		if t.assigned == nil {
			fail("%s is outside a loop", keyword)
		}
		t.emit("%s", keyword)
	default:
		fail("unexpected or unsupported statement %q", keyword)
	}
}

func (t *translator) ifBlock() {
	defer func(outer bool) { t.conditional = outer }(t.conditional)
	t.conditional = true
	keyword := "if"
	for keyword == "if" || keyword == "elif" {
		t.emit("%s %s or %s", keyword, t.step(), t.tuple(t.or))
		keyword = t.body("if", "elif", "else", "endif")
	}
	if keyword == "else" {
		t.emit("else")
		t.body("if", "endif")
	}
	t.emit("endif")
}

func (t *translator) forBlock() {
	step, names, item := t.step(), t.names(), reserved+"item"
	t.expect("in")
	header := fmt.Sprintf("for %s in %s", item, hook("iterate", step+" or "+t.tuple(t.or)))
	targets := unpack(names, item)
	if t.accept("if") {
		t.aliases = targets
		header += " if " + step + " or " + t.expression()
		t.aliases = nil
	}
	outer, start := t.assigned, len(t.out)
	t.assigned = map[string]bool{}
	t.out = append(t.out, "") // for the header, once the body is known
	keyword := t.body("for", "else", "endfor")

	// In the library a variable set in one pass of a loop lives on in the next. Jinja2 starts afresh.
	var saves, resets []string
	for _, name := range slices.Sorted(maps.Keys(t.assigned)) {
		saved := fmt.Sprintf("%ssaved%d_%s", reserved, t.depth, name)
		saves = append(saves, statementTag("set %s = %s", saved, name))
		resets = append(resets, statementTag("set %s = %s", name, saved))
	}
	for _, name := range names {
		resets = append(resets, statementTag("set %s = %s", name, targets[name]))
	}
	charge := statementTag("set %s = %s", reserved, hook("step", "0", fmt.Sprint(passSteps+len(resets))))
	t.out[start] = strings.Join(slices.Concat([]string{charge}, saves, []string{statementTag("%s", header), charge}, resets), " ")

	if t.assigned = outer; keyword == "else" {
		t.emit("else")
		t.body("for", "endfor")
	}
	t.emit("endfor")
}

func (t *translator) names() []string {
	parenthesized := t.accept("(")
	names := []string{t.variable()}
	for t.accept(",") {
		names = append(names, t.variable())
	}
	if parenthesized {
		t.expect(")")
	}
	return names
}

// unpack returns the expression for each name of `a, b = value`.
func unpack(names []string, value string) map[string]string {
	parts := map[string]string{names[0]: value}
	if len(names) > 1 {
		for i, name := range names {
			parts[name] = hook("unpack", value, fmt.Sprint(len(names)), fmt.Sprint(i))
		}
	}
	return parts
}

func (t *translator) set() {
	step, names, value := t.step(), t.names(), reserved+"value"
	if len(names) == 1 && t.accept(".") {
		names[0] += "." + t.name()
	} else if t.assigned != nil {
		for _, name := range names {
			t.assigned[name] = true
		}
	}
	if t.accept("=") {
		t.emit("set %s = %s or %s", value, step, t.tuple(t.expression))
	} else {
		t.emit("set %s = %s", value, t.capture("set"))
	}
	targets := unpack(names, value)
	for _, name := range names {
		t.emit("set %s = %s", name, targets[name])
	}
}

// capture translates a block whose text goes through the filters in the rest of its tag.
func (t *translator) capture(keyword string) string {
	value := t.step() + " or " + t.filters(hook("captured", reserved+"text"))
	t.emit("set %stext", reserved)
	t.body(keyword, "end"+keyword)
	t.emit("endset")
	return value
}

func (t *translator) macro() {
	step, name := t.step(), t.variable()
	var parameters, defaults []string
	t.expect("(")
	t.list(")", func() {
		parameter := t.variable()
		parameters = append(parameters, parameter)
		if t.accept("=") { // the library cuts its own defaults at any comma
			defaults = append(defaults, statementTag("set %s = %s if %[1]s is undefined else %[1]s", parameter, t.expression()))
		}
	})
	t.emit("set %s = %s", reserved, step)
	t.emit("macro %s(%s)", name, strings.Join(parameters, ","))
	t.emit("set %s = %s", reserved, step)
	t.out = append(t.out, defaults...)
	outer := t.assigned
	t.assigned = nil
	t.body("macro", "endmacro")
	t.assigned = outer
	t.emit("endmacro")
}
