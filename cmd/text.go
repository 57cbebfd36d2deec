package cmd

import (
	"cmp"
	"strings"

	"github.com/verbatim/verbatim/generate"
	"github.com/verbatim/verbatim/internal/job"
	"github.com/verbatim/verbatim/internal/job/result"
)

// textOutput prints completions as they are, each followed by its logprobs if it has any.
type textOutput struct {
	con        *console
	terminator string
	single     bool
	colors     palette
	painter    painter

	showReasoning bool
	inReasoning   bool // stderr has some that has not been ended
}

func newTextOutput(con *console, flags outputFlags, single bool) *textOutput {
	text := &textOutput{con: con, terminator: "\n", single: single, colors: palette(wantsColor(con.stdout))}
	text.showReasoning = *cmp.Or(flags.showReasoning, new(con.onTerminal && con.sharesScreen && !con.quiet))
	if flags.null {
		text.terminator = "\x00"
	}
	return text
}

// piece prints the next part of a streamed completion.
func (t *textOutput) piece(task job.Task, chunk generate.Chunk) error {
	if chunk.Token == nil || t.waitsForWhole(task) {
		return nil
	}
	t.reason(chunk.Reasoning, chunk.Text != "")
	return t.con.printStyled(t.render(task, chunk.Reasoning, chunk.Text, *chunk.Token))
}

// waitsForWhole keeps from a script the start of an output that may yet fail its constraint.
func (t *textOutput) waitsForWhole(task job.Task) bool {
	return !t.con.onTerminal && task.Resolved.Settings.Constrained()
}

// reason shows more of the reasoning, and a blank line after its end.
func (t *textOutput) reason(text string, ended bool) {
	if !t.showReasoning || text == "" && !t.inReasoning {
		return
	}
	if isTerminal(t.con.stderr) {
		text = palette(wantsColor(t.con.stderr)).dim(inert(text))
	}
	if t.inReasoning = !ended; ended {
		text += "\n\n"
	}
	t.con.writeStderr(text, false)
}

// end finishes a completion whose pieces have been printed.
func (t *textOutput) end(outcome job.Outcome) error {
	if t.waitsForWhole(outcome.Task) {
		return t.whole(outcome)
	}
	t.reason("", true)
	return t.con.printStyled(t.ending(outcome))
}

// whole prints a completion with one write.
func (t *textOutput) whole(outcome job.Outcome) error {
	text := ""
	if made := outcome.Result; outcome.Err == nil {
		t.reason(made.Reasoning, true)
		text = t.render(outcome.Task, made.Reasoning, made.Text, made.Tokens...)
	}
	return t.con.printStyled(text + t.ending(outcome))
}

func (t *textOutput) render(task job.Task, reasoning, text string, tokens ...generate.Token) string {
	switch {
	case bool(t.colors) && result.On(task.Resolved.Settings.Logprobs):
		for _, token := range tokens {
			t.painter.add(token)
		}
		t.painter.paint(reasoning) // uses up its tokens
		return t.painter.paint(text)
	case t.con.onTerminal:
		return inert(text)
	}
	return text
}

func (t *textOutput) ending(outcome job.Outcome) string {
	t.painter = painter{}
	switch {
	case outcome.Task.Err != nil && t.single:
		return ""
	case outcome.Task.Err != nil: // empty completions keep the rows in step
		return strings.Repeat(t.terminator, outcome.Samples)
	case outcome.Err != nil:
		return t.terminator
	}
	var parts []scored
	if made := outcome.Result; len(made.PromptTokens) > 0 {
		parts = append(parts, scored{"prompt", made.PromptTokens})
	}
	if made := outcome.Result; len(made.Tokens) > 0 && result.On(made.Settings.Logprobs) {
		parts = append(parts, scored{"completion", made.Tokens})
	}
	switch {
	case parts == nil:
		return t.terminator
	case t.con.onTerminal && t.single && outcome.Samples == 1:
		return "\n" + strings.TrimSuffix(terminalTable(parts, t.colors, terminalWidth(t.con.stdout)), "\n") + t.terminator
	case t.con.onTerminal: // a blank line sets the next completion apart
		return "\n" + terminalTable(parts, t.colors, terminalWidth(t.con.stdout)) + t.terminator
	}
	return "\n" + strings.TrimSuffix(plainTable(parts), "\n") + t.terminator
}
