package main

import (
	"fmt"
	"math"
)

// tokenLoop emits a token loop for x86, whose instructions multiply unsigned bytes by signed ones. The weights' codes
// are the unsigned side. If they have an offset, the input's correction cancels it.
//
// The work on one token is a long run of dependent instructions, so the loop weaves several tokens together.
func (m *x86) tokenLoop(s *panelState) {
	s.beginTokenLoop(m)
	if s.signed && !m.vnni && !m.isAVX512() {
		// With fewer tokens than this, dotByComplement takes longer to prepare than it saves.
		const manyTokens = 16
		many := m.newLabel()
		m.jumpIf(s.count, atLeast, manyTokens, many)
		m.scope(func() { m.eachToken(s, m.dotBySpilledSign(s), 2) })
		m.emit("RET")
		m.mark(many)
	}
	dot, vectorsPerToken := m.prepareDot(s)
	m.eachToken(s, dot, vectorsPerToken)
}

func (m *x86) eachToken(s *panelState, dot dotEmitter, vectorsPerToken int) {
	tokensAtOnce := min(3, (m.vectors-m.usedVecs)/vectorsPerToken)
	unrolled(m, s.count, tokensAtOnce, func(tokens int) {
		m.weave(tokens, func(token int) { m.addToken(s, token, dot, m.newVecs(vectorsPerToken)) })
		s.advance(m, tokens)
	})
}

// addToken emits the work on one token, for each group of weights.
func (m *x86) addToken(s *panelState, token int, dot dotEmitter, vs []vec) {
	u := s.vectors[0] // on x86, a panel is one vector of rows
	input := s.x.at(token * inputBytes)
	sums := s.sums.at(token * m.vectorBytes())
	product := vs[0]
	factor := vs[1]
	for g, scale := range u.scales {
		o := operandsFor(s.codeShape, u.words, input, g)
		o.vs = vs
		dot(o)
		m.toFloat(product)
		m.broadcast(factor, input.plus(inputScale))
		m.apply(mulFloat, factor, factor, scale)
		m.horner(product, factor, sums)
		if s.bias {
			m.broadcast(factor, o.correction)
			m.fma(product, factor, u.biases[g])
		}
		m.store(sums, product)
	}
}

func (m *x86) dotOneToken(shape codeShape, input mem, words, products [][]vec) {
	var dot dotEmitter
	switch {
	case m.vnni:
		dot = m.dotVNNI(shape, words[0])
	case shape.signed:
		dot = m.dotBySign
	default:
		dot = m.dotInInt16(shape, constantOperand(m, int16Ones))
	}
	spare := m.newVec()
	for g, product := range products[0] {
		o := operandsFor(shape, words[0], input, g)
		o.vs = []vec{product, spare, o.words[0]} // The first word is spent before a third vector is needed.
		dot(o)
	}
}

// A dotEmitter emits the integer dot products of one group of weights, in every row, with one token.
type dotEmitter func(dotOperands)

type dotOperands struct {
	vs         []vec // the first receives the result, and the others are scratch
	words      []vec // the group's codes
	x          mem   // the token's codes for the group
	correction mem   // the token's correction for the group
}

// operandsFor returns the operands for one group, except for vs.
func operandsFor(shape codeShape, words []vec, input mem, group int) dotOperands {
	words, first := shape.group(words, group)
	return dotOperands{
		words:      words,
		x:          input.plus(4 * first),
		correction: input.plus(inputCorrections + 4*group),
	}
}

// prepareDot chooses how a token loop computes dot products, and emits any change to the unpacked codes that the choice
// needs. vectorsPerToken is the length that dotOperands.vs must have.
func (m *x86) prepareDot(s *panelState) (dot dotEmitter, vectorsPerToken int) {
	words := s.vectors[0].words
	switch {
	case m.vnni:
		return m.dotVNNI(s.codeShape, words), 2
	case s.signed:
		return m.dotByComplement(s), 2
	case s.wordsPerSum() >= len(words)/s.groups:
		return m.dotInInt16(s.codeShape, m.onesBeside(2)), 2
	}
	return m.dotInInt16(s.codeShape, m.onesBeside(3)), 3
}

