package tokenizer

import (
	"errors"
	"fmt"
	"iter"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

// Limits on a split pattern. The longest in families.go has about 300 bytes.
const (
	maxPatternBytes        = 2048
	maxPatternInstructions = 1000
)

// A finder yields the matches in a text, in order. None is empty.
type finder func(text string) iter.Seq[Span]

func occurrences(literal string) finder {
	return func(text string) iter.Seq[Span] {
		return func(yield func(Span) bool) {
			for at := 0; literal != ""; {
				i := strings.Index(text[at:], literal)
				if at += i + len(literal); i < 0 || !yield(Span{at - len(literal), at}) {
					return
				}
			}
		}
	}
}

func membersOf(set runeSet) finder {
	return func(text string) iter.Seq[Span] {
		return func(yield func(Span) bool) {
			for at, r := range text {
				if set.has(r) && !yield(Span{at, at + utf8.RuneLen(r)}) {
					return
				}
			}
		}
	}
}

// compilePattern compiles a split pattern, which is written for Oniguruma. It runs on Go's regexp,
// which never backtracks, so no pattern in a model file can take exponential time.
func compilePattern(pattern string) (finder, error) {
	re, err := translatePattern(pattern)
	if err != nil {
		return nil, fmt.Errorf("the split pattern %.80q is not supported: %w", pattern, err)
	}
	return func(text string) iter.Seq[Span] {
		return func(yield func(Span) bool) {
			for at := 0; at < len(text); {
				groups := re.FindStringSubmatchIndex(text[at:])
				if groups == nil {
					return
				}
				match := Span{at + groups[0], at + groups[1]}
				for _, lookahead := range groups[2:] {
					if lookahead >= 0 {
						match.End = at + lookahead
					}
				}
				if at = match.End; match.Start == match.End {
					_, size := utf8.DecodeRuneInString(text[at:])
					at += size
				} else if !yield(match) {
					return
				}
			}
		}
	}, nil
}

// patternItem matches the next item of a pattern.
var patternItem = regexp.MustCompile(`^(?s:\\p\{\w*\}|\\.|\(\?!\\S\)|\(\?(?:i?:|[!-~]?)|\[\^?\]?|\{,|&&|.)`)

// translatePattern spells out classes from this package's tables. It turns the one lookahead that
// real patterns use, a closing (?!\S), into an empty group that marks where the match ends.
func translatePattern(pattern string) (*regexp.Regexp, error) {
	if len(pattern) > maxPatternBytes {
		return nil, fmt.Errorf("it is longer than %d bytes", maxPatternBytes)
	}
	var out strings.Builder
	inClass, depth := false, 0
	caseless := 0 // the depth of the outermost (?i: that is open, or 0
	for rest := pattern; rest != ""; {
		item := patternItem.FindString(rest)
		if inClass && item[0] == '(' {
			item = "("
		}
		rest = rest[len(item):]
		switch members := classMembers(item); {
		case caseless > 0 && (members != "" || item == `\S` || item[len(item)-1] >= utf8.RuneSelf):
			return nil, fmt.Errorf("it uses %q inside (?i:, where only ASCII has a fixed meaning", item)
		case members != "" && inClass:
			item = members
		case members != "":
			item = "[" + members + "]"
		case item == `\S` && !inClass:
			item = "[^" + spell(spaces) + "]"
		case item[0] == '\\' && len(item) > 1 && isAlphanumeric(item[1]) && !strings.Contains("rntfv", item[1:]),
			inClass && (item[0] == '[' || item == "&&"), item == "[]", item == "[^]", item == "{," && !inClass:
			return nil, fmt.Errorf("it uses %s", item)
		case inClass || item[0] == '[':
			inClass = item != "]"
		case item == `(?!\S)` && depth == 0 && (rest == "" || rest[0] == '|'):
			item = `()(?:[` + spell(spaces) + `]|\z)`
		case item == "(":
			item = "(?:"
			depth++
		case item == "(?:" || item == "(?i:":
			if depth++; item == "(?i:" && caseless == 0 {
				caseless = depth
			}
		case item == ")":
			if depth--; depth < caseless {
				caseless = 0
			}
		case item[0] == '(' || item == "^" || item == "$":
			return nil, fmt.Errorf("it uses %s", item)
		}
		out.WriteString(item)
	}
	parsed, err := syntax.Parse(out.String(), syntax.Perl)
	if bad, ok := errors.AsType[*syntax.Error](err); ok {
		return nil, errors.New(bad.Code.String())
	}
	if program, err := syntax.Compile(parsed.Simplify()); err != nil || len(program.Inst) > maxPatternInstructions {
		return nil, errors.New("it repeats too much")
	}
	return regexp.Compile(out.String())
}

func isAlphanumeric(c byte) bool {
	return '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

// classMembers spells the characters of \s, \d or a general category such as \p{L}.
func classMembers(item string) (members string) {
	switch item {
	case `\s`:
		return spell(spaces)
	case `\d`:
		item = `\p{Nd}`
	}
	for _, c := range categories {
		// \p{C} would have to take in the unassigned characters too.
		if item == `\p{`+c.name+`}` || item == `\p{`+c.name[:1]+`}` && item != `\p{C}` {
			members += spell(c.members)
		}
	}
	return members
}

func spell(set runeSet) string {
	var class []byte
	for _, bounds := range set {
		for i, r := range bounds {
			if i == 1 {
				class = append(class, '-')
			}
			if r < utf8.RuneSelf {
				class = fmt.Appendf(class, `\x%02x`, r)
			} else {
				class = utf8.AppendRune(class, r)
			}
		}
	}
	return string(class)
}
