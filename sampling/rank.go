package sampling

import (
	"math"
	"math/rand/v2"
)

// A rank places a token in the one order that everything here uses: a higher
// logit ranks higher, and so does the lower id of equal logits. No two tokens
// share a rank, so "the best so many" is always "those at or above a rank".
type rank int64

// lastID is past every token, so rankOf(x, lastID) admits all whose logit is x.
const lastID = math.MaxInt32

func rankOf(logit float32, id int) rank {
	return rank(levelOf(logit))<<32 | rank(lastID-id)
}

func (r rank) id() int { return lastID - int(uint32(r)) }

func (r rank) level() int32 { return int32(r >> 32) }

// levelOf numbers the float32 values in ascending order, with -0 and +0 at 0.
func levelOf(logit float32) int32 {
	bits := int32(math.Float32bits(logit))
	sign := bits >> 31
	return (bits&math.MaxInt32 ^ sign) - sign
}

func logitAt(level int32) float32 {
	if level < 0 {
		return -math.Float32frombits(uint32(-level))
	}
	return math.Float32frombits(uint32(level))
}

// reach returns the rank at which the amounts, added from the highest rank
// down, first reach need. They must reach it. It reorders ranks, and takes
// linear time: the random pivots change how long, never the answer.
func reach(ranks []rank, need uint64, amount func([]rank) uint64) rank {
	for len(ranks) > 1 {
		split := partition(ranks, ranks[rand.IntN(len(ranks))])
		if above := amount(ranks[:split]); above >= need {
			ranks = ranks[:split]
		} else {
			ranks, need = ranks[split:], need-above
		}
	}
	return ranks[0]
}

func count(ranks []rank) uint64 { return uint64(len(ranks)) }

// partition moves the ranks above pivot to the front and counts them.
func partition(ranks []rank, pivot rank) int {
	split := 0
	for i, r := range ranks {
		// Always swapping is faster than a branch that is wrong half the time.
		ranks[i], ranks[split] = ranks[split], r
		if r > pivot {
			split++
		}
	}
	return split
}
