package pool

import "runtime"

// DefaultThreads returns one thread for each fast physical core that the process may use. Two threads on one core share
// its arithmetic units, and a phase ends no sooner than its slowest worker. GOMAXPROCS already follows CPU affinity and
// container limits.
func DefaultThreads() int {
	limit := runtime.GOMAXPROCS(0)
	if cores := fastCores(); cores > 0 {
		return min(limit, cores)
	}
	return limit
}
