package jinja2

import (
	"slices"
	"strconv"
	"strings"

	"github.com/ardanlabs/jinja"
)

// filters get their input as the first argument.
var filters map[string]function

// The table is filled here because the map filter refers back to it.
func init() {
	length := func(r *render, a arguments) jinja.Value { return jinja.NewInt(int64(r.length(a.list[0]))) }
	filters = map[string]function{
		"default": useDefault, "d": useDefault, "length": length, "count": length,
		"trim": stringFilter("strip"), "replace": stringFilter("replace"),
		"upper": caseFilter("upper"), "lower": caseFilter("lower"),
		"title": caseFilter(titleFilter), "capitalize": caseFilter("capitalize"),
		"select": selectFilter(true, false), "selectattr": selectFilter(true, true),
		"reject": selectFilter(false, false), "rejectattr": selectFilter(false, true),
		"tojson": (*render).toJSON, "map": (*render).mapItems, "indent": (*render).indent, "unique": (*render).unique,
		"int": toInteger, "float": toFloat,

		"safe":   func(r *render, a arguments) jinja.Value { return jinja.NewString(r.text(a.list[0])) },
		"string": func(r *render, a arguments) jinja.Value { return jinja.NewString(r.text(a.list[0])) },
		"list":   func(r *render, a arguments) jinja.Value { return jinja.NewList(r.items(a.list[0])) },
		"items":  func(r *render, a arguments) jinja.Value { return jinja.NewList(r.pairs(a.list[0])) },
		"first":  func(r *render, a arguments) jinja.Value { return r.nth(r.items(a.list[0]), 0) },
		"last":   func(r *render, a arguments) jinja.Value { return r.nth(r.items(a.list[0]), -1) },
		"min": func(r *render, a arguments) jinja.Value {
			return r.nth(r.sorted(r.items(a.list[0]), a.get(2, "attribute"), a.get(1, "case_sensitive"), false), 0)
		},
		"max": func(r *render, a arguments) jinja.Value {
			return r.nth(r.sorted(r.items(a.list[0]), a.get(2, "attribute"), a.get(1, "case_sensitive"), true), 0)
		},
		"sort": func(r *render, a arguments) jinja.Value {
			items, reverse := r.items(a.list[0]), a.get(1, "reverse").IsTruthy()
			return jinja.NewList(r.sorted(items, a.get(3, "attribute"), a.get(2, "case_sensitive"), reverse))
		},
		"dictsort": func(r *render, a arguments) jinja.Value {
			by := jinja.NewBool(r.equal(a.get(2, "by"), jinja.NewString("value"), 0)) // as the index into a pair
			return jinja.NewList(r.sorted(r.pairs(a.list[0]), by, a.get(1, "case_sensitive"), a.get(3, "reverse").IsTruthy()))
		},
		"reverse": func(r *render, a arguments) jinja.Value {
			return r.slice(arguments{list: []jinja.Value{a.list[0], jinja.None(), jinja.None(), jinja.NewInt(-1)}})
		},
		"join": func(r *render, a arguments) jinja.Value {
			separator := ""
			if given := a.get(1, "d"); !given.IsNone() {
				separator = r.text(given)
			}
			return r.join(r.attributes(r.items(a.list[0]), a.get(2, "attribute")), separator)
		},
		"sum": func(r *render, a arguments) jinja.Value {
			total := jinja.NewInt(int64(integerOr(a.get(2, "start"), 0)))
			for _, item := range r.attributes(r.items(a.list[0]), a.get(1, "attribute")) {
				total = r.operate(total, "+", item)
			}
			return total
		},
		"abs": func(r *render, a arguments) jinja.Value {
			if zero := jinja.NewInt(0); r.order(a.list[0], zero) < 0 {
				return r.operate(zero, "-", a.list[0])
			}
			return a.list[0]
		},
	}
}

func (r *render) filter(name string, a arguments) jinja.Value {
	if filters[name] == nil {
		fail("the filter %q is not supported", name)
	}
	return filters[name](r, a)
}

func stringFilter(method string) function {
	return func(r *render, a arguments) jinja.Value { return r.stringMethod(r.text(a.list[0]), method, a.from(1)) }
}

func useDefault(_ *render, a arguments) jinja.Value {
	if v := a.list[0]; !v.IsUndefined() && (v.IsTruthy() || !a.get(2, "boolean").IsTruthy()) {
		return v
	}
	if _, named := a.named["default_value"]; !named && len(a.list) == 1 {
		return jinja.NewString("")
	}
	return a.get(1, "default_value")
}

func toFloat(r *render, a arguments) jinja.Value {
	v := a.list[0]
	if isNumber(v) {
		return jinja.NewFloat(float(v))
	}
	if f, err := strconv.ParseFloat(strings.TrimFunc(r.plain(jinja.NewString(r.text(v))), isSpace), 64); err == nil {
		return jinja.NewFloat(f)
	}
	if fallback := a.get(1, "default"); !fallback.IsNone() {
		return fallback
	}
	return jinja.NewFloat(0)
}

