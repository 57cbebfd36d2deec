package arch

func ernie(c *config) *Spec {
	return ernieDecoder(c.orDefaults(defaults{
		"hidden_size": 1024, "intermediate_size": 3072, "num_hidden_layers": 18,
		"num_attention_heads": 16, "num_key_value_heads": 2, "head_dim": 128,
	})).stack(block.plain)
}

func ernieDecoder(c *config) *decoder {
	d := c.decoder(defaults{
		"vocab_size": 103424, "max_position_embeddings": 131072, "rms_norm_eps": 1e-5, "rope_theta": 5e5, "tie_word_embeddings": true,
	})
	d.readAttentionBias("use_bias")
	d.mlpBias = d.bias("use_bias")
	d.rotateWholeHeads(true)
	return d
}

func ernieMoE(c *config) *Spec {
	d := ernieDecoder(c.orDefaults(defaults{
		"hidden_size": 2560, "intermediate_size": 12288, "num_hidden_layers": 28, "num_attention_heads": 20, "num_key_value_heads": 4,
		"moe_intermediate_size": 1536, "moe_num_experts": 64, "moe_k": 6, "moe_num_shared_experts": 2, "moe_layer_start_index": 1,
	}))
	insist(d.config, "use_bias", false) // which here gives the head a bias too
	first, last := d.optionalCount("moe_layer_start_index", maxSize), field(d.config, "moe_layer_end_index", -1.0)
	return d.stack(func(b block) Layer {
		if b.index < first || last != -1 && float64(b.index) > last || !b.endsPeriod("moe_layer_interval", 1) {
			return b.plain()
		}
		e := b.experts("mlp", b.either("num_experts", "moe_num_experts"), b.either("num_experts_per_tok", "moe_k"))
		e.Floor = float32(b.positive("moe_norm_min", 1e-12))
		e.Bias = b.selectionBias("mlp.moe_statics.e_score_correction_bias", e).
			or(b.selectionBias("mlp.gate.moe_statics.e_score_correction_bias", e))
		shared := b.optionalCount("moe_num_shared_experts", maxExperts) * e.Expert.Up.Rows
		if b.isGGUF() && !b.has("moe_num_shared_experts") { // older files
			shared = b.optionalCount("shared_expert_intermediate_size", maxSize)
		}
		if shared > 0 {
			e.Shared = b.gated("mlp.shared_experts.%s_proj", "ffn_%s_shexp", shared, Absent)
		}
		return b.around(b.attention(), MLP{}, e)
	})
}
