package draft

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestADraftModelsCostFollowsTheClockAndIsThenForgotten(t *testing.T) {
	m := Model{Cost: 0.1}
	for range 100 {
		m.passTime = 9 * time.Millisecond
		m.Observe(10 * time.Millisecond)
	}
	assert.InDelta(t, 0.9, m.cost(), 0.01)
	for range 2000 {
		m.Observe(10 * time.Millisecond)
	}
	assert.InDelta(t, 0.1, m.cost(), 0.01)
}
