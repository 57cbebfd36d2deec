package tokenizer

import (
	"fmt"
	"math"
)

// A ranking says which neighbouring tokens join first: those of the lowest rank.
type ranking interface {
	// rank is for joining two tokens into id, where the left one has cut bytes.
	rank(id int32, cut int) (rank int32, ok bool)
}

// scores rank a join by the token that it makes, highest first.
type scores []float32

func (s scores) rank(id int32, _ int) (int32, bool) {
	// A float's bits grow with its magnitude.
	magnitude := int32(math.Float32bits(s[id]) & math.MaxInt32)
	if s[id] > 0 {
		return -magnitude, true
	}
	return magnitude, true
}

// A mergeList ranks joins in the order they were added. It files each under the token that it
// makes, which loads several times faster than a table of pairs.
type mergeList struct {
	latest []int32 // by id, the rank of a merge that makes it, or 0
	merges []merge // by rank, from 1
	lastID int32
}

type merge struct{ cut, earlier int32 }

func newMergeList(t *Tokenizer, count int) *mergeList {
	return &mergeList{latest: make([]int32, len(t.tokens)), merges: make([]merge, 1, count+1)}
}

func (l *mergeList) rank(id int32, cut int) (int32, bool) {
	rank := l.latest[id]
	for rank != 0 && int(l.merges[rank].cut) != cut {
		rank = l.merges[rank].earlier
	}
	return rank, rank != 0
}

// add appends the merge of pair[:cut] and pair[cut:]. As in Hugging Face's library, it replaces an equal one.
func (l *mergeList) add(t *Tokenizer, pair []byte, cut int) error {
	id, ok := l.find(t, pair)
	if !ok || cut == 0 || cut == len(pair) {
		return fmt.Errorf("the merge of %.80q and %.80q does not make a token of the vocabulary", pair[:cut], pair[cut:])
	}
	for link := &l.latest[id]; *link != 0; link = &l.merges[*link].earlier {
		if int(l.merges[*link].cut) == cut {
			*link = l.merges[*link].earlier
			break
		}
	}
	l.merges = append(l.merges, merge{int32(cut), l.latest[id]})
	l.latest[id], l.lastID = int32(len(l.merges)-1), id
	return nil
}

// find saves most look-ups, since merges come nearly in the order of the tokens that they make.
func (l *mergeList) find(t *Tokenizer, token []byte) (int32, bool) {
	for id := l.lastID; !t.ids.repeats && id <= l.lastID+1 && t.has(int(id)); id++ {
		if t.tokens[id] == string(token) {
			return id, true
		}
	}
	return t.ids.find(token)
}
