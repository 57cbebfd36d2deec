package tokenizer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// Limits that keep a file's components from multiplying the text or the work on it.
const (
	maxSteps  = 16
	maxGrowth = 64
)

// A component is a normalizer, pre-tokenizer, post-processor or decoder in a tokenizer.json.
type component struct {
	Type string

	Normalizers, Pretokenizers, Processors, Decoders []*component // of a Sequence

	Pattern                                 struct{ String, Regex string }
	Content, Prepend, Replacement, Behavior string
	Invert                                  bool
	Split                                   *bool
	Start, Stop                             int
	PrependScheme                           string `json:"prepend_scheme"`
	AddPrefixSpace                          *bool  `json:"add_prefix_space"`
	UseRegex                                *bool  `json:"use_regex"`
	IndividualDigits                        bool   `json:"individual_digits"`

	Single        []struct{ SpecialToken *struct{ ID string } } // nil stands for the text
	SpecialTokens map[string]struct{ IDs []int }                `json:"special_tokens"`
}

// steps flattens sequences.
func (c *component) steps() (steps []*component) {
	if c == nil {
		return nil
	}
	if c.Type != "Sequence" {
		return []*component{c}
	}
	for _, part := range slices.Concat(c.Normalizers, c.Pretokenizers, c.Processors, c.Decoders) {
		steps = append(steps, part.steps()...)
	}
	return steps
}

func (c *component) unsupported(role string) error {
	return fmt.Errorf("the %s %.80q is not supported", role, c.Type)
}

// prependScheme is a Metaspace's, from either of its spellings.
func (c *component) prependScheme() string {
	if !orDefault(c.AddPrefixSpace, true) {
		return "never"
	}
	return cmp.Or(c.PrependScheme, "always")
}

func orDefault[T any](setting *T, fallback T) T {
	if setting == nil {
		return fallback
	}
	return *setting
}

func (t *Tokenizer) configure(normalizer, preTokenizer, postProcessor, decoder *component) error {
	growth := 1
	for _, c := range slices.Concat(normalizer.steps(), preTokenizer.steps()) {
		if growth *= max(1, len(c.Content), len(c.Prepend), len(c.Replacement)); growth > maxGrowth {
			return fmt.Errorf("its replacements could make a text over %d times longer", maxGrowth)
		}
	}
	for _, stage := range []struct {
		steps []*component
		add   func(*component) error
	}{
		{normalizer.steps(), t.addNormalizer},
		{preTokenizer.steps(), t.addPreTokenizer},
		{postProcessor.steps(), t.addPostProcessor},
		{decoder.steps(), t.addDecoder},
	} {
		if len(stage.steps) > maxSteps {
			return fmt.Errorf("a Sequence has more than %d steps", maxSteps)
		}
		for _, step := range stage.steps {
			if err := stage.add(step); err != nil {
				return err
			}
		}
	}
	t.decoder.byteLevel = t.decoder.byteLevel || t.model.byteLevel
	return nil
}

func (t *Tokenizer) addNormalizer(c *component) error {
	switch {
	case c.Type == "NFC":
		t.normalizers = append(t.normalizers, nfc)
	case c.Type == "Prepend":
		t.normalizers = append(t.normalizers, prepend(c.Prepend))
	case c.Type == "Replace" && c.Pattern.String != "":
		t.normalizers = append(t.normalizers, replaceAll(c.Pattern.String, c.Content))
	case c.Type == "Replace":
		return errors.New(`the normalizer "Replace" is supported only with a String pattern`)
	default:
		return c.unsupported("normalizer")
	}
	return nil
}

func (t *Tokenizer) addPreTokenizer(c *component) error {
	if t.model.byteLevel {
		return fmt.Errorf("the pre_tokenizer %.80q is not supported after ByteLevel", c.Type)
	}
	switch c.Type {
	case "ByteLevel":
		t.model.byteLevel = true
		if orDefault(c.AddPrefixSpace, true) {
			t.splitters = append(t.splitters, leadWith(" ", false))
		}
		if orDefault(c.UseRegex, true) {
			return t.addPattern(gpt2Pattern, isolated, false)
		}
	case "Digits":
		b := contiguous
		if c.IndividualDigits {
			b = isolated
		}
		t.splitters = append(t.splitters, splitAt(membersOf(numerals), b, false))
	case "Metaspace":
		t.splitters = append(t.splitters, markSpaces(c.Replacement))
		if scheme := c.prependScheme(); scheme != "never" {
			t.splitters = append(t.splitters, leadWith(c.Replacement, scheme == "first"))
		}
		if orDefault(c.Split, true) {
			t.splitters = append(t.splitters, splitAt(occurrences(c.Replacement), mergedWithNext, false))
		}
	case "Split":
		b, err := behaviorNamed(c.Behavior)
		if err != nil {
			return err
		}
		if c.Pattern.String == "" {
			return t.addPattern(c.Pattern.Regex, b, c.Invert)
		}
		t.splitters = append(t.splitters, splitAt(occurrences(c.Pattern.String), b, c.Invert))
	default:
		return c.unsupported("pre_tokenizer")
	}
	return nil
}

func (t *Tokenizer) addPattern(pattern string, b behavior, invert bool) error {
	find, err := compilePattern(pattern)
	if err == nil {
		t.splitters = append(t.splitters, splitAt(find, b, invert))
	}
	return err
}

func (t *Tokenizer) addPostProcessor(c *component) error {
	switch c.Type {
	case "ByteLevel": // it only moves offsets
	case "TemplateProcessing":
		var before, after []int
		side := &before
		for _, piece := range c.Single {
			if piece.SpecialToken == nil {
				side = &after
				continue
			}
			ids := c.SpecialTokens[piece.SpecialToken.ID].IDs
			if len(ids) == 0 {
				return fmt.Errorf("the post_processor has no ids for %.80q", piece.SpecialToken.ID)
			}
			if *side = append(*side, ids...); len(*side) > maxSteps {
				return fmt.Errorf("the post_processor adds more than %d tokens", maxSteps)
			}
		}
		t.prefix, t.suffix = append(before, t.prefix...), append(t.suffix, after...)
	default:
		return c.unsupported("post_processor")
	}
	return nil
}

func (t *Tokenizer) addDecoder(c *component) error {
	switch {
	case c.Type == "Fuse":
	case c.Type == "ByteLevel":
		t.decoder.byteLevel = true
	case c.Type == "ByteFallback":
		t.decoder.byteFallback = true
	case c.Type == "Metaspace":
		t.decoder.space, t.decoder.stripSpace = c.Replacement, c.prependScheme() != "never"
	case c.Type == "Replace" && c.Pattern.String != "" && c.Content == " ":
		t.decoder.space = c.Pattern.String
	case c.Type == "Strip" && c.Content == " " && c.Start <= 1 && c.Stop == 0:
		t.decoder.stripSpace = c.Start == 1
	default:
		return c.unsupported("decoder")
	}
	return nil
}
