// Package pool runs the many short parallel phases of a forward pass on a fixed set of workers.
//
// A phase may last only microseconds, which is too short to start goroutines or to pass tasks over a channel. So
// each worker has a range of task numbers, and the workers take from them with atomic operations. A worker starts at
// the front of its own range, which keeps its reads of memory sequential. When that is empty, it steals from the back
// of a few others'. The caller of [Pool.Run] steals from all, so a worker that is slow to start holds up nobody.
package pool

import (
	"sync"
	"sync/atomic"

	"github.com/verbatim/verbatim/internal/mem"
)

// Job is one phase. Its tasks are independent, and worker says whose scratch memory a task may use.
type Job interface{ Do(worker, task int) }

// RangeJob is a Job whose tasks are small, and cost less if neighbours are done together. A worker takes a third of
// what is left in a range at once, so the pieces shrink as the phase nears its end. That is guided self-scheduling.
type RangeJob interface {
	Job
	DoRange(worker, start, end int)
}

// Func makes a Job of a function. A closure costs an allocation, so the phases of a step use types of their own.
type Func func(worker, task int)

// Do calls f.
func (f Func) Do(worker, task int) { f(worker, task) }

// Pool is a set of workers. The caller of Run is worker 0, so only one Run may be under way.
type Pool struct {
	job       Job
	firstTask int     // the job's task that is task 0 of this phase
	queues    []queue // one for each worker
	_         padding
	current   atomic.Uint64 // a phase; a change is how workers notice that there is work
	_         padding
	pending   atomic.Int64 // the tasks that are not yet done
	_         padding
	holders   atomic.Int32 // those who have yet to call Close
	faulted   atomic.Bool  // a task of this phase read a page that its file has lost

	started, finished signal
	workers           sync.WaitGroup
}

// New starts a pool of the given size.
func New(threads int) *Pool {
	p := &Pool{queues: make([]queue, threads)}
	p.holders.Store(1)
	p.started.cond.L = new(sync.Mutex)
	p.finished.cond.L = new(sync.Mutex)
	for worker := 1; worker < threads; worker++ {
		p.workers.Go(func() { p.serve(worker) })
	}
	return p
}

// Share returns p for one more holder, who must also call Close.
func (p *Pool) Share() *Pool {
	p.holders.Add(1)
	return p
}

// Close ends the workers, unless the pool has other holders.
func (p *Pool) Close() {
	if left := p.holders.Add(-1); left != 0 {
		return
	}
	p.announce(0, false)
	p.workers.Wait()
}

// Threads returns the number of workers.
func (p *Pool) Threads() int { return len(p.queues) }

// serve takes part in each phase, until the pool is closed.
func (p *Pool) serve(worker int) {
	var last phase
	for p.holders.Load() > 0 {
		p.started.await(func() bool { return p.phase() != last })
		last = p.phase()
		p.work(worker, last)
	}
}

// Run does tasks 0 to tasks-1 of a job and returns when all are done. If a task faults on a mapped file,
// Run passes that to its caller's [mem.CatchFault], once no worker is in a task.
func (p *Pool) Run(tasks int, job Job) {
	if tasks <= 1 || len(p.queues) == 1 {
		do(job, 0, 0, tasks)
		return
	}
	p.job = job
	_, inRanges := job.(RangeJob)
	for p.firstTask = 0; p.firstTask < tasks; p.firstTask += maxPhaseTasks {
		p.work(0, p.announce(min(tasks-p.firstTask, maxPhaseTasks), inRanges))
		p.finished.await(func() bool { return p.pending.Load() == 0 })
	}
	if p.faulted.Load() {
		p.faulted.Store(false)
		mem.RaiseFault()
	}
}

func (p *Pool) phase() phase { return phase(p.current.Load()) }

// announce starts the next phase. It touches no queue, so its cost does not grow with the number of workers.
func (p *Pool) announce(tasks int, inRanges bool) phase {
	next := p.phase().next(tasks, inRanges)
	p.pending.Store(int64(tasks))
	p.current.Store(uint64(next))
	p.started.wake()
	return next
}

// work does tasks of a phase until it finds none to take.
func (p *Pool) work(worker int, ph phase) {
	var taken int64
	takeTasks := func() {
		for distance := 0; distance < len(p.queues); distance = nextVictim(worker, distance) {
			stealing := distance > 0
			for {
				first, count := p.take(ph, (worker+distance)%len(p.queues), stealing)
				if count == 0 {
					break
				}
				taken += int64(count)
				// It is safe to read p.job here: Run cannot go on before these tasks are counted as done.
				do(p.job, worker, p.firstTask+first, count)
			}
		}
	}
	// A task that faults counts as done, and the rest are still taken, so that the phase ends.
	for {
		if err := mem.CatchFault(takeTasks); err == nil {
			break
		}
		p.faulted.Store(true)
	}
	if taken == 0 {
		return
	}
	left := p.pending.Add(-taken)
	if left == 0 {
		p.finished.wake()
	}
}

func do(job Job, worker, first, count int) {
	if ranged, ok := job.(RangeJob); ok && count > 0 {
		ranged.DoRange(worker, first, first+count)
		return
	}
	for task := first; task < first+count; task++ {
		job.Do(worker, task)
	}
}

// nextVictim returns how far from a worker's own queue the next one is that it looks in. If every worker looked in
// every queue, the cache lines that move in a phase would grow with the square of their number.
func nextVictim(worker, distance int) int {
	if worker == 0 || distance == 0 {
		return distance + 1
	}
	return 2 * distance
}
