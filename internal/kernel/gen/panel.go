package main

import (
	"slices"

	"github.com/verbatim/verbatim/internal/quant"
)

// These describe the kernel package's inputBlock, which starts with its 32 codes.
const (
	inputScale       = 32 // the offset of the scale
	inputCorrections = 36 // the offset of the corrections
	inputBytes       = 48 // the size
)

// A codeShape is all that a token loop needs to know about a weight type.
type codeShape struct {
	groups int  // in 32 columns: 1 or 2
	signed bool // the codes are int8 values; otherwise they are unsigned
	bits   int  // in a code
	offset int  // must still be subtracted from each unsigned code
	bias   bool // each group has a bias
}

func shapeOf(l *quant.Layout) codeShape {
	bits, offset := l.CodeRange()
	if bits == 8 {
		return codeShape{groups: 32 / l.Group, bits: 8, signed: true}
	}
	return codeShape{groups: 32 / l.Group, bits: bits, offset: offset, bias: l.HasBias}
}

// unpackedColumns is the registers that hold 32 columns of some rows. Each row has one lane of every register.
type unpackedColumns struct {
	words          []vec // eight of them, each with four consecutive codes in a lane, a byte each
	scales, biases []vec // one for each group
}

// group returns those of eight words that belong to group g, and the index of the first.
func (c codeShape) group(words []vec, g int) (ofGroup []vec, first int) {
	perGroup := len(words) / c.groups
	first = g * perGroup
	return words[first:][:perGroup], first
}

// A panelState holds the registers that a panel routine shares with its token loop. The two are emitted separately, and
// agree on the registers because each calls newPanelState before it allocates any other.
//
// The panel routine unpacks 32 columns into vectors, and calls the token loop. That multiplies every token by those
// columns, adds the results to the tokens' sums, and moves inputs on to the next 32 columns.
type panelState struct {
	codeShape
	vectors []unpackedColumns // one for each vector of the panel's rows
	inputs  reg               // the first token's input block for these columns
	x       reg               // this token's input block
	sums    reg               // this token's sums
	count   reg               // tokens left
	spill   reg               // for the loop's own use, to point at the argument spill
}

func newPanelState(a *assembler, shape codeShape) *panelState {
	s := &panelState{codeShape: shape}
	s.inputs = a.newReg()
	s.x = a.newReg()
	s.sums = a.newReg()
	s.count = a.newReg()
	s.spill = a.newReg()
	for range a.panelVectors {
		u := unpackedColumns{words: a.newVecs(8), scales: a.newVecs(shape.groups)}
		if shape.bias {
			u.biases = a.newVecs(shape.groups)
		}
		s.vectors = append(s.vectors, u)
	}
	return s
}

// rewind points sums at the first token's, and sets count to the number of tokens.
func (s *panelState) rewind(m machine) {
	m.loadReg(s.sums, m.base().arg("panelArgs_sums"))
	m.loadReg(s.count, m.base().arg("panelArgs_tokens"))
}

// beginTokenLoop points at the first token, and moves inputs on for the next call of the loop.
func (s *panelState) beginTokenLoop(m machine) {
	s.rewind(m)
	m.copyReg(s.x, s.inputs)
	m.addMem(s.inputs, m.base().arg("panelArgs_inputPitch"))
}

// advance moves x and sums on by some tokens.
func (s *panelState) advance(m machine, tokens int) {
	m.addConst(s.x, tokens*inputBytes)
	m.addConst(s.sums, tokens*4*m.base().panelRows())
}

// clearSums zeroes every token's sums, unless the argument resume says to add to them.
func (s *panelState) clearSums(m machine) {
	a := m.base()
	zeros := s.vectors[0].words[0] // not in use yet
	zero(m, zeros)
	m.loadReg(s.count, a.arg("panelArgs_resume"))
	unlessEqual(m, s.count, 1, func() {
		s.rewind(m)
		repeat(m, s.count, func() {
			for i := range s.vectors {
				m.store(s.sums.at(i*a.vectorBytes()), zeros)
			}
			m.addConst(s.sums, 4*a.panelRows())
		})
	})
}

// copySumsToDst copies every token's sums to the argument dst.
func (s *panelState) copySumsToDst(m machine) {
	a := m.base()
	// The token loop has finished with these registers.
	dst := s.x
	sums := s.vectors[0].words[:a.panelVectors]
	m.loadReg(dst, a.arg("panelArgs_dst"))
	s.rewind(m)
	repeat(m, s.count, func() {
		m.loadVectors(sums, s.sums.at(0))
		for i, sum := range sums {
			m.store(dst.at(i*a.vectorBytes()), sum)
		}
		m.addMem(dst, a.arg("panelArgs_dstPitch"))
		m.addConst(s.sums, 4*a.panelRows())
	})
}

// emitPanel emits the routine that multiplies a panel of one block type by some tokens.
func emitPanel(m machine, l *quant.Layout) {
	a := m.base()
	s := newPanelState(a, shapeOf(l))
	tokenLoop := loadArg(m, "panelArgs_tokenLoop")
	unpackers := newPanelUnpackers(m, l)
	var words [][]vec
	for _, u := range s.vectors {
		words = append(words, u.words)
	}

	s.clearSums(m)
	m.loadReg(s.inputs, a.arg("panelArgs_inputs"))
	unpackAndMultiply := func(column int) {
		unpackers.readCodes(words, column)
		for i, u := range s.vectors {
			unpackers[i].readGroups(u.scales, u.biases, column)
		}
		m.callReg(tokenLoop)
	}
	unpackers.eachBlock(unpackAndMultiply, func(ahead reg) { m.addMem(ahead, a.arg("panelArgs_aheadStep")) })
	s.copySumsToDst(m)
	if x, isX86 := m.(*x86); isX86 && x.isAVX512() && slices.Contains(a.regs[:a.usedRegs], products) {
		panic("a panel routine took a register of AMX's token loops")
	}
}
