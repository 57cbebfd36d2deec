package kv

const (
	minIdlePages = 32
	// Keeping one more page has to save recomputing one in this many evictions.
	evictionsPerRegret = 16
)

// retention decides how many idle pages are worth their memory. It begins with
// room for one sequence and grows only while evicted pages turn out to be
// needed again, so unrelated prompts leave little behind and several long
// prefixes used in turn all come to be kept.
type retention struct {
	longest int // the pages of the longest sequence so far
	credit  int
	ghosts  [4096]uint64 // hashes of pages lately evicted
}

func (r *retention) pages() int {
	return max(minIdlePages, r.longest) + r.credit/evictionsPerRegret
}

func (r *retention) evicted(hash uint64) {
	*r.ghost(hash) = hash
	r.credit = max(r.credit-1, 0)
}

func (r *retention) computed(hash uint64) {
	if ghost := r.ghost(hash); *ghost == hash {
		*ghost = 0
		r.credit += evictionsPerRegret
	}
}

func (r *retention) ghost(hash uint64) *uint64 {
	return &r.ghosts[hash%uint64(len(r.ghosts))]
}
