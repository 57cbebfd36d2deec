package tokenizer

import (
	"hash/maphash"
	"math/bits"
)

// An index finds a token's id. It is a hash table of ids alone, which fills several times faster
// than a map and has no pointers for the garbage collector to follow.
type index struct {
	tokens  []string
	slots   []int32 // an id plus one, or 0
	seed    maphash.Seed
	repeats bool // some token has two ids
}

func newIndex(tokens []string) index {
	return index{tokens: tokens, slots: make([]int32, 2<<bits.Len(uint(len(tokens)))), seed: maphash.MakeSeed()}
}

// slot returns where the token is, or would go.
func (x *index) slot(token []byte) *int32 {
	for i := maphash.Bytes(x.seed, token); ; i++ {
		if slot := &x.slots[i&uint64(len(x.slots)-1)]; *slot == 0 || x.tokens[*slot-1] == string(token) {
			return slot
		}
	}
}

// insert makes tokens[id] findable, in place of any earlier id with the same text.
func (x *index) insert(id int) {
	slot := x.slot([]byte(x.tokens[id]))
	x.repeats = x.repeats || *slot != 0
	*slot = int32(id + 1)
}

func (x *index) find(token []byte) (int32, bool) {
	id := *x.slot(token) - 1
	return id, id != none
}
