package pool

import "sync/atomic"

// A phase has a serial number in its upper 32 bits, and its number of tasks in the lower ones.
type phase uint64

// maxPhaseTasks keeps a queue's counts within their 16 bits. A larger job takes several phases.
const maxPhaseTasks = 1<<16 - 1

func (ph phase) serial() uint64 { return uint64(ph >> 32) }

func (ph phase) tasks() int { return int(uint32(ph)) }

func (ph phase) next(tasks int) phase { return phase((ph.serial()+1)<<32 | uint64(tasks)) }

// padding keeps the fields on either side of it off each other's cache lines.
type padding [120]byte

// A queue records what has been taken from one worker's range of tasks. From its top bits down, it holds a phase's
// serial number, the count taken from the back, and the count taken from the front. So one compare-and-swap can take a
// task from either side, and counts from an earlier phase stand for none.
type queue struct {
	atomic.Uint64
	_ padding
}

// take removes the first task of a worker's range, or the last, and reports whether there was any.
func (p *Pool) take(ph phase, owner int, last bool) (task int, ok bool) {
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
		if front+back == end-start {
			break
		}
		task = start + front
		after := counts + 1
		if last {
			task = end - 1 - back
			after = counts + 1<<16
		}
		if swapped := q.CompareAndSwap(before, after); swapped {
			return task, true
		}
	}
	return 0, false
}
