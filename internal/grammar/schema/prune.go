package schema

import (
	"fmt"
	"slices"

	"github.com/verbatim/verbatim/internal/grammar/dfa"
)

func (l *Literals) possible() bool { return len(l.Spellings) > 0 }
func (s String) possible() bool    { return !s.Empty() }
func (n Number) possible() bool    { return !n.Empty() }
func (a *Array) possible() bool    { return a.Min <= a.room() }
func (o *Object) possible() bool   { return o.obstacle() == nil }

// item returns the item at an index below Max.
func (a *Array) item(index int32) *Value {
	if int(index) < len(a.Prefix) {
		return a.Prefix[index]
	}
	return a.Rest
}

// room returns the most items that are known to be possible.
func (a *Array) room() int32 {
	for i := range int32(len(a.Prefix) + 1) {
		if !a.item(i).possible {
			return min(i, a.Max)
		}
	}
	return a.Max
}

// obstacle returns a required property that is not known to be possible.
func (o *Object) obstacle() *Value {
	for _, p := range o.Properties {
		if p.Required && !p.Value.possible {
			return p.Value
		}
	}
	return nil
}

// prune removes whatever cannot be finished, so that generation never meets a dead end.
func prune(budget *dfa.Budget, values []*Value) error {
	for changed := true; changed; {
		changed = false
		// Children mostly come after their parents, so few passes are needed.
		for _, v := range slices.Backward(values) {
			budget.Spend(1)
			for i := 0; i < len(v.Forms) && !v.possible; i++ {
				budget.Spend(size(v.Forms[i]))
				v.possible = v.Forms[i].possible()
				changed = changed || v.possible
			}
			if err := budget.Err(); err != nil {
				return err
			}
		}
	}
	if !values[0].possible {
		return fmt.Errorf("no value can meet the schema at %s: its keywords conflict, it recurs without end, "+
			"or it needs a number with over %d digits on one side of the point", culprit(values[0]), dfa.MaxDigits)
	}
	kept := map[Form]bool{}
	for _, v := range values {
		v.Forms = slices.DeleteFunc(v.Forms, func(form Form) bool {
			if _, seen := kept[form]; !seen {
				kept[form] = form.possible()
				trim(form)
			}
			return !kept[form]
		})
	}
	return nil
}

func size(form Form) int {
	switch form := form.(type) {
	case *Array:
		return 1 + len(form.Prefix)
	case *Object:
		return 1 + len(form.Properties)
	}
	return 1
}

// trim drops the optional parts that are impossible.
func trim(form Form) {
	switch form := form.(type) {
	case *Array:
		if form.Max = form.room(); int(form.Max) <= len(form.Prefix) {
			form.Prefix, form.Rest = form.Prefix[:form.Max], nil
		}
	case *Object:
		form.Properties = slices.DeleteFunc(form.Properties, func(p Property) bool { return !p.Value.possible })
		if form.Other != nil && (!form.Other.possible || form.OtherKeys.Empty()) {
			form.Other = nil
		}
	}
}

// culprit follows required properties and items to the place where v becomes impossible.
func culprit(v *Value) string {
	for seen := map[*Value]bool{}; !seen[v]; {
		seen[v] = true
		for _, form := range v.Forms {
			if object, ok := form.(*Object); ok {
				v = object.obstacle()
			} else if array, ok := form.(*Array); ok && array.Min <= array.Max {
				v = array.item(array.room())
			}
		}
	}
	return v.rules[len(v.rules)-1].source.path()
}
