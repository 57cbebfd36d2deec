package tokenizer

import (
	"fmt"
	"math"
	"unicode/utf8"
)

// none stands for a missing id or neighbour.
const none = -1

// bpe joins neighbouring tokens, by a ranked list of merges or else by the score of the result.
type bpe struct {
	merges       map[uint64]merge // by pairKey
	scores       []float32
	bytes        [256]int32 // the token of each byte, or none
	byteLevel    bool       // a piece starts as bytes, not characters
	ignoreMerges bool       // a piece that is in the vocabulary is one token
	unknown      int32
	fuseUnknown  bool
}

type merge struct{ rank, id int32 }

func pairKey(left, right int32) uint64 { return uint64(left)<<32 | uint64(right) }

// addMerge gives the merge of pair[:cut] and pair[cut:] its rank. Lower ranks go first.
func (t *Tokenizer) addMerge(rank int, pair []byte, cut int) error {
	left, hasLeft := t.ids[string(pair[:cut])]
	right, hasRight := t.ids[string(pair[cut:])]
	id, hasWhole := t.ids[string(pair)]
	if !hasLeft || !hasRight || !hasWhole {
		return fmt.Errorf("the merge of %.80q and %.80q needs a token that the vocabulary lacks", pair[:cut], pair[cut:])
	}
	t.model.merges[pairKey(left, right)] = merge{int32(rank), id}
	return nil
}

func (t *Tokenizer) findByteTokens(byteFallback bool) {
	for b := range t.model.bytes {
		token := fmt.Sprintf("<0x%02X>", b)
		if t.model.byteLevel {
			token = string(alphabet[b])
		}
		id, ok := t.ids[token]
		if !ok || !t.model.byteLevel && !byteFallback {
			id = none
		}
		t.model.bytes[b] = id
	}
}

// An encoder holds the output and the scratch space of one call to Encode.
type encoder struct {
	*Tokenizer
	out     []int
	dropped int

	symbols []symbol
	queue   queue
	key     []byte
}

// A symbol is a node of a linked list. One that was merged into its left neighbour has id none.
type symbol struct{ id, previous, next int32 }

func (e *encoder) emit(id int) { e.out = append(e.out, id) }

// lookup finds the token spelt in e.key. Text never becomes a control token this way.
func (e *encoder) lookup() (int32, bool) {
	id, ok := e.ids[string(e.key)]
	return id, ok && e.kinds[id] != control
}

// encodePiece takes O(n log n) time, since a long run of one character is a single piece.
func (e *encoder) encodePiece(piece string) {
	if e.model.ignoreMerges {
		if e.key = append(e.key[:0], piece...); e.model.byteLevel {
			e.key = appendInAlphabet(e.key[:0], piece)
		}
		if id, ok := e.lookup(); ok {
			e.emit(int(id))
			return
		}
	}
	e.spell(piece)
	for left := range len(e.symbols) - 1 {
		e.offer(int32(left))
	}
	for len(e.queue) > 0 {
		rank, at := e.queue.pop()
		m, ok := e.mergeAt(at)
		if !ok || m.rank != rank {
			continue // a neighbour has merged since
		}
		left := &e.symbols[at]
		right := &e.symbols[left.next]
		left.id, left.next, right.id = m.id, right.next, none
		if left.next != none {
			e.symbols[left.next].previous = at
		}
		e.offer(left.previous)
		e.offer(at)
	}
	for _, s := range e.symbols {
		if s.id != none {
			e.emit(int(s.id))
		}
	}
}

// spell sets e.symbols to the piece's bytes or characters.
func (e *encoder) spell(piece string) {
	e.symbols = e.symbols[:0]
	afterUnknown := false
	for piece != "" {
		size := 1
		if !e.model.byteLevel {
			_, size = utf8.DecodeRuneInString(piece)
		}
		known := e.spellCharacter(piece[:size])
		if !known {
			e.dropped += size
			if e.model.unknown != none && (!afterUnknown || !e.model.fuseUnknown) {
				e.push(e.model.unknown)
			}
		}
		piece, afterUnknown = piece[size:], !known
	}
	if len(e.symbols) > 0 {
		e.symbols[len(e.symbols)-1].next = none
	}
}

func (e *encoder) spellCharacter(character string) bool {
	if !e.model.byteLevel {
		e.key = append(e.key[:0], character...)
		if id, ok := e.lookup(); ok {
			e.push(id)
			return true
		}
	}
	start := len(e.symbols)
	for i := range len(character) {
		id := e.model.bytes[character[i]]
		if id == none {
			e.symbols = e.symbols[:start]
			return false
		}
		e.push(id)
	}
	return true
}

func (e *encoder) push(id int32) {
	at := int32(len(e.symbols))
	e.symbols = append(e.symbols, symbol{id, at - 1, at + 1})
}

func (e *encoder) offer(at int32) {
	if m, ok := e.mergeAt(at); ok {
		e.queue.push(m.rank, at)
	}
}

// mergeAt returns the merge of a symbol with the next one, if there is any.
func (e *encoder) mergeAt(at int32) (merge, bool) {
	if at == none || e.symbols[at].id == none || e.symbols[at].next == none {
		return merge{}, false
	}
	left, right := e.symbols[at].id, e.symbols[e.symbols[at].next].id
	if e.model.scores == nil {
		m, ok := e.model.merges[pairKey(left, right)]
		return m, ok && e.kinds[m.id] != control
	}
	e.key = append(append(e.key[:0], e.tokens[left]...), e.tokens[right]...)
	id, ok := e.lookup()
	return merge{scoreRank(e.model.scores[id]), id}, ok
}

// scoreRank maps higher scores to lower ranks, and both zeros to one rank.
func scoreRank(score float32) int32 {
	magnitude := int32(math.Float32bits(score) & math.MaxInt32)
	if score > 0 {
		return -magnitude
	}
	return magnitude
}

// A queue is a binary heap that gives the lowest rank first, and of those the leftmost.
// container/heap would allocate for each entry.
type queue []int64

func (q *queue) push(rank, at int32) {
	heap := append(*q, int64(rank)<<32|int64(at))
	for i := len(heap) - 1; i > 0 && heap[i] < heap[(i-1)/2]; i = (i - 1) / 2 {
		heap[i], heap[(i-1)/2] = heap[(i-1)/2], heap[i]
	}
	*q = heap
}

func (q *queue) pop() (rank, at int32) {
	heap, last := *q, len(*q)-1
	top := heap[0]
	heap[0], heap = heap[last], heap[:last]
	for i, child := 0, 1; child < last; i, child = child, 2*child+1 {
		if child+1 < last && heap[child+1] < heap[child] {
			child++
		}
		if heap[i] <= heap[child] {
			break
		}
		heap[i], heap[child] = heap[child], heap[i]
	}
	*q = heap
	return int32(top >> 32), int32(top)
}
