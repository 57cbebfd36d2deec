package kernel

import (
	"encoding/binary"
	"unsafe"
)

// A panel is active.panelRows rows of block weights, interleaved so that one vector load brings the same field of
// every row. Each SIMD lane then works on a row of its own. llama.cpp calls such interleaving repacking.
//
// At first a product interleaves each panel as it goes, or does without if it has a routine that reads rows in place.
// So a model can start without copying its weights. Interleave and UsePanels make the panels once and for all.

// PanelBytes returns the size of all the matrix's whole panels, or 0 if products with it do not use panels.
func (m *Matrix) PanelBytes() int {
	if active.panel[m.kind] == 0 {
		return 0
	}
	return m.rows / active.panelRows * active.panelRows * m.rowBytes
}

// Interleave makes the panels that start within a range of bytes, and writes each at its own offset in dst. dst may be
// the matrix's own data. It returns the part of the data that it read. Different ranges may run concurrently.
func (m *Matrix) Interleave(dst []byte, bytes Range, s *Scratch) (read []byte) {
	size := active.panelRows * m.rowBytes
	start, end := roundUp(bytes.Start, size), roundUp(bytes.End, size)
	scratch := View[byte](s.take(size / 4))
	var a panelArgs
	a.setMatrix(m)
	for at := start; at < end; at += size {
		panel := dst[at : at+size]
		rows := m.data[at : at+size]
		inPlace := &panel[0] == &rows[0]
		if inPlace {
			a.interleave(m, scratch, rows)
			copy(panel, scratch)
		} else {
			a.interleave(m, panel, rows)
		}
	}
	return m.data[start:end]
}

// UsePanels makes the matrix read the panels that start within the first bytes of panels, which Interleave must write
// before the next product. Only the rows after those still come from its data.
func (m *Matrix) UsePanels(panels []byte, bytes int) {
	m.panels = panels[:roundUp(bytes, active.panelRows*m.rowBytes)]
}

// GainsMuchFromPanels reports whether a product with that many tokens is a good deal slower without UsePanels.
func (m *Matrix) GainsMuchFromPanels(tokens int) bool {
	if tokens == 1 {
		return active.inPlace[m.kind] == 0
	}
	return tokens < TokenGrain/2
}

// setMatrix sets the arguments that are the same for every panel of m.
func (a *panelArgs) setMatrix(m *Matrix) {
	a.rowPitch = m.rowBytes
	a.blocks = m.blocks
	if codebook := m.kind.Layout().Codebook; codebook != nil {
		a.codebook = &codebook.Entries[0]
	}
}

// setRows points a at a panel's worth of rows, at the place for their panel, and at the rows after them to prefetch.
func (a *panelArgs) setRows(rows, panel []byte) {
	a.rows = &rows[0]
	a.weights = &panel[0]
	a.ahead = uintptr(unsafe.Pointer(a.rows)) + uintptr(len(rows))
}

// interleave makes a panel of some rows of m.
func (a *panelArgs) interleave(m *Matrix, panel, rows []byte) {
	a.setRows(rows, panel)
	call(active.interleave[m.kind], unsafe.Pointer(a))
}

// rowFromPanel gathers the blocks of one row from its panel, and dequantises them.
func (m *Matrix) rowFromPanel(dst []float32, row int) {
	layout := m.kind.Layout()
	panelRows := active.panelRows
	lane := row % panelRows
	src := m.panels[(row-lane)*m.rowBytes:]
	var block [256]byte
	for column := 0; column < m.columns; column += layout.Weights {
		at := 0
		for at < layout.Bytes {
			_, size := layout.FieldAt(at)
			copy(block[at:at+size], src[at*panelRows+lane*size:])
			at += size
		}
		for _, plane := range layout.Planes {
			restorePlane(block[plane:plane+4], layout.PlaneBits)
		}
		m.kind.Dequantize(dst[column:][:layout.Weights], block[:])
		src = src[layout.Bytes*panelRows:]
	}
}

// restorePlane undoes what interleaving does to a plane, whose values have width bits. In a file they are in order.
// In a panel, value i is in byte i%4, where it has place i/4.
func restorePlane(plane []byte, width int) {
	var restored uint32
	for i := range 32 / width {
		value := (plane[i%4] >> (i / 4 * width)) & (1<<width - 1)
		restored |= uint32(value) << (i * width)
	}
	binary.LittleEndian.PutUint32(plane, restored)
}
