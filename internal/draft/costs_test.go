package draft

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestCostsFindTheTruthOnAMachineThatDrifts(t *testing.T) {
	for _, truth := range []Price{{PerToken: 0.03}, {PerToken: 0.2}, {PerToken: 0.6}, {PerToken: 0.3, PerDraft: 0.8}} {
		rng := rand.New(rand.NewPCG(1, 2))
		costs := NewCosts()
		for step := range 200 {
			drafted := rng.IntN(5)
			slowness := 2 + math.Sin(float64(step)/10) + 0.1*rng.NormFloat64()
			if step == 30 {
				slowness *= 20
			}
			work := 1 + truth.PerDraft*float64(min(drafted, 1)) + truth.PerToken*float64(drafted)
			costs.Observe(Step{Known: 1, Drafted: drafted, Elapsed: time.Duration(slowness * work * 1e6)})
		}
		assert.InDelta(t, truth.PerToken, costs.Price(1).PerToken, 0.04)
		assert.InDelta(t, truth.PerDraft, costs.Price(1).PerDraft, 0.1)
	}
}

func TestCostsLearnNothingFromAChangeOfBatch(t *testing.T) {
	costs := NewCosts()
	costs.Observe(Step{Known: 200, Elapsed: time.Second})
	costs.Observe(Step{Known: 1, Drafted: 3, Elapsed: time.Millisecond})
	assert.Equal(t, Price{PerToken: typicalRowCost}, costs.Price(1))
}

func TestPlainStepsAreWantedLessAndLessOften(t *testing.T) {
	costs := NewCosts()
	var plain []int
	for i := range 120 {
		step := Step{Known: 1, Drafted: 2}
		if costs.WantsPlainStep() {
			step.Drafted = 0
			plain = append(plain, i)
		}
		costs.Observe(step)
	}
	assert.Equal(t, []int{0, 4, 14, 36, 82}, plain)
}
