package nn

import (
	"github.com/verbatim/verbatim/internal/kernel"
	"github.com/verbatim/verbatim/internal/mem"
	"github.com/verbatim/verbatim/internal/pool"
	"github.com/verbatim/verbatim/internal/weights"
)

// Block weights start where they lie, so that a short run pays nothing to load them. Decoding is about
// a quarter faster from ready-made panels, so a run that goes on makes those, a share before each pass.
const (
	passesBeforePanels = 8
	passesMakingPanels = 16
)

// panelMaker moves matrices into panels.
type panelMaker struct {
	waiting      []unmade
	passes       int
	read         [][]byte // what has been copied out of the file
	memory, free []byte
}

type unmade struct {
	*linear
	own []byte // the matrix's data if that is not a file's, so that it can be overwritten
}

func (k *panelMaker) add(matrix *linear, own []byte) {
	if matrix.PanelBytes() > 0 {
		k.waiting = append(k.waiting, unmade{matrix, own})
	}
}

// step runs before each pass.
func (k *panelMaker) step(p *pass) {
	k.passes++
	left := passesBeforePanels + passesMakingPanels + 1 - k.passes
	if left > passesMakingPanels || len(k.waiting) == 0 || left == passesMakingPanels && !k.allocate() {
		return
	}
	type piece struct {
		unmade
		dst   []byte
		bytes kernel.Range
	}
	var work []piece
	count := pieces(len(k.waiting), left)
	for _, m := range k.waiting[:count] {
		dst, size := m.own, m.PanelBytes()
		if dst == nil {
			dst, k.free = k.free, k.free[wholeLines(size):]
		}
		for i := range pieces(size, pieceBytes) {
			work = append(work, piece{m, dst, nth(i, pieceBytes, size)})
		}
		m.UsePanels(dst)
	}
	k.waiting = k.waiting[count:]
	read := make([][]byte, len(work))
	p.pool.Run(len(work), pool.Func(func(worker, task int) {
		piece := work[task]
		if rows := piece.Interleave(piece.dst, piece.bytes, &p.workers[worker].scratch); piece.own == nil {
			weights.Release(rows)
			read[task] = rows
		}
	}))
	// Reading a page maps its neighbours too, including those that were already released.
	k.read = append(k.read, read...)
	for _, rows := range k.read {
		weights.Release(rows)
	}
}

// allocate reports whether there is memory for the panels. Without it, the weights stay where they are.
func (k *panelMaker) allocate() bool {
	total := 0
	for _, m := range k.waiting {
		if m.own == nil {
			total += wholeLines(m.PanelBytes())
		}
	}
	if total == 0 {
		return true
	}
	var err error
	if k.memory, err = mem.Alloc(total); err != nil {
		k.waiting = nil
	}
	k.free = k.memory
	return err == nil
}
