package sampling

import (
	"slices"
	"strings"
)

// A filter is named as in Options.FilterOrder.
type filter string

const (
	topK filter = "top-k"
	topP filter = "top-p"
	minP filter = "min-p"
)

var defaultOrder = []filter{topK, topP, minP}

// field is the JSON name of the filter's setting.
func (f filter) field() string { return strings.ReplaceAll(string(f), "-", "_") }

// uses reports whether o turns the filter on.
func (o Options) uses(f filter) bool {
	switch f {
	case topK:
		return valueOr(o.TopK, 0) > 0
	case topP:
		p := valueOr(o.TopP, 0)
		return 0 < p && p < 1
	default:
		return valueOr(o.MinP, 0) > 0
	}
}

// parseFilterOrder returns all three filters, the named ones first.
func parseFilterOrder(names []string) ([]filter, error) {
	var order []filter
	for _, name := range names {
		f := filter(strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "_", "-"))
		if !slices.Contains(defaultOrder, f) {
			return nil, badSetting("filter_order", "names %q, which is not a filter: use top-k, top-p and min-p", name)
		}
		if slices.Contains(order, f) {
			return nil, badSetting("filter_order", "names %s twice: name each filter once", f)
		}
		order = append(order, f)
	}
	for _, f := range defaultOrder {
		if !slices.Contains(order, f) {
			order = append(order, f)
		}
	}
	return order, nil
}

// recordedOrder spells the order of the active filters, or gives nil if leaving
// it out means the same. Only top-p depends on the filters before it.
func recordedOrder(active []filter) []string {
	if !slices.Contains(active, topP) || active[0] == topP && !slices.Contains(active, topK) {
		return nil
	}
	names := make([]string, len(active))
	for i, f := range active {
		names[i] = string(f)
	}
	return names
}