func toInteger(r *render, a arguments) jinja.Value {
	if n, err := strconv.ParseInt(r.plain(jinja.NewString(r.text(a.list[0]))), 10, 64); err == nil {
		return jinja.NewInt(n)
	}
	v := toFloat(r, a)
	if !v.IsFloat() {
		return v
	}
	if f := v.AsFloat(); -1<<63 < f && f < 1<<63 {
		return jinja.NewInt(int64(f))
	}
	fail("%s does not fit in 64 bits", r.text(v))
	return v
}

func (r *render) nth(items []jinja.Value, i int64) jinja.Value {
	return r.get(jinja.NewList(items), jinja.NewInt(i))
}

// attributes returns a member of each item, by a path such as "function.name". None is the item itself.
func (r *render) attributes(items []jinja.Value, path jinja.Value) []jinja.Value {
	return each(items, func(item jinja.Value) jinja.Value {
		if r.spend(itemWork); path.IsNone() {
			return item
		}
		if !path.IsString() {
			return r.get(item, path)
		}
		for name := range strings.SplitSeq(r.plain(path), ".") {
			item = r.get(item, jinja.NewString(name))
		}
		return item
	})
}

// sortKeys returns what items are compared by: without case, unless caseSensitive is true.
func (r *render) sortKeys(items []jinja.Value, path, caseSensitive jinja.Value) []jinja.Value {
	return each(r.attributes(items, path), func(key jinja.Value) jinja.Value {
		if key.IsString() && !caseSensitive.IsTruthy() {
			return jinja.NewString(r.changeCase(r.plain(key), "lower"))
		}
		return key
	})
}

func (r *render) sorted(items []jinja.Value, path, caseSensitive jinja.Value, reverse bool) []jinja.Value {
	keys, order := r.sortKeys(items, path, caseSensitive), make([]int, len(items))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int {
		if reverse {
			i, j = j, i
		}
		return r.order(keys[i], keys[j])
	})
	return each(order, func(i int) jinja.Value { return items[i] })
}

func (r *render) unique(a arguments) jinja.Value {
	var kept []jinja.Value
	items, seen := r.items(a.list[0]), map[string]bool{}
	for i, key := range r.sortKeys(items, a.get(2, "attribute"), a.get(1, "case_sensitive")) {
		if text := kind(key) + r.plain(jinja.NewString(r.text(key))); !seen[text] {
			seen[text], kept = true, append(kept, items[i])
		}
	}
	return jinja.NewList(kept)
}

// itemsIfAny is for select and map, which take None for an empty list.
func (r *render) itemsIfAny(v jinja.Value) []jinja.Value {
	if !v.IsTruthy() {
		return nil
	}
	return r.items(v)
}

func selectFilter(keep, byAttribute bool) function {
	return func(r *render, a arguments) jinja.Value {
		items, path, test := r.itemsIfAny(a.list[0]), jinja.None(), a.from(1)
		if byAttribute {
			path, test = a.get(1, ""), a.from(2)
		}
		var kept []jinja.Value
		for i, v := range r.attributes(items, path) {
			passes := v.IsTruthy()
			if len(test.list) > 0 {
				passes = r.test(str(test.list[0]), v, test.get(1, ""))
			}
			if passes == keep {
				kept = append(kept, items[i])
			}
		}
		return jinja.NewList(kept)
	}
}

func (r *render) mapItems(a arguments) jinja.Value {
	path := a.named["attribute"]
	if len(a.list) > 1 {
		path = jinja.None()
	}
	return jinja.NewList(each(r.attributes(r.itemsIfAny(a.list[0]), path), func(item jinja.Value) jinja.Value {
		if len(a.list) > 1 {
			r.spend(len(a.list) * itemWork)
			return r.filter(str(a.list[1]), arguments{append([]jinja.Value{item}, a.list[2:]...), a.named})
		}
		if item.IsUndefined() {
			return a.named["default"]
		}
		return item
	}))
}

func (r *render) indent(a arguments) jinja.Value {
	padding := r.padding(a.get(1, "width"), 4)
	lines := r.split(str(a.list[0]), jinja.NewString("\n"), -1, false)
	for i, line := range lines {
		if i == 0 && a.get(2, "first").IsTruthy() || i > 0 && (line.IsTruthy() || a.get(3, "blank").IsTruthy()) {
			lines[i] = r.operate(padding, "+", line)
		}
	}
	return r.join(lines, "\n")
}

// padding is an indent given as a string or as a number of spaces.
func (r *render) padding(width jinja.Value, fallback int) jinja.Value {
	if width.IsString() {
		return width
	}
	return r.operate(jinja.NewString(" "), "*", jinja.NewInt(int64(integerOr(width, fallback))))
}