// dotVNNI uses VPDPBUSD, which adds four products of bytes to each 32-bit lane.
func (m *x86) dotVNNI(s codeShape, words []vec) dotEmitter {
	if s.signed {
		// Flipping the top bit adds 128, which makes a code unsigned.
		m.scope(func() {
			topBits := constantVec(m, 0x80*everyByte)
			for _, word := range words {
				m.apply(xor, word, word, topBits)
			}
		})
	}
	return func(o dotOperands) {
		sum := o.vs[0]
		spare := o.vs[1]
		if s.signed || s.offset != 0 {
			m.broadcast(sum, o.correction)
		} else {
			zero(m, sum)
		}
		for i, word := range o.words {
			if m.isAVX512() {
				m.do("VPDPBUSD.BCST", sum, word, o.x.plus(4*i))
			} else {
				m.broadcast(spare, o.x.plus(4*i))
				m.dotProduct(sum, word, spare)
			}
		}
	}
}

// dotProduct emits VPDPBUSD. Go's assembler knows only its EVEX form, which a CPU without AVX-512 cannot run, so the
// VEX form goes in as bytes.
func (m *x86) dotProduct(sum, unsigned, signed vec) {
	if m.isAVX512() {
		m.do("VPDPBUSD", sum, unsigned, signed)
		return
	}
	const (
		prefix = 0xc4 // of a three-byte VEX
		opcode = 0x50
	)
	// The top bits of two of the registers' numbers, inverted, and the opcode map 0F38.
	second := 0xe2 ^ (sum>>3)<<7 ^ (signed>>3)<<5
	// The other register's number, inverted, the length of 256 bits, and the implied prefix 66.
	third := (^unsigned&15)<<3 | 0b101
	modRM := 0xc0 | (sum&7)<<3 | signed&7
	m.emit(fmt.Sprintf("LONG $0x%08x; BYTE $0x%02x // vpdpbusd ymm%d, ymm%d, ymm%d",
		prefix|second<<8|third<<16|opcode<<24, modRM, sum, unsigned, signed))
}

// int16Ones is the factor with which VPMADDWD adds neighbouring 16-bit sums into 32 bits.
const int16Ones = 0x00010001

// onesBeside returns int16Ones in a register, unless taking one would leave room for fewer tokens to be woven together.
func (m *x86) onesBeside(vectorsPerToken int) operand {
	free := m.vectors - m.usedVecs
	if free%vectorsPerToken != 0 || free > 3*vectorsPerToken {
		return loadConstant(m, int16Ones)
	}
	return m.constant(int16Ones)
}

// wordsPerSum returns how many words of unsigned codes cannot overflow a 16-bit sum, to which each adds two products.
func (c codeShape) wordsPerSum() int {
	largestCode := 1<<c.bits - 1
	return math.MaxInt16 / (2 * 127 * largestCode)
}

// dotInInt16 uses VPMADDUBSW, which adds two products of bytes in each 16 bits. It adds up as many of those results as
// it safely can before it widens them to 32 bits.
func (m *x86) dotInInt16(s codeShape, ones operand) dotEmitter {
	wordsPerSum := s.wordsPerSum()
	return func(o dotOperands) {
		sum := o.vs[0]
		spare := o.vs[1]
		partial := sum // the first 16-bit sum is widened in place, and later ones need a vector of their own
		for i, word := range o.words {
			if i == wordsPerSum {
				partial = o.vs[2]
			}
			m.broadcast(spare, o.x.plus(4*i))
			if i%wordsPerSum == 0 {
				m.do("VPMADDUBSW", partial, word, spare)
			} else {
				m.do("VPMADDUBSW", spare, word, spare)
				m.do("VPADDW", partial, partial, spare)
			}
			if (i+1)%wordsPerSum == 0 || i == len(o.words)-1 {
				m.do("VPMADDWD", partial, partial, ones)
				if partial != sum {
					m.apply(addInt, sum, sum, partial)
				}
			}
		}
		if s.offset != 0 {
			m.broadcast(spare, o.correction)
			m.apply(addInt, sum, sum, spare)
		}
	}
}

