package main

import "github.com/verbatim/verbatim/internal/quant"

// The kernel package's inputBlock, whose codes come first.
const (
	inputScale       = 32
	inputCorrections = 36
	inputBytes       = 48
)

// codeShape is all that a token loop needs to know about a weight type.
type codeShape struct {
	groups       int // in 32 columns
	bits, offset int // codes arrive unsigned, with the offset not yet subtracted, unless they are signed
	signed, bias bool
}

func shapeOf(l *quant.Layout) codeShape {
	if l.SignedCodes() {
		return codeShape{groups: 32 / l.Group, bits: 8, signed: true}
	}
	return codeShape{groups: 32 / l.Group, bits: l.Codes[0].Width(), offset: l.Codes[0].Offset, bias: l.HasBias}
}

// unpacked is 32 columns of as many rows as a vector has lanes.
type unpacked struct {
	words          []vec // four consecutive codes in each lane
	scales, biases []vec // one a group
}

// group returns the words of a group, and the index of the first.
func (u unpacked) group(g int) (words []vec, first int) {
	n := len(u.words) / len(u.scales)
	return u.words[g*n:][:n], g * n
}

// panelState is the registers that a panel routine and its token loop share. The loop adds each
// token's product with the unpacked columns to its sums, and moves inputs on to the next 32 columns.
type panelState struct {
	codeShape
	vectors                       []unpacked
	inputs, x, sums, count, spill reg
	lone                          vec // starts at zero, and lasts if a loop spares it: for the sum of a lone token
}

func newPanelState(a *assembler, shape codeShape) *panelState {
	s := &panelState{codeShape: shape, inputs: a.newReg(), x: a.newReg(), sums: a.newReg(), count: a.newReg(), spill: a.newReg()}
	s.lone = vec(a.vectors - 1)
	for range a.panelVectors {
		u := unpacked{words: a.newVecs(8), scales: a.newVecs(shape.groups)}
		if shape.bias {
			u.biases = a.newVecs(shape.groups)
		}
		s.vectors = append(s.vectors, u)
	}
	return s
}

// rewind points at the first token's sums.
func (s *panelState) rewind(m machine) {
	m.loadReg(s.sums, m.base().arg("panelArgs_sums"))
	m.loadReg(s.count, m.base().arg("panelArgs_tokens"))
}

// begin starts a token loop.
func (s *panelState) begin(m machine) {
	s.rewind(m)
	m.copyReg(s.x, s.inputs)
	m.addMem(s.inputs, m.base().arg("panelArgs_inputPitch"))
}

func (s *panelState) advance(m machine, tokens int) {
	m.addConst(s.x, tokens*inputBytes)
	m.addConst(s.sums, tokens*len(s.vectors)*m.base().vectorBytes())
}

func emitPanel(m machine, l *quant.Layout) {
	a := m.base()
	s, rows := newPanelState(a, shapeOf(l)), a.panelVectors*a.lanes
	weights, tokenLoop := loadArg(m, "panelArgs_weights"), loadArg(m, "panelArgs_tokenLoop")
	ahead := loadArg(m, "panelArgs_ahead")
	eachSum := func(do func(offset int), next func()) {
		s.rewind(m)
		repeat(m, s.count, func() {
			for i := range s.vectors {
				do(i * a.vectorBytes())
			}
			next()
			m.addConst(s.sums, 4*rows)
		})
	}
	sum := s.lone
	zero(m, sum)
	eachSum(func(offset int) { m.store(s.sums.at(offset), sum) }, func() {})

	m.loadReg(s.inputs, a.arg("panelArgs_inputs"))
	repeat(m, loadArg(m, "panelArgs_blocks"), func() {
		prefetched := 0
		for column := 0; column < l.Weights; column += 32 {
			for ; prefetched < l.Bytes*rows*(column+32)/l.Weights; prefetched += 64 {
				m.prefetch(ahead.at(prefetched))
			}
			for i, u := range s.vectors {
				unpacker{m, l, weights, rows, i * a.lanes}.unpack(u, column)
			}
			m.callReg(tokenLoop)
		}
		m.addConst(weights, l.Bytes*rows)
		m.addMem(ahead, a.arg("panelArgs_aheadStep"))
	})

	m.loadReg(s.x, a.arg("panelArgs_dst"))
	eachSum(func(offset int) {
		m.load(sum, s.sums.at(offset), quant.F32)
		m.store(s.x.at(offset), sum)
	}, func() { m.addMem(s.x, a.arg("panelArgs_dstPitch")) })
}

// unpacker reads the fields of a block for one vector of a panel's rows.
type unpacker struct {
	machine
	layout     *quant.Layout
	block      reg
	rows, lane int
}

