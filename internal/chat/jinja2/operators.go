package jinja2

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/ardanlabs/jinja"
)

func (r *render) operate(a jinja.Value, operator string, b jinja.Value) jinja.Value {
	switch {
	case operator == "~", operator == "+" && a.IsString() && b.IsString():
		return r.join([]jinja.Value{a, b}, "")
	case operator == "+" && a.IsList() && b.IsList():
		r.allocate(a.AsList().Len()+b.AsList().Len(), itemWork)
		return jinja.NewList(slices.Concat(a.AsList().Items, b.AsList().Items))
	case operator == "*" && isInteger(a) && (b.IsString() || b.IsList()):
		return r.operate(b, operator, a)
	case operator == "*" && a.IsString() && isInteger(b):
		r.allocate(integer(b), len(a.AsString()))
		return jinja.NewString(strings.Repeat(a.AsString(), max(integer(b), 0)))
	case operator == "*" && a.IsList() && isInteger(b):
		r.allocate(integer(b), max(a.AsList().Len(), 1)*itemWork)
		return jinja.NewList(slices.Repeat(a.AsList().Items, max(integer(b), 0)))
	case !isNumber(a) || !isNumber(b):
		fail("cannot apply %s to %s and %s", operator, kind(a), kind(b))
	case float(b) == 0 && (operator == "/" || operator == "//" || operator == "%"):
		fail("division by zero")
	case isInteger(a) && isInteger(b) && operator != "/":
		return jinja.NewInt(int64(operateOnIntegers(integer(a), operator, integer(b))))
	}
	return jinja.NewFloat(operateOnFloats(float(a), operator, float(b)))
}

// operateOnIntegers divides as Python does, toward minus infinity.
func operateOnIntegers(a int, operator string, b int) int {
	switch operator {
	case "%":
		return (a%b + b) % b
	case "//":
		return (a - operateOnIntegers(a, "%", b)) / b
	}
	if math.Abs(operateOnFloats(float64(a), operator, float64(b))) >= 1<<63 {
		fail("%d %s %d does not fit in 64 bits", a, operator, b)
	}
	switch operator {
	case "+":
		return a + b
	case "-":
		return a - b
	}
	return a * b
}

func operateOnFloats(a float64, operator string, b float64) float64 {
	switch operator {
	case "+":
		return a + b
	case "-":
		return a - b
	case "*":
		return a * b
	case "/":
		return a / b
	}
	fail("%s is supported only on integers", operator)
	return 0
}

func (r *render) compare(a jinja.Value, operator string, b jinja.Value) bool {
	switch operator {
	case "==":
		return r.equal(a, b, 0)
	case "!=":
		return !r.equal(a, b, 0)
	case "in":
		return r.contains(b, a)
	case "not in":
		return !r.contains(b, a)
	}
	order := r.order(a, b)
	return order < 0 && operator[0] == '<' || order > 0 && operator[0] == '>' || order == 0 && len(operator) == 2
}

func (r *render) equal(a, b jinja.Value, depth int) bool {
	depth = r.descend(depth)
	switch {
	case isNumber(a) && isNumber(b):
		return r.order(a, b) == 0
	case a.IsString() && b.IsString():
		// Marks make a text at most four times longer, so most pairs differ at no cost.
		x, y := len(a.AsString()), len(b.AsString())
		return x <= 4*y && y <= 4*x && r.order(a, b) == 0
	case a.IsList() && b.IsList():
		return slices.EqualFunc(a.AsList().Items, b.AsList().Items, func(x, y jinja.Value) bool { return r.equal(x, y, depth) })
	case a.IsDict() && b.IsDict():
		return a.AsDict().Len() == b.AsDict().Len() && !slices.ContainsFunc(a.AsDict().Keys, func(key string) bool {
			return !r.equal(a.AsDict().Data[key], r.get(b, keyValue(key)), depth)
		})
	}
	return a.IsNone() && b.IsNone() || a.IsUndefined() && b.IsUndefined()
}

func (r *render) order(a, b jinja.Value) int {
	switch r.spend(itemWork); {
	case isInteger(a) && isInteger(b):
		return cmp.Compare(integer(a), integer(b))
	case isNumber(a) && isNumber(b):
		return cmp.Compare(float(a), float(b))
	case !a.IsString() || !b.IsString():
		fail("cannot order %s and %s", kind(a), kind(b))
	}
	return strings.Compare(r.plain(a), r.plain(b))
}

func (r *render) contains(container, item jinja.Value) bool {
	switch {
	case container.IsString():
		return strings.Contains(r.plain(container), r.plain(item))
	case container.IsDict():
		return !r.get(container, item).IsUndefined()
	}
	return slices.ContainsFunc(r.items(container), func(other jinja.Value) bool { return r.equal(item, other, 0) })
}

var comparisonTests = map[string]string{
	"eq": "==", "equalto": "==", "==": "==", "ne": "!=", "!=": "!=", "in": "in",
	"lt": "<", "lessthan": "<", "<": "<", "le": "<=", "<=": "<=",
	"gt": ">", "greaterthan": ">", ">": ">", "ge": ">=", ">=": ">=",
}

var kindTests = map[string]func(jinja.Value) bool{
	"undefined": jinja.Value.IsUndefined, "none": jinja.Value.IsNone, "boolean": jinja.Value.IsBool,
	"integer": jinja.Value.IsInt, "float": jinja.Value.IsFloat, "number": isNumber, "string": jinja.Value.IsString,
	"mapping": jinja.Value.IsDict, "callable": jinja.Value.IsCallable, "iterable": isIterable, "sequence": isIterable,

	"defined": func(v jinja.Value) bool { return !v.IsUndefined() },
	"true":    func(v jinja.Value) bool { return v.IsBool() && v.AsBool() },
	"false":   func(v jinja.Value) bool { return v.IsBool() && !v.AsBool() },
	"even":    func(v jinja.Value) bool { return integer(v)%2 == 0 },
	"odd":     func(v jinja.Value) bool { return integer(v)%2 != 0 },
}

func isIterable(v jinja.Value) bool {
	return v.IsString() || v.IsList() || v.IsDict() || v.IsUndefined()
}

// test is `v is name(argument)`.
func (r *render) test(name string, v, argument jinja.Value) bool {
	switch {
	case kindTests[name] != nil:
		return kindTests[name](v)
	case comparisonTests[name] != "":
		return r.compare(v, comparisonTests[name], argument)
	case name == "sameas":
		return kind(v) == kind(argument) && r.equal(v, argument, 0)
	case name != "divisibleby":
		fail("the test %q is not supported", name)
	}
	return !r.operate(v, "%", argument).IsTruthy()
}
