package sampling

import (
	"slices"

	"github.com/verbatim/verbatim/internal/kernel"
)

// sumChunk is how many exponentials are summed in float32 before the sum moves
// to float64. It is part of the definition of a logprob's bits.
const sumChunk = 2048

// A Logprob is the natural logarithm of a token's probability.
type Logprob struct {
	ID    int
	Value float32
}

// A Distribution is the log-softmax of one position's logits. Call Set before
// the other methods; calling it again reuses the memory. A Distribution is not
// safe for concurrent use.
type Distribution struct {
	row    row
	logSum float64   // of the odds against the best token
	odds   []float32 // scratch
}

// Set computes the distribution of logits, and copies what it needs of them.
// It is an error if one is NaN or infinite.
func (d *Distribution) Set(logits []float32) error {
	if len(logits) == 0 {
		return errNoLogits
	}
	own := append(d.row.logits[:0], logits...)
	if err := d.row.index(own, false); err != nil {
		return err
	}
	// The best token's 1 stays out of the sum, where it would round away the
	// rest when the token is nearly certain.
	own[d.row.best] = banned
	d.odds = resized(d.odds, sumChunk)
	var rest float64
	for chunk := range slices.Chunk(own, sumChunk) {
		rest += float64(kernel.Exp(d.odds[:len(chunk)], chunk, d.row.peak, 1))
	}
	own[d.row.best] = d.row.peak
	d.logSum = log1p(rest)
	return nil
}

// Logprob returns a token's logprob, which is finite and at most 0. id must be
// an index of the logits.
func (d *Distribution) Logprob(id int) float32 {
	return saturate(float64(d.row.logits[id]) - float64(d.row.peak) - d.logSum)
}

// Top returns the n likeliest tokens, or all if there are fewer, in a new
// slice. The best is first, and ties go to the lower id.
func (d *Distribution) Top(n int) []Logprob {
	r := &d.row
	if n = min(n, len(r.logits)); n <= 0 {
		return nil
	}
	floor := r.floorOfBest(n)
	r.ranks = r.ranks[:0]
	for block := range r.maxima {
		if !r.reaches(block, floor) {
			continue
		}
		for id, end := r.bounds(block); id < end; id++ {
			if candidate := rankOf(r.logits[id], id); candidate >= floor {
				r.ranks = append(r.ranks, candidate)
			}
		}
	}
	partition(r.ranks, reach(r.ranks, uint64(n), count)-1)
	slices.Sort(r.ranks[:n])
	top := make([]Logprob, n)
	for i := range top {
		id := r.ranks[n-1-i].id()
		top[i] = Logprob{ID: id, Value: d.Logprob(id)}
	}
	return top
}

// log1p is log(1+x) for x >= 0. The quotient undoes the rounding of 1+x.
func log1p(x float64) float64 {
	sum := 1 + x
	if sum == 1 {
		return x
	}
	return kernel.Log(sum) * x / (sum - 1)
}
