package pool

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// spinTime covers the gap between two phases, where sleeping and waking would cost more than the work.
	spinTime = 60 * time.Microsecond
	// spinRounds of it cover the gap between two steps, in which a token is sampled and sent.
	spinRounds = 10
)

// signal lets goroutines wait for a condition, spinning briefly before they sleep.
type signal struct {
	sleepers atomic.Int32
	cond     sync.Cond
}

// await returns once ready does.
func (s *signal) await(ready func() bool) {
	for range spinRounds {
		start := time.Now()
		for time.Since(start) < spinTime {
			if ready() {
				return
			}
			pause()
		}
		runtime.Gosched() // The workers may have all the processors.
	}
	s.cond.L.Lock()
	s.sleepers.Add(1)
	for !ready() {
		s.cond.Wait()
	}
	s.sleepers.Add(-1)
	s.cond.L.Unlock()
}

// wake follows a change that may make a condition true. It takes no lock unless someone is asleep.
func (s *signal) wake() {
	if s.sleepers.Load() > 0 {
		s.cond.L.Lock()
		s.cond.Broadcast()
		s.cond.L.Unlock()
	}
}
