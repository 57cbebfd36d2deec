package pool

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachTaskRunsOnceAndNoWorkerRunsTwoAtOnce(t *testing.T) {
	for _, threads := range []int{1, 2, 3, 64} {
		p := New(threads)
		busy := make([]atomic.Bool, threads)
		for phase := range 400 {
			runs := make([]int, phase%97)
			p.Run(len(runs), Func(func(worker, task int) {
				assert.False(t, busy[worker].Swap(true))
				runs[task]++
				if phase%50 == 0 && task == 1 {
					time.Sleep(2 * spinRounds * spinTime) // long enough for the others to fall asleep
				}
				busy[worker].Store(false)
			}))
			require.Equal(t, slices.Repeat([]int{1}, len(runs)), runs)
		}
		p.Close()
	}
}

// rangeCounter counts the runs of each task.
type rangeCounter []int

func (c rangeCounter) Do(_, task int) { c[task]++ }

func (c rangeCounter) DoRange(worker, start, end int) {
	for task := start; task < end; task++ {
		c.Do(worker, task)
	}
}

func TestEachTaskOfAnyNumberRunsOnceInRangesOrAlone(t *testing.T) {
	for _, threads := range []int{1, 2, 7} {
		p := New(threads)
		for _, tasks := range []int{0, 1, 2, 5, 100, maxPhaseTasks, maxPhaseTasks + 1, 2*maxPhaseTasks + 9} {
			runs := make(rangeCounter, tasks)
			p.Run(tasks, runs)
			p.Run(tasks, Func(runs.Do))
			assert.True(t, slices.Equal(slices.Repeat([]int{2}, tasks), runs), "%d tasks on %d", tasks, threads)
		}
		p.Close()
	}
}

func TestAWorkerThatFellBehindTakesNothing(t *testing.T) {
	p := &Pool{queues: make([]queue, 2)}
	old := p.announce(4, false)
	current := p.announce(4, false)
	_, count := p.take(current, 0, false)
	require.Equal(t, 1, count)
	for owner := range p.queues {
		_, count = p.take(old, owner, false)
		assert.Zero(t, count)
	}
}

func TestWorkersStayUntilTheLastHolderCloses(t *testing.T) {
	p := New(2)
	shared := p.Share()
	p.Close()
	meet := make(chan bool)
	shared.Run(2, Func(func(_, task int) { // It can end only if both tasks run at once.
		if task == 0 {
			meet <- true
		} else {
			assert.True(t, <-meet)
		}
	}))
	shared.Close()
}

func TestOthersTakeOverTheTasksOfAStalledWorker(t *testing.T) {
	const tasks = 10
	rest := make(chan int, tasks)
	p := New(2)
	defer p.Close()
	var stalled atomic.Bool
	var seen []int
	p.Run(tasks, Func(func(_, task int) {
		if another := stalled.Swap(true); another {
			rest <- task
			return
		}
		for range tasks - 1 {
			seen = append(seen, <-rest)
		}
	}))
	assert.Len(t, seen, tasks-1)
}
