package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestRotationsEqualTheDefinition(t *testing.T) {
	sameOnEverySet(t, 40, func(t *testing.T, rng *rand.Rand) []float32 {
		pairs := 1 + rng.IntN(40)
		halves := randomFloats(t, rng, 2*pairs)
		RotateHalves(halves, randomFloats(t, rng, pairs), randomFloats(t, rng, pairs))
		neighbours := randomFloats(t, rng, 2*pairs)
		RotateNeighbours(neighbours, randomFloats(t, rng, 2*pairs), randomFloats(t, rng, 2*pairs))
		return slices.Concat(halves, neighbours)
	})
}
