package jinja2

import (
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ardanlabs/jinja"
)

// Number converts a number in JSON's syntax. An integer too large for 64 bits keeps its digits, as a string.
func Number(text string) jinja.Value {
	v := jinja.FromGoValue(json.Number(text))
	if v.IsFloat() && !strings.ContainsAny(text, ".eE") {
		return jinja.NewString(text)
	}
	return v
}

func kind(v jinja.Value) string {
	switch {
	case v.IsUndefined():
		return "an undefined value"
	case v.IsNone():
		return "none"
	case v.IsBool():
		return "a boolean"
	case v.IsNumber():
		return "a number"
	case v.IsString():
		return "a string"
	case v.IsList():
		return "a list"
	case v.IsDict():
		return "a dict"
	}
	return "a function"
}

func str(v jinja.Value) string {
	if !v.IsString() {
		fail("expected a string, not %s", kind(v))
	}
	return v.AsString()
}

// In Python a boolean is an integer.
func isInteger(v jinja.Value) bool { return v.IsInt() || v.IsBool() }
func isNumber(v jinja.Value) bool  { return v.IsFloat() || isInteger(v) }

func integer(v jinja.Value) int {
	switch {
	case v.IsInt():
		return int(v.AsInt())
	case !v.IsBool():
		fail("expected an integer, not %s", kind(v))
	case v.AsBool():
		return 1
	}
	return 0
}

func integerOr(v jinja.Value, fallback int) int {
	if v.IsNone() {
		return fallback
	}
	return integer(v)
}

func float(v jinja.Value) float64 {
	if v.IsFloat() {
		return v.AsFloat()
	}
	return float64(integer(v))
}

func each[T any](items []T, convert func(T) jinja.Value) []jinja.Value {
	converted := make([]jinja.Value, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// integerKey starts the key of an integer, since the library's dicts have only string keys.
const integerKey = "\xff"

func (r *render) key(v jinja.Value) string {
	if v.IsInt() {
		return integerKey + strconv.Itoa(integer(v))
	}
	r.spend(len(str(v)) + itemWork)
	return v.AsString()
}

func keyValue(key string) jinja.Value {
	if digits, ok := strings.CutPrefix(key, integerKey); ok {
		return Number(digits)
	}
	return jinja.NewString(key)
}

// items returns what a loop over v visits. The caller must not change the slice.
func (r *render) items(v jinja.Value) []jinja.Value {
	switch {
	case v.IsList():
		r.spend(v.AsList().Len())
		return v.AsList().Items
	case v.IsDict():
		r.allocate(v.AsDict().Len(), itemWork)
		return each(v.AsDict().Keys, keyValue)
	case v.IsString():
		r.allocate(len(v.AsString()), itemWork)
		return each(strings.Split(v.AsString(), ""), jinja.NewString)
	case !v.IsUndefined():
		fail("cannot loop over %s", kind(v))
	}
	return nil
}

func (r *render) pairs(v jinja.Value) []jinja.Value {
	if v.IsUndefined() {
		return nil
	}
	if !v.IsDict() {
		fail("expected a dict, not %s", kind(v))
	}
	return each(v.AsDict().Keys, func(key string) jinja.Value {
		r.spend(len(key) + 4*itemWork)
		return jinja.NewList([]jinja.Value{keyValue(key), v.AsDict().Data[key]})
	})
}

// get returns v[key], which is undefined if there is no such thing.
func (r *render) get(v, key jinja.Value) jinja.Value {
	switch {
	case v.IsDict() && (key.IsString() || key.IsInt()):
		dict := v.AsDict()
		if found, ok := dict.Get(r.key(key)); ok {
			return found
		}
		for _, other := range dict.Keys { // the same text may be marked differently
			if r.equal(keyValue(other), key, 0) {
				return dict.Data[other]
			}
		}
	case v.IsList() && isInteger(key):
		if i, n := integer(key), v.AsList().Len(); -n <= i && i < n {
			return v.AsList().Items[(i+n)%n]
		}
	case v.IsString() && isInteger(key):
		if i, n := integer(key), r.length(v); -n <= i && i < n {
			return jinja.NewString(substring(v.AsString(), (i+n)%n, (i+n)%n+1))
		}
	}
	return jinja.Undefined()
}

func (r *render) length(v jinja.Value) int {
	switch {
	case v.IsString():
		r.spend(len(v.AsString()))
		return utf8.RuneCountInString(v.AsString())
	case v.IsList():
		return v.AsList().Len()
	}
	return len(r.items(v))
}

// substring counts in characters.
func substring(s string, start, stop int) string {
	skip := func(s string, count int) string {
		for at := range s {
			if count--; count < 0 {
				return s[at:]
			}
		}
		return ""
	}
	s = skip(s, start)
	return s[:len(s)-len(skip(s, stop-start))]
}

// slice is v[start:stop:step].
func (r *render) slice(a arguments) jinja.Value {
	v, step := a.list[0], integerOr(a.get(3, ""), 1)
	if !v.IsString() && !v.IsList() || step == 0 {
		fail("cannot slice %s in steps of %d", kind(v), step)
	}
	n := r.length(v)
	start, stop := 0, n
	if step < 0 {
		start, stop = n-1, -1
	}
	low, high := min(start, stop), max(start, stop)
	for i, bound := range []*int{&start, &stop} {
		if given := a.list[i+1]; !given.IsNone() {
			if *bound = integer(given); *bound < 0 {
				*bound += n
			}
			*bound = min(max(*bound, low), high)
		}
	}
	if v.IsString() && step == 1 {
		return jinja.NewString(substring(v.AsString(), start, stop))
	}
	var picked []jinja.Value
	items, step := r.items(v), min(max(step, -n-1), n+1)
	for i := start; step > 0 && i < stop || step < 0 && i > stop; i += step {
		r.spend(itemWork)
		picked = append(picked, items[i])
	}
	if v.IsString() {
		return r.join(picked, "")
	}
	return jinja.NewList(picked)
}
