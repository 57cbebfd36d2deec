package grammar

import (
	"math"
	"math/bits"
	"slices"
)

// A tokenSet has a bit for each id. Those that states hold never change.
type tokenSet struct{ words []uint64 }

func newTokenSet(size int) *tokenSet { return &tokenSet{make([]uint64, (size+63)/64)} }

func (t *tokenSet) add(id int32)      { t.words[id>>6] |= 1 << (id & 63) }
func (t *tokenSet) remove(id int32)   { t.words[id>>6] &^= 1 << (id & 63) }
func (t *tokenSet) has(id int32) bool { return t.words[id>>6]&(1<<(id&63)) != 0 }

func (t *tokenSet) addAll(other *tokenSet) {
	for i, word := range other.words {
		t.words[i] |= word
	}
}

// hasOtherThan reports whether t holds an id that is not listed.
func (t *tokenSet) hasOtherThan(ids []int) bool {
	for i, word := range t.words {
		for ; word != 0; word &= word - 1 {
			if !slices.Contains(ids, 64*i+bits.TrailingZeros64(word)) {
				return true
			}
		}
	}
	return false
}

var (
	banned      = float32(math.Inf(-1))
	bannedBlock = slices.Repeat([]float32{banned}, 64)
)

// banOthers bans every logit whose id is not in t.
func (t *tokenSet) banOthers(logits []float32) {
	for i := 0; 64*i < len(logits); i++ {
		block := logits[64*i : min(64*i+64, len(logits))]
		if i >= len(t.words) || t.words[i] == 0 {
			copy(block, bannedBlock)
			continue
		}
		for others := ^t.words[i] & (1<<len(block) - 1); others != 0; others &= others - 1 {
			block[bits.TrailingZeros64(others)] = banned
		}
	}
}

// mask returns the tokens whose bytes may follow s. The caller holds the mutex.
func (v *Vocabulary) mask(s *state) *tokenSet {
	if s.mask != nil {
		return s.mask
	}
	allowed := newTokenSet(len(v.spellings))
	// The shortcuts, cheapest first.
	if !v.addUncounted(s, v.special.depth, allowed) && !v.addFreeText(s, allowed) && !v.addUncounted(s, shortToken, allowed) {
		v.plain.walk(&v.machine, s, allowed)
		v.special.walk(&v.machine, s, allowed)
	}
	v.machine.reserve(8 * len(allowed.words))
	s.mask, v.machine.cached = allowed, append(v.machine.cached, s)
	return allowed
}

// insideText returns the text node that it is reading, if it is between two characters.
func (it item) insideText() (*text, bool) {
	t, ok := it.node.(*text)
	return t, ok && it.at.phase == betweenCharacters
}

// addFreeText is the shortcut for a state that is inside a string with no pattern left to match.
func (v *Vocabulary) addFreeText(s *state, allowed *tokenSet) bool {
	longest := -1
	var others []item
	for _, it := range s.items {
		// Unquoted text may end inside a plain token, so length alone does not decide there.
		if t, ok := it.insideText(); ok && t.quoted {
			if room, free := t.language.Free(it.at.position()); free {
				longest = max(longest, min(room, plainLengths-1))
				continue
			}
		}
		others = append(others, it)
	}
	if longest < 0 {
		return false
	}
	allowed.addAll(v.plainUpTo[longest])
	if len(others) > 0 && longest < plainLengths-1 {
		v.plain.walk(&v.machine, v.machine.intern(others), allowed)
	}
	v.special.walk(&v.machine, s, allowed)
	return true
}

// addUncounted is the shortcut for a string with a maximum length, where each character makes a new
// state. Those with at least room to spare share the mask that ignores the length, less the few
// tokens that are too long.
func (v *Vocabulary) addUncounted(s *state, room int, allowed *tokenSet) bool {
	it := s.items[0]
	t, ok := it.insideText()
	if !ok || len(s.items) > 1 {
		return false
	}
	relaxed, agree := t.language.Uncounted(it.at.position())
	if agree < max(room, shortToken) {
		return false
	}
	it.at = cursorAt(betweenCharacters, relaxed)
	allowed.addAll(v.mask(v.machine.intern([]item{it})))
	for _, id := range v.longestFirst {
		if len(v.spellings[id]) <= agree {
			break
		}
		if allowed.has(id) && v.machine.followAll(s, v.spellings[id]) == dead {
			allowed.remove(id)
		}
	}
	return true
}
