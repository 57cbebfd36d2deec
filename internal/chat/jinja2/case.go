package jinja2

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ardanlabs/jinja"
	"golang.org/x/text/cases"
	"golang.org/x/text/language"
	"golang.org/x/text/unicode/rangetable"
)

// Each version of Unicode, and so of Go, brings more letters with two cases. Those that have
// them never change, so leaving out later characters gives one result with every version.
var unicode15 = rangetable.Assigned("15.0.0")

func isLater(c rune) bool { return !unicode.Is(unicode15, c) }

// A caseStyle is one of Python's str methods, or titleFilter.
type caseStyle string

// Jinja2's title filter is not str.title: its words end only at white space, a hyphen or a bracket.
const titleFilter caseStyle = "title filter"

// changeCase has Python's full mappings, in which ß becomes SS.
func (r *render) changeCase(text string, style caseStyle) string {
	r.spend(itemWork * (len(text) + passSteps))
	upper, lower, title := cases.Upper(language.Und), cases.Lower(language.Und), cases.Title(language.Und)
	hasCase := func(c rune) bool { return recase(c, upper) != string(c) || recase(c, lower) != string(c) }
	var out strings.Builder
	before := ' '
	for at, c := range text {
		switch {
		case style == "upper", style == titleFilter && (isSpace(before) || strings.ContainsRune("-({[<", before)):
			out.WriteString(recase(c, upper))
		case style == "capitalize" && at == 0, style == "title" && !hasCase(before):
			out.WriteString(recase(c, title))
		case c == 'Σ' && hasCase(before) && !hasCase(firstOf(text[at+len("Σ"):])):
			out.WriteRune('ς')
		default:
			out.WriteString(recase(c, lower))
		}
		before = c
		if b, isMark := markedByte(c); isMark && b < utf8.RuneSelf {
			before = rune(b)
		}
	}
	return out.String()
}

func recase(c rune, caser cases.Caser) string {
	if changed := caser.String(string(c)); !isLater(c) && !strings.ContainsFunc(changed, isLater) {
		return changed
	}
	return string(c)
}

func firstOf(text string) rune {
	c, _ := utf8.DecodeRuneInString(text)
	return c
}

func caseFilter(style caseStyle) function {
	return func(r *render, a arguments) jinja.Value {
		return jinja.NewString(r.changeCase(r.text(a.list[0]), style))
	}
}
