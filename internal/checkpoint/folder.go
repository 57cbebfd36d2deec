package checkpoint

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/verbatim/verbatim/internal/arch"
	"github.com/verbatim/verbatim/internal/weights"
	"github.com/verbatim/verbatim/tokenizer"
)

func (c *Checkpoint) openFolder(folder string) error {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	settings, err := SettingsFiles(names)
	if err != nil {
		return fmt.Errorf("%s: %w", folder, err)
	}
	if err := c.readSettings(folder); err != nil {
		return err
	}
	shards, err := WeightFiles(folder, settings)
	if err != nil {
		return err
	}
	var paths []string
	for _, name := range slices.Concat(shards, settings) {
		paths = append(paths, filepath.Join(folder, name))
	}
	if c.weights, err = weights.OpenSafetensors(paths[:len(shards)]...); err != nil {
		return err
	}
	c.files, err = statFiles(paths)
	return err
}

// OpenSettings opens a folder that has no weights yet. The Checkpoint has no tensors and no hash.
func OpenSettings(folder string) (*Checkpoint, error) {
	c := &Checkpoint{weights: &weights.Set{}}
	c.sha256 = func() (string, error) { return "", errNoWeights }
	if err := c.readSettings(folder); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Checkpoint) readSettings(folder string) (err error) {
	c.loadTokenizer(folder, func() (*tokenizer.Tokenizer, error) { return readTokenizer(folder) })
	if c.spec, err = readSpec(folder); err != nil {
		return fmt.Errorf("%s: %w", filepath.Join(folder, ConfigFile), err)
	}
	if err := c.readTokenizerConfig(folder); err != nil {
		return err
	}
	return c.readGenerationConfig(folder)
}

// CheckSettings says whether the settings file just put in folder rules the model out,
// so that its weights need not be fetched. The error names the file.
func CheckSettings(folder, name string) (err error) {
	switch name {
	case ConfigFile:
		if _, err = readSpec(folder); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	case TokenizerFile:
		_, err = readTokenizer(folder)
	}
	return err
}

func readSpec(folder string) (*arch.Spec, error) {
	data, err := readText(filepath.Join(folder, ConfigFile))
	if err != nil {
		return nil, err
	}
	return arch.FromConfig(data)
}

func readTokenizer(folder string) (*tokenizer.Tokenizer, error) {
	data, err := readText(filepath.Join(folder, TokenizerFile))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", TokenizerFile, err)
	}
	return tokenizer.Parse(data)
}

// readTokenizerConfig takes the template and the special tokens, with transformers' order of precedence.
func (c *Checkpoint) readTokenizerConfig(folder string) error {
	configPath := filepath.Join(folder, TokenizerConfigFile)
	var fields, legacy map[string]json.RawMessage
	if err := readJSON(configPath, &fields); err != nil {
		return err
	}
	if _, modern := fields["added_tokens_decoder"]; !modern {
		if err := readJSON(filepath.Join(folder, specialTokensFile), &legacy); err != nil {
			return err
		}
	}
	c.specialTokens = map[string]string{}
	if c.spec.Family == "gpt2" { // its files name none, because transformers' GPT-2 class does
		c.specialTokens = map[string]string{"bos_token": "<|endoftext|>", "eos_token": "<|endoftext|>", "unk_token": "<|endoftext|>"}
	}
	addSpecialTokens(c.specialTokens, fields)
	addSpecialTokens(c.specialTokens, legacy)

	templatePath := filepath.Join(folder, templateFile)
	source, err := readText(templatePath)
	switch c.template = string(source); {
	case errors.Is(err, fs.ErrNotExist):
		templatePath = configPath
		c.template, err = defaultTemplate(fields["chat_template"])
	case err == nil && strings.TrimSpace(c.template) == "": // a chat model would silently get raw prompts
		err = errors.New("the file is empty; download it again, or remove it")
	}
	if err != nil {
		return fmt.Errorf("%s: %w", templatePath, err)
	}
	return nil
}

// addSpecialTokens takes the fields named like bos_token: a string, an object with its content, or null for none.
func addSpecialTokens(tokens map[string]string, fields map[string]json.RawMessage) {
	for name, raw := range fields {
		var token struct{ Content string }
		if strings.HasSuffix(name, "_token") && (json.Unmarshal(raw, &token.Content) == nil || json.Unmarshal(raw, &token) == nil) {
			tokens[name] = token.Content
		}
	}
	maps.DeleteFunc(tokens, func(_, text string) bool { return text == "" })
}

// defaultTemplate reads a chat_template field: a string, or a list of named templates.
func defaultTemplate(raw json.RawMessage) (source string, err error) {
	if raw == nil || json.Unmarshal(raw, &source) == nil {
		return source, nil
	}
	var named []struct{ Name, Template string }
	if json.Unmarshal(raw, &named) == nil {
		for _, t := range named {
			if t.Name == "default" {
				return t.Template, nil
			}
		}
	}
	return "", fmt.Errorf(`chat_template is neither a string nor a list with a "default"; put the template to use in %s`, templateFile)
}

type generationConfig struct {
	Defaults
	DoSample bool            `json:"do_sample"`
	EOS      json.RawMessage `json:"eos_token_id"`
}

// readGenerationConfig takes the end tokens and the defaults. Older models keep them in config.json.
func (c *Checkpoint) readGenerationConfig(folder string) error {
	var config *generationConfig
	for _, name := range []string{GenerationConfigFile, ConfigFile} {
		var read *generationConfig
		path := filepath.Join(folder, name)
		if err := readJSON(path, &read); err != nil {
			return err
		}
		if read == nil {
			continue
		}
		if config == nil {
			config = read
		}
		var id int
		if read.EOS != nil && json.Unmarshal(read.EOS, &c.endTokens) != nil {
			if json.Unmarshal(read.EOS, &id) != nil {
				return fmt.Errorf("%s: eos_token_id is neither an id nor a list of ids; correct it", path)
			}
			c.endTokens = []int{id}
		}
		if len(c.endTokens) > 0 {
			break
		}
	}
	if config != nil {
		c.defaults = config.defaults()
	}
	return nil
}

func (g generationConfig) defaults() Defaults {
	if !g.DoSample {
		return Defaults{RepetitionPenalty: g.RepetitionPenalty, MaxNewTokens: g.MaxNewTokens}
	}
	if g.Temperature == nil {
		g.Temperature = new(1.0)
	}
	return g.Defaults
}
