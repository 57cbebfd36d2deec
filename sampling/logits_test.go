package sampling

import (
	"math"
	"math/rand/v2"
)

var (
	infinity     = float32(math.Inf(1))
	notANumber   = float32(math.NaN())
	negativeZero = float32(math.Copysign(0, -1))
)

// A shape makes logits of one kind, with the same bits on every CPU.
type shape struct {
	name  string
	logit func(random *rand.PCG, id, size int) float32
}

// bell is roughly a standard normal variate: the sum of four uniform ones.
func bell(random *rand.PCG, spread float32) float32 {
	u := random.Uint64()
	sum := int64(u&0xffff+u>>16&0xffff+u>>32&0xffff+u>>48) - 2*0xffff
	return float32(float32(sum) / 37837 * spread)
}

// likeAModel has a long tail and a few tokens that hold most of the mass.
func likeAModel(random *rand.PCG, _, size int) float32 {
	if random.Uint64()%uint64(size) < 20 {
		return 16 + bell(random, 2)
	}
	return bell(random, 2.5)
}

var (
	peaked  = shape{"peaked", likeAModel}
	flat    = shape{"flat", func(r *rand.PCG, _, _ int) float32 { return bell(r, 1) }}
	uniform = shape{"uniform", func(*rand.PCG, int, int) float32 { return -3 }}

	shapes = []shape{
		peaked, flat, uniform,
		{"negative", func(r *rand.PCG, id, size int) float32 { return likeAModel(r, id, size) - 120 }},
		{"ties", func(r *rand.PCG, _, _ int) float32 { return float32(int(bell(r, 2))) }},
		{"ascending", func(_ *rand.PCG, id, _ int) float32 { return float32(id) / 100 }},
		{"descending", func(_ *rand.PCG, id, _ int) float32 { return float32(-id) / 100 }},
		{"zeros", func(r *rand.PCG, _, _ int) float32 {
			return []float32{0, negativeZero, math.SmallestNonzeroFloat32, -math.SmallestNonzeroFloat32}[r.Uint64()%4]
		}},
		{"extreme", func(r *rand.PCG, _, _ int) float32 {
			return []float32{math.MaxFloat32, -math.MaxFloat32, 1e20, -1e20, 1, 0}[r.Uint64()%6]
		}},
	}
)

func (s shape) String() string { return s.name }

func (s shape) logits(seed uint64, size int) []float32 {
	random := rand.NewPCG(seed, 1)
	logits := make([]float32, size)
	for id := range logits {
		logits[id] = s.logit(random, id, size)
	}
	return logits
}

// banning returns a mask that bans the ids for which ban is true.
func banning(ban func(id int) bool) func([]float32) {
	return func(logits []float32) {
		for id := range logits {
			if ban(id) {
				logits[id] = -infinity
			}
		}
	}
}
