package generate

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/verbatim/verbatim/sampling"
)

// DefaultMaxNewTokens limits the output of a request that sets no limit.
const DefaultMaxNewTokens = 512

// Request asks for one continuation. Set one of Prompt, Messages and
// PromptTokenIDs.
type Request struct {
	// Prompt is one user turn, or text to continue if Settings.Raw is set or the
	// model has no chat template.
	Prompt string
	// Messages is a conversation for the assistant to answer.
	Messages []Message
	// PromptTokenIDs is fed as it is.
	PromptTokenIDs []int
	// Sample tells apart several samples of one prompt and seed, from 0.
	Sample   int
	Sampling sampling.Options
	Settings Settings
	// Draft is the output that the caller expects. As far as it is right, the
	// output comes at the speed of a prompt. It never changes the output.
	Draft []int
}

// Message is one turn of a conversation. Control tokens typed in it stay text.
type Message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
	// Name tells apart speakers of one role, for a chat template that reads it.
	Name string `json:"name,omitempty"`
	// Reasoning is an earlier Result.Reasoning. The chat template decides whether
	// the model sees it.
	Reasoning string `json:"reasoning_content,omitempty"`
}

// Settings are what shapes a result besides its sampling options. A nil field
// is unset.
type Settings struct {
	// MaxNewTokens limits the output. 0 only scores the prompt.
	MaxNewTokens *int `json:"max_new_tokens,omitempty"`
	// MinTokens is how many tokens come before an end token or a stop may.
	MinTokens *int `json:"min_tokens,omitempty"`
	// IgnoreEOS goes on past the model's own end tokens.
	IgnoreEOS *bool `json:"ignore_eos,omitempty"`
	// TerminationID ends the output in place of the model's own end tokens.
	TerminationID *int `json:"termination_id,omitempty"`
	// Stop ends the text just before the first of these strings to appear.
	Stop []string `json:"stop,omitempty"`
	// BadWords bans the tokens that would complete one of these, as the
	// tokenizer spells it with or without a space before.
	BadWords []string `json:"bad_words,omitempty"`
	// Logprobs extends TopLogprobs to the output, whose tokens always have
	// their own logprob.
	Logprobs *bool `json:"logprobs,omitempty"`
	// PromptLogprobs fills Result.PromptTokens.
	PromptLogprobs *bool `json:"prompt_logprobs,omitempty"`
	// TopLogprobs is how many of the likeliest tokens to report at each position.
	TopLogprobs *int `json:"top_logprobs,omitempty"`
	// ModelDefaults fills unset values from the model's own generation settings.
	ModelDefaults *bool `json:"model_defaults,omitempty"`
	// System is the system message, unless Messages begins with one.
	System *string `json:"system,omitempty"`
	// Raw continues Prompt as it is, control tokens included.
	Raw *bool `json:"raw,omitempty"`
	// ChatTemplate is Jinja source to use in place of the model's.
	ChatTemplate *string `json:"chat_template,omitempty"`
	// TemplateVars are further variables for the chat template.
	TemplateVars Vars `json:"template_vars,omitempty"`
	// TemplateTime is the chat template's clock, in Unix seconds. If unset, it
	// is the start of 2026 in UTC.
	TemplateTime *int64 `json:"template_time,omitempty"`
	// MaxSeqLength limits prompt and output together, below the model's context.
	MaxSeqLength *int `json:"max_seq_length,omitempty"`
	// Think turns a thinking model's reasoning on or off. If unset, the chat
	// template decides.
	Think *bool `json:"think,omitempty"`

	// At most one of these constrains Result.Text. See [Result.Err].

	// JSONSchema asks for JSON that is valid under it, with keys in its order.
	JSONSchema json.RawMessage `json:"json_schema,omitempty"`
	// JSON asks for any one JSON value.
	JSON *bool `json:"json,omitempty"`
	// Regex asks for a text that it matches from end to end.
	Regex *string `json:"regex,omitempty"`
	// Choice asks for one of these texts, and fills Result.ChoiceLogprobs.
	Choice []string `json:"choice,omitempty"`
}

