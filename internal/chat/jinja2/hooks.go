package jinja2

import (
	"maps"
	"slices"

	"github.com/ardanlabs/jinja"
)

// A function implements a hook, a global or a filter.
type function func(r *render, a arguments) jinja.Value

type arguments struct {
	list  []jinja.Value
	named map[string]jinja.Value
}

// get returns an argument by position or by name, and None if it was not given.
func (a arguments) get(position int, name string) jinja.Value {
	if position < len(a.list) {
		return a.list[position]
	}
	if v, ok := a.named[name]; ok {
		return v
	}
	return jinja.None()
}

func (a arguments) from(position int) arguments {
	return arguments{a.list[min(position, len(a.list)):], a.named}
}

func (r *render) bind(name string, f function) jinja.Value {
	return jinja.NewCallable(name, func(list []jinja.Value, named map[string]jinja.Value) (jinja.Value, error) {
		return f(r, arguments{list, named}), nil
	})
}

// hooks are what a translated template calls.
var hooks = map[string]function{
	"step": func(r *render, a arguments) jinja.Value {
		if line := integer(a.list[0]); line > 0 {
			r.line = line
		}
		r.step(integer(a.list[1]))
		return jinja.NewBool(false)
	},
	"print": func(r *render, a arguments) jinja.Value {
		text := r.text(a.list[0])
		if r.printed += len(text); r.printed > r.maxText {
			fail("it prints more than %d bytes", r.maxText)
		}
		r.step(2)
		r.spend(len(text))
		return jinja.NewString(text)
	},
	"captured": func(r *render, a arguments) jinja.Value { return r.captured(a.list[0]) },
	"defined":  func(_ *render, a arguments) jinja.Value { return defined(a.list[0], a.list[1]) },
	"iterate":  func(r *render, a arguments) jinja.Value { return jinja.NewList(r.items(a.list[0])) },
	"unpack": func(r *render, a arguments) jinja.Value {
		items := r.items(a.list[0])
		if want := integer(a.list[1]); len(items) != want {
			fail("cannot unpack %d values into %d names", len(items), want)
		}
		return items[integer(a.list[2])]
	},
	"dict": func(r *render, a arguments) jinja.Value {
		dict := jinja.NewDict()
		for pair := range slices.Chunk(a.list, 2) {
			dict.AsDict().Set(r.key(pair[0]), pair[1])
		}
		return dict
	},
	"get":   func(r *render, a arguments) jinja.Value { return r.get(a.list[0], a.list[1]) },
	"slice": (*render).slice,
	"operate": func(r *render, a arguments) jinja.Value {
		return r.operate(a.list[0], a.list[1].AsString(), a.list[2])
	},
	"compare": func(r *render, a arguments) jinja.Value {
		for i := 1; i < len(a.list); i += 2 {
			if !r.compare(a.list[i-1], a.list[i].AsString(), a.list[i+1]) {
				return jinja.NewBool(false)
			}
		}
		return jinja.NewBool(true)
	},
	"test": func(r *render, a arguments) jinja.Value {
		return jinja.NewBool(r.test(a.list[0].AsString(), a.list[1], a.get(2, "")))
	},
	"filter": func(r *render, a arguments) jinja.Value { return r.filter(a.list[0].AsString(), a.from(1)) },
	"call":   func(r *render, a arguments) jinja.Value { return r.call(defined(a.list[0], a.list[1]), a.from(2)) },
	"method": func(r *render, a arguments) jinja.Value {
		return r.method(defined(a.list[0], a.list[1]), a.list[2].AsString(), a.from(3))
	},
}

var globals = map[string]function{
	"raise_exception": func(r *render, a arguments) jinja.Value { panic(failure(r.text(a.get(0, "message")))) },
	"strftime_now": func(r *render, a arguments) jinja.Value {
		format := str(a.get(0, "format"))
		r.allocate(len(format), itemWork)
		return jinja.NewString(strftime(format, r.now.UTC()))
	},
	"range":     (*render).integers,
	"dict":      (*render).copyDict,
	"namespace": (*render).copyDict,
}

func defined(label, v jinja.Value) jinja.Value {
	if v.IsUndefined() {
		fail("%s is undefined", label.AsString())
	}
	return v
}

// captured takes the text of a block or a macro off the count of what was printed.
func (r *render) captured(v jinja.Value) jinja.Value {
	if v.IsString() {
		r.printed = max(r.printed-len(v.AsString()), 0)
	}
	return v
}

func (r *render) call(callee jinja.Value, a arguments) jinja.Value {
	if !callee.IsCallable() {
		fail("cannot call %s", kind(callee))
	}
	if r.calls++; r.calls > maxDepth {
		fail("calls are nested more than %d deep; a macro may call itself without end", maxDepth)
	}
	r.step(passSteps)
	printed, line := r.printed, r.line
	result, err := callee.AsCallable().Fn(a.list, a.named)
	if err != nil {
		fail("%v", err)
	}
	r.calls, r.printed, r.line = r.calls-1, printed, line
	return result
}

func (r *render) method(v jinja.Value, name string, a arguments) jinja.Value {
	if v.IsString() {
		return r.stringMethod(v.AsString(), name, a)
	}
	if v.IsDict() {
		switch name {
		case "keys":
			return jinja.NewList(r.items(v))
		case "items":
			return jinja.NewList(r.pairs(v))
		case "values":
			return jinja.NewList(each(r.pairs(v), func(pair jinja.Value) jinja.Value { return pair.AsList().Items[1] }))
		case "get":
			if found := r.get(v, a.get(0, "")); !found.IsUndefined() {
				return found
			}
			return a.get(1, "")
		}
		if member, ok := v.AsDict().Get(name); ok {
			return r.call(member, a)
		}
	}
	fail("%s has no method %q that templates may use", kind(v), name)
	return v
}

// maxRange is the limit of Jinja2's sandbox.
const maxRange = 100_000

func (r *render) integers(a arguments) jinja.Value {
	start, stop, step := 0, integer(a.get(0, "")), integerOr(a.get(2, ""), 1)
	if len(a.list) > 1 {
		start, stop = stop, integer(a.list[1])
	}
	var items []jinja.Value
	for i := start; step >= 0 && i < stop || step < 0 && i > stop; i += step {
		if r.spend(itemWork); len(items) == maxRange {
			fail("a range has more than %d numbers", maxRange)
		}
		items = append(items, jinja.NewInt(int64(i)))
	}
	return jinja.NewList(items)
}

func (r *render) copyDict(a arguments) jinja.Value {
	dict := jinja.NewDict()
	for _, source := range a.list {
		for _, pair := range r.pairs(source) {
			dict.AsDict().Set(r.key(pair.AsList().Items[0]), pair.AsList().Items[1])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(a.named)) {
		dict.AsDict().Set(name, a.named[name])
	}
	return dict
}
