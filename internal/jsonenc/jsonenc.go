// Package jsonenc spells the JSON that verbatim writes.
package jsonenc

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// Line gives a value as one line of JSON, with its newline.
func Line(value any) ([]byte, error) {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return encoded.Bytes(), err
}

// AppendString escapes as RFC 8785 does: as little as JSON allows. Hashes and constraints depend on
// the spelling, and encoding/json's has changed between Go versions.
func AppendString(out []byte, text string) []byte {
	out = append(slices.Grow(out, len(text)+2), '"')
	for i := range len(text) {
		c := text[i]
		if c >= ' ' && c != '"' && c != '\\' {
			out = append(out, c)
		} else if short := strings.IndexByte("\"\\\b\f\n\r\t", c); short >= 0 {
			out = append(out, '\\', `"\bfnrt`[short])
		} else {
			out = fmt.Appendf(out, `\u%04x`, c)
		}
	}
	return append(out, '"')
}
