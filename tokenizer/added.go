package tokenizer

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// maxAddedToken bounds the work that matching does at each byte of a text.
const maxAddedToken = 512

// An addedToken is found in the text whole, before BPE runs.
type addedToken struct {
	ID         int    `json:"id"`
	Content    string `json:"content"`
	Special    bool   `json:"special"`
	Normalized bool   `json:"normalized"`
	SingleWord bool   `json:"single_word"`
	StripLeft  bool   `json:"lstrip"`
	StripRight bool   `json:"rstrip"`
}

// add registers a token that is in t.tokens. The normalizers must be in place.
func (t *Tokenizer) add(token addedToken) error {
	if len(token.Content) > maxAddedToken {
		return fmt.Errorf("added token %d has %d bytes; the limit is %d", token.ID, len(token.Content), maxAddedToken)
	}
	// Some models leave their turn markers unflagged. llama.cpp's converter has the same rule.
	token.Special = token.Special || enclosed(token.Content, "<|", "|>") || enclosed(token.Content, "<｜", "｜>")
	t.kinds[token.ID] = added
	t.added[token.Content] = int32(token.ID)
	if token.Special {
		t.kinds[token.ID] = control
	}
	if token.Normalized {
		t.respelt[token.ID] = t.normalize(segment{text: token.Content}).text
		t.normalized.insert(t.respelt[token.ID], token)
	} else {
		t.asGiven.insert(token.Content, token)
	}
	return nil
}

func enclosed(s, opening, closing string) bool {
	return strings.HasPrefix(s, opening) && strings.HasSuffix(s, closing)
}

// A matcher is a trie of added tokens. Node 0 is its root.
type matcher struct {
	starts   [256]bool
	children map[edge]int32
	tokens   map[int32]*addedToken // by the node where they end
}

type edge struct{ node, label int32 }

func (m *matcher) insert(text string, token addedToken) {
	if text == "" {
		return
	}
	if m.children == nil {
		m.children, m.tokens = map[edge]int32{}, map[int32]*addedToken{}
	}
	m.starts[text[0]] = true
	var node int32
	for i := range len(text) {
		e := edge{node, int32(text[i])}
		if node = m.children[e]; node == 0 {
			node = int32(len(m.children) + 1)
			m.children[e] = node
		}
	}
	m.tokens[node] = &token
}

// longest returns the longest token at start that may be a token there, and where it ends.
func (m *matcher) longest(s segment, start int) (found *addedToken, end int) {
	var node int32
	for i := start; i < len(s.text); i++ {
		if node = m.children[edge{node, int32(s.text[i])}]; node == 0 {
			break
		}
		if token := m.tokens[node]; token != nil && (!token.Special || len(s.overlapping(start, i+1)) == 0) {
			found, end = token, i+1
		}
	}
	return found, end
}

// split reports, in order, the added tokens in s and the segments between them.
func (m *matcher) split(s segment, found func(id int), between func(segment)) {
	done := 0
	for at := 0; at < len(s.text); at++ {
		if !m.starts[s.text[at]] {
			continue
		}
		token, end := m.longest(s, at)
		if token == nil {
			continue
		}
		start := at
		at = end - 1
		if token.SingleWord && touchesWord(s.text[:start], s.text[end:]) {
			continue
		}
		if token.StripLeft {
			start = done + len(strings.TrimRightFunc(s.text[done:start], spaces.has))
		}
		if token.StripRight {
			end = len(s.text) - len(strings.TrimLeftFunc(s.text[end:], spaces.has))
		}
		if done < start {
			between(s.slice(done, start))
		}
		found(token.ID)
		done, at = end, end-1
	}
	if done < len(s.text) {
		between(s.slice(done, len(s.text)))
	}
}

func touchesWord(before, after string) bool {
	last, _ := utf8.DecodeLastRuneInString(before)
	next, _ := utf8.DecodeRuneInString(after)
	return words.has(last) || words.has(next)
}
