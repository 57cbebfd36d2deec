// Package draft guesses how a sequence goes on. A guess costs a row of a step
// and saves a whole step if it is right, so each source estimates its chances
// and guesses only as far as they pay. No guess can change an output.
package draft

// Longest bounds a draft. Beyond it, rows cost nearly what they could save.
const Longest = 15

// rowCost is what one more row adds to a step of one row. It is about an eighth with
// block weights and less with floats; the rest is a margin for hopeful estimates.
const rowCost = 0.2

// Price returns the chance at which a guess pays for its row in a step that has
// that many rows without it. A full batch has little left to gain.
func Price(rows int) float64 {
	return rowCost * float64(rows) / (1 + float64(rowCost*float64(rows-1)))
}

// odds is a running estimate of how often a kind of guess is right.
type odds float64

func (o *odds) learn(right bool) {
	const weight = 1.0 / 12
	if *o *= 1 - weight; right {
		*o += weight
	}
}
