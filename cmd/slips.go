package cmd

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	templateTag   = regexp.MustCompile(`(?s)\{\{.*?\}\}|\{%.*?%\}`)
	looksLikePath = regexp.MustCompile(`^\S*\.\w+$`)
)

// noteSlips speaks up about a command line that is valid, but seldom what was meant.
func (g *generateCommand) noteSlips(args []string) {
	switch {
	case len(args) == 0:
	case g.input.file != "":
		g.con.note("%.40q runs as a prompt of its own, before those of %s; -f takes one file, and --prompt-template adds text to each record",
			args[0], inputName(g.input.file))
	case looksLikePath.MatchString(args[0]):
		if info, err := os.Stat(args[0]); err == nil && info.Mode().IsRegular() {
			g.con.note("the prompt is the name %.40q, not that file's content; use -f FILE for its records, or < FILE for one prompt", args[0])
		}
	}

	if kind := strings.ToLower(filepath.Ext(g.output.path)); g.output.format == "" && slices.Contains([]string{".txt", ".tsv", ".xlsx"}, kind) {
		g.con.note("%s gets JSONL; for a table name it .csv, and for text redirect stdout", g.output.path)
	}

	given := g.params.given
	hasEscape := func(text string) bool { return strings.Contains(text, `\n`) }
	const notALineBreak = `\n in %s is a backslash and an n; for a line break write %s`
	if slices.ContainsFunc(given.Stop, hasEscape) {
		g.con.note(notALineBreak, "--stop", `$'\n' in the shell`)
	}
	if hasEscape(templateTag.ReplaceAllString(g.input.template, " ")) {
		g.con.note(notALineBreak, "--prompt-template", `{{ "\n" }}`)
	}
	if given.ChatTemplate != nil && !strings.Contains(*given.ChatTemplate, "messages") {
		g.con.note("--chat-template does not use messages, so the model will not see the prompt")
	}
}

// noteIdleQuantize tells someone who expects a smaller or a better model that they get neither.
func (g *generateCommand) noteIdleQuantize(model namedModel) {
	if g.params.given.Quantize == "" {
		return
	}
	if types := model.Info().WeightTypes; len(types) > 0 && strings.Contains(types[0].Name, "Q") {
		g.con.note("--quantize converts only float weights, and most of this model's are %s already", types[0].Name)
	}
}
