package nn

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"github.com/verbatim/verbatim/internal/kernel"
	"github.com/verbatim/verbatim/internal/mem"
	"github.com/verbatim/verbatim/internal/pool"
	"github.com/verbatim/verbatim/internal/weights"
)

// The kernels multiply block weights fastest as panels, in which several rows are interleaved. At first they read the
// rows from the mapped file, so that a short run pays nothing to load. A run that goes on converts its matrices to
// panels, a little before each pass. New memory is far slower to get on some virtual machines than on others, so that
// work is rationed by the clock. It may take the time of the passes divided by one of these:
const (
	// eagerDivisor is for passes that interleave each panel anew for only a few tokens, and so have much to gain.
	eagerDivisor = 8
	// patientDivisor is for the rest, and for when all the converting would take longer than affordablePasses.
	patientDivisor = 40
)

// affordablePasses is a cost that eager converting wins back within a few dozen passes.
const affordablePasses = 8

// panelMaker converts matrices to panels.
type panelMaker struct {
	waiting  []*waitingMatrix
	credit   time.Duration // how long it may work; below 0 after it has overrun
	lastPass time.Duration
	bytes    int           // of all the panels
	forecast time.Duration // of the time for all of them, at the latest rate
	copied   [][]byte      // the parts of the file that were converted last

	memory []byte // for the panels of matrices that lie in the file
}

type waitingMatrix struct {
	*linear
	data   []byte // its rows
	inFile bool   // if not, the panels overwrite the rows
	panels []byte
	done   int // bytes
}

func (k *panelMaker) add(matrix *linear, data []byte, inFile bool) {
	if matrix.PanelBytes() > 0 {
		k.waiting = append(k.waiting, &waitingMatrix{linear: matrix, data: data, inFile: inFile})
		k.bytes += matrix.PanelBytes()
	}
}

// earn takes note of a pass over some rows. It counts the shorter of two passes, so that what a short prompt earns
// does not hold up the answer's first tokens.
func (k *panelMaker) earn(rows int, elapsed time.Duration) {
	if len(k.waiting) == 0 {
		return
	}
	divisor := time.Duration(patientDivisor)
	if k.waiting[0].GainsMuchFromPanels(rows) && k.forecast <= affordablePasses*elapsed {
		divisor = eagerDivisor
	}
	k.credit += min(elapsed, k.lastPass) / divisor
	k.lastPass = elapsed
}

// spend converts as much as there is credit for.
func (k *panelMaker) spend(p *pass) {
	for k.credit > 0 && len(k.waiting) > 0 {
		start := time.Now()
		bytes := pieceBytes * p.pool.Threads()
		k.convert(p, bytes)
		elapsed := time.Since(start)
		k.credit -= elapsed
		k.forecast = elapsed * time.Duration(ceilDiv(k.bytes, bytes))
	}
}

// allocate gives each matrix the place for its panels, and puts the matrices in the order of the file.
func (k *panelMaker) allocate() error {
	address := func(m *waitingMatrix) uintptr { return reflect.ValueOf(m.data).Pointer() }
	slices.SortFunc(k.waiting, func(a, b *waitingMatrix) int { return cmp.Compare(address(a), address(b)) })
	total := 0
	for _, m := range k.waiting {
		if m.inFile {
			total += wholeCacheLines(m.PanelBytes())
		}
	}
	if total > 0 {
		memory, err := mem.Alloc(total)
		if err != nil {
			return err
		}
		k.memory = memory
	}
	free := k.memory
	for _, m := range k.waiting {
		m.panels = m.data
		if m.inFile {
			m.panels = free
			free = free[wholeCacheLines(m.PanelBytes()):]
		}
	}
	return nil
}

// convert converts about that many more bytes.
func (k *panelMaker) convert(p *pass, bytes int) {
	if k.waiting[0].panels == nil {
		if err := k.allocate(); err != nil {
			k.waiting = nil // Panels only save time, so without memory for them the weights stay where they are.
			return
		}
	}
	type piece struct {
		*waitingMatrix
		bytes kernel.Range
	}
	var work []piece
	for bytes > 0 && len(k.waiting) > 0 {
		m := k.waiting[0]
		next := kernel.Range{Start: m.done, End: min(m.done+min(bytes, pieceBytes), m.PanelBytes())}
		work = append(work, piece{waitingMatrix: m, bytes: next})
		bytes -= next.Len()
		m.done = next.End
		m.UsePanels(m.panels, m.done)
		if m.done == m.PanelBytes() {
			k.waiting = k.waiting[1:]
		}
	}

	copied := make([][]byte, len(work))
	p.pool.Run(len(work), pool.Func(func(worker, task int) {
		piece := work[task]
		rows := piece.Interleave(piece.panels, piece.bytes, &p.workers[worker].scratch)
		if piece.inFile {
			weights.Release(rows)
			copied[task] = rows
		}
	}))
	// Reading a page of the file maps its neighbours too, including those that were already released.
	for _, rows := range slices.Concat(k.copied, copied) {
		weights.Release(rows)
	}
	k.copied = copied
}
