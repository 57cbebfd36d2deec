package arch

func phi3(c *config) *Spec {
	d := c.decoder(defaults{
		"vocab_size": 32064, "hidden_size": 3072, "intermediate_size": 8192, "num_hidden_layers": 32,
		"num_attention_heads": 32, "max_position_embeddings": 4096, "original_max_position_embeddings": 4096, "rms_norm_eps": 1e-5,
	})
	s, fields := d.spec, d.ropeFields()
	dimensions, original := fields.rotated(d.headSize(), 1), fields.size("original_max_position_embeddings", s.Context)
	switch kind := fields.ropeType(); {
	case kind == "longrope" || kind == "su" || kind == "yarn" || d.has("rope.scaling.attn_factor"): // all mean LongRoPE here
		d.rotation = fields.longRope(dimensions, original, s.Context)
		if original < s.Context {
			s.Context, s.LongContext = original, s.Context
		}
	default:
		d.rotation = fields.rope(dimensions, s.Context)
	}
	return d.stack(func(b block) Layer {
		l, inner := b.plain(), b.innerSize()
		halves := b.linear("mlp.gate_up_proj", "ffn_up", 2*inner, s.Width, Absent).split(inner, inner)
		l.MLP.Gate, l.MLP.Up = halves[0], halves[1]
		l.Attention.Window = b.optionalCount("sliding_window", maxSize)
		return l
	})
}
