package cmd

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/verbatim/verbatim/generate"
)

// scored is a run of tokens with logprobs: the prompt's or the completion's.
type scored struct {
	part   string
	tokens []generate.Token
}

// hasLogprob is false for a prompt's first token, which nothing predicts.
func (s scored) hasLogprob(position int) bool { return s.part != "prompt" || position > 0 }

// plainTable is for a pipe: tab-separated, with every digit of each logprob.
func plainTable(parts []scored) string {
	var table strings.Builder
	table.WriteString("part\tposition\tid\ttoken\tlogprob\ttop\n")
	for _, part := range parts {
		for position, token := range part.tokens {
			logprob := ""
			if part.hasLogprob(position) {
				logprob = fmt.Sprint(token.Logprob)
			}
			top := make([]string, len(token.Top))
			for i, other := range token.Top {
				top[i] = fmt.Sprint(quote(other.Bytes), " ", other.Logprob)
			}
			fmt.Fprintf(&table, "%s\t%d\t%d\t%s\t%s\t%s\n", part.part, position, token.ID, quote(token.Bytes), logprob, strings.Join(top, ", "))
		}
	}
	return table.String()
}

// palette colours text if it is true.
type palette bool

func (p palette) styled(code, text string) string {
	if !p || code == "" || text == "" {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

func (p palette) dim(text string) string { return p.styled("2", text) }

// likelihoodColor runs from green for a token the model was sure of to red for a surprise.
func likelihoodColor(logprob float32) string {
	switch probability := math.Exp(float64(logprob)); {
	case probability >= 0.8:
		return "32"
	case probability >= 0.5:
		return "36"
	case probability >= 0.2:
		return "33"
	default:
		return "31"
	}
}

func percent(logprob float32) string {
	value := 100 * math.Exp(float64(logprob))
	if value < 0.05 {
		return "<0.1%"
	}
	return fmt.Sprintf("%.1f%%", value)
}

// terminalTable is for reading: aligned, with a bar for each probability, and
// the other likely tokens beside the one that was taken.
func terminalTable(parts []scored, colors palette, width int) string {
	const barCells, widestAligned, roomForAlternative = 10, 20, 20
	tokenWidth := len("completion")
	for _, part := range parts {
		for _, token := range part.tokens {
			tokenWidth = max(tokenWidth, min(uniseg.StringWidth(quote(token.Bytes)), widestAligned))
		}
	}
	pad := func(text string) string {
		return text + strings.Repeat(" ", max(tokenWidth-uniseg.StringWidth(text), 0))
	}

	var table strings.Builder
	for _, part := range parts {
		heading := fmt.Sprintf("%s %7s  %-*s %8s", pad(part.part), "id", barCells+7, "probability", "logprob")
		beside := len(heading)+roomForAlternative <= width
		column, indent := len(heading), len(heading)
		if !beside {
			column, indent = width, 0
		}
		if beside && slices.ContainsFunc(part.tokens, func(token generate.Token) bool { return len(token.Top) > 0 }) {
			heading += "  alternatives"
		}
		table.WriteString("\n" + colors.dim(heading) + "\n")
		for position, token := range part.tokens {
			name := pad(quote(token.Bytes))
			if !part.hasLogprob(position) {
				fmt.Fprintf(&table, "%s %7d\n", name, token.ID)
				continue
			}
			color := likelihoodColor(token.Logprob)
			filled := int(math.Round(barCells * math.Exp(float64(token.Logprob))))
			bar := colors.styled(color, strings.Repeat("█", filled)) + colors.dim(strings.Repeat("·", barCells-filled))
			fmt.Fprintf(&table, "%s %7d  %s %6s %8.3f", colors.styled(color, name), token.ID, bar, percent(token.Logprob), token.Logprob)
			table.WriteString(alternatives(token, colors, column, indent, width) + "\n")
		}
	}
	return table.String()
}

// alternatives lists the likely tokens that were not taken, from column on, wrapping at width to indent.
func alternatives(taken generate.Token, colors palette, column, indent, width int) string {
	var text strings.Builder
	for _, other := range taken.Top {
		if other.ID == taken.ID {
			continue
		}
		name, share := quote(other.Bytes), percent(other.Logprob)
		cells := len("  ") + uniseg.StringWidth(name) + len(" ") + len(share)
		if column > indent && column+cells > width {
			text.WriteString("\n" + strings.Repeat(" ", indent))
			column = indent
		}
		text.WriteString("  " + name + " " + colors.dim(share))
		column += cells
	}
	return text.String()
}

// painter colours a completion by the probability of its tokens. Text arrives
// later than its tokens while part of a character or of a stop string is held back.
type painter struct {
	bytes    []byte
	logprobs []float32 // one for each of bytes
}

func (p *painter) add(token generate.Token) {
	p.bytes = append(p.bytes, token.Bytes...)
	for range token.Bytes {
		p.logprobs = append(p.logprobs, token.Logprob)
	}
}

func (p *painter) paint(text string) string {
	var painted, run strings.Builder
	runColor := ""
	flush := func() {
		painted.WriteString(palette(true).styled(runColor, inert(run.String())))
		run.Reset()
	}
	for _, r := range text {
		character, color := string(r), ""
		if at := bytes.Index(p.bytes, []byte(character)); at >= 0 {
			end := at + len(character)
			color = likelihoodColor(slices.Min(p.logprobs[at:end]))
			p.bytes, p.logprobs = p.bytes[end:], p.logprobs[end:]
		}
		if color != runColor {
			flush()
			runColor = color
		}
		run.WriteString(character)
	}
	flush()
	return painted.String()
}
