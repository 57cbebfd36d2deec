package sampling

import "github.com/verbatim/verbatim/internal/kernel"

// whole rounds a weight down. Going through int64 takes one instruction.
func whole(weight float32) uint64 { return uint64(int64(weight)) }

// weigh fills in weights, once a row.
func (s *survivors) weigh() {
	if s.weighed {
		return
	}
	s.weights, s.roughMass, s.weighed = resized(s.weights, len(s.logits)), 0, true
	scale := float32(1 / s.temperature)
	for block := range s.maxima {
		if s.reaches(block, s.cut) {
			start, end := s.bounds(block)
			weights := s.weights[start:end]
			s.roughMass += float64(fullWeight * float64(kernel.Exp(weights, s.logits[start:end], s.peak, scale)))
			kernel.Scale(weights, weights, fullWeight)
		}
	}
}

func (s *survivors) mass(ranks []rank) (sum uint64) {
	for _, r := range ranks {
		sum += whole(s.weights[r.id()])
	}
	return sum
}

// sumBlocks fills in blockMasses for the tokens at or above cut, and adds them up.
func (s *survivors) sumBlocks(cut rank) (total uint64) {
	s.blockMasses = resized(s.blockMasses, len(s.maxima))
	for block := range s.blockMasses {
		s.blockMasses[block] = s.blockMass(block, cut)
		total += s.blockMasses[block]
	}
	return total
}

// blockMass is the weight of a block's tokens at or above cut.
func (s *survivors) blockMass(block int, cut rank) uint64 {
	if !s.reaches(block, cut) {
		return 0
	}
	// A token with the cut's logit counts only up to the cut's id.
	start, end := s.bounds(block)
	split := min(max(cut.id()+1, start), end)
	return massFrom(logitAt(cut.level()), s.logits[start:split], s.weights[start:split]) +
		massFrom(logitAt(cut.level()+1), s.logits[split:end], s.weights[split:end])
}

// massFrom sums the weights of the logits at or above floor.
func massFrom(floor float32, logits, weights []float32) (sum uint64) {
	weights = weights[:len(logits)]
	for i, x := range logits {
		weight := whole(weights[i])
		if x < floor {
			weight = 0
		}
		sum += weight
	}
	return sum
}
