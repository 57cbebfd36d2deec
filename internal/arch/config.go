package arch

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/verbatim/verbatim/internal/weights"
)

// Limits on what a configuration may claim, far above any real model.
const (
	maxLayers   = 1024
	maxSize     = 1 << 24 // a width, a vocabulary or a context
	maxHeadSize = 4096
)

// families holds each family's description under its model_type.
var families = map[string]func(*config) *Spec{"llama": llama, "gpt2": gpt2}

// FromConfig describes the model of a config.json.
func FromConfig(configJSON []byte) (*Spec, error) {
	c := &config{}
	if err := json.Unmarshal(configJSON, &c.values); err != nil {
		return nil, fmt.Errorf("the configuration is not a JSON object: %w", err)
	}
	if c.has("quantization_config") {
		c.fail("quantization_config", "is not supported; use the float weights with --quantize, or a GGUF file")
	}
	return c.describe(c.text("model_type", ""))
}

// FromGGUF describes the model of a GGUF file.
func FromGGUF(meta weights.Metadata) (*Spec, error) {
	family, _ := meta.String("general.architecture")
	c := &config{gguf: family + ".", values: map[string]any{}}
	for key := range meta {
		if name, ok := strings.CutPrefix(key, c.gguf); ok {
			c.values[name] = ggufValue(meta, key)
		}
	}
	if tokens, ok := meta.Strings("tokenizer.ggml.tokens"); ok && !c.has("vocab_size") {
		c.values["vocab_size"] = float64(len(tokens))
	}
	return c.describe(family)
}

// ggufValue gives a value the type that JSON would.
func ggufValue(meta weights.Metadata, key string) any {
	if n, ok := meta.Int(key); ok {
		return float64(n)
	}
	if x, ok := meta.Float(key); ok {
		return x
	}
	return meta[key]
}

// ggufKeys gives GGUF's name for a field of config.json, where it has another.
var ggufKeys = map[string]string{
	"hidden_size": "embedding_length", "n_embd": "embedding_length",
	"num_hidden_layers": "block_count", "n_layer": "block_count",
	"intermediate_size": "feed_forward_length", "n_inner": "feed_forward_length",
	"max_position_embeddings": "context_length", "n_positions": "context_length",
	"num_attention_heads": "attention.head_count", "n_head": "attention.head_count",
	"num_key_value_heads": "attention.head_count_kv",
	"head_dim":            "attention.key_length",
	"rms_norm_eps":        "attention.layer_norm_rms_epsilon",
	"layer_norm_epsilon":  "attention.layer_norm_epsilon",
	"num_local_experts":   "expert_count",

	"rope_theta":                       "rope.freq_base",
	"rope_type":                        "rope.scaling.type",
	"factor":                           "rope.scaling.factor",
	"original_max_position_embeddings": "rope.scaling.original_context_length",
	"beta_fast":                        "rope.scaling.yarn_beta_fast",
	"beta_slow":                        "rope.scaling.yarn_beta_slow",
	"attention_factor":                 "rope.scaling.yarn_attn_factor",
}

// config reads either kind of configuration by config.json's names. It keeps the first error and goes on
// with harmless values, so that a family's description needs no error handling.
type config struct {
	values map[string]any
	gguf   string // the prefix of a GGUF file's keys, or "" for config.json
	err    error
}

func (c *config) describe(family string) (*Spec, error) {
	describe, ok := families[family]
	if !ok {
		return nil, fmt.Errorf("model family %q is not supported; the supported ones are %s",
			family, strings.Join(slices.Sorted(maps.Keys(families)), ", "))
	}
	spec := describe(c)
	if c.err != nil {
		return nil, c.err
	}
	spec.Family = family
	if c.isGGUF() {
		spec.Prefixes, spec.Exhaustive = []string{""}, true
	}
	return spec, nil
}

func (c *config) isGGUF() bool { return c.gguf != "" }

func (c *config) key(name string) string {
	if key, ok := ggufKeys[name]; ok && c.isGGUF() {
		return key
	}
	return name
}

func (c *config) fail(name, format string, args ...any) {
	if c.err == nil {
		c.err = fmt.Errorf("the model's %s%s %s", c.gguf, c.key(name), fmt.Sprintf(format, args...))
	}
}

func (c *config) has(name string) bool { return c.values[c.key(name)] != nil }

// field returns a value of a given JSON type, or the fallback if it is missing or null.
func field[T any](c *config, name string, fallback T) T {
	value, ok := c.values[c.key(name)].(T)
	if ok {
		return value
	}
	if c.has(name) {
		c.fail(name, "has a value of the wrong kind: %.40q", fmt.Sprint(c.values[c.key(name)]))
	}
	return fallback
}

func (c *config) text(name, fallback string) string    { return field(c, name, fallback) }
func (c *config) flag(name string, fallback bool) bool { return field(c, name, fallback) }

// positive returns a finite number above zero. With a fallback of 0, it is required.
func (c *config) positive(name string, fallback float64) float64 {
	x := field(c, name, fallback)
	switch {
	case x > 1e-30 && x < 1e30:
		return x
	case c.has(name):
		c.fail(name, "must be a positive number, not %v", x)
	default:
		c.fail(name, "is missing")
	}
	return 1
}

// count returns a whole number from 1 to limit. With a fallback of 0, it is required.
func (c *config) count(name string, fallback, limit int) int {
	x := c.positive(name, float64(fallback))
	if x != math.Trunc(x) || x > float64(limit) {
		c.fail(name, "must be a whole number up to %d, not %v", limit, x)
		return 1
	}
	return int(x)
}

func (c *config) size(name string, fallback int) int { return c.count(name, fallback, maxSize) }

// require refuses a field that is set to anything but the one value that we implement.
func require[T comparable](c *config, name string, implemented T) {
	if value := field(c, name, implemented); value != implemented {
		c.fail(name, "is %v, and only %v is supported", value, implemented)
	}
}

func (c *config) activation(name, fallback string) Activation {
	switch value := c.text(name, fallback); value {
	case "silu", "swish":
		return SiLU
	case "gelu_new", "gelu_pytorch_tanh", "gelu_fast":
	default:
		c.fail(name, "%q is not supported", value)
	}
	return GELU
}
