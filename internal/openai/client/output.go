package client

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/verbatim/verbatim/generate"
	"github.com/verbatim/verbatim/internal/openai"
)

// maxCount is more tokens than any context holds.
const maxCount = 1 << 24

var unknownToken = generate.Token{ID: -1, Logprob: float32(math.NaN())}

// output collects one attempt's replies into a result.
type output struct {
	generate.Resolved
	text, reasoning strings.Builder
	choices         map[string]float32
	tokens          []generate.Token
	finish          string
	usage           openai.Usage
	prompt          openai.PromptDetails
}

// add takes a reply, and returns what is new in it.
func (o *output) add(reply openai.Reply) (chunks []generate.Chunk) {
	o.usage = valueOr(reply.Usage, o.usage)
	o.addPrompt(reply.PromptDetails)
	for _, choice := range reply.Choices {
		o.addPrompt(choice.PromptDetails)
		o.finish = cmp.Or(valueOr(choice.FinishReason, ""), o.finish)
		if *o.Settings.MaxNewTokens == 0 {
			continue // a token was asked for only because the server insists on one
		}
		if choice.ChoiceLogprobs != nil {
			o.choices = choice.ChoiceLogprobs
		}
		message := valueOr(cmp.Or(choice.Delta, choice.Message), openai.Message{})
		text, reasoning := valueOr(choice.Text, message.Content), cmp.Or(message.ReasoningContent, message.Reasoning)
		tokens := tokensOf(choice, valueOr(o.Settings.TopLogprobs, 0))
		o.text.WriteString(text)
		o.reasoning.WriteString(reasoning)
		o.tokens = append(o.tokens, tokens...)
		if len(tokens) == 0 && text+reasoning != "" {
			tokens = []generate.Token{unknownToken}
		}
		for i := range tokens {
			chunks = append(chunks, generate.Chunk{Token: &tokens[i]})
		}
		if len(tokens) > 0 {
			last := &chunks[len(chunks)-1]
			last.Text, last.Reasoning = text, reasoning
		}
	}
	return chunks
}

func (o *output) addPrompt(details openai.PromptDetails) {
	if details.PromptTokenIDs != nil {
		o.prompt.PromptTokenIDs = details.PromptTokenIDs
	}
	if details.PromptLogprobs != nil {
		o.prompt.PromptLogprobs = details.PromptLogprobs
	}
}

// result fails unless the answer was whole, and has all that was asked for.
func (o *output) result(excerpt func(string) string) (*generate.Result, error) {
	result := &generate.Result{
		Resolved: o.Resolved, Text: o.text.String(), Reasoning: o.reasoning.String(),
		FinishReason: o.finish, Tokens: o.tokens, ChoiceLogprobs: o.choices,
	}
	switch o.finish {
	case generate.FinishStop, generate.FinishLength:
	case "", "abort":
		return nil, &fault{cause: "the answer ended before the output did", transient: true, fatal: true}
	default:
		return nil, fmt.Errorf("the server ended the output with the reason %q, so it is not whole", excerpt(o.finish))
	}
	if o.finish == generate.FinishStop && !couldMeetConstraint(result.Text, o.Settings) {
		return nil, fmt.Errorf("the server ignored the constraint, and answered %.60q: run on another server", excerpt(result.Text))
	}
	if *o.Settings.MaxNewTokens == 0 {
		result.FinishReason, o.usage.CompletionTokens = generate.FinishLength, 0
	}
	if o.Settings.Logprobs != nil {
		if err := o.checkLogprobs(); err != nil {
			return nil, err
		}
	} else if len(o.tokens) == 0 {
		result.Tokens = slices.Repeat([]generate.Token{unknownToken}, min(max(o.usage.CompletionTokens, 0), *o.Settings.MaxNewTokens, maxCount))
	}
	if o.prompt.PromptTokenIDs != nil {
		result.PromptTokenIDs = o.prompt.PromptTokenIDs
	} else if result.PromptTokenIDs == nil {
		result.PromptTokenIDs = slices.Repeat([]int{unknownToken.ID}, min(max(o.usage.PromptTokens, 0), maxCount))
	}
	var err error
	if o.Settings.PromptLogprobs != nil {
		result.PromptTokens, err = promptTokens(o.prompt, valueOr(o.Settings.TopLogprobs, 0))
	}
	return result, err
}

