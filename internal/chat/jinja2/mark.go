package jinja2

import (
	"strings"
	"unicode/utf8"
)

// A marked byte travels through a template as one of 256 private-use characters, so that the output
// shows which bytes came from a variable, whatever the template did with it. Comparisons and
// searches see the plain byte, so the template behaves as it would without marks.
const (
	markBase   = 0x10FE00
	markPrefix = "\xf4\x8f" // how every mark starts in UTF-8
)

func markedByte(r rune) (byte, bool) {
	return byte(r - markBase), markBase <= r && r < markBase+256
}

// Mark marks the given characters in text. It also marks bytes that would not survive otherwise:
// those that are not UTF-8, and those of a character that looks like a mark.
func Mark(text string, characters map[rune]bool) string {
	var marked strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if _, isMark := markedByte(r); isMark || characters[r] || r == utf8.RuneError && size == 1 {
			for i := range size {
				marked.WriteRune(markBase + rune(text[i]))
			}
		} else {
			marked.WriteString(text[:size])
		}
		text = text[size:]
	}
	return marked.String()
}

// Unmark returns the plain text, and calls found with the offset in it of each byte that was marked.
func Unmark(text string, found func(offset int)) string {
	if !strings.Contains(text, markPrefix) {
		return text
	}
	var plain strings.Builder
	plain.Grow(len(text))
	for {
		at := strings.Index(text, markPrefix)
		if at < 0 {
			plain.WriteString(text)
			return plain.String()
		}
		plain.WriteString(text[:at])
		r, size := utf8.DecodeRuneInString(text[at:])
		if b, isMark := markedByte(r); isMark {
			found(plain.Len())
			plain.WriteByte(b)
		} else {
			plain.WriteString(text[at : at+size])
		}
		text = text[at+size:]
	}
}

// Plain returns text without its marks.
func Plain(text string) string { return Unmark(text, func(int) {}) }

// cutPlain cuts marked text after size bytes of its plain form.
func cutPlain(text string, size int) (before, after string) {
	at := 0
	for ; size > 0; size-- {
		if text[at] == markPrefix[0] {
			r, width := utf8.DecodeRuneInString(text[at:])
			if _, isMark := markedByte(r); isMark {
				at += width - 1
			}
		}
		at++
	}
	return text[:at], text[at:]
}