// dotBySign is for signed codes. Adding 128 to them could make VPMADDUBSW saturate. So it multiplies their absolute
// values instead, and moves each one's sign to the activation. It overwrites the codes.
func (m *x86) dotBySign(o dotOperands) {
	m.sumMagnitudes(o, constantOperand(m, int16Ones), func(activations vec, i int) {
		m.copySigns(activations, activations, o.words[i])
		m.do("VPABSB", o.words[i], o.words[i])
	})
}

// copySigns sets dst to src, with each byte negated where that of signs is negative. Where that is 0, so may dst's be.
func (m *x86) copySigns(dst, src, signs vec) {
	if !m.isAVX512() {
		m.do("VPSIGNB", dst, src, signs)
		return
	}
	m.scope(func() {
		if dst != src {
			copyVec(m, dst, src)
		}
		m.do("VPMOVB2M", "K1", signs)
		m.do("VPSUBB", dst, "K1", constantVec(m, 0), dst)
	})
}

// dotBySpilledSign is like dotBySign, but takes the absolute values once for all tokens.
func (m *x86) dotBySpilledSign(s *panelState) dotEmitter {
	m.loadReg(s.spill, m.arg("panelArgs_spill"))
	for i, word := range s.vectors[0].words {
		m.store(s.spill.at(i*m.vectorBytes()), word)
		m.do("VPABSB", word, word)
	}
	ones := loadConstant(m, int16Ones)
	return func(o dotOperands) {
		m.sumMagnitudes(o, ones, func(activations vec, i int) {
			m.do("VPSIGNB", activations, activations, s.spill.at(i*m.vectorBytes()))
		})
	}
}

// sumMagnitudes computes dot products with the absolute values of codes. moveSigns emits what must first be done to the
// activations for word i, and leaves those absolute values in the word.
func (m *x86) sumMagnitudes(o dotOperands, ones operand, moveSigns func(activations vec, i int)) {
	for i, word := range o.words {
		product := o.vs[min(i, 1)]
		m.broadcast(product, o.x.plus(4*i))
		moveSigns(product, i)
		m.do("VPMADDUBSW", product, word, product)
		m.do("VPMADDWD", product, product, ones)
		if i > 0 {
			m.apply(addInt, o.vs[0], o.vs[0], product)
		}
	}
}

// dotByComplement is like dotBySign, but faster for many tokens. It flips an activation's bits instead of negating
// it, which does not compete with the multiplications for their ports. That gives 1 less, so the sum falls short by the
// absolute values of the negative codes. The shortfall is the same for every token, and is added back.
func (m *x86) dotByComplement(s *panelState) dotEmitter {
	m.loadReg(s.spill, m.arg("panelArgs_spill"))
	ones := loadConstant(m, int16Ones)
	minusShortfall := m.newVec()
	m.scope(func() {
		zeros := m.newVec()
		mask := m.newVec() // all ones in the byte of each negative code
		zero(m, zeros, minusShortfall)
		for i, word := range s.vectors[0].words {
			if m.isAVX512() {
				m.do("VPMOVB2M", "K1", word)
				m.do("VPMOVM2B", mask, "K1")
			} else {
				m.do("VPCMPGTB", mask, zeros, word)
			}
			m.store(s.spill.at(i*m.vectorBytes()), mask)
			m.do("VPABSB", word, word)
			m.do("VPMADDUBSW", mask, word, mask)
			m.do("VPADDW", minusShortfall, minusShortfall, mask)
		}
		m.do("VPMADDWD", minusShortfall, minusShortfall, ones)
	})
	return func(o dotOperands) {
		m.sumMagnitudes(o, ones, func(activations vec, i int) {
			m.apply(xor, activations, activations, s.spill.at(i*m.vectorBytes()))
		})
		m.apply(subInt, o.vs[0], o.vs[0], minusShortfall)
	}
}
