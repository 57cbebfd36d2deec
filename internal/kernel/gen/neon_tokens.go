package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/verbatim/verbatim/internal/quant"
)

// byLane returns an instruction whose last operand is one 32-bit lane of a vector.
func byLane(bits uint32, text string, lane int) instruction {
	laneFields := uint32(lane&1)<<21 | uint32(lane>>1)<<11
	return instruction{bits: bits | laneFields, text: fmt.Sprintf("%s[%d]", text, lane)}
}

// tokenLoop emits a token loop for arm64, whose instructions multiply signed bytes by signed bytes. With SMMLA and
// enough free registers it takes the tokens in pairs, after one by itself if their number is odd.
func (m *neon) tokenLoop(s *panelState) {
	s.beginTokenLoop(m)
	if m.level < matrixMultiply || m.vectors-m.usedVecs < vectorsForPair {
		unrolled(m, s.count, 4, func(tokens int) {
			for range tokens {
				m.scope(func() { m.addToken(s) })
			}
		})
		return
	}
	even := m.newLabel()
	m.emit("TBZ", "$0", s.count.String(), even)
	m.scope(func() { m.addToken(s) })
	m.mark(even)
	m.emit("LSR", "$1", s.count.String())
	unlessEqual(m, s.count, 0, func() {
		m.prepareForPairs(s)
		repeat(m, s.count, func() { m.addTwoTokens(s) })
	})
}

// vectorList returns how Go's assembler writes some consecutive registers, which one instruction can load or store.
func vectorList(vs []vec) string {
	names := make([]string, len(vs))
	for i, v := range vs {
		names[i] = fmt.Sprintf("V%d.S4", v)
	}
	return "[" + strings.Join(names, ", ") + "]"
}

// loadNextInput loads the input block at x, and moves x on. trailer gets the block's scale in lane 0, and then its
// corrections.
func (m *neon) loadNextInput(s *panelState) (codes []vec, trailer vec) {
	block := m.newVecs(inputBytes / m.vectorBytes())
	m.emit("VLD1.P", s.x.at(inputBytes).String(), vectorList(block))
	return block[:2], block[2]
}

// updateSums loads the next few vectors of sums, has body add to them, stores them, and moves sums on.
func (m *neon) updateSums(s *panelState, count int, body func(sums []vec)) {
	m.scope(func() {
		sums := m.newVecs(count)
		m.emit("VLD1", s.sums.at(0).String(), vectorList(sums))
		body(sums)
		m.emit("VST1.P", vectorList(sums), s.sums.at(count*m.vectorBytes()).String())
	})
}

// prepareForPairs rearranges the unpacked codes for SMMLA: each vector gets eight codes of two rows, in place of four
// codes of four rows. It also subtracts their offset, which is cheaper than a correction for every pair of tokens.
func (m *neon) prepareForPairs(s *panelState) {
	if s.offset != 0 {
		offset := m.inRegister(m.constant(uint32(s.offset) * everyByte))
		for _, u := range s.vectors {
			for _, word := range u.words {
				m.do(threeVectors(0x6e208400, "sub", "16b"), word, word, offset)
			}
		}
	}
	for _, u := range s.vectors {
		for i := 0; i < len(u.words); i += 2 {
			m.zipInto(scratchVec, u.words[i+1], u.words[i], u.words[i+1], 32)
			copyVec(m, u.words[i], scratchVec)
		}
	}
}

// addGroup scales the integer dot product of group g, and adds it and any bias to a token's sum.
func (m *neon) addGroup(u unpackedColumns, g int, sum, product, trailer vec) {
	m.toFloat(product)
	m.do(multiplyByFirstLane, scratchVec, u.scales[g], trailer)
	m.fma(sum, product, scratchVec)
	if u.biases != nil {
		m.do(byLane(0x4f801000, "fmla v%d.4s, v%d.4s, v%d.s", 1+g), sum, u.biases[g], trailer)
	}
}

// addToken emits the work on one token. If the codes have an offset, a dot product starts from the input's correction.
func (m *neon) addToken(s *panelState) {
	codes, trailer := m.loadNextInput(s)
	product := m.newVec()
	atOnce := len(s.vectors)
	if m.level == baseline {
		atOnce = 1 // which leaves registers for dotByWidening
	}
	for vectors := range slices.Chunk(s.vectors, atOnce) {
		m.updateSums(s, atOnce, func(sums []vec) {
			for i, u := range vectors {
				for g := range s.groups {
					if s.offset != 0 {
						m.broadcastLane(product, trailer, 1+g)
					} else {
						zero(m, product)
					}
					m.addDot(product, s.codeShape, u.words, codes, g)
					m.addGroup(u, g, sums[i], product, trailer)
				}
			}
		})
	}
}