func (p unpacker) unpack(u unpacked, column int) {
	a, l := p.base(), p.layout
	codes := make([]quant.Field, len(u.words))
	for i := range codes {
		codes[i] = l.Codes[column+4*i]
	}
	p.gather(u.words, codes, 0x01010101)
	if l.Levels != nil {
		a.scope(func() {
			var pattern [4]uint32
			for i, level := range l.Levels {
				pattern[i/4] |= uint32(uint8(level)) << (i % 4 * 8)
			}
			table := a.newVec()
			p.load(table, p.constant(pattern[:]...), quant.F32)
			for _, word := range u.words {
				p.apply(lookUp, word, table, word)
			}
		})
	}
	p.factors(u.scales, l.Halves[0], l.Scales, column/l.Group, false)
	if l.HasBias {
		p.factors(u.biases, l.Halves[1], l.Mins, column/l.Group, true)
	}
}

// factors computes scales or biases: a float16, times an integer field for each group if there are any.
func (p unpacker) factors(dst []vec, half int, fields []quant.Field, group int, negate bool) {
	at, _ := p.address(half)
	if fields == nil {
		p.load(dst[0], at, quant.F16)
		return
	}
	p.gather(dst, fields[group:], 1)
	p.base().scope(func() {
		factor := p.base().newVec()
		p.load(factor, at, quant.F16)
		if negate {
			p.apply(xor, factor, factor, p.constant(signBit))
		}
		for _, v := range dst {
			if offset := fields[group].Offset; offset != 0 {
				p.apply(subInt, v, v, p.constant(uint32(offset)))
			}
			p.toFloat(v)
			p.apply(mulFloat, v, v, factor)
		}
	})
}

// address returns where the vector's lanes of the field that holds a byte start, and the field's size.
func (p unpacker) address(at int) (mem, int) {
	start, size := p.layout.FieldAt(at)
	return p.block.at(start*p.rows + p.lane*size), size
}

// gather joins the parts of one field into each dst. With a spread of 0x01010101, each byte of a lane
// gets its own value, from the same bits of the next three bytes; with 1, a lane gets one value.
func (p unpacker) gather(dst []vec, fields []quant.Field, spread uint32) {
	a, position := p.base(), 0
	for part, first := range fields[0].Parts {
		a.scope(func() {
			spare := a.newVec()
			var mask vec
			if first.Width < 8 {
				mask = loadConstant(p, (1<<first.Width-1)<<position*spread)
			}
			source := func(i int) quant.Bits { return inPanel(p.layout, fields[i].Parts[part]) }
			for i, v := range dst {
				if part > 0 {
					p.extract(spare, p.fetch(spare, source(i)), mask, source(i), position, spread == 1)
					p.apply(or, v, v, spare)
					continue
				}
				// Fields that share a word come from one load, into the last of them.
				shares := func(j int) bool { return p.fieldStart(source(j)) == p.fieldStart(source(i)) }
				holder, loaded := v, false
				for j := range dst {
					if shares(j) {
						holder, loaded = dst[j], loaded || j < i
					}
				}
				if !loaded {
					p.fetch(holder, source(i))
				}
				p.extract(v, holder, mask, source(i), position, spread == 1)
			}
		})
		position += first.Width
	}
}

func (p unpacker) fieldStart(bits quant.Bits) int {
	start, _ := p.layout.FieldAt(bits.Byte)
	return start
}

// fetch loads the field that holds some bits, and returns dst.
func (p unpacker) fetch(dst vec, bits quant.Bits) vec {
	if at, size := p.address(bits.Byte); size == 2 {
		p.loadUint16(dst, at)
	} else {
		p.load(dst, at, quant.F32)
	}
	return dst
}

// extract moves some bits of a fetched field to a position, and clears the rest.
func (p unpacker) extract(dst, field, mask vec, bits quant.Bits, position int, wholeLane bool) {
	switch down := 8*(bits.Byte-p.fieldStart(bits)) + bits.Shift - position; {
	case bits.Width == 8 && wholeLane:
		p.shiftBy(left, dst, field, 24-down)
		p.shiftBy(rightSigned, dst, dst, 24)
	case bits.Width == 8: // a word of codes, already in place
	case !wholeLane && position == 0 && down+bits.Width == 8 && p.base().shiftsBytes:
		p.shiftBy(rightInBytes, dst, field, down)
	case down > 0:
		p.shiftBy(right, dst, field, down)
		p.apply(and, dst, dst, mask)
	case down < 0:
		p.shiftBy(left, dst, field, -down)
		p.apply(and, dst, dst, mask)
	default:
		p.apply(and, dst, field, mask)
	}
}
