package arch

// The converter of these families reorders the rows of queries and keys, so that GGUF rotates neighbours.

func llama(c *config) *Spec {
	d := c.decoder(defaults{
		"vocab_size": 32000, "hidden_size": 4096, "intermediate_size": 11008, "num_hidden_layers": 32,
		"num_attention_heads": 32, "max_position_embeddings": 2048, "rms_norm_eps": 1e-6,
	})
	insist(d.config, "num_local_experts", 0.0)
	d.readAttentionBias("attention_bias")
	d.mlpBias = d.bias("mlp_bias")
	d.rotateWholeHeads(d.isGGUF())
	return d.stack(block.plain)
}

func smollm3(c *config) *Spec {
	d := c.decoder(defaults{
		"vocab_size": 128256, "hidden_size": 2048, "intermediate_size": 11008, "num_hidden_layers": 36,
		"num_attention_heads": 16, "num_key_value_heads": 4, "max_position_embeddings": 32768, "rms_norm_eps": 1e-6,
		"rope_theta": 2e6, "tie_word_embeddings": true,
	})
	d.readAttentionBias("attention_bias")
	d.mlpBias = d.bias("mlp_bias")
	d.rotateWholeHeads(d.isGGUF())
	return d.stack(func(b block) Layer {
		l, rotates := b.plain(), !b.endsPeriod("no_rope_layer_interval", 4)
		if entry := b.own("no_rope_layers").value("no_rope_layers"); entry != nil {
			rotates = entry != false && entry != 0.0 // the list says the opposite of its name
		}
		if !rotates {
			l.Attention.Rope = nil
		}
		if b.slides(!rotates && b.flag("use_sliding_window", false) && b.has("sliding_window")) {
			l.Attention.Window = b.size("sliding_window", 0)
		}
		return l
	})
}

func granite(c *config) *Spec {
	d := c.decoder(defaults{
		"vocab_size": 32000, "hidden_size": 4096, "intermediate_size": 11008, "num_hidden_layers": 32,
		"num_attention_heads": 32, "max_position_embeddings": 2048, "rms_norm_eps": 1e-6, "attention_multiplier": 1,
	})
	insist(d.config, "rope.scaling.finetuned", true) // false is how GGUF says that nothing rotates
	d.readAttentionBias("attention_bias")
	d.mlpBias = d.bias("mlp_bias")
	d.rotateWholeHeads(d.isGGUF())
	d.spec.EmbeddingScale = float32(d.positive("embedding_multiplier", 1))
	d.spec.Head.Scale = float32(1 / d.positive("logits_scaling", 1))
	residual := float32(d.positive("residual_multiplier", 1))
	return d.stack(func(b block) Layer {
		l := b.plain()
		l.Attention.Scale = float32(b.positive("attention_multiplier", float64(l.Attention.Scale)))
		l.Attention.Output.Scale, l.MLP.Down.Scale = residual, residual
		return l
	})
}
