package sampling

import (
	"math"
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
	// headTokens is how many of the best tokens top-p tries first. It affects
	// speed only.
	headTokens = 64
)

// survivors are the tokens of a row that the filters have kept so far. Every
// filter keeps some number of the best tokens, so all it does is raise a cut.
type survivors struct {
	row
	temperature float64
	cut         rank      // the survivors are the tokens at or above it
	weights     []float32 // not yet rounded down; only in blocks that reach the cut
	roughMass   float64   // about the sum of weights; it steers the work, never the result
	blockMasses []uint64  // of the last sumBlocks
	// Weights and the histogram are made when first needed, as by then a
	// filter may have ruled out most blocks.
	weighed, tallied bool
	histogram
}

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
	s.keepBest(uint64(k), s.counts[:], count)
}

func (s *survivors) topP(p float64) {
	total, found := s.narrowToHead(p)
	s.tally()
	if !found {
		total = s.talliedMass()
	}
	s.keepBest(share(p, total), s.masses[:], s.mass)
}

// share is the mass that top-p must reach. Rounding down lets 7 of 100 equal
// tokens reach 0.07, which as a float64 is a little more.
func share(p float64, total uint64) uint64 { return max(uint64(p*float64(total)), 1) }

// narrowToHead is a short cut for top-p. Mostly the best few tokens have the
// share p, and the rest need only be summed, which is faster than a tally. If
// so, it drops the rest and returns the mass from before.
func (s *survivors) narrowToHead(p float64) (total uint64, narrowed bool) {
	s.weigh()
	estimate := p * s.roughMass
	if s.tallied || estimate > headTokens*fullWeight {
		return 0, false
	}
	head := max(s.cut, s.floorOfBest(headTokens))
	headMass := s.sumBlocks(head)
	if float64(headMass) < estimate {
		return 0, false
	}
	if total = s.sumBlocks(s.cut); headMass < share(p, total) {
		return 0, false
	}
	s.cut = head
	return total, true
}
