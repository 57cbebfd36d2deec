package kernel

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

// avx512Narrow is the routine that .ci/avx512 sets aside, before it adds this file to the package.
var avx512Narrow routine

func TestNarrowAwayFromTiesEqualsTheDefinition(t *testing.T) {
	require.NotZero(t, avx512Narrow)
	set := *active
	set.narrow = avx512Narrow
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		x := randomFloats(t, rng, 16+rng.IntN(130))
		for i, v := range x {
			x[i] = math.Float32frombits(math.Float32bits(v) | 1) // no tie has its last bit set
		}
		narrowed := func() []uint16 {
			halves := make([]uint16, len(x))
			narrow(halves, x)
			for i, half := range halves {
				if half&0x7fff > 0x7c00 {
					halves[i] = 0x7e00 // CPUs differ in their NaNs
				}
			}
			return halves
		}
		require.Equal(t, with(&portable, narrowed), with(&set, narrowed), "seed %d", seed)
	}
}
