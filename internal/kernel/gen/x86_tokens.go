package main

import (
	"fmt"

	"github.com/verbatim/verbatim/internal/quant"
)

// tokenLoop uses instructions that multiply unsigned bytes, here the weights' codes, by signed ones.
// Where codes carry an offset, the input's correction takes it out again.
func (m *x86) tokenLoop(s *panelState) {
	u := s.vectors[0]
	dot := m.prepareDot(s, u.words)
	sum, product, factor := m.newVec(), m.newVec(), m.newVec()
	s.begin(m)
	repeat(m, s.count, func() {
		m.load(sum, s.sums.at(0), quant.F32)
		for g, scale := range u.scales {
			correction := s.x.at(inputCorrections + 4*g)
			words, first := u.group(g)
			m.scope(func() { dot(product, factor, words, first, correction) })
			m.toFloat(product)
			m.broadcast(factor, s.x.at(inputScale))
			m.apply(mulFloat, factor, factor, scale)
			m.fma(sum, product, factor)
			if s.bias {
				m.broadcast(factor, correction)
				m.fma(sum, factor, u.biases[g])
			}
		}
		m.store(s.sums.at(0), sum)
		s.advance(m, 1)
	})
}

// dotEmitter emits the integer product of one group into dst.
type dotEmitter func(dst, spare vec, words []vec, first int, correction mem)

// prepareDot picks a way to multiply, and adapts the codes to it.
func (m *x86) prepareDot(s *panelState, words []vec) dotEmitter {
	switch {
	case m.vnni:
		return m.dotVNNI(s, words)
	case s.signed:
		return m.dotBySign(s, words)
	}
	return m.dotInShorts(s)
}

func (m *x86) dotVNNI(s *panelState, all []vec) dotEmitter {
	if s.signed {
		for _, word := range all {
			m.apply(xor, word, word, m.constant(0x80808080))
		}
	}
	return func(dst, spare vec, words []vec, first int, correction mem) {
		if s.signed || s.offset != 0 {
			m.broadcast(dst, correction)
		} else {
			zero(m, dst)
		}
		chains := []vec{dst}
		if len(words) > 4 { // two chains hide the instruction's latency
			chains = append(chains, m.newVec())
			zero(m, chains[1])
		}
		for i, word := range words {
			sum, x := chains[i%len(chains)], s.x.at(4*(first+i))
			if m.wide() {
				m.do("VPDPBUSD.BCST", sum, word, x)
				continue
			}
			m.broadcast(spare, x)
			// Go's assembler knows only the EVEX form, which AVX-VNNI lacks.
			vex := 0xc4 | int(0xe2^sum>>3<<7^spare>>3<<5)<<8 | int(^word&15<<3|5)<<16 | 0x50<<24
			m.emit(fmt.Sprintf("LONG $0x%08x; BYTE $0x%02x // vpdpbusd ymm%d, ymm%d, ymm%d", vex, 0xc0|sum&7<<3|spare&7, sum, word, spare))
		}
		if len(chains) > 1 {
			m.apply(addInt, dst, dst, chains[1])
		}
	}
}

// ones returns the factor that adds neighbouring shorts: in a register, if the loop can spare one.
func (m *x86) ones() operand {
	if m.vectors-m.usedVecs > 4 {
		return loadConstant(m, 0x00010001)
	}
	return m.constant(0x00010001)
}

// dotInShorts adds as many products as cannot overflow in 16 bits before it widens them.
func (m *x86) dotInShorts(s *panelState) dotEmitter {
	ones, run := m.ones(), 32767/(2*127*(1<<s.bits-1))
	return func(dst, spare vec, words []vec, first int, correction mem) {
		shorts := dst
		for i, word := range words {
			if i == run {
				shorts = m.newVec()
			}
			m.broadcast(spare, s.x.at(4*(first+i)))
			if i%run == 0 {
				m.do("VPMADDUBSW", shorts, word, spare)
			} else {
				m.do("VPMADDUBSW", spare, word, spare)
				m.do("VPADDW", shorts, shorts, spare)
			}
			if (i+1)%run == 0 || i == len(words)-1 {
				m.do("VPMADDWD", shorts, shorts, ones)
				if shorts != dst {
					m.apply(addInt, dst, dst, shorts)
				}
			}
		}
		if s.offset != 0 {
			m.broadcast(spare, correction)
			m.apply(addInt, dst, dst, spare)
		}
	}
}

// dotBySign moves each weight's sign to the activation, so that a pair of products cannot saturate.
func (m *x86) dotBySign(s *panelState, all []vec) dotEmitter {
	ones, signs := m.ones(), s.spill
	m.loadReg(signs, m.arg("panelArgs_spill"))
	nothing := m.newVec()
	zero(m, nothing)
	for i, word := range all {
		if m.wide() {
			m.do("VPMOVB2M", "K1", word)
			m.do("KMOVQ", signs.at(8*i), "K1")
		} else {
			m.store(signs.at(32*i), word)
		}
		m.do("VPABSB", word, word)
	}
	return func(dst, spare vec, words []vec, first int, _ mem) {
		for i, word := range words {
			into := spare
			if i == 0 {
				into = dst
			}
			m.broadcast(into, s.x.at(4*(first+i)))
			if m.wide() {
				m.do("KMOVQ", "K1", signs.at(8*(first+i)))
				m.do("VPSUBB", into, "K1", nothing, into)
			} else {
				m.do("VPSIGNB", into, into, signs.at(32*(first+i)))
			}
			m.do("VPMADDUBSW", into, word, into)
			m.do("VPMADDWD", into, into, ones)
			if i > 0 {
				m.apply(addInt, dst, dst, spare)
			}
		}
	}
}
