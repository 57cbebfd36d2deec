// Package tokenizer turns text into a model's token ids and back.
//
// It implements byte-level BPE and SentencePiece-style BPE, from a tokenizer.json file or from a
// GGUF file's vocabulary, and gives the ids that Hugging Face's tokenizers library gives. It has
// its own Unicode tables, so the ids are the same with every version of Go.
//
// A model that package modelio has opened has its tokenizer ready. [Parse] and [FromGGUF] are for
// use without one.
package tokenizer

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// A Tokenizer is safe for concurrent use.
type Tokenizer struct {
	tokens  []string // by id, as the vocabulary spells them
	ids     index    // the tokens that BPE may produce
	added   map[string]int32
	respelt map[int]string // added tokens as the normalizers leave them, which is how they decode
	kinds   []kind         // by id
	model   bpe
	decoder decoder

	// Added tokens are found in the text as given, or after the normalizers.
	asGiven, normalized matcher
	normalizers         []normalizer
	splitters           []splitter
	prefix, suffix      []int // what AddSpecial adds
}

type kind uint8

const (
	learned kind = iota
	added        // matched whole, before BPE
	control      // an added token that structures a prompt
)

func newTokenizer(tokens []string) *Tokenizer {
	return &Tokenizer{
		tokens: tokens, ids: newIndex(tokens), kinds: make([]kind, len(tokens)),
		added: map[string]int32{}, respelt: map[int]string{}, model: bpe{unknown: none},
	}
}

// decoder says how tokens spell text.
type decoder struct {
	byteLevel    bool   // each character stands for a byte
	byteFallback bool   // <0x0A> stands for a byte
	space        string // what stands for a space, if anything
	stripSpace   bool   // encoding puts a space first, which Decode takes off
}

// A Span is the bytes from Start up to End.
type Span struct{ Start, End int }

// EncodeOptions are the options of [Tokenizer.Encode].
type EncodeOptions struct {
	// AddSpecial adds the tokens that the model expects around a text, such as BOS,
	// unless the text has them there already.
	AddSpecial bool
	// Literal lists parts of the text, in any order. A control token that overlaps one of them
	// is encoded as ordinary text.
	Literal []Span
}

// Encode returns the ids of text, which need not be valid UTF-8. Bytes that the vocabulary cannot
// spell are left out, or become its unknown token if it has one; dropped counts them.
func (t *Tokenizer) Encode(text string, opts EncodeOptions) (ids []int, dropped int) {
	e := encoder{Tokenizer: t, out: make([]int, 0, len(text)/4+len(t.prefix))}
	whole := segment{text: text, literal: sortedSpans(opts.Literal), first: true}
	t.asGiven.split(whole, e.emit, func(between segment) {
		t.normalized.split(t.normalize(between), e.emit, func(plain segment) {
			e.split(t.splitters, plain.text, plain.first)
		})
	})
	ids = e.out
	if opts.AddSpecial {
		if !slices.Equal(ids[:min(len(t.prefix), len(ids))], t.prefix) {
			ids = slices.Insert(ids, 0, t.prefix...)
		}
		if !slices.Equal(ids[max(len(t.prefix), len(ids)-len(t.suffix)):], t.suffix) {
			ids = append(ids, t.suffix...)
		}
	}
	return ids, e.dropped
}

// Decode returns the text of ids, control tokens included, less the space that some tokenizers put
// before a text. It is not valid UTF-8 if the ids start or end inside a character.
func (t *Tokenizer) Decode(ids []int) string {
	var text []byte
	for _, id := range ids {
		text = t.appendBytes(text, id)
	}
	if t.decoder.stripSpace {
		return strings.TrimPrefix(string(text), " ")
	}
	return string(text)
}

// Bytes returns what the token adds to running text, or nil if id is outside the vocabulary.
func (t *Tokenizer) Bytes(id int) []byte {
	return t.appendBytes(nil, id)
}

func (t *Tokenizer) appendBytes(text []byte, id int) []byte {
	if !t.has(id) {
		return text
	}
	token := cmp.Or(t.respelt[id], t.tokens[id])
	if t.decoder.byteLevel && t.kinds[id] == learned {
		return appendFromAlphabet(text, token)
	}
	if t.decoder.byteFallback && len(token) == len("<0x00>") && token[:3] == "<0x" && token[5] == '>' {
		if b, err := strconv.ParseUint(token[3:5], 16, 8); err == nil {
			return append(text, byte(b))
		}
	}
	if t.decoder.space != "" {
		token = strings.ReplaceAll(token, t.decoder.space, " ")
	}
	return append(text, token...)
}

// IsControl reports whether id structures a prompt, as <|im_end|> does, and is not text.
func (t *Tokenizer) IsControl(id int) bool {
	return t.has(id) && t.kinds[id] == control
}

// ID returns the id of a token, spelt as in the vocabulary: "<|im_end|>", "Ġthe" or "▁the".
func (t *Tokenizer) ID(token string) (int, bool) {
	id, ok := t.added[token]
	if !ok {
		id, ok = t.ids.find([]byte(token))
	}
	return int(id), ok
}

// Size is one more than the highest id. A model may have more rows of logits than this.
func (t *Tokenizer) Size() int { return len(t.tokens) }

func (t *Tokenizer) has(id int) bool { return id >= 0 && id < len(t.tokens) }
