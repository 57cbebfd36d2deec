package arch

import (
	"errors"
	"strings"

	"github.com/verbatim/verbatim/internal/weights"
)

// ggufKeys gives GGUF's name for a field of config.json, where it has another.
var ggufKeys = map[string]string{
	"hidden_size": "embedding_length", "n_embd": "embedding_length",
	"num_hidden_layers": "block_count", "n_layer": "block_count",
	"intermediate_size": "feed_forward_length", "n_inner": "feed_forward_length",
	"max_position_embeddings": "context_length", "n_positions": "context_length",
	"num_attention_heads": "attention.head_count", "n_head": "attention.head_count",
	"rms_norm_eps": "attention.layer_norm_rms_epsilon", "norm_eps": "attention.layer_norm_rms_epsilon",
	"layer_norm_epsilon":     "attention.layer_norm_epsilon",
	"num_key_value_heads":    "attention.head_count_kv",
	"head_dim":               "attention.key_length",
	"is_causal":              "attention.causal",
	"sliding_window":         "attention.sliding_window",
	"sliding_window_pattern": "attention.sliding_window_pattern",
	"no_rope_layers":         "attention.rope_pattern",
	"num_kv_shared_layers":   "attention.shared_kv_layers",

	"attention_multiplier": "attention.scale", "embedding_multiplier": "embedding_scale",
	"residual_multiplier": "residual_scale", "logits_scaling": "logit_scale",
	"hidden_size_per_layer_input": "embedding_length_per_layer_input",

	"num_experts": "expert_count", "num_local_experts": "expert_count", "moe_num_experts": "expert_count",
	"num_experts_per_tok": "expert_used_count", "moe_k": "expert_used_count",
	"num_dense_layers": "leading_dense_block_count", "moe_layer_start_index": "leading_dense_block_count",
	"moe_layer_interval":              "interleave_moe_layer_step",
	"moe_intermediate_size":           "expert_feed_forward_length",
	"moe_num_shared_experts":          "expert_shared_count",
	"shared_expert_intermediate_size": "expert_shared_feed_forward_length",
	"norm_topk_prob":                  "expert_weights_norm",
	"routed_scaling_factor":           "expert_weights_scale",

	"conv_L_cache":           "shortconv.l_cache",
	"linear_conv_kernel_dim": "ssm.conv_kernel",
	"linear_key_head_dim":    "ssm.state_size",
	"linear_num_key_heads":   "ssm.group_count",
	"linear_num_value_heads": "ssm.time_step_rank",

	"rope_theta":                       "rope.freq_base",
	"rope_local_base_freq":             "rope.freq_base_swa",
	"rope_type":                        "rope.scaling.type",
	"factor":                           "rope.scaling.factor",
	"original_max_position_embeddings": "rope.scaling.original_context_length",
	"beta_fast":                        "rope.scaling.yarn_beta_fast",
	"beta_slow":                        "rope.scaling.yarn_beta_slow",
	"attention_factor":                 "rope.scaling.yarn_attn_factor",
	"truncate":                         "rope.scaling.yarn_truncate",
	"mscale_all_dim":                   "rope.scaling.yarn_log_multiplier",
	"llama_4_scaling_beta":             "attention.temperature_scale",
}

// ggufFeatures are the keys that change a result, each with the value besides 0 that does not.
var ggufFeatures = []struct {
	key     string
	neutral float64
}{
	{"expert_count", 0}, {"expert_group_count", 1}, {"expert_weights_scale", 1}, {"expert_gating_func", 1},
	{"embedding_scale", 1}, {"residual_scale", 1}, {"logit_scale", 1},
	{"attn_logit_softcapping", 0}, {"final_logit_softcapping", 0},
	{"attention.scale", 0}, {"attention.sliding_window", 0}, {"attention.temperature_scale", 0},
	{"attention.max_alibi_bias", 0}, {"attention.clamp_kqv", 0}, {"attention.shared_kv_layers", 0},
	{"rope.scale_linear", 1}, {"rope.scaling.alpha", 1}, {"rope.scaling.yarn_ext_factor", 1},
	{"rope.local.freq_base", 10000}, {"rope.scaling.beta_fast", 32}, {"rope.scaling.beta_slow", 1}, // Ollama's spellings
	{"nextn_predict_layers", 0}, {"realtime_delay_tokens", 0}, {"decision.block_count", 0},
	{"pooling_type", 0}, {"embedding_length_out", 0},
}

func ggufConfig(family string, meta weights.Metadata) *config {
	c := newConfig(family + ".")
	for key, value := range meta {
		if name, ok := strings.CutPrefix(key, c.gguf); ok {
			c.values[name] = asJSON(value)
		}
	}
	if tokens, ok := meta.Strings("tokenizer.ggml.tokens"); ok && !c.has("vocab_size") {
		c.values["vocab_size"] = float64(len(tokens))
	}
	return c
}

// asJSON gives a value the type that JSON would. No list that we read is longer than the layers.
func asJSON(value any) any {
	switch v := value.(type) {
	case int:
		return float64(v)
	case []int:
		return listAsJSON(v)
	case []bool:
		return listAsJSON(v)
	}
	return value
}

func listAsJSON[T any](values []T) (list []any) {
	for _, value := range values[:min(len(values), maxLayers+1)] {
		list = append(list, asJSON(value))
	}
	return list
}

// refuseUnread refuses a feature that the family's description has not looked at.
func (c *config) refuseUnread(meta weights.Metadata) {
	for _, f := range ggufFeatures {
		if value := c.values[f.key]; !c.read[f.key] && value != nil && value != 0.0 && value != f.neutral {
			c.fail(f.key, "is %.40s, which is not supported", show(value))
		}
	}
	if _, rotated := meta["prism.hadamard.version"]; rotated && c.err == nil {
		c.err = errors.New("the model's prism.hadamard weights are not supported; use another GGUF file of it")
	}
}
