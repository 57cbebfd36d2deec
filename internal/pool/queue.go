package pool

import "sync/atomic"

// A phase has a serial number in its upper 32 bits, and its number of tasks in the lowest 16.
type phase uint64

const (
	// maxPhaseTasks keeps the counts of tasks within their 16 bits. A larger job takes several phases.
	maxPhaseTasks = 1<<16 - 1
	// rangesBit marks the phase of a RangeJob.
	rangesBit phase = 1 << 16
)

func (ph phase) serial() uint64 { return uint64(ph >> 32) }

func (ph phase) tasks() int { return int(uint16(ph)) }

func (ph phase) next(tasks int, inRanges bool) phase {
	next := phase((ph.serial()+1)<<32 | uint64(tasks))
	if inRanges {
		next |= rangesBit
	}
	return next
}

// padding keeps the fields on either side of it off each other's cache lines.
type padding [120]byte

// A queue records what has been taken from one worker's range of tasks. From its top bits down, it holds a phase's
// serial number, the count taken from the back, and the count taken from the front. So one compare-and-swap can take
// tasks from either side, and counts from an earlier phase stand for none.
type queue struct {
	atomic.Uint64
	_ padding
}

// take removes some tasks from the front of a worker's range, or from the back. Their count is 0 if none is left.
func (p *Pool) take(ph phase, owner int, fromBack bool) (first, count int) {
	q := &p.queues[owner]
	start := owner * ph.tasks() / len(p.queues)
	end := (owner + 1) * ph.tasks() / len(p.queues)
	for start < end {
		before := q.Load()
		counts := before
		if before>>32 != ph.serial() {
			if p.phase() != ph {
				break // The caller has fallen behind, and the counts may be those of a later phase.
			}
			counts = ph.serial() << 32
		}
		front, back := int(uint16(counts)), int(uint16(counts>>16))
		left := end - start - front - back
		if left == 0 {
			break
		}
		count = 1
		if ph&rangesBit != 0 {
			count = (left + 2) / 3
		}
		first = start + front
		after := counts + uint64(count)
		if fromBack {
			first = end - back - count
			after = counts + uint64(count)<<16
		}
		if swapped := q.CompareAndSwap(before, after); swapped {
			return first, count
		}
	}
	return 0, 0
}
