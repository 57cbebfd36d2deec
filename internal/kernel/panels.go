package kernel

import "unsafe"

// A panel holds as many rows of block weights as a routine has lanes, with their fields side by side.
// A product interleaves each panel as it goes, unless the matrix has been given its panels for good.

// PanelBytes returns the size of the matrix's whole panels, or 0 if products do not use any.
func (m *Matrix) PanelBytes() int {
	if active.panel[m.kind] == 0 {
		return 0
	}
	return m.rows / active.panelRows * active.panelRows * m.rowBytes()
}

// Interleave writes the panels that start within a range of bytes to their place in dst, which may be
// the matrix's own data. It returns the rows that it read. Different ranges may run concurrently.
func (m *Matrix) Interleave(dst []byte, bytes Range, s *Scratch) (read []byte) {
	size := active.panelRows * m.rowBytes()
	start, end := roundUp(bytes.Start, size), roundUp(bytes.End, size)
	panel := View[byte](s.take(size / 4))
	a := m.panelArgs()
	for at := start; at < end; at += size {
		if inPlace := &dst[at] == &m.data[at]; inPlace {
			a.interleave(m, panel, m.data[at:at+size])
			copy(dst[at:at+size], panel)
		} else {
			a.interleave(m, dst[at:at+size], m.data[at:at+size])
		}
	}
	return m.data[start:end]
}

// UsePanels has the matrix read what Interleave wrote. Only the rows after the last whole panel still
// come from its data.
func (m *Matrix) UsePanels(panels []byte) { m.panels = panels[:m.PanelBytes()] }

func (m *Matrix) panelArgs() panelArgs {
	return panelArgs{rowPitch: m.rowBytes(), blocks: m.columns / m.kind.BlockWeights(), tokenLoop: active.tokenLoops[m.kind]}
}

// interleave makes a panel of some rows, and starts to prefetch those that follow.
func (a *panelArgs) interleave(m *Matrix, panel, rows []byte) {
	a.weights, a.rows = &panel[0], &rows[0]
	a.ahead = uintptr(unsafe.Pointer(a.rows)) + uintptr(len(rows))
	call(active.interleave[m.kind], unsafe.Pointer(a))
}

// rowFromPanel undoes the interleaving of one row, and dequantises it.
func (m *Matrix) rowFromPanel(dst []float32, row int) {
	l, lanes := m.kind.Layout(), active.panelRows
	panel := m.panels[(row-row%lanes)*m.rowBytes():]
	var block [256]byte
	for column := 0; column < m.columns; column, panel = column+l.Weights, panel[l.Bytes*lanes:] {
		for at := 0; at < l.Bytes; {
			_, size := l.FieldAt(at)
			at += copy(block[at:at+size], panel[at*lanes+row%lanes*size:])
		}
		if l.BitPlane != 0 {
			transposed := [4]byte(block[l.BitPlane:])
			clear(block[l.BitPlane:][:4])
			for weight := range 32 {
				block[l.BitPlane+weight/8] |= transposed[weight%4] >> (weight / 4) & 1 << (weight % 8)
			}
		}
		m.kind.Dequantize(dst[column:][:l.Weights], block[:])
	}
}
