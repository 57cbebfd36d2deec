// Package jinja2 renders templates as transformers' Jinja2 set-up does, within limits.
//
// github.com/ardanlabs/jinja runs the statements, scopes and macros. It has no limits, and its
// white space, operators and printing differ from Jinja2's. So Compile rewrites a template: text
// becomes constants, and each operation on values becomes a call to a hook in this package, which
// gives Python's result and counts the work.
package jinja2

import (
	"fmt"
	"strings"
	"time"

	"github.com/ardanlabs/jinja"
)

// Limits on a template.
const (
	maxSourceBytes = 1 << 20
	maxTokens      = 100_000
	maxTagTokens   = 2000
	maxDepth       = 100 // of blocks, of calls, and of values inside values
)

// Limits on one render: a fixed allowance, and more for each byte of the variables.
const (
	baseText, textPerByte = 16 << 20, 8

	// Work is bytes read or made, so it bounds memory too.
	baseWork, workPerByte = 256 << 20, 256
	itemWork              = 32

	// A step is one token of a tag. Some templates compare each message with all the others.
	baseSteps, stepsPerByte = 4_000_000, 16
	stepsPerPair, maxPaired = 64, 2000
	passSteps               = 12 // for a pass of a loop, or a call
)

// A Template is safe for concurrent use.
type Template struct {
	program   *jinja.Template
	constants []jinja.Value
	usesClock bool
}

// A failure is panicked to leave a translation or a render, whose entry point recovers it.
type failure string

func fail(format string, args ...any) {
	panic(failure(fmt.Sprintf(format, args...)))
}

// catch turns a failure, or a panic of the library on odd arguments, into a one-line error.
func catch(err *error, line *int) {
	if cause := recover(); cause != nil {
		words := strings.FieldsFunc(Plain(fmt.Sprint(cause)), func(r rune) bool { return r <= ' ' || 0x7F <= r && r < 0xA0 })
		*err = fmt.Errorf("line %d: %.400s", *line, strings.Join(words, " "))
	}
}

// Compile parses a template. In a strict one, an undefined value is an error unless it goes
// straight to `default` or `is defined`.
func Compile(source string, strict bool) (_ *Template, err error) {
	if len(source) > maxSourceBytes {
		return nil, fmt.Errorf("it has %d bytes; the limit is %d", len(source), maxSourceBytes)
	}
	t := translator{strict: strict}
	defer catch(&err, &t.line)
	program, err := jinja.Compile(t.translate(source))
	if err != nil {
		return nil, err
	}
	return &Template{program, t.constants, t.usesClock}, nil
}

// UsesClock reports whether the template mentions strftime_now.
func (t *Template) UsesClock() bool { return t.usesClock }

// Render runs the template, which may change the dicts in vars.
func (t *Template) Render(vars map[string]jinja.Value, now time.Time) (_ string, err error) {
	size, paired := 0, 0
	for _, v := range vars {
		if size += sizeOf(v); v.IsList() {
			paired = max(paired, min(v.AsList().Len(), maxPaired))
		}
	}
	r := &render{
		now: now, maxText: baseText + textPerByte*size, work: baseWork + workPerByte*size,
		steps: baseSteps + stepsPerByte*size + stepsPerPair*paired*paired,
	}
	defer catch(&err, &r.line)

	scope := map[string]jinja.Value{}
	for name, function := range globals {
		scope[name] = r.bind(name, function)
	}
	for name, v := range vars {
		scope[libraryName(name)] = v
	}
	for name, function := range hooks {
		scope[reserved+name] = r.bind(name, function)
	}
	scope[reserved+"constants"] = jinja.NewList(t.constants)
	text, err := t.program.RenderValues(scope)
	if err != nil {
		fail("%v", err)
	}
	return text, nil
}

func sizeOf(v jinja.Value) int {
	size := itemWork
	switch {
	case v.IsString():
		size += len(v.AsString())
	case v.IsList():
		for _, item := range v.AsList().Items {
			size += sizeOf(item)
		}
	case v.IsDict():
		for key, item := range v.AsDict().Data {
			size += len(key) + sizeOf(item)
		}
	}
	return size
}

// A render is the state of one run of a template.
type render struct {
	now         time.Time
	line        int
	work, steps int // left to spend
	maxText     int
	printed     int
	calls       int // in progress
}

func (r *render) spend(work int) {
	if r.work -= work; r.work < 0 || r.steps < 0 {
		fail("it does too much work; it may loop without end")
	}
}

func (r *render) step(count int) {
	r.steps -= count
	r.spend(0)
}

// allocate is called before making count things of the given size.
func (r *render) allocate(count, size int) {
	if size > 0 && count > r.maxText/size {
		fail("it makes a value larger than %d bytes", r.maxText)
	}
	r.spend(max(count, 0) * size)
}

// descend is called for each value that a walk visits.
func (r *render) descend(depth int) int {
	if r.spend(itemWork); depth >= maxDepth {
		fail("a value is nested more than %d deep", maxDepth)
	}
	return depth + 1
}
