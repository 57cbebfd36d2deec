package tokenizer

import "unicode/utf8"

// Byte-level vocabularies write each byte as a visible character: itself where Latin-1 has one,
// else the next character from U+0100. So a space is "Ġ".
var alphabet, alphabetBytes = func() (letters [256]rune, bytes map[rune]byte) {
	bytes = make(map[rune]byte, len(letters))
	spare := rune(0x100)
	for b := range rune(len(letters)) {
		letters[b] = b
		if b <= ' ' || 0x7F <= b && b <= 0xA0 || b == 0xAD {
			letters[b] = spare
			spare++
		}
		bytes[letters[b]] = byte(b)
	}
	return letters, bytes
}()

func appendInAlphabet(token []byte, text string) []byte {
	for i := range len(text) {
		token = utf8.AppendRune(token, alphabet[text[i]])
	}
	return token
}

// appendFromAlphabet appends the bytes that token stands for, or token itself if it is not in the alphabet.
func appendFromAlphabet(text []byte, token string) []byte {
	start := len(text)
	for _, r := range token {
		b, ok := alphabetBytes[r]
		if !ok {
			return append(text[:start], token...)
		}
		text = append(text, b)
	}
	return text
}
