package sampling

import (
	"math"
	"math/bits"
	"sort"

	"github.com/verbatim/verbatim/internal/kernel"
)

const (
	// fullWeight is the best token's. Weights are integers so that their sums
	// are exact, in any order.
	fullWeight = 1 << 40
	// weightless is a ratio to the best token's probability whose weight is 0.
	weightless = 0.5 / fullWeight
	// hottest bounds the temperature so that its float32 reciprocal is not 0,
	// which would give a banned token the weight exp(-Inf * 0).
	hottest = 1 << 60
)

// survivors are the tokens of a row that the filters have kept so far. Every
// filter keeps some number of the best tokens, so all it does is raise a cut.
type survivors struct {
	row
	temperature float64
	cut         rank      // the survivors are the tokens at or above it
	odds        []float32 // against the best token, in the blocks that reach the cut
	weighed     bool      // whether odds is filled in
	histogram   histogram
	tallied     bool     // whether histogram is filled in
	masses      []uint64 // scratch: the weight of each block's survivors
}

func weightOf(odds float32) uint64 { return uint64(int64(odds * fullWeight)) }

// start keeps every token of the indexed row that might be drawn.
func (s *survivors) start(temperature float64) {
	s.temperature = min(temperature, hottest)
	s.cut, s.weighed, s.tallied = math.MinInt64, false, false
	s.minP(weightless)
}

// minP compares logits, as exp is not monotonic in its last bit.
func (s *survivors) minP(p float64) {
	gap := float32(s.temperature * kernel.Log(max(p, weightless)))
	lowest := int(levelOf(-math.MaxFloat32))
	level := lowest + sort.Search(int(levelOf(s.peak))-lowest, func(i int) bool {
		return logitAt(int32(lowest+i))-s.peak >= gap
	})
	s.cut = max(s.cut, rankOf(logitAt(int32(level)), lastID))
}

func (s *survivors) topK(k int) {
	s.cut = max(s.cut, s.floorOfBest(k))
	s.tally()
	s.keepBest(uint64(k), s.histogram.counts[:], count)
}

func (s *survivors) topP(p float64) {
	s.tally()
	last := s.lastBin()
	total := s.mass(s.members(last))
	for _, mass := range s.histogram.masses[:last] {
		total += mass
	}
	// Rounding down lets 7 of 100 equal tokens reach 0.07, which as a float64
	// is a little more.
	s.keepBest(max(uint64(p*float64(total)), 1), s.histogram.masses[:], s.mass)
}

// weigh fills in odds, once a row.
func (s *survivors) weigh() {
	if s.weighed {
		return
	}
	s.odds, s.weighed = resized(s.odds, len(s.logits)), true
	scale := float32(1 / s.temperature)
	for block := range s.maxima {
		if s.reaches(block, s.cut) {
			start, end := s.bounds(block)
			kernel.Exp(s.odds[start:end], s.logits[start:end], s.peak, scale)
		}
	}
}

func (s *survivors) mass(ranks []rank) (sum uint64) {
	for _, r := range ranks {
		sum += weightOf(s.odds[r.id()])
	}
	return sum
}

// pick lays the survivors' weights end to end in id order, and returns the
// token that lies draw/2^64 of the way along.
func (s *survivors) pick(draw uint64) int {
	s.weigh()
	s.masses = resized(s.masses, len(s.maxima))
	var total uint64
	for block := range s.masses {
		s.masses[block] = s.blockMass(block)
		total += s.masses[block]
	}
	point, _ := bits.Mul64(draw, total)
	block := 0
	for ; point >= s.masses[block]; block++ {
		point -= s.masses[block]
	}
	for id := block * blockSize; ; id++ {
		if rankOf(s.logits[id], id) >= s.cut {
			weight := weightOf(s.odds[id])
			if point < weight {
				return id
			}
			point -= weight
		}
	}
}

func (s *survivors) blockMass(block int) uint64 {
	if !s.reaches(block, s.cut) {
		return 0
	}
	// A token with the cut's logit survives only up to the cut's id.
	start, end := s.bounds(block)
	split := min(max(s.cut.id()+1, start), end)
	return massFrom(logitAt(s.cut.level()), s.logits[start:split], s.odds[start:split]) +
		massFrom(logitAt(s.cut.level()+1), s.logits[split:end], s.odds[split:end])
}

// massFrom sums the weights of the logits at or above floor.
func massFrom(floor float32, logits, odds []float32) (sum uint64) {
	odds = odds[:len(logits)]
	for i, x := range logits {
		weight := weightOf(odds[i])
		if x < floor {
			weight = 0
		}
		sum += weight
	}
	return sum
}
