package arch

import (
	"cmp"
	"slices"
)

func lfm2(c *config) *Spec {
	d := lfm2Decoder(c.orDefaults(defaults{"hidden_size": 2560, "intermediate_size": 12288, "block_ffn_dim_multiplier": 1}))
	inner := d.size(d.either("block_ff_dim", "intermediate_size"), 0)
	if !d.isGGUF() && d.flag("block_auto_adjust_ff_dim", true) {
		if inner = max(1, 2*inner/3); d.has("block_ffn_dim_multiplier") {
			multiple := d.size("block_multiple_of", 256)
			inner = int(max(1, min(maxSize, d.positive("block_ffn_dim_multiplier", 0)*float64(inner))))
			inner = (inner + multiple - 1) / multiple * multiple
		}
	}
	return d.stack(func(b block) Layer {
		l := lfm2Layer(b)
		l.MLP = lfm2Names(b, "", b.gated("%s", "ffn_%s", inner, Absent))
		return l
	})
}

func lfm2MoE(c *config) *Spec {
	d := lfm2Decoder(c.orDefaults(defaults{
		"hidden_size": 2048, "intermediate_size": 7168,
		"moe_intermediate_size": 1792, "num_dense_layers": 2, "num_experts": 32, "num_experts_per_tok": 4,
	}))
	insist(d.config, "expert_gating_func", 2.0) // GGUF's number for sigmoids
	return d.stack(func(b block) Layer {
		l := lfm2Layer(b)
		if b.index < b.optionalCount("num_dense_layers", maxSize) {
			l.MLP = lfm2Names(b, "", b.mlp())
			return l
		}
		e := b.experts("feed_forward", "num_experts", "num_experts_per_tok")
		e.Expert = lfm2Names(b, "experts.*.", e.Expert)
		e.Sigmoid, e.Normalize, e.Epsilon = true, b.flag("norm_topk_prob", true), 1e-6
		e.Scale = float32(cmp.Or(b.optional("routed_scaling_factor"), 1))
		if b.flag("use_expert_bias", true) {
			e.Bias = b.selectionBias("feed_forward.expert_bias", e)
		}
		l.Experts = e
		return l
	})
}

func lfm2Decoder(c *config) *decoder {
	d := c.decoder(defaults{
		"vocab_size": 65536, "num_hidden_layers": 32, "num_attention_heads": 32, "num_key_value_heads": 8, "conv_L_cache": 3,
		"max_position_embeddings": 128000, "norm_eps": 1e-5, "rope_theta": 1e6, "tie_word_embeddings": true,
	})
	insist(d.config, "hidden_act", "silu")
	d.epsilonField, d.spec.FinalNorm.Name = "norm_eps", d.tensor("embedding_norm", "token_embd_norm")
	d.rotateWholeHeads(false)
	return d
}

// lfm2Names gives a network this family's names.
func lfm2Names(b block, module string, m MLP) MLP {
	module = "feed_forward." + module
	if !b.isGGUF() {
		m.Gate.Name, m.Up.Name, m.Down.Name = b.name(module+"w1", ""), b.name(module+"w3", ""), b.name(module+"w2", "")
	}
	return m
}

// lfm2Layer describes a layer without its feed-forward network.
func lfm2Layer(b block) Layer {
	const convolution = "conv"
	l, usual := Layer{MixerNorm: b.norm("operator_norm", "attn_norm"), MLPNorm: b.norm("ffn_norm", "ffn_norm")}, full
	if b.has("full_attn_idxs") && !slices.Contains(field[[]any](b.config, "full_attn_idxs", nil), any(float64(b.index))) ||
		b.isGGUF() && b.own("num_key_value_heads").value("num_key_value_heads") == 0.0 {
		usual = convolution
	}
	if b.kind(usual, full, convolution) == full {
		a := b.attention()
		a.Output.Name = b.name("self_attn.out_proj", "attn_output")
		a.QueryNorm, a.KeyNorm = b.norm("self_attn.q_layernorm", "attn_q_norm"), b.norm("self_attn.k_layernorm", "attn_k_norm")
		l.Attention = a
		return l
	}
	width, bias := b.spec.Width, b.bias("conv_bias")
	l.Convolution = &Convolution{
		Input:  b.linear("conv.in_proj", "shortconv.in_proj", 3*width, width, bias),
		Filter: b.linear("conv.conv", "shortconv.conv", width, b.count("conv_L_cache", 0, maxTaps), bias),
		Output: b.linear("conv.out_proj", "shortconv.out_proj", width, width, bias),
	}
	return l
}
