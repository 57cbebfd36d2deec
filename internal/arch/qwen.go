package arch

import "slices"

func qwenDefaults() defaults {
	return defaults{
		"vocab_size": 151936, "hidden_size": 4096, "intermediate_size": 22016, "num_hidden_layers": 32,
		"num_attention_heads": 32, "num_key_value_heads": 32, "max_position_embeddings": 32768, "rms_norm_eps": 1e-6,
		"sliding_window": 4096, "max_window_layers": 28,
	}
}

func qwen2(c *config) *Spec {
	d := c.decoder(qwenDefaults())
	if !d.isGGUF() {
		d.qkvBias = Required
	}
	d.rotateWholeHeads(false)
	return d.stack(qwenLayer)
}

func qwen3(c *config) *Spec {
	d := c.orDefaults(defaults{"head_dim": 128}).decoder(qwenDefaults())
	d.readAttentionBias("attention_bias")
	d.rotateWholeHeads(false)
	return d.stack(func(b block) Layer {
		l := qwenLayer(b)
		b.normed(l.Attention)
		return l
	})
}

func qwenLayer(b block) Layer {
	l, window := b.plain(), qwenWindow(b)
	if b.slides(window > 0 && b.index >= b.optionalCount("max_window_layers", maxSize)) {
		if l.Attention.Window = window; window == 0 {
			b.fail("layer_types", "has %s, but use_sliding_window or sliding_window is not set", sliding)
		}
	}
	return l
}

func qwenWindow(b block) int {
	if !b.flag("use_sliding_window", false) {
		return 0
	}
	return b.optionalCount("sliding_window", maxSize)
}

func qwen3MoE(c *config) *Spec {
	d := c.decoder(defaults{
		"vocab_size": 151936, "hidden_size": 2048, "intermediate_size": 6144, "num_hidden_layers": 24,
		"num_attention_heads": 32, "num_key_value_heads": 4, "max_position_embeddings": 32768, "rms_norm_eps": 1e-6,
		"sliding_window": 4096, "moe_intermediate_size": 768, "num_experts": 128, "num_experts_per_tok": 8, "norm_topk_prob": false,
	})
	d.readAttentionBias("attention_bias")
	d.rotateWholeHeads(false)
	dense := field[[]any](d.config, "mlp_only_layers", nil)
	return d.stack(func(b block) Layer {
		a := b.normed(b.attention())
		a.Window = qwenWindow(b)
		if slices.Contains(dense, any(float64(b.index))) || !b.endsPeriod("decoder_sparse_step", 1) {
			return b.around(a, b.mlp(), nil)
		}
		e := b.experts("mlp", b.either("num_local_experts", "num_experts"), "num_experts_per_tok")
		e.Normalize = b.flag("norm_topk_prob", b.isGGUF())
		return b.around(a, MLP{}, e)
	})
}
