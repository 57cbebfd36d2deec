package sampling

import (
	"math"
	"slices"

	"github.com/verbatim/verbatim/internal/kernel"
)

// blockSize affects speed only.
const blockSize = 256

var banned = float32(math.Inf(-1))

// A row is one position's logits with the maximum of each block of them. The
// maxima come from vector code, and let scalar code skip most blocks.
type row struct {
	logits []float32
	maxima []float32
	best   int     // the argmax
	peak   float32 // its logit
	ranks  []rank  // scratch
}

// index points r at logits, which must be finite or, if masked, -Inf.
func (r *row) index(logits []float32, masked bool) error {
	r.logits, r.maxima, r.peak = logits, r.maxima[:0], banned
	bestBlock := 0
	for block := range slices.Chunk(logits, blockSize) {
		top := kernel.Max(block)
		if isNaN(top) && masked {
			top = maskedMax(block)
		}
		if isNaN(top) {
			return errNotFinite
		}
		if top > r.peak {
			r.peak, bestBlock = top, len(r.maxima)
		}
		r.maxima = append(r.maxima, top)
	}
	if r.peak == banned {
		return ErrAllBanned
	}
	start, end := r.bounds(bestBlock)
	r.best = start + slices.Index(logits[start:end], r.peak)
	r.peak = logits[r.best] // with the sign of a zero, so that no logprob is -0
	return nil
}

// bounds gives the range of a block's ids.
func (r *row) bounds(block int) (start, end int) {
	start = block * blockSize
	return start, min(start+blockSize, len(r.logits))
}

// reaches is false if no token of the block ranks at or above cut.
func (r *row) reaches(block int, cut rank) bool {
	return rankOf(r.maxima[block], block*blockSize) >= cut
}

// floorOfBest returns a rank that the best k tokens reach, and at most k blocks
// do: k blocks hold k tokens that are as good as the least of their maxima.
func (r *row) floorOfBest(k int) rank {
	if k >= len(r.maxima) {
		return rankOf(banned, lastID)
	}
	r.ranks = r.ranks[:0]
	for block, top := range r.maxima {
		_, end := r.bounds(block)
		r.ranks = append(r.ranks, rankOf(top, end-1))
	}
	return reach(r.ranks, uint64(k), count)
}

// maskedMax is kernel.Max for logits that may be -Inf.
func maskedMax(logits []float32) float32 {
	top := banned
	for _, x := range logits {
		if x <= top {
			continue
		}
		if !finite(float64(x)) {
			return float32(math.NaN())
		}
		top = x
	}
	return top
}

func isNaN(x float32) bool { return math.IsNaN(float64(x)) }

// saturate rounds x to the nearest finite float32.
func saturate(x float64) float32 {
	switch {
	case x > math.MaxFloat32:
		return math.MaxFloat32
	case x < -math.MaxFloat32:
		return -math.MaxFloat32
	}
	return float32(x)
}

// resized returns n elements, reusing the memory of s if it is large enough.
func resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
