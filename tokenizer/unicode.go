package tokenizer

import (
	"cmp"
	"slices"
	"sort"
	"unicode/utf8"
)

// A runeSet is sorted ranges of characters, both ends included.
type runeSet [][2]rune

func (s runeSet) has(r rune) bool {
	i := sort.Search(len(s), func(i int) bool { return s[i][1] >= r })
	return i < len(s) && s[i][0] <= r
}

// The rows of the generated tables, which are sorted by their leading fields.
type (
	category struct {
		name    string
		members runeSet
	}
	combining struct {
		mark  rune
		class uint8
	}
	decomposition struct {
		whole rune
		parts string
	}
	composition struct{ first, second, whole rune }
)

// Hangul syllables compose by arithmetic (The Unicode Standard, section 3.12).
const (
	syllableBase, leadBase, vowelBase, tailBase = 0xAC00, 0x1100, 0x1161, 0x11A7
	leadCount, vowelCount, tailCount            = 19, 21, 28
)

// firstMark is the lowest character that NFC changes or joins to the one before.
const firstMark = 0x300

// nfc is Unicode's Normalization Form C. Bytes that are not UTF-8 stay as they are.
func nfc(text string, replace func(start, end int, with string)) {
	var parts []combining
	for start := 0; start < len(text); {
		first, size := utf8.DecodeRuneInString(text[start:])
		end := start + size
		if first == utf8.RuneError {
			start = end
			continue
		}
		for {
			r, size := utf8.DecodeRuneInString(text[end:])
			if r < firstMark || r == utf8.RuneError {
				break
			}
			end += size
		}
		if first >= firstMark || end > start+size {
			parts = decompose(parts[:0], text[start:end])
			if composed := compose(parts); composed != text[start:end] {
				replace(start, end, composed)
			}
		}
		start = end
	}
}

// decompose appends the canonical decomposition of text, but leaves Hangul syllables whole.
func decompose(parts []combining, text string) []combining {
	for _, r := range text {
		i, found := slices.BinarySearchFunc(decompositions, r, func(d decomposition, r rune) int { return int(d.whole - r) })
		if !found {
			parts = append(parts, withClass(r))
			continue
		}
		for _, part := range decompositions[i].parts {
			parts = append(parts, withClass(part))
		}
	}
	for start := 0; start < len(parts); start++ {
		end := start
		for end < len(parts) && parts[end].class != 0 {
			end++
		}
		slices.SortStableFunc(parts[start:end], func(a, b combining) int { return cmp.Compare(a.class, b.class) })
		start = end
	}
	return parts
}

func withClass(r rune) combining {
	i, found := slices.BinarySearchFunc(combiningClasses, r, func(c combining, r rune) int { return int(c.mark - r) })
	if found {
		return combiningClasses[i]
	}
	return combining{r, 0}
}

func compose(parts []combining) string {
	out := make([]rune, 0, len(parts))
	starter, lastClass := -1, uint8(0)
	for _, part := range parts {
		if starter >= 0 && (starter == len(out)-1 || lastClass < part.class) {
			if whole, ok := composePair(out[starter], part.mark); ok {
				out[starter] = whole
				continue
			}
		}
		if part.class == 0 {
			starter = len(out)
		}
		out, lastClass = append(out, part.mark), part.class
	}
	return string(out)
}

func composePair(first, second rune) (rune, bool) {
	lead, vowel, syllable, tail := first-leadBase, second-vowelBase, first-syllableBase, second-tailBase
	if 0 <= lead && lead < leadCount && 0 <= vowel && vowel < vowelCount {
		return syllableBase + (lead*vowelCount+vowel)*tailCount, true
	}
	if 0 <= syllable && syllable < leadCount*vowelCount*tailCount && syllable%tailCount == 0 && 0 < tail && tail < tailCount {
		return first + tail, true
	}
	i, found := slices.BinarySearchFunc(compositions, composition{first: first, second: second}, func(a, b composition) int {
		return int(cmp.Or(a.first-b.first, a.second-b.second))
	})
	if !found {
		return 0, false
	}
	return compositions[i].whole, true
}
