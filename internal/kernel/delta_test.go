package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDeltaEqualsTheDefinition(t *testing.T) {
	sameOnEverySet(t, 60, func(t *testing.T, rng *rand.Rand) []float32 {
		keySize, valueSize := 1+rng.IntN(20), StripWidth*(1+rng.IntN(3))
		state, x := randomFloats(t, rng, keySize*valueSize), randomFloats(t, rng, valueSize)
		Delta(state, randomFloats(t, rng, keySize), randomFloats(t, rng, keySize), x, rng.Float32(), rng.Float32())
		return slices.Concat(state, x)
	})
}

func TestDeltaAgreesWithFloat64(t *testing.T) {
	const keySize, valueSize = 6, 2 * StripWidth
	rng := rand.New(rand.NewPCG(15, 16))
	state, want := make([]float32, keySize*valueSize), [valueSize][keySize]float64{}
	for range 20 {
		query, key, values := normalFloats(rng, keySize), normalFloats(rng, keySize), normalFloats(rng, valueSize)
		Scale(key, key, 0.3)
		decay, beta, got := rng.Float32(), rng.Float32(), slices.Clone(values)
		Delta(state, query, key, got, decay, beta)
		for i, value := range values {
			recalled, output := 0.0, 0.0
			for row, k := range key {
				want[i][row] *= float64(decay)
				recalled += want[i][row] * float64(k)
			}
			for row, k := range key {
				want[i][row] += float64(k) * (float64(value) - recalled) * float64(beta)
				output += want[i][row] * float64(query[row])
			}
			require.InDelta(t, output, got[i], 1e-5)
		}
	}
}
