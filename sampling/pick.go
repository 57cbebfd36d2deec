package sampling

import "math/bits"

// pick lays the survivors' weights end to end in id order, and returns the
// token that lies draw/2^64 of the way along.
func (s *survivors) pick(draw uint64) int {
	if s.tallied {
		return s.walk(draw, s.talliedMass(), func(block int) uint64 { return s.blockMass(block, s.cut) })
	}
	s.weigh()
	return s.walk(draw, s.sumBlocks(s.cut), func(block int) uint64 { return s.blockMasses[block] })
}

// walk starts from the nearer end, and goes by blocks, then by tokens.
func (s *survivors) walk(draw, total uint64, massOf func(block int) uint64) int {
	point, _ := bits.Mul64(draw, total)
	block, step := 0, 1
	if point >= total/2 {
		block, step, point = len(s.maxima)-1, -1, total-1-point
	}
	for mass := massOf(block); point >= mass; mass = massOf(block) {
		block, point = block+step, point-mass
	}
	id, end := s.bounds(block)
	if step < 0 {
		id = end - 1
	}
	for ; ; id += step {
		if rankOf(s.logits[id], id) >= s.cut {
			weight := whole(s.weights[id])
			if point < weight {
				return id
			}
			point -= weight
		}
	}
}
