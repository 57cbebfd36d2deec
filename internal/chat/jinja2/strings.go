package jinja2

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ardanlabs/jinja"
)

// plain returns a string's text for a search or a comparison.
func (r *render) plain(v jinja.Value) string {
	r.spend(len(str(v)))
	return Plain(v.AsString())
}

// stringMethod implements the methods of Python's str that templates use.
func (r *render) stringMethod(s, name string, a arguments) jinja.Value {
	self := jinja.NewString(s)
	switch name {
	case "strip", "lstrip", "rstrip":
		return r.strip(s, a.get(0, "chars"), name != "rstrip", name != "lstrip")
	case "split", "rsplit":
		return jinja.NewList(r.split(s, a.get(0, "sep"), integerOr(a.get(1, "maxsplit"), -1), name == "rsplit"))
	case "replace":
		return r.join(r.split(s, jinja.NewString(str(a.get(0, "old"))), integerOr(a.get(2, "count"), -1), false), str(a.get(1, "new")))
	case "join":
		return r.join(r.items(a.get(0, "")), s)
	case "format":
		return r.format(s, a)
	case "upper", "lower", "title", "capitalize":
		return jinja.NewString(r.changeCase(s, caseStyle(name)))
	}
	if len(a.list) == 1 {
		plain := r.plain(self)
		switch name {
		case "startswith":
			return r.hasAffix(plain, a.list[0], strings.HasPrefix)
		case "endswith":
			return r.hasAffix(plain, a.list[0], strings.HasSuffix)
		case "count":
			return jinja.NewInt(int64(strings.Count(plain, r.plain(a.list[0]))))
		case "find":
			return characterIndex(s, strings.Index(plain, r.plain(a.list[0])))
		case "rfind":
			return characterIndex(s, strings.LastIndex(plain, r.plain(a.list[0])))
		}
	}
	fail("the string method %q with %d arguments is not supported", name, len(a.list))
	return self
}

func (r *render) hasAffix(plain string, affixes jinja.Value, has func(s, affix string) bool) jinja.Value {
	if !affixes.IsList() {
		return jinja.NewBool(has(plain, r.plain(affixes)))
	}
	return jinja.NewBool(slices.ContainsFunc(r.items(affixes), func(affix jinja.Value) bool { return has(plain, r.plain(affix)) }))
}

func characterIndex(s string, plainOffset int) jinja.Value {
	if plainOffset < 0 {
		return jinja.NewInt(-1)
	}
	before, _ := cutPlain(s, plainOffset)
	return jinja.NewInt(int64(utf8.RuneCountInString(before)))
}

func (r *render) strip(s string, characters jinja.Value, left, right bool) jinja.Value {
	strips := isSpace
	if !characters.IsNone() {
		set := r.plain(characters)
		strips = func(c rune) bool {
			r.spend(len(set))
			return strings.ContainsRune(set, c)
		}
	}
	plain := r.plain(jinja.NewString(s))
	if right {
		plain = strings.TrimRightFunc(plain, strips)
		s, _ = cutPlain(s, len(plain))
	}
	if left {
		_, s = cutPlain(s, len(plain)-len(strings.TrimLeftFunc(plain, strips)))
	}
	return jinja.NewString(s)
}

// split cuts s at most limit times, if that is not negative. A separator of None is any white space.
func (r *render) split(s string, separator jinja.Value, limit int, fromEnd bool) []jinja.Value {
	plain := r.plain(jinja.NewString(s))
	var gaps [][2]int
	if separator.IsNone() {
		s = r.strip(s, separator, !fromEnd || limit < 0, fromEnd || limit < 0).AsString()
		if plain = Plain(s); plain == "" {
			return nil
		}
		gaps = r.spaceRuns(plain)
	} else {
		gaps = r.occurrences(plain, r.plain(separator))
	}
	if 0 <= limit && limit < len(gaps) {
		if fromEnd {
			gaps = gaps[len(gaps)-limit:]
		}
		gaps = gaps[:limit]
	}
	var parts []jinja.Value
	done := 0
	for _, gap := range gaps {
		part, rest := cutPlain(s, gap[0]-done)
		_, s = cutPlain(rest, gap[1]-gap[0])
		parts, done = append(parts, jinja.NewString(part)), gap[1]
	}
	parts = append(parts, jinja.NewString(s))
	if separator.IsNone() {
		parts = slices.DeleteFunc(parts, func(part jinja.Value) bool { return !part.IsTruthy() })
	}
	return parts
}

func (r *render) occurrences(plain, separator string) (found [][2]int) {
	if separator == "" {
		fail("the separator is empty")
	}
	for at := 0; ; at += len(separator) {
		i := strings.Index(plain[at:], separator)
		if i < 0 {
			return found
		}
		r.spend(2 * itemWork)
		at += i
		found = append(found, [2]int{at, at + len(separator)})
	}
}

func (r *render) spaceRuns(plain string) (found [][2]int) {
	for at, c := range plain {
		if !isSpace(c) {
			continue
		}
		if len(found) == 0 || found[len(found)-1][1] < at {
			r.spend(2 * itemWork)
			found = append(found, [2]int{at, at})
		}
		found[len(found)-1][1] = at + utf8.RuneLen(c)
	}
	return found
}

func (r *render) join(items []jinja.Value, separator string) jinja.Value {
	parts, size := make([]string, len(items)), 0
	for i, item := range items {
		parts[i] = r.text(item)
		size += len(parts[i]) + len(separator)
	}
	r.allocate(size+len(items), 1)
	return jinja.NewString(strings.Join(parts, separator))
}

var formatField = regexp.MustCompile(`\{\{|\}\}|\{[^{}]*\}`)

// format is str.format, for fields without conversions.
func (r *render) format(format string, a arguments) jinja.Value {
	r.allocate(len(format), itemWork)
	var parts []jinja.Value
	done, position := 0, 0
	for _, field := range formatField.FindAllStringIndex(format, -1) {
		parts = append(parts, jinja.NewString(format[done:field[0]]))
		done = field[1]
		name := format[field[0]+1 : done-1]
		index, err := strconv.Atoi(name)
		if name == "" {
			index, err, position = position, nil, position+1
		}
		if v, ok := a.named[name]; ok {
			parts = append(parts, v)
		} else if format[field[0]] == format[done-1] { // a doubled brace
			parts = append(parts, jinja.NewString(format[done-1:done]))
		} else if err == nil && 0 <= index && index < len(a.list) {
			parts = append(parts, a.list[index])
		} else {
			fail("the format field {%s} has no value or is not supported", name)
		}
	}
	return r.join(append(parts, jinja.NewString(format[done:])), "")
}
