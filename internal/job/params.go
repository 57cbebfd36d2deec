package job

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/verbatim/verbatim/generate"
	"github.com/verbatim/verbatim/internal/job/result"
	"github.com/verbatim/verbatim/sampling"
)

// maxSamples is the most results that one prompt can ask for.
const maxSamples = 1_000_000

// Params are the settings of the flags or of one record, still unresolved. Nil is unset.
type Params struct {
	result.Params
	Samples            *int  `json:"samples,omitempty"`
	ReturnLogProbs     *bool `json:"return_log_probs,omitempty"`
	SkipPromptLogProbs *bool `json:"skip_prompt_log_probs,omitempty"`
	// SeedDrawn means that Seed came from DrawSeed.
	SeedDrawn bool `json:"-"`
}

// DrawSeed sets a random seed, small enough to survive a JSON reader that has only floats.
func (p *Params) DrawSeed() { p.Seed, p.SeedDrawn = new(rand.Uint64N(1<<53)), true }

// Check applies every rule that needs no model. A bad setting is a *sampling.Error.
func (p Params) Check() error {
	if err := p.checkSamples(); err != nil {
		return err
	}
	return p.Request().Check()
}

func (p Params) checkSamples() error {
	if samples := p.samples(); samples < 1 || samples > maxSamples {
		return &sampling.Error{Field: "samples", Problem: fmt.Sprintf("must be from 1 to %d, not %d", maxSamples, samples)}
	}
	return nil
}

func (p Params) samples() int { return *cmp.Or(p.Samples, new(1)) }

// over fills what p leaves unset from base.
func (p Params) over(base Params) Params {
	if p.Seed == nil {
		p.SeedDrawn = base.SeedDrawn
	}
	p.Options, p.Settings = p.Options.Over(base.Options), p.Settings.Over(base.Settings)
	p.Samples = cmp.Or(p.Samples, base.Samples)
	p.ReturnLogProbs = cmp.Or(p.ReturnLogProbs, base.ReturnLogProbs)
	p.SkipPromptLogProbs = cmp.Or(p.SkipPromptLogProbs, base.SkipPromptLogProbs)
	return p
}

// Request is the request for the last sample, which is valid only if all are. It has no prompt yet.
func (p Params) Request() generate.Request {
	settings := p.Settings
	if result.On(p.ReturnLogProbs) {
		settings.Logprobs = cmp.Or(settings.Logprobs, new(true))
		settings.PromptLogprobs = cmp.Or(settings.PromptLogprobs, new(!result.On(p.SkipPromptLogProbs)))
	}
	return generate.Request{Sampling: p.Options, Settings: settings, Sample: p.samples() - 1}
}

// SecondNames maps the names that other tools give a setting to ours.
var SecondNames = map[string]string{
	"max_tokens":     "max_new_tokens",
	"stop_words":     "stop",
	"top_n_logprobs": "top_logprobs",
}

// settingFields finds a field of Params by its JSON name, so that a new setting needs no entry here.
var settingFields = func() map[string][]int {
	fields := map[string][]int{}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Params]()) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			fields[name] = field.Index
		}
	}
	return fields
}()

func settingName(typed string) (name string, known bool) {
	name = strings.ReplaceAll(strings.ToLower(typed), "-", "_")
	if name = cmp.Or(SecondNames[name], name); name == "template_var" {
		name = "template_vars" // the flag takes one at a time
	}
	return name, settingFields[name] != nil
}

// parseParams reads a record's "params".
func parseParams(object json.RawMessage) (Params, error) {
	var params Params
	var values map[string]json.RawMessage
	if len(object) > 0 && json.Unmarshal(object, &values) != nil {
		return params, errors.New(`"params" must be an object, such as {"temperature": 0.7}`)
	}
	typedAs := map[string]string{}
	for _, typed := range slices.Sorted(maps.Keys(values)) {
		name, known := settingName(typed)
		if !known {
			return params, unknownSetting(typed)
		}
		if first, twice := typedAs[name]; twice {
			return params, fmt.Errorf("params has both %q and %q, which are one setting", first, typed)
		}
		typedAs[name] = typed
		if err := params.set(name, values[typed]); err != nil {
			return params, err
		}
	}
	return params, nil
}

func unknownSetting(typed string) error {
	if meant := Nearest(typed, slices.Collect(maps.Keys(settingFields))); meant != "" {
		return fmt.Errorf("params has no setting %.60q; did you mean %q?", typed, meant)
	}
	return fmt.Errorf("params has no setting %.60q; settings are named as the flags, with underscores", typed)
}

// wholeFloat matches an integer as pandas writes it from a column with gaps.
var wholeFloat = regexp.MustCompile(`^(-?\d+)\.0+$`)

func (p *Params) set(name string, value json.RawMessage) error {
	field := reflect.ValueOf(p).Elem().FieldByIndex(settingFields[name])
	if string(value) == "null" {
		return nil // unset, which a schema would otherwise take for its text
	}
	var text string
	if value[0] == '"' && json.Unmarshal(value, &text) == nil {
		switch list, isList := field.Addr().Interface().(*[]string); {
		case name == "seed" && text == "random":
			p.DrawSeed()
			return nil
		case name == "filter_order":
			*list = strings.Split(text, ",")
			return nil
		case isList:
			*list = []string{text}
			return nil
		}
	}
	decoder := json.NewDecoder(bytes.NewReader(wholeFloat.ReplaceAll(value, []byte("$1"))))
	decoder.UseNumber()
	if decoder.Decode(field.Addr().Interface()) != nil {
		var given bytes.Buffer
		_ = json.Compact(&given, value) // value is known to be JSON
		return &sampling.Error{Field: name, Problem: fmt.Sprintf("must be %s, not %.60s", expected(field.Interface()), &given)}
	}
	return nil
}

func expected(field any) string {
	switch field.(type) {
	case *bool:
		return "true or false"
	case *int, *int64:
		return "a whole number"
	case *uint64:
		return `a whole number from 0, or "random"`
	case *float64:
		return "a finite number"
	case *string, string:
		return "a string"
	case []string:
		return "a string or a list of strings"
	case map[int]float64:
		return `an object of token ids and numbers, such as {"42": -5}`
	}
	return "an object"
}
