package draft

import (
	"math"
	"time"
)

// typicalRowCost is what one more row adds to a step of one row, on a middling machine. The truth is anywhere from
// 0.02, where memory is slow and cores are many, to over a half.
const typicalRowCost = 0.2

// Costs estimates what drafts add to a step's time, with a step of one row as the unit.
//
// A machine's speed drifts, so it learns only from the ratio of each step's time to that of the step before. It is a
// Kalman filter, without the covariance of its two numbers.
type Costs struct {
	row estimate // of each row after the first
	// several is the further cost of having more than one, since a single row has faster routines.
	several estimate

	last, beforeLast Step
	draftedInARow    int // steps
	probeAfter       int // so many of those
}

type estimate struct{ value, variance float64 }

// Step is a timed pass of the main model.
type Step struct {
	Known, Drafted int // rows
	Elapsed        time.Duration
}

// NewCosts returns estimates that have seen no step yet.
func NewCosts() Costs {
	return Costs{row: estimate{value: typicalRowCost, variance: 0.15 * 0.15}, several: estimate{variance: 0.3 * 0.3}}
}

// Price is what a draft costs, in tokens that a step without drafts would have given in that time.
type Price struct {
	PerToken float64 // so a drafted token must be at least this likely to be right
	PerDraft float64
}

// Price returns the price of a draft in a step that has that many rows without it. PerToken rises towards 1, since a
// full batch has little left to gain.
func (c *Costs) Price(rows int) Price {
	price := Price{PerToken: c.row.value * float64(rows) / c.relativeTime(rows)}
	if rows == 1 {
		price.PerDraft = c.several.value
	}
	return price
}

// WithoutDrafts returns how long a step would have taken with its known rows alone.
func (c *Costs) WithoutDrafts(s Step) time.Duration {
	return time.Duration(float64(s.Elapsed) * c.relativeTime(s.Known) / c.relativeTime(s.Known+s.Drafted))
}

// WantsPlainStep reports whether it is time for a step without a draft, to compare the others with.
func (c *Costs) WantsPlainStep() bool { return c.draftedInARow >= c.probeAfter }

func (c *Costs) relativeTime(rows int) float64 {
	if rows <= 1 {
		return 1
	}
	return 1 + c.several.value + float64(c.row.value*float64(rows-1))
}

// Observe learns from a step.
func (c *Costs) Observe(s Step) {
	const longestWait = 48
	before := c.last
	if before.Known == c.beforeLast.Known && before.Drafted+c.beforeLast.Drafted == 0 {
		// One slow step without a draft would make drafts look cheap.
		before.Elapsed = min(before.Elapsed, c.beforeLast.Elapsed)
	}
	c.beforeLast = c.last
	c.last = s
	switch {
	case s.Drafted > 0:
		c.draftedInARow++
	case s.Known == 1:
		if c.WantsPlainStep() {
			c.probeAfter = min(2*c.probeAfter+3, longestWait)
		}
		c.draftedInARow = 0
	}
	if before.Known == s.Known && before.Drafted != s.Drafted && min(before.Elapsed, s.Elapsed) > 0 {
		c.compare(before, s)
		return
	}
	// Estimates that are too high stop the drafts that would correct them, so they sink slowly.
	c.row.value -= max(c.row.value-typicalRowCost, 0) / 256
	c.several.value -= c.several.value / 256
}

// compare corrects the estimates by two steps that differ only in their drafts.
func (c *Costs) compare(a, b Step) {
	const noise = 0.15 // the standard deviation of the logarithm of their ratio
	rowsA, rowsB := a.Known+a.Drafted, b.Known+b.Drafted
	timeA, timeB := c.relativeTime(rowsA), c.relativeTime(rowsB)
	surprise := math.Log(float64(b.Elapsed) / float64(a.Elapsed) * timeA / timeB)
	surprise = max(-3*noise, min(surprise, 3*noise)) // A step may have been interrupted.

	// These say how that logarithm changes with each estimate.
	byRow := float64(rowsB-1)/timeB - float64(rowsA-1)/timeA
	bySeveral := float64(min(rowsB-1, 1))/timeB - float64(min(rowsA-1, 1))/timeA
	variance := c.row.variance*byRow*byRow + c.several.variance*bySeveral*bySeveral + noise*noise
	c.row.correct(surprise, byRow, variance)
	c.several.correct(surprise, bySeveral, variance)
	c.row.value = max(0.02, min(c.row.value, 0.7)) // which still lets a long repeat be drafted, and timed
	c.several.value = max(0, min(c.several.value, 1))
}

// correct takes in a surprise of the given variance.
func (e *estimate) correct(surprise, slope, variance float64) {
	const wander = 0.01 // the standard deviation of the truth's change from one step to the next
	gain := e.variance * slope / variance
	e.value += gain * surprise
	e.variance = e.variance*(1-gain*slope) + wander*wander
}
