package job

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the known name that a mistyped one most likely means, or "".
func Nearest(typed string, known []string) string {
	const longestName = 64
	if len(typed) < 2 || len(typed) > longestName {
		return ""
	}
	typed = strings.ToLower(typed)
	best, limit := "", 1+min(len(typed)/4, 2)
	for _, name := range slices.Sorted(slices.Values(known)) {
		distance := levenshtein.ComputeDistance(typed, name)
		if len(typed) >= 3 && strings.HasPrefix(name, typed) {
			distance = min(distance, 1)
		}
		if distance <= limit {
			best, limit = name, distance-1
		}
	}
	return best
}
