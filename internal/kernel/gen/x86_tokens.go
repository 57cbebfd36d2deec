package main

import "fmt"

// tokenLoop uses instructions that multiply unsigned bytes, here the weights' codes, by signed ones.
// Where codes carry an offset, the input's correction takes it out again.
//
// One token is a long chain of dependent instructions, so the loop weaves several together.
func (m *x86) tokenLoop(s *panelState) {
	dot, vectors := m.prepareDot(s)
	together := min(3, (m.vectors-m.usedVecs)/vectors)
	s.begin(m)
	several := m.newLabel()
	m.jumpIf(s.count, unequal, 1, several)
	m.scope(func() { m.loneToken(s, dot, m.newVecs(vectors)) })
	m.emit("RET")
	m.mark(several)
	unrolled(m, s.count, together, func(tokens int) {
		m.weave(tokens, func(token int) { m.oneToken(s, token, dot, m.newVecs(vectors)) })
		s.advance(m, tokens)
	})
}

// eachGroup has add join each group's product, as a float, and its scale to a token's sum. add returns
// the vector that then holds the sum.
func (m *x86) eachGroup(s *panelState, token int, dot dotEmitter, vs []vec, add func(product, scale vec) vec) {
	u, x := s.vectors[0], s.x.at(token*inputBytes)
	product, factor := vs[0], vs[1]
	for g, scale := range u.scales {
		words, first := u.group(g)
		correction := x.plus(inputCorrections + 4*g)
		dot(groupOperands{vs, words, first, x.plus(4 * first), correction, token})
		m.toFloat(product)
		m.broadcast(factor, x.plus(inputScale))
		m.apply(mulFloat, factor, factor, scale)
		sum := add(product, factor)
		if s.bias {
			m.broadcast(factor, correction)
			m.fma(sum, factor, u.biases[g])
		}
		m.store(s.sums.at(token*m.vectorBytes()), sum)
	}
}

func (m *x86) oneToken(s *panelState, token int, dot dotEmitter, vs []vec) {
	m.eachGroup(s, token, dot, vs, func(product, scale vec) vec {
		m.horner(product, scale, s.sums.at(token*m.vectorBytes()))
		return product
	})
}

// loneToken never reads its sum back from memory, since nothing else would hide the wait for that.
func (m *x86) loneToken(s *panelState, dot dotEmitter, vs []vec) {
	m.eachGroup(s, 0, dot, vs, func(product, scale vec) vec {
		m.fma(s.lone, product, scale)
		return s.lone
	})
}

type groupOperands struct {
	vs            []vec // the result, then spares
	words         []vec
	first         int // the index of the first word among all eight
	x, correction mem
	token         int // among those woven together
}

// dotEmitter emits the integer product of one group.
type dotEmitter func(groupOperands)

// prepareDot picks a way to multiply, adapts the codes to it, and says how many vectors a token needs.
func (m *x86) prepareDot(s *panelState) (dot dotEmitter, vectors int) {
	switch {
	case m.vnni:
		return m.dotVNNI(s), 2
	case s.signed:
		return m.dotBySign(s), 2
	}
	// As many products as cannot overflow are added in 16 bits before they are widened.
	run := 32767 / (2 * 127 * (1<<s.bits - 1))
	if run >= 8/s.groups {
		return m.dotInShorts(s, run, 2), 2
	}
	return m.dotInShorts(s, run, 3), 3
}

func (m *x86) dotVNNI(s *panelState) dotEmitter {
	if s.signed {
		for _, word := range s.vectors[0].words {
			m.apply(xor, word, word, m.constant(0x80808080))
		}
	}
	return func(o groupOperands) {
		sum, spare := o.vs[0], o.vs[1]
		if s.signed || s.offset != 0 {
			m.broadcast(sum, o.correction)
		} else {
			zero(m, sum)
		}
		for i, word := range o.words {
			if m.wide() {
				m.do("VPDPBUSD.BCST", sum, word, o.x.plus(4*i))
				continue
			}
			m.broadcast(spare, o.x.plus(4*i))
			// Go's assembler knows only the EVEX form, which AVX-VNNI lacks.
			vex := 0xc4 | (0xe2^sum>>3<<7^spare>>3<<5)<<8 | (^word&15<<3|5)<<16 | 0x50<<24
			m.emit(fmt.Sprintf("LONG $0x%08x; BYTE $0x%02x // vpdpbusd ymm%d, ymm%d, ymm%d", vex, 0xc0|sum&7<<3|spare&7, sum, word, spare))
		}
	}
}

// ones returns the factor that adds neighbouring shorts: in a register, unless that would cost the
// loop a token of some number of vectors.
func (m *x86) ones(vectors int) operand {
	if free := m.vectors - m.usedVecs; free%vectors != 0 || free > 3*vectors {
		return loadConstant(m, 0x00010001)
	}
	return m.constant(0x00010001)
}

func (m *x86) dotInShorts(s *panelState, run, vectors int) dotEmitter {
	ones := m.ones(vectors)
	return func(o groupOperands) {
		sum, spare, shorts := o.vs[0], o.vs[1], o.vs[0]
		for i, word := range o.words {
			if i == run {
				shorts = o.vs[2]
			}
			m.broadcast(spare, o.x.plus(4*i))
			if i%run == 0 {
				m.do("VPMADDUBSW", shorts, word, spare)
			} else {
				m.do("VPMADDUBSW", spare, word, spare)
				m.do("VPADDW", shorts, shorts, spare)
			}
			if (i+1)%run == 0 || i == len(o.words)-1 {
				m.do("VPMADDWD", shorts, shorts, ones)
				if shorts != sum {
					m.apply(addInt, sum, sum, shorts)
				}
			}
		}
		if s.offset != 0 {
			m.broadcast(spare, o.correction)
			m.apply(addInt, sum, sum, spare)
		}
	}
}

// dotBySign moves each weight's sign to the activation, so that a pair of products cannot saturate.
func (m *x86) dotBySign(s *panelState) dotEmitter {
	ones := m.ones(2)
	var nothing vec
	if m.wide() {
		nothing = loadConstant(m, 0)
	}
	m.loadReg(s.spill, m.arg("panelArgs_spill"))
	signs := func(word int) mem { return s.spill.at(word * m.vectorBytes()) }
	for i, word := range s.vectors[0].words {
		if m.wide() { // AVX-512 has no VPSIGNB, and too few mask registers to hold all the signs
			m.do("VPMOVB2M", "K1", word)
			m.do("KMOVQ", signs(i), "K1")
		} else {
			m.store(signs(i), word)
		}
		m.do("VPABSB", word, word)
	}
	return func(o groupOperands) {
		for i, word := range o.words {
			into := o.vs[min(i, 1)]
			m.broadcast(into, o.x.plus(4*i))
			if mask := fmt.Sprintf("K%d", 1+o.token); m.wide() {
				m.do("KMOVQ", mask, signs(o.first+i))
				m.do("VPSUBB", into, mask, nothing, into)
			} else {
				m.do("VPSIGNB", into, into, signs(o.first+i))
			}
			m.do("VPMADDUBSW", into, word, into)
			m.do("VPMADDWD", into, into, ones)
			if i > 0 {
				m.apply(addInt, o.vs[0], o.vs[0], into)
			}
		}
	}
}
