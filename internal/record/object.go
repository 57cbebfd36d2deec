package record

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"
)

// object is a JSON object whose keys keep their order. Its values are canonical.
type object []field

type field struct {
	name  string
	value []byte
}

// get returns nil for a field that is absent or null.
func (o object) get(name string) []byte {
	for _, f := range o {
		if f.name == name && kind(f.value) != aNull {
			return f.value
		}
	}
	return nil
}

func (o object) names() []string {
	var names []string
	for _, f := range o {
		names = append(names, f.name)
	}
	return names
}

func (o object) encode() []byte {
	size := len("{}")
	for _, f := range o {
		size += len(f.name) + len(f.value) + len(`"":,`)
	}
	out := append(make([]byte, 0, size), '{')
	for i, f := range o {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(appendString(out, f.name), ':')
		out = append(out, f.value...)
	}
	return append(out, '}')
}

func (o object) sha256() string {
	sorted := slices.Clone(o)
	slices.SortFunc(sorted, func(a, b field) int { return strings.Compare(a.name, b.name) })
	return hash(sorted.encode())
}

// decodeObject splits a canonical value into its fields.
func decodeObject(value []byte) (object, error) {
	if kind(value) != anObject {
		return nil, fmt.Errorf("expected a JSON object, found %s", kind(value))
	}
	var fields object
	seen := map[string]bool{}
	for item := range items(value) {
		colon := stringLength(item)
		name := unquote(item[:colon])
		if seen[name] {
			return nil, fmt.Errorf("the field %s appears twice; keep one", excerpt(name))
		}
		seen[name] = true
		fields = append(fields, field{name, item[colon+1:]})
	}
	return fields, nil
}

// canonical checks JSON text and respells it with no spaces and only the necessary escapes.
// Numbers and the order of keys stay as they are.
func canonical(text []byte) ([]byte, error) {
	if err := checkUTF8(text); err != nil {
		return nil, err
	}
	if !json.Valid(text) {
		return nil, fmt.Errorf("not valid JSON: %w", json.Unmarshal(text, new(json.RawMessage)))
	}
	out := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case ' ', '\t', '\r', '\n':
		case '"':
			literal := text[i : i+stringLength(text[i:])]
			if bytes.IndexByte(literal, '\\') < 0 {
				out = append(out, literal...)
			} else {
				out = appendString(out, unquote(literal))
			}
			i += len(literal) - 1
		default:
			out = append(out, text[i])
		}
	}
	return out, nil
}

// items yields the elements of a canonical array, or the key:value pairs of a canonical object.
func items(value []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		inner := value[1 : len(value)-1]
		start, depth := 0, 0
		for i := 0; i < len(inner); i++ {
			switch inner[i] {
			case '"':
				i += stringLength(inner[i:]) - 1
			case '{', '[':
				depth++
			case '}', ']':
				depth--
			case ',':
				if depth == 0 {
					if !yield(inner[start:i:i]) {
						return
					}
					start = i + 1
				}
			}
		}
		if len(inner) > 0 {
			yield(slices.Clip(inner[start:]))
		}
	}
}

// stringLength measures the valid string literal that text starts with, quotes included.
func stringLength(text []byte) int {
	i := 1
	for ; text[i] != '"'; i++ {
		if text[i] == '\\' {
			i++
		}
	}
	return i + 1
}

func unquote(literal []byte) (text string) {
	if bytes.IndexByte(literal, '\\') < 0 {
		return string(literal[1 : len(literal)-1])
	}
	_ = json.Unmarshal(literal, &text) // canonical has checked it
	return text
}

// appendString escapes as RFC 8785 does. Hashes depend on the spelling, and encoding/json's
// has changed between Go versions.
func appendString(out []byte, text string) []byte {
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

const (
	anObject = "an object"
	anArray  = "an array"
	aString  = "a string"
	aNumber  = "a number"
	aBoolean = "a boolean"
	aNull    = "null"
)

// kind names the type of a canonical value as a message would. An absent value is null.
func kind(value []byte) string {
	if value == nil {
		return aNull
	}
	switch value[0] {
	case '{':
		return anObject
	case '[':
		return anArray
	case '"':
		return aString
	case 't', 'f':
		return aBoolean
	case 'n':
		return aNull
	}
	return aNumber
}
