package sampling

import (
	"bytes"
	"math"
	"slices"
)

const (
	binShift = 16
	binCount = 1 << (31 - binShift)
)

// A histogram spares top-k and top-p a sort. One pass counts and weighs the
// tokens by bin, which finds the bin that a cut falls in; only that bin's
// tokens, commonly under one in a hundred, are then ranked.
type histogram struct {
	origin         float32          // just above the best logit
	first          int              // the best token's bin
	counts, masses [binCount]uint64 // from first to the cut's bin, which may also hold dropped tokens
	tags           []byte           // the low byte of each token's bin, for a vectorised search
	listed         int              // the bin whose survivors are in list, or -1
	list           []rank
}

// binOf is the leading bits of a logit's distance from the origin. That suits
// logits of any offset and spread, and a better token is never in a later bin.
func binOf(logit, origin float32) int {
	return int(math.Float32bits(logit-origin) >> binShift % binCount)
}

// lastBin is the bin that the cut falls in.
func (s *survivors) lastBin() int { return binOf(logitAt(s.cut.level()), s.origin) }

// tally fills in the histogram, once a row.
func (s *survivors) tally() {
	if s.tallied {
		return
	}
	s.weigh()
	s.origin = logitAt(levelOf(s.peak) + 1)
	s.first = binOf(s.peak, s.origin)
	s.tags, s.listed, s.tallied = resized(s.tags, len(s.logits)), -1, true
	clear(s.counts[s.first : s.lastBin()+1])
	clear(s.masses[s.first : s.lastBin()+1])
	for block := range s.maxima {
		if s.reaches(block, s.cut) {
			start, end := s.bounds(block)
			s.add(s.logits[start:end], s.weights[start:end], s.tags[start:end])
		}
	}
}

func (h *histogram) add(logits, weights []float32, tags []byte) {
	origin, weights, tags := h.origin, weights[:len(logits)], tags[:len(logits)]
	for i, x := range logits {
		bin := binOf(x, origin)
		h.counts[bin]++
		h.masses[bin] += whole(weights[i])
		tags[i] = byte(bin)
	}
}

// members lists a bin's survivors. The list is valid until the next call.
func (s *survivors) members(bin int) []rank {
	if s.counts[bin] == 0 {
		return nil
	}
	if bin == s.listed {
		s.list = slices.DeleteFunc(s.list, func(r rank) bool { return r < s.cut })
		return s.list
	}
	list := s.list[:0]
	for block, top := range s.maxima {
		if binOf(top, s.origin) > bin || !s.reaches(block, s.cut) {
			continue
		}
		for id, end := s.bounds(block); id < end; id++ {
			if s.tags[id] != byte(bin) {
				skip := bytes.IndexByte(s.tags[id:end], byte(bin))
				if skip < 0 {
					break
				}
				id += skip
			}
			if x := s.logits[id]; binOf(x, s.origin) == bin && rankOf(x, id) >= s.cut {
				list = append(list, rankOf(x, id))
			}
		}
	}
	s.list, s.listed = list, bin
	return list
}

// keepBest keeps the fewest survivors whose amount reaches need, or all if it
// does not. perBin and amount both measure counts, or both masses.
func (s *survivors) keepBest(need uint64, perBin []uint64, amount func([]rank) uint64) {
	bin := s.first
	for last := s.lastBin(); bin < last && perBin[bin] < need; bin++ {
		need -= perBin[bin]
	}
	if members := s.members(bin); amount(members) >= need {
		s.cut = reach(members, need, amount)
	}
}

// talliedMass is the weight of all survivors.
func (s *survivors) talliedMass() uint64 {
	last := s.lastBin()
	total := s.mass(s.members(last))
	for _, mass := range s.masses[s.first:last] {
		total += mass
	}
	return total
}
