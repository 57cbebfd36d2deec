package sampling

import "math"

// Top-k and top-p do not sort. One pass counts and weighs the tokens in bins,
// which finds the bin that the cut falls in; only that bin's tokens are ranked.

const (
	binShift = 17
	binCount = 1 << (31 - binShift)
)

type histogram struct {
	counts, masses [binCount]uint64
}

// binOf is the leading bits of a logit's distance from the peak. That suits
// logits of any offset and spread, and a better token is never in a later bin.
func binOf(logit, peak float32) int {
	return int(math.Float32bits(peak-logit) >> binShift % binCount)
}

func (h *histogram) add(logits, odds []float32, peak float32) {
	odds = odds[:len(logits)]
	for i, x := range logits {
		bin := binOf(x, peak)
		h.counts[bin]++
		h.masses[bin] += weightOf(odds[i])
	}
}

// tally fills in the histogram, once a row. Bins before lastBin are exact.
func (s *survivors) tally() {
	if s.tallied {
		return
	}
	s.weigh()
	s.histogram, s.tallied = histogram{}, true
	for block := range s.maxima {
		if s.reaches(block, s.cut) {
			start, end := s.bounds(block)
			s.histogram.add(s.logits[start:end], s.odds[start:end], s.peak)
		}
	}
}

// lastBin is the bin that the cut falls in.
func (s *survivors) lastBin() int { return binOf(logitAt(s.cut.level()), s.peak) }

// members lists a bin's survivors, in scratch memory.
func (s *survivors) members(bin int) []rank {
	s.ranks = s.ranks[:0]
	if s.histogram.counts[bin] == 0 {
		return nil
	}
	for block, top := range s.maxima {
		if binOf(top, s.peak) > bin || !s.reaches(block, s.cut) {
			continue
		}
		start, end := s.bounds(block)
		for i, x := range s.logits[start:end] {
			if binOf(x, s.peak) == bin {
				if r := rankOf(x, start+i); r >= s.cut {
					s.ranks = append(s.ranks, r)
				}
			}
		}
	}
	return s.ranks
}

// keepBest keeps the fewest survivors whose amount reaches need, or all if it
// does not. perBin and amount both measure counts, or both masses.
func (s *survivors) keepBest(need uint64, perBin []uint64, amount func([]rank) uint64) {
	bin := 0
	for last := s.lastBin(); bin < last && perBin[bin] < need; bin++ {
		need -= perBin[bin]
	}
	if members := s.members(bin); amount(members) >= need {
		s.cut = reach(members, need, amount)
	}
}