func (m *neon) dotOneToken(shape codeShape, input mem, words, products [][]vec) {
	codes := m.newVecs(2)
	m.loadVectors(codes, input)
	for g := range shape.groups {
		if shape.offset != 0 {
			m.broadcast(products[0][g], input.plus(inputCorrections+4*g))
			copyVec(m, products[1][g], products[0][g])
		} else {
			zero(m, products[0][g], products[1][g])
		}
		for i := range words {
			m.addDot(products[i][g], shape, words[i], codes, g)
		}
	}
}

// addDot adds to dst the dot products of one group of weights with a token's codes.
func (m *neon) addDot(dst vec, shape codeShape, words, codes []vec, group int) {
	words, first := shape.group(words, group)
	if m.level == baseline {
		m.scope(func() { m.dotByWidening(dst, words, codes, first) })
	} else {
		m.dotBySDOT(dst, words, codes, first)
	}
}

// dotBySDOT adds to dst the dot products of some words of weights with a token's codes, from its word number first on.
func (m *neon) dotBySDOT(dst vec, words, codes []vec, first int) {
	for j, word := range words {
		index := first + j
		m.do(byLane(0x4f80e000, "sdot v%d.4s, v%d.16b, v%d.4b", index%4), dst, word, codes[index/4])
	}
}

// dotByWidening does the same as dotBySDOT on a CPU that has no dot product instruction. While it works, each row has
// two lanes: those of the first two rows are in dst, and those of the other two in upper.
func (m *neon) dotByWidening(dst vec, words, codes []vec, first int) {
	upper := m.newVec()
	products := m.newVec() // 16 bits each
	addPairs := instruction{bits: 0x4e606800, text: "sadalp v%d.4s, v%d.8h"}
	// Start each row with its value from dst in one lane, and 0 in the other. All the lanes of dst are equal, so it
	// does not matter which row gets which.
	zero(m, scratchVec)
	m.zipInto(upper, dst, dst, scratchVec, 32)
	for j, word := range words {
		index := first + j
		m.broadcastLane(scratchVec, codes[index/4], index%4)
		m.do(instruction{bits: 0x0e20c000, text: "smull v%d.8h, v%d.8b, v%d.8b"}, products, word, scratchVec)
		m.do(addPairs, dst, products)
		m.do(instruction{bits: 0x4e20c000, text: "smull2 v%d.8h, v%d.16b, v%d.16b"}, products, word, scratchVec)
		m.do(addPairs, upper, products)
	}
	m.do(threeVectors(0x4ea0bc00, "addp", "4s"), dst, dst, upper)
}

// vectorsForPair is the fewest registers with which addTwoTokens can work.
const vectorsForPair = 11

// addTwoTokens emits the work on a pair of tokens. SMMLA multiplies eight codes of two tokens by eight codes of two
// rows, and adds the four dot products to the lanes of its destination.
func (m *neon) addTwoTokens(s *panelState) {
	smmla := instruction{bits: 0x4e80a400, text: "smmla v%d.4s, v%d.16b, v%d.16b"}
	first, firstTrailer := m.loadNextInput(s)
	second, secondTrailer := m.loadNextInput(s)
	codes := []vec{m.newVec(), second[0], first[0], second[1]} // each has the same eight codes of both tokens
	m.zipInto(codes[0], codes[1], first[0], second[0], 64)
	m.zipInto(codes[2], codes[3], first[1], second[1], 64)
	products := append(m.newVecs(2), first[1])

	addVector := func(u unpackedColumns, firstSum, secondSum vec) {
		for g := range s.groups {
			words, firstWord := s.group(u.words, g)
			zero(m, products[:2]...)
			for j, word := range words {
				m.do(smmla, products[j%2], codes[(firstWord+j)/2], word)
			}
			// Each of the two results has two rows of both tokens. Regroup them into four rows of each token.
			firstToken, secondToken := products[2], products[1]
			m.zipInto(firstToken, secondToken, products[0], products[1], 64)
			m.addGroup(u, g, firstSum, firstToken, firstTrailer)
			m.addGroup(u, g, secondSum, secondToken, secondTrailer)
		}
	}
	perToken := len(s.vectors)
	if m.vectors-m.usedVecs >= 2*perToken {
		m.updateSums(s, 2*perToken, func(sums []vec) {
			for i, u := range s.vectors {
				addVector(u, sums[i], sums[perToken+i])
			}
		})
		return
	}
	sums := m.newVecs(2)
	for i, u := range s.vectors {
		sumAt := func(token int) mem { return s.sums.at(16 * (token*perToken + i)) }
		for token, sum := range sums {
			m.load(sum, sumAt(token), quant.F32)
		}
		addVector(u, sums[0], sums[1])
		for token, sum := range sums {
			m.store(sumAt(token), sum)
		}
	}
	m.addConst(s.sums, 2*4*m.panelRows())
}
