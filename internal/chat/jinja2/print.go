package jinja2

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/ardanlabs/jinja"
)

// text is Python's str.
func (r *render) text(v jinja.Value) string {
	switch {
	case v.IsString():
		return v.AsString()
	case v.IsUndefined():
		return ""
	}
	p := printer{render: r, comma: ", ", colon: ": "}
	p.value(v, 0)
	return p.out.String()
}

// toJSON is transformers' tojson, which is Python's json.dumps.
func (r *render) toJSON(a arguments) jinja.Value {
	p := printer{
		render: r, json: true, comma: ", ", colon: ": ",
		ascii: a.get(1, "ensure_ascii").IsTruthy(), sortKeys: a.get(4, "sort_keys").IsTruthy(),
	}
	if indent := a.get(2, "indent"); !indent.IsNone() {
		p.comma, p.newline, p.indent = ",", "\n", r.padding(indent, 0).AsString()
	}
	if separators := a.get(3, "separators"); !separators.IsNone() {
		p.comma, p.colon = str(r.nth(r.items(separators), 0)), str(r.nth(r.items(separators), 1))
	}
	p.value(a.list[0], 0)
	return jinja.NewString(p.out.String())
}

// A printer writes a value as JSON or as Python's repr.
type printer struct {
	*render
	json, ascii, sortKeys         bool
	comma, colon, newline, indent string
	out                           strings.Builder
}

func (p *printer) write(text string) {
	if p.spend(len(text) + 1); p.out.Len() > p.maxText {
		fail("it makes a value larger than %d bytes", p.maxText)
	}
	p.out.WriteString(text)
}

var jsonWords = map[string]string{
	"None": "null", "True": "true", "False": "false", "nan": "NaN", "inf": "Infinity", "-inf": "-Infinity",
}

func (p *printer) value(v jinja.Value, depth int) {
	depth = p.descend(depth)
	switch {
	case v.IsString():
		p.quote(v.AsString())
	case v.IsList():
		p.sequence("[", "]", v.AsList().Items, depth, func(item jinja.Value) { p.value(item, depth) })
	case v.IsDict():
		pairs := p.pairs(v)
		if p.sortKeys {
			pairs = p.sorted(pairs, jinja.NewInt(0), jinja.NewBool(true), false)
		}
		p.sequence("{", "}", pairs, depth, func(pair jinja.Value) {
			key := pair.AsList().Items[0]
			if p.json {
				key = jinja.NewString(p.text(key))
			}
			p.value(key, depth)
			p.write(p.colon)
			p.value(pair.AsList().Items[1], depth)
		})
	case v.IsCallable() || v.IsUndefined() && p.json:
		fail("cannot print %s", kind(v))
	default:
		word := v.String()
		if v.IsFloat() {
			word = formatFloat(v.AsFloat())
		}
		if p.json && jsonWords[word] != "" {
			word = jsonWords[word]
		}
		p.write(word)
	}
}

func (p *printer) sequence(opening, closing string, items []jinja.Value, depth int, item func(jinja.Value)) {
	startLine := func(depth int) {
		p.write(p.newline)
		for range depth {
			p.write(p.indent)
		}
	}
	p.write(opening)
	for i, v := range items {
		if i > 0 {
			p.write(p.comma)
		}
		startLine(depth)
		item(v)
	}
	if len(items) > 0 {
		startLine(depth - 1)
	}
	p.write(closing)
}

func (p *printer) quote(s string) {
	quote := '"'
	if !p.json && (!strings.Contains(s, "'") || strings.Contains(s, `"`)) {
		quote = '\''
	}
	p.spend(4 * len(s))
	p.write(string(quote))
	for _, c := range s {
		p.write(p.escape(c, quote))
	}
	p.write(string(quote))
}

// escape leaves a mark in place unless the byte that it stands for is to be escaped.
func (p *printer) escape(original, quote rune) string {
	c := original
	if b, isMark := markedByte(c); isMark {
		if c = rune(b); c > 0x7F {
			return string(original)
		}
	}
	switch {
	case c == quote || c == '\\':
		return `\` + string(original)
	case c == '\n' || c == '\r' || c == '\t' || p.json && (c == '\b' || c == '\f'):
		return strings.Trim(strconv.QuoteRune(c), "'")
	case !p.json && (c < ' ' || 0x7F <= c && c <= 0xA0 || c == 0xAD):
		return fmt.Sprintf(`\x%02x`, c)
	case p.ascii && c > 0xFFFF:
		high, low := utf16.EncodeRune(c)
		return fmt.Sprintf(`\u%04x\u%04x`, high, low)
	case c < ' ' || p.ascii && c > '~':
		return fmt.Sprintf(`\u%04x`, c)
	}
	return string(original)
}

// formatFloat is Python's repr.
func formatFloat(f float64) string {
	switch size := math.Abs(f); {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return strings.ToLower(strings.TrimPrefix(fmt.Sprint(f), "+"))
	case size >= 1e16 || 0 < size && size < 1e-4:
		return strconv.FormatFloat(f, 'e', -1, 64)
	case f == math.Trunc(f):
		return strconv.FormatFloat(f, 'f', 1, 64)
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}
