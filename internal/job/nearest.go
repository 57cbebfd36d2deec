package job

import (
	"slices"
	"strings"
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
		distance := editDistance(typed, name)
		if len(typed) >= 3 && strings.HasPrefix(name, typed) {
			distance = min(distance, 1)
		}
		if distance <= limit {
			best, limit = name, distance-1
		}
	}
	return best
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
