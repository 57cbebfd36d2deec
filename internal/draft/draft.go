// Package draft guesses how a sequence goes on, for speculative decoding.
//
// A draft is a few guessed tokens that run as extra rows of a step. The engine keeps each one only if the sampler
// picks it anyway, so no draft can change an output. There are two sources: [Lookup] finds repeats in the text itself,
// and [Model] runs a smaller model.
//
// A drafted token costs a row, and saves a whole step if it is right. So each source keeps an estimate of its
// acceptance rate, and stops when the chance that the whole draft is right falls below the [Price] of a token.
// [Costs] learns that price from the times of the steps.
package draft

// MaxTokens bounds a draft. Beyond it, rows cost nearly what they could save.
const MaxTokens = 15

// acceptanceRate is a moving average of how often a kind of guess is right.
type acceptanceRate float64

func (r *acceptanceRate) update(right bool) {
	const weight = 1.0 / 12
	*r = acceptanceRate(*r * (1 - weight))
	if right {
		*r += weight
	}
}
