package jinja2

import (
	"regexp"
	"strconv"
	"strings"
)

type tokenKind int

const (
	endOfTag tokenKind = iota
	nameToken
	numberToken
	stringToken
	operatorToken
)

type token struct {
	kind tokenKind
	text string // of a string, its value
}

var (
	tagOpening = regexp.MustCompile(`\{[{%#][-+]?`)
	rawOpening = regexp.MustCompile(`^\s*raw\s*(-?)%\}`)
	rawClosing = regexp.MustCompile(`(\{%[-+]?)\s*endraw\s*([-+]?)%\}`)
	tagClosing = regexp.MustCompile(`^(?:[-+]?%\}|-?\}\})`)
	// The groups are in the order of the token kinds.
	tagToken = regexp.MustCompile(`^(?s:([\pL_][\pL\pM\pN_]*)|(\d[\d_]*(?:\.\d+)?(?:[eE][-+]?\d+)?)|` +
		`('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")|(\*\*|//|[=!<>]=|[-+*/%~<>=.,:|()\[\]{}]))`)
	stringEscape = regexp.MustCompile(`\\(?s:x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8}|[0-7]{1,3}|.)`)
	lineEnds     = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// A lexer cuts a template into text and tags, with Jinja2's trim_blocks and lstrip_blocks on.
type lexer struct {
	source string
	at     int
	line   int // where the tag being read starts
	tokens int // read so far
	passed int // the lines before this offset are counted
}

func newLexer(source string) lexer {
	source = lineEnds.Replace(strings.TrimPrefix(source, "\uFEFF"))
	return lexer{source: strings.TrimSuffix(source, "\n"), line: 1}
}

// next returns the text up to the next tag, that tag's kind ('{', '%' or '#'; 0 at the end), and
// its tokens. A raw block comes back as text before a comment.
func (l *lexer) next() (text string, kind byte, tokens []token) {
	found := tagOpening.FindStringIndex(l.source[l.at:])
	if found == nil {
		return l.source[l.at:], 0, nil
	}
	opening := l.source[l.at+found[0] : l.at+found[1]]
	text = l.textBefore(found[0], opening)
	l.line += strings.Count(l.source[l.passed:l.at], "\n")
	l.passed = l.at

	kind, rest := opening[1], l.source[l.at:]
	if kind == '#' {
		comment, _, closed := strings.Cut(rest, "#}")
		if !closed {
			fail("a comment is not closed")
		}
		l.closeTag(len(comment)+len("#}"), comment[max(len(comment)-1, 0):], true)
		return text, kind, nil
	}
	if raw := rawOpening.FindStringSubmatch(rest); kind == '%' && raw != nil {
		l.closeTag(len(raw[0]), raw[1], false)
		return text + l.rawText(), '#', nil
	}
	return text, kind, l.tagTokens(kind)
}

// textBefore consumes size bytes of text and the opening of the tag after them.
func (l *lexer) textBefore(size int, opening string) string {
	text, atLineStart := l.source[l.at:l.at+size], l.at == 0 || l.source[l.at-1] == '\n'
	l.at += size + len(opening)
	if opening[2:] == "-" {
		return strings.TrimRightFunc(text, isSpace)
	}
	indent := strings.LastIndexByte(text, '\n') + 1
	if opening[2:] == "" && opening != "{{" && (indent > 0 || atLineStart) && strings.TrimFunc(text[indent:], isSpace) == "" {
		return text[:indent]
	}
	return text
}

// closeTag consumes size bytes, and the white space after them that the tag's sign asks for.
func (l *lexer) closeTag(size int, sign string, trimsNewline bool) {
	rest := l.source[l.at+size:]
	if sign == "-" {
		rest = strings.TrimLeftFunc(rest, isSpace)
	} else if sign != "+" && trimsNewline {
		rest = strings.TrimPrefix(rest, "\n")
	}
	l.at = len(l.source) - len(rest)
}

func (l *lexer) rawText() string {
	rest := l.source[l.at:]
	found := rawClosing.FindStringSubmatchIndex(rest)
	if found == nil {
		fail("raw has no endraw")
	}
	text := l.textBefore(found[0], rest[found[2]:found[3]])
	l.closeTag(found[1]-found[3], rest[found[4]:found[5]], true)
	return text
}

func (l *lexer) tagTokens(kind byte) (tokens []token) {
	closer := "%}"
	if kind == '{' {
		closer = "}}"
	}
	for braces := 0; len(tokens) <= maxTagTokens; {
		rest := strings.TrimLeftFunc(l.source[l.at:], isSpace)
		l.at = len(l.source) - len(rest)
		if closing := tagClosing.FindString(rest[:min(len(rest), 3)]); braces == 0 && strings.HasSuffix(closing, closer) {
			l.closeTag(len(closing), closing[:len(closing)-2], kind == '%')
			return tokens
		}
		if rest == "" {
			fail("a tag is not closed with %s", closer)
		}
		next := l.token(rest)
		switch next {
		case token{operatorToken, "{"}:
			braces++
		case token{operatorToken, "}"}:
			braces--
		}
		tokens = append(tokens, next)
	}
	fail("a tag has more than %d parts", maxTagTokens)
	return nil
}

func (l *lexer) token(rest string) token {
	if l.tokens++; l.tokens > maxTokens {
		fail("its tags have more than %d parts in all", maxTokens)
	}
	groups := tagToken.FindStringSubmatch(rest)
	if groups == nil {
		fail("unexpected text at %.20q", rest)
	}
	text, kind := groups[0], nameToken
	l.at += len(text)
	for groups[kind] == "" {
		kind++
	}
	if kind == stringToken {
		text = stringEscape.ReplaceAllStringFunc(text[1:len(text)-1], unescape)
	}
	return token{kind, text}
}

// unescape follows Python, which keeps an escape that it does not know.
func unescape(escape string) string {
	switch escape {
	case "\\\n":
		return ""
	case `\'`, `\"`:
		return escape[1:]
	}
	if code, err := strconv.ParseUint(escape[1:], 8, 16); err == nil {
		return string(rune(code))
	}
	if r, _, _, err := strconv.UnquoteChar(escape, 0); err == nil {
		return string(r)
	}
	return escape
}

// isSpace is Python's str.isspace.
func isSpace(r rune) bool {
	return '\t' <= r && r <= '\r' || 0x1C <= r && r <= ' ' ||
		r >= 0x85 && (0x2000 <= r && r <= 0x200A || strings.ContainsRune("\u0085\u00A0\u1680\u2028\u2029\u202F\u205F\u3000", r))
}
