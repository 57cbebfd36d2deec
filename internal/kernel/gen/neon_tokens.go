package main

import (
	"fmt"

	"github.com/verbatim/verbatim/internal/quant"
)

// byLane returns an instruction whose last operand is one 32-bit lane of a vector.
func byLane(bits uint32, text string, lane int) instruction {
	return instruction{bits | uint32(lane&1)<<21 | uint32(lane>>1)<<11, fmt.Sprintf("%s[%d]", text, lane)}
}

// tokenLoop multiplies signed bytes. Where codes carry an offset, a lone token's product starts from the
// input's correction for it; for pairs it is cheaper to take the offset out of the codes once.
func (m *neon) tokenLoop(s *panelState) {
	s.begin(m)
	const pairVectors = 11
	if m.level < matrixMultiply || m.vectors-m.usedVecs < pairVectors {
		repeat(m, s.count, func() { m.oneToken(s) })
		return
	}
	even := m.newLabel()
	m.emit("TBZ", "$0", s.count.String(), even)
	m.scope(func() { m.oneToken(s) })
	m.mark(even)
	m.emit("LSR", "$1", s.count.String())
	unlessEqual(m, s.count, 0, func() {
		if s.offset != 0 {
			offset := m.inRegister(m.constant(uint32(s.offset) * 0x01010101))
			for _, u := range s.vectors {
				for _, word := range u.words {
					m.do(sameShape(0x6e208400, "sub", "16b"), word, word, offset)
				}
			}
		}
		for _, u := range s.vectors {
			for i := 0; i < len(u.words); i += 2 {
				m.zipInto(spareVec, u.words[i+1], u.words[i], u.words[i+1], 32)
				m.apply(or, u.words[i], spareVec, spareVec)
			}
		}
		repeat(m, s.count, func() { m.twoTokens(s) })
	})
}

// addGroup adds a group's integer product to a token's sum. meta holds the input's scale and corrections.
func (m *neon) addGroup(u unpacked, g int, sum, product, meta vec) {
	m.toFloat(product)
	m.do(byLane(0x4f809000, "fmul v%d.4s, v%d.4s, v%d.s", 0), spareVec, u.scales[g], meta)
	m.fma(sum, product, spareVec)
	if u.biases != nil {
		m.do(byLane(0x4f801000, "fmla v%d.4s, v%d.4s, v%d.s", 1+g), sum, u.biases[g], meta)
	}
}

func (m *neon) oneToken(s *panelState) {
	codes, meta, sum, product := m.newVecs(2), m.newVec(), m.newVec(), m.newVec()
	for i, v := range append(codes, meta) {
		m.load(v, s.x.at(16*i), quant.F32)
	}
	for i, u := range s.vectors {
		m.load(sum, s.sums.at(16*i), quant.F32)
		for g := range u.scales {
			words, first := u.group(g)
			if s.offset != 0 {
				m.spread(product, meta, 1+g)
			} else {
				zero(m, product)
			}
			if m.level == baseline {
				m.scope(func() { m.dotByWidening(product, words, codes, first) })
			} else {
				for j, word := range words {
					m.do(byLane(0x4f80e000, "sdot v%d.4s, v%d.16b, v%d.4b", (first+j)%4), product, word, codes[(first+j)/4])
				}
			}
			m.addGroup(u, g, sum, product, meta)
		}
		m.store(s.sums.at(16*i), sum)
	}
	s.advance(m, 1)
}

// dotByWidening adds to dst without a dot product instruction. Two rows add up in dst and two in upper.
func (m *neon) dotByWidening(dst vec, words, codes []vec, first int) {
	upper, shorts := m.newVec(), m.newVec()
	addPairs := instruction{0x4e606800, "sadalp v%d.4s, v%d.8h"}
	zero(m, spareVec)
	m.zipInto(upper, dst, dst, spareVec, 32) // each row has two lanes; all rows start from one value
	for j, word := range words {
		m.spread(spareVec, codes[(first+j)/4], (first+j)%4)
		m.do(instruction{0x0e20c000, "smull v%d.8h, v%d.8b, v%d.8b"}, shorts, word, spareVec)
		m.do(addPairs, dst, shorts)
		m.do(instruction{0x4e20c000, "smull2 v%d.8h, v%d.16b, v%d.16b"}, shorts, word, spareVec)
		m.do(addPairs, upper, shorts)
	}
	m.do(sameShape(0x4ea0bc00, "addp", "4s"), dst, dst, upper)
}

// twoTokens uses SMMLA, which multiplies eight codes of two tokens by eight of two rows.
func (m *neon) twoTokens(s *panelState) {
	codes, metas, sums, products := m.newVecs(4), m.newVecs(2), m.newVecs(2), m.newVecs(3)
	for half := range 2 {
		m.load(spareVec, s.x.at(16*half), quant.F32)
		m.load(codes[2*half+1], s.x.at(inputBytes+16*half), quant.F32)
		m.zipInto(codes[2*half], codes[2*half+1], spareVec, codes[2*half+1], 64)
		m.load(metas[half], s.x.at(half*inputBytes+inputScale), quant.F32)
	}
	for i, u := range s.vectors {
		sumAt := func(token int) mem { return s.sums.at(16 * (token*len(s.vectors) + i)) }
		for token, sum := range sums {
			m.load(sum, sumAt(token), quant.F32)
		}
		for g := range u.scales {
			words, first := u.group(g)
			zero(m, products[:2]...)
			for j, word := range words {
				m.do(instruction{0x4e80a400, "smmla v%d.4s, v%d.16b, v%d.16b"}, products[j%2], codes[(first+j)/2], word)
			}
			m.zipInto(products[2], products[1], products[0], products[1], 64)
			m.addGroup(u, g, sums[0], products[2], metas[0])
			m.addGroup(u, g, sums[1], products[1], metas[1])
		}
		for token, sum := range sums {
			m.store(sumAt(token), sum)
		}
	}
	s.advance(m, 2)
}