// couldMeetConstraint catches free text. The details of a schema or a pattern are the server's to enforce.
func couldMeetConstraint(text string, s generate.Settings) bool {
	if s.JSON != nil || s.JSONSchema != nil {
		return json.Valid([]byte(text))
	}
	return s.Choice == nil || slices.Contains(s.Choice, text)
}

func (o *output) checkLogprobs() error {
	scored := 0
	for _, token := range o.tokens {
		if !math.IsNaN(float64(token.Logprob)) && (len(token.Top) > 0 || o.Settings.TopLogprobs == nil) {
			scored++
		}
	}
	// Some servers leave out the end token, or the stop string's tokens, which are not in the text either.
	unseen := 0
	if o.finish == generate.FinishStop {
		unseen = 1
		for _, stop := range o.Settings.Stop {
			unseen = max(unseen, len(stop))
		}
	}
	made := max(o.usage.CompletionTokens, len(o.tokens), min(o.text.Len(), 1))
	if scored < max(len(o.tokens), made-unseen, min(o.text.Len(), 1)) {
		return fmt.Errorf("the server gave the logprobs that were asked for at only %d of %d tokens: run without them, or on another server", scored, made)
	}
	return nil
}

// tokensOf reads a choice's tokens from its ids and from either shape of logprobs.
func tokensOf(choice openai.Choice, top int) []generate.Token {
	logprobs := valueOr(choice.Logprobs, openai.Logprobs{})
	entries := logprobs.Content
	if entries == nil {
		entries = fromColumns(logprobs)
	}
	tokens := slices.Repeat([]generate.Token{unknownToken}, max(len(entries), len(choice.TokenIDs)))
	for i, entry := range entries {
		tokens[i] = tokenOf(entry)
		for _, other := range entry.TopLogprobs {
			if other.Logprob != nil {
				tokens[i].Top = append(tokens[i].Top, tokenOf(other))
			}
		}
		tokens[i].Top = likeliest(tokens[i].Top, top)
	}
	for i, id := range choice.TokenIDs {
		tokens[i].ID = id
	}
	return tokens
}

func fromColumns(l openai.Logprobs) []openai.Entry {
	entries := make([]openai.Entry, min(len(l.Tokens), len(l.TokenLogprobs)))
	for i := range entries {
		entries[i] = openai.Entry{Token: l.Tokens[i], Logprob: l.TokenLogprobs[i]}
		if i < len(l.TopLogprobs) {
			for _, text := range slices.Sorted(maps.Keys(l.TopLogprobs[i])) {
				entries[i].TopLogprobs = append(entries[i].TopLogprobs, openai.Entry{Token: text, Logprob: new(l.TopLogprobs[i][text])})
			}
		}
	}
	return entries
}

func tokenOf(entry openai.Entry) generate.Token {
	if entry.Bytes == nil {
		entry.Bytes = openai.TokenBytes(entry.Token)
	}
	return generate.Token{ID: valueOr(entry.ID, unknownToken.ID), Bytes: entry.Bytes, Logprob: valueOr(entry.Logprob, unknownToken.Logprob)}
}

// likeliest keeps the best n, as some servers add the token that was taken.
func likeliest(tokens []generate.Token, n int) []generate.Token {
	slices.SortStableFunc(tokens, func(a, b generate.Token) int { return cmp.Compare(b.Logprob, a.Logprob) })
	return tokens[:min(n, len(tokens))]
}

func promptTokens(prompt openai.PromptDetails, top int) ([]generate.Token, error) {
	missing := errors.New("the server left out the prompt's logprobs or its token ids: run without them, or on another server")
	if len(prompt.PromptTokenIDs) == 0 || len(prompt.PromptLogprobs) != len(prompt.PromptTokenIDs) {
		return nil, missing
	}
	tokens := []generate.Token{{ID: prompt.PromptTokenIDs[0]}}
	for i, position := range prompt.PromptLogprobs[1:] {
		var candidates []generate.Token
		for _, id := range slices.Sorted(maps.Keys(position)) {
			candidates = append(candidates, generate.Token{ID: id, Bytes: openai.TokenBytes(position[id].DecodedToken), Logprob: position[id].Logprob})
		}
		at := slices.IndexFunc(candidates, func(token generate.Token) bool { return token.ID == prompt.PromptTokenIDs[i+1] })
		if at < 0 {
			return nil, missing
		}
		token := candidates[at]
		token.Top = likeliest(candidates, top)
		tokens = append(tokens, token)
	}
	return tokens, nil
}
