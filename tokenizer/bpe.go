package tokenizer

import (
	"fmt"
	"slices"
	"unicode/utf8"
)

// none stands for a missing id or neighbour.
const none = -1

// bpe spells a piece in small tokens, then joins neighbours for as long as it can.
type bpe struct {
	ranking      ranking
	bytes        [256]int32 // the token of each byte, or none
	byteLevel    bool       // a piece starts as bytes, not characters
	ignoreMerges bool       // a piece that is in the vocabulary is one token
	unknown      int32
	fuseUnknown  bool
}

func (t *Tokenizer) findByteTokens(byteFallback bool) {
	for b := range t.model.bytes {
		token := fmt.Sprintf("<0x%02X>", b)
		if t.model.byteLevel {
			token = string(alphabet[b])
		}
		id, ok := t.ids.find([]byte(token))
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
	id, ok := e.ids.find(e.key)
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
	e.queue = slices.Grow(e.queue, len(e.symbols))
	for left := range len(e.symbols) - 1 {
		e.offer(int32(left))
	}
	for len(e.queue) > 0 {
		rank, at := e.queue.pop()
		id, current, ok := e.mergeAt(at)
		if !ok || current != rank {
			continue // a neighbour has merged since
		}
		left := &e.symbols[at]
		right := &e.symbols[left.next]
		left.id, left.next, right.id = id, right.next, none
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
	e.symbols = slices.Grow(e.symbols[:0], len(piece))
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
	if _, rank, ok := e.mergeAt(at); ok {
		e.queue.push(rank, at)
	}
}

// mergeAt returns the token that a symbol makes with the next one, if there is any.
func (e *encoder) mergeAt(at int32) (id, rank int32, ok bool) {
	if at == none || e.symbols[at].id == none || e.symbols[at].next == none {
		return 0, 0, false
	}
	left, right := e.tokens[e.symbols[at].id], e.tokens[e.symbols[e.symbols[at].next].id]
	e.key = append(append(e.key[:0], left...), right...)
	if id, ok = e.lookup(); ok {
		rank, ok = e.model.ranking.rank(id, len(left))
	}
	return id, rank, ok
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
