package generate

import (
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/verbatim/verbatim/tokenizer"
)

// speller gives the bytes that each token adds to the output's text.
type speller struct {
	tokenizer *tokenizer.Tokenizer
	silent    []int // the model's end tokens, even when they are ignored
	// atStart is true until the prompt or the output has had some text. Only
	// there does decoding take off the space that SentencePiece puts first.
	atStart bool
}

func newSpeller(p *prepared) speller {
	isText := func(id int) bool { return !p.tokenizer.IsControl(id) }
	return speller{tokenizer: p.tokenizer, silent: p.model.EndTokens(), atStart: !slices.ContainsFunc(p.PromptTokenIDs, isText)}
}

func (s *speller) spell(id int) []byte {
	switch {
	case slices.Contains(s.silent, id):
		return nil
	case s.atStart && !s.tokenizer.IsControl(id):
		s.atStart = false
		return []byte(s.tokenizer.Decode([]int{id}))
	}
	return s.tokenizer.Bytes(id)
}

// textStream turns bytes into pieces of valid UTF-8, and finds stop strings. It
// is the one place that holds text back.
type textStream struct {
	stops   []string
	partial []byte // may be the start of a character
	held    string // may be the start of a stop string
}

// next takes a token's bytes and returns the text that is now certain, which is
// all of it if the token is the last. A stop string that this token completes
// ends the text, if mayStop allows.
func (t *textStream) next(spelling []byte, mayStop, last bool) (text string, stopped bool) {
	seen := len(t.held)
	text = t.held + t.decode(spelling, last)
	end := len(text)
	for _, stop := range t.stops {
		from := max(seen-len(stop)+1, 0)
		if at := strings.Index(text[from:], stop); at >= 0 && mayStop {
			end, stopped = min(end, from+at), true
		}
	}
	if !stopped && !last {
		end = t.possibleStop(text)
	}
	t.held = text[end:]
	return text[:end], stopped
}

// decode replaces each invalid sequence with U+FFFD, as Hugging Face does.
func (t *textStream) decode(spelling []byte, last bool) string {
	t.partial = append(t.partial, spelling...)
	whole := max(len(t.partial)-utf8.UTFMax, 0)
	for whole < len(t.partial) && (last || utf8.FullRune(t.partial[whole:])) {
		whole++
	}
	text, _ := unicode.UTF8.NewDecoder().Bytes(t.partial[:whole]) // It accepts any bytes.
	t.partial = slices.Delete(t.partial, 0, whole)
	return string(text)
}

// possibleStop returns where the longest ending of text starts that more text
// could make into a stop string.
func (t *textStream) possibleStop(text string) int {
	for at := range text {
		for _, stop := range t.stops {
			if len(text)-at < len(stop) && strings.HasPrefix(stop, text[at:]) {
				return at
			}
		}
	}
	return len(text)
}
