package generate

import (
	"maps"
	"slices"
	"strings"
)

// reasoningTags are how a family marks its reasoning. label may follow open.
type reasoningTags struct{ open, label, close string }

var knownTags = []reasoningTags{
	{"<think>", "", "</think>"},
	{"[THINK]", "", "[/THINK]"},             // Ministral
	{"<|channel>", "thought", "<channel|>"}, // Gemma 4
}

// Granite 3 and ERNIE put these around the answer too.
const openAnswer, closeAnswer = "<response>", "</response>"

const blanks = " \t\r\n"

// phase is the part of an output that a reasoningStream is in.
type phase int

const (
	answering phase = iota // and the only phase of a model that does not think
	undecided              // the model may open a block of reasoning
	opened
	thinking
	closed
	wrapped // inside openAnswer
	unwrapped
)

// withThinking returns vars with the template's switch set. Granite 3's has a name of its own.
func withThinking(vars map[string]any, source string, on bool) map[string]any {
	name := "enable_thinking"
	if !strings.Contains(source, name) {
		name = "thinking"
	}
	with := map[string]any{}
	maps.Copy(with, vars)
	with[name] = on
	return with
}

// resolveThink records the setting if it had an effect, and says when the template had no part in that.
func (p *prepared) resolveThink(think, hasSwitch, heldShut bool) {
	switch {
	case hasSwitch:
		p.Settings.Think = &think
	case heldShut:
		p.Settings.Think = &think
		p.note("the chat template has no switch for thinking, so the reasoning block is held shut; a model that was trained to think may answer worse")
	default:
		p.note("the chat template has no switch for thinking, so the think setting is ignored")
	}
}

// resolveReasoning finds where the prompt that a template made leaves off. With
// thinking off, it closes a block that is open and forbids a new one, if it can.
func (p *prepared) resolveReasoning(source string, off bool) (heldShut bool) {
	at := slices.IndexFunc(knownTags, func(tags reasoningTags) bool { return strings.Contains(source, tags.close) })
	if at < 0 {
		return false
	}
	const tailTokens = 32
	tags := knownTags[at]
	r := reasoningStream{tags: tags, phase: undecided, mayWrap: strings.Contains(source, openAnswer), forbidden: off}
	tail := strings.TrimRight(p.tokenizer.Decode(p.PromptTokenIDs[max(len(p.PromptTokenIDs)-tailTokens, 0):]), blanks)
	switch isOpen := strings.HasSuffix(strings.TrimSuffix(tail, tags.label), tags.open); {
	case isOpen && off:
		ids := encodeContinuation(p.tokenizer, tags.close)
		if id, ok := p.tokenizer.ID(tags.close); ok {
			ids = []int{id}
		}
		p.PromptTokenIDs, r.phase = append(p.PromptTokenIDs, ids...), closed
	case isOpen:
		r.phase = opened
	case strings.HasSuffix(tail, tags.close):
		r.phase = closed
	}
	if id, ok := p.tokenizer.ID(tags.open); ok {
		r.opener = slices.DeleteFunc([]int{id}, p.outOfVocabulary)
	}
	r.breaks = slices.Concat(encodeContinuation(p.tokenizer, "\n"), encodeContinuation(p.tokenizer, "\n\n"))
	r.breaks = slices.DeleteFunc(r.breaks, p.outOfVocabulary)
	p.reasoning = r
	return off && (r.phase == closed || len(r.opener) > 0)
}

// reasoningStream parts an output into reasoning and answer. The tags, and the
// blanks beside them, belong to neither. Its zero value passes all on as answer.
type reasoningStream struct {
	tags      reasoningTags
	mayWrap   bool
	forbidden bool  // to open a block
	opener    []int // the token of tags.open, if it has one
	breaks    []int // the tokens that may follow tags.close

	phase   phase
	decoder textStream
	held    string
}

func (r *reasoningStream) inBlock() bool { return r.phase == opened || r.phase == thinking }

// next takes a token's bytes and returns what is now certain of each part, which
// is all of it if the token is the last.
func (r *reasoningStream) next(spelling []byte, last bool) (reasoning string, answer []byte) {
	if r.phase == answering {
		return "", spelling
	}
	r.held += r.decoder.decode(spelling, last)
	for was := answering; r.phase != was; {
		switch was = r.phase; r.phase {
		case undecided:
			r.skip(r.tags.open, last, opened, answering)
		case opened:
			r.held = strings.TrimLeft(r.held, blanks)
			r.skip(r.tags.label, last, thinking, thinking)
		case thinking:
			reasoning = r.takeUpTo(r.tags.close, last, closed)
		case closed:
			if r.held = strings.TrimLeft(r.held, blanks); r.mayWrap {
				r.skip(openAnswer, last, wrapped, answering)
			} else if r.held != "" {
				r.phase = answering
			}
		case wrapped:
			answer = []byte(r.takeUpTo(closeAnswer, last, unwrapped))
		case unwrapped:
			r.held = ""
		case answering:
			answer = append([]byte(r.held), r.decoder.partial...)
		}
	}
	return reasoning, answer
}

// nextBeforeAnswer is next for a constrained output, whose answer starts with a
// token of its own. What shares a token with the closing tag is dropped.
func (r *reasoningStream) nextBeforeAnswer(spelling []byte, last bool) string {
	reasoning, _ := r.next(spelling, last)
	if !r.inBlock() {
		r.phase = closed
	}
	return reasoning
}

// skip drops tag and the blanks around it, once it is clear whether the text starts so.
func (r *reasoningStream) skip(tag string, last bool, ifFound, ifNot phase) {
	text := strings.TrimLeft(r.held, blanks)
	rest, found := strings.CutPrefix(text, tag)
	switch rest = strings.TrimLeft(rest, blanks); {
	case found && (rest != "" || last || ifFound == opened):
		r.held, r.phase = rest, ifFound
	case !found && (last || !strings.HasPrefix(tag, text)):
		r.phase = ifNot
	}
}

// takeUpTo returns the text that is sure to come before tag and its blanks.
func (r *reasoningStream) takeUpTo(tag string, last bool, after phase) string {
	text, rest, found := strings.Cut(r.held, tag)
	if !found && !last {
		text = text[:(&textStream{stops: []string{tag}}).possibleStop(text)]
	}
	text = strings.TrimRight(text, blanks)
	if r.held = r.held[len(text):]; found {
		r.held, r.phase = rest, after
	}
	return text
}