// Over returns s with its unset fields taken from base. Lists are taken whole,
// so an empty one clears base's; TemplateVars are merged by name. Any kind of
// constraint replaces base's, even one that is false or empty.
func (s Settings) Over(base Settings) Settings {
	s.MaxNewTokens = cmp.Or(s.MaxNewTokens, base.MaxNewTokens)
	s.MinTokens = cmp.Or(s.MinTokens, base.MinTokens)
	s.IgnoreEOS = cmp.Or(s.IgnoreEOS, base.IgnoreEOS)
	s.TerminationID = cmp.Or(s.TerminationID, base.TerminationID)
	s.Logprobs = cmp.Or(s.Logprobs, base.Logprobs)
	s.PromptLogprobs = cmp.Or(s.PromptLogprobs, base.PromptLogprobs)
	s.TopLogprobs = cmp.Or(s.TopLogprobs, base.TopLogprobs)
	s.ModelDefaults = cmp.Or(s.ModelDefaults, base.ModelDefaults)
	s.System = cmp.Or(s.System, base.System)
	s.Raw = cmp.Or(s.Raw, base.Raw)
	s.ChatTemplate = cmp.Or(s.ChatTemplate, base.ChatTemplate)
	s.TemplateTime = cmp.Or(s.TemplateTime, base.TemplateTime)
	s.MaxSeqLength = cmp.Or(s.MaxSeqLength, base.MaxSeqLength)
	s.Think = cmp.Or(s.Think, base.Think)
	if s.JSONSchema == nil && s.JSON == nil && s.Regex == nil && s.Choice == nil {
		s.JSONSchema, s.JSON, s.Regex, s.Choice = base.JSONSchema, base.JSON, base.Regex, base.Choice
	}
	if s.Stop == nil {
		s.Stop = base.Stop
	}
	if s.BadWords == nil {
		s.BadWords = base.BadWords
	}
	if len(base.TemplateVars) > 0 {
		vars := maps.Clone(base.TemplateVars)
		maps.Copy(vars, s.TemplateVars)
		s.TemplateVars = vars
	}
	return s
}

// Check finds what is wrong with r whatever the model, so that a program can
// refuse it before a download. The prompt may still be missing. A bad setting is
// reported as a [*sampling.Error].
func (r Request) Check() error {
	if err := r.Settings.check(); err != nil {
		return err
	}
	if err := r.Settings.checkConstraint(); err != nil {
		return err
	}
	options, fromModel := r.Sampling, isOn(r.Settings.ModelDefaults)
	if fromModel {
		options = options.Over(sampling.Options{FilterOrder: modelFilterOrder})
	}
	resolved, _, err := options.Resolve()
	switch {
	case err != nil:
		return err
	case r.Sample < 0:
		return badSetting("sample", "must be 0 or more, not %d", r.Sample)
	case r.Sample > 0 && resolved.Greedy() && (!fromModel || options.Temperature != nil):
		return conflict("samples", "temperature", "above 1 would repeat one greedy result: set {temperature} above 0")
	}
	return r.checkPrompt()
}

func (s Settings) check() error {
	for _, count := range []struct {
		field string
		value *int
		least int
	}{
		{"max_new_tokens", s.MaxNewTokens, 0},
		{"min_tokens", s.MinTokens, 0},
		{"termination_id", s.TerminationID, 0},
		{"top_logprobs", s.TopLogprobs, 0},
		{"max_seq_length", s.MaxSeqLength, 1},
	} {
		if count.value != nil && *count.value < count.least {
			return badSetting(count.field, "must be %d or more, not %d", count.least, *count.value)
		}
	}
	least, most := valueOr(s.MinTokens, 0), valueOr(s.MaxNewTokens, DefaultMaxNewTokens)
	switch {
	case least > most && (s.MaxNewTokens != nil || !isOn(s.ModelDefaults)):
		return conflict("min_tokens", "max_new_tokens", "%d is above {max_new_tokens} %d: lower the one or raise the other", least, most)
	case valueOr(s.TopLogprobs, 0) > 0 && !isOn(s.Logprobs) && !isOn(s.PromptLogprobs):
		return &sampling.Error{Field: "top_logprobs", Problem: "needs {logprobs} or {prompt_logprobs}", Others: []string{"logprobs", "prompt_logprobs"}}
	case slices.ContainsFunc(s.Stop, notText):
		return badSetting("stop", "must be UTF-8 text, and not empty")
	case slices.ContainsFunc(s.BadWords, notText):
		return badSetting("bad_words", "must be UTF-8 text, and not empty")
	case isOn(s.Raw) && valueOr(s.System, "") != "":
		return conflict("system", "raw", "needs the chat template that {raw} turns off: drop one of them")
	case s.ChatTemplate == nil:
		return nil
	}
	if _, err := parseTemplate(*s.ChatTemplate); err != nil {
		return badSetting("chat_template", "cannot be used: %v", err)
	}
	return nil
}

func notText(s string) bool { return s == "" || !utf8.ValidString(s) }

func valueOr[T any](p *T, unset T) T {
	if p == nil {
		return unset
	}
	return *p
}

func isOn(p *bool) bool { return valueOr(p, false) }
