package dfa

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

const maxPatternBytes = 1 << 18

var (
	// lexeme splits a pattern finely enough to tell an escape or a flag group from its look-alikes.
	lexeme = regexp.MustCompile(`(?s)\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}|\\u[[:xdigit:]]{4}|` +
		`\\[ux]\{[[:xdigit:]]+\}|\\x[[:xdigit:]]{2}|\\[0-7]{3}|\\.|\(\?[msU]*i|\[:\^?[a-z]+:\]|\[\^?\]?|.`)
	lookaround    = regexp.MustCompile(`^\(\?<?[=!]`)
	backreference = regexp.MustCompile(`^\\[1-9k]`)
)

// foldingSteps is what it costs to add the other cases to a class that holds \S: regexp/syntax visits each character.
const foldingSteps = 1 << 17

// parse refuses whatever takes its meaning from Go's Unicode tables, which change between releases.
// It judges the pattern as written, since the respelling of JavaScript adds characters that have no case.
func parse(budget *Budget, pattern string, javaScript bool) (*syntax.Prog, error) {
	if len(pattern) > maxPatternBytes {
		return nil, fmt.Errorf("longer than the limit of %d bytes", maxPatternBytes)
	}
	var ignoresCase, beyondASCII bool
	for _, piece := range lexeme.FindAllString(pattern, -1) {
		ignoresCase = ignoresCase || strings.HasPrefix(piece, "(?")
		beyondASCII = beyondASCII || namedCharacter(piece) >= utf8.RuneSelf
	}
	if ignoresCase && beyondASCII {
		return nil, errors.New("(?i) works only in an ASCII pattern; list both cases, as in [éÉ]")
	}
	if javaScript {
		pattern = fromJavaScript(pattern)
	}
	if ignoresCase {
		budget.Spend(foldingSteps * strings.Count(pattern, nonSpaces))
		if err := budget.Err(); err != nil {
			return nil, err
		}
	}
	parsed, err := syntax.Parse(pattern, syntax.Perl&^syntax.UnicodeGroups)
	if problem, ok := errors.AsType[*syntax.Error](err); ok {
		return nil, explain(problem)
	} else if err != nil {
		return nil, err
	}
	return syntax.Compile(parsed.Simplify())
}

// namedCharacter returns the value of a numeric escape, or else a lexeme's first character.
func namedCharacter(piece string) rune {
	if digits, ok := strings.CutPrefix(piece, `\u`); ok {
		first, _, _ := strings.Cut(digits, `\u`)
		return number(strings.Trim(first, "{}"), 16)
	}
	if digits, ok := strings.CutPrefix(piece, `\x`); ok {
		return number(strings.Trim(digits, "{}"), 16)
	}
	if digits, ok := strings.CutPrefix(piece, `\`); ok {
		return number(digits, 8)
	}
	r, _ := utf8.DecodeRuneInString(piece)
	return r
}

// number returns 0 for what is not a number.
func number(digits string, base int) rune {
	value, _ := strconv.ParseInt(digits, base, 32)
	return rune(value)
}

func explain(problem *syntax.Error) error {
	switch at := problem.Expr; {
	case at == `\p` || at == `\P`:
		return fmt.Errorf(`%s classes are not supported; list the characters, as in [a-zà-ÿ]`, at)
	case lookaround.MatchString(at):
		return fmt.Errorf("lookaround, %s...), is not supported", lookaround.FindString(at))
	case problem.Code == syntax.ErrInvalidEscape && backreference.MatchString(at):
		return fmt.Errorf("the backreference %s is not supported", at)
	case problem.Code == syntax.ErrInvalidRepeatSize:
		return fmt.Errorf("invalid repeat count %s: counts must ascend, and reach at most 1000 when nested ones are multiplied", at)
	case strings.ContainsFunc(at, unicode.IsControl): // backquotes would leave some as they are
		return fmt.Errorf("%s in %.60q", problem.Code, at)
	}
	return fmt.Errorf("%s in %#.60q", problem.Code, problem.Expr)
}

// JavaScript's \s and \S, as the insides of a class.
const (
	spaces    = `\t-\r\x20\xA0\x{1680}\x{2000}-\x{200A}\x{2028}\x{2029}\x{202F}\x{205F}\x{3000}\x{FEFF}-\x{FEFF}`
	nonSpaces = `\x00-\x08\x0E-\x1F\x21-\x9F\xA1-\x{167F}\x{1681}-\x{1FFF}\x{200B}-\x{2027}\x{202A}-\x{202E}` +
		`\x{2030}-\x{205E}\x{2060}-\x{2FFF}\x{3001}-\x{FEFE}\x{FF00}-\x{10FFFF}`
)

var (
	outsideClass = map[string]string{
		`\s`: "[" + spaces + "]", `\S`: "[^" + spaces + "]", ".": `[^\n\r\x{2028}\x{2029}]`,
		"[^]": `[\x00-\x{10FFFF}]`, "[]": `[^\x00-\x{10FFFF}]`,
	}
	insideClass = map[string]string{`\s`: spaces, `\S`: nonSpaces, `\b`: `\x08`}
)

// fromJavaScript respells what Go's syntax lacks or reads differently.
func fromJavaScript(pattern string) string {
	inClass := false
	return lexeme.ReplaceAllStringFunc(pattern, func(piece string) string {
		respellings := outsideClass
		if inClass {
			respellings = insideClass
		}
		switch piece {
		case "[", "[^":
			inClass = true
		case "]", "[]", "[^]":
			inClass = false
		}
		if respelt, ok := respellings[piece]; ok {
			return respelt
		}
		digits, ok := strings.CutPrefix(piece, `\u`)
		if !ok || digits == "" {
			return piece
		}
		if high, low, isPair := strings.Cut(digits, `\u`); isPair {
			return fmt.Sprintf(`\x{%X}`, utf16.DecodeRune(number(high, 16), number(low, 16)))
		}
		return `\x{` + strings.Trim(digits, "{}") + `}`
	})
}
