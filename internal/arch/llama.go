package arch

import "math"

func llama(c *config) *Spec {
	require(c, "num_local_experts", 0.0)
	width, inner := c.size("hidden_size", 0), c.size("intermediate_size", 0)
	heads := c.size("num_attention_heads", 0)
	kvHeads, headSize := c.size("num_key_value_heads", heads), c.count("head_dim", width/heads, maxHeadSize)
	if heads%kvHeads != 0 {
		c.fail("num_key_value_heads", "(%d) does not divide its %d attention heads", kvHeads, heads)
	}
	epsilon := float32(c.positive("rms_norm_eps", 1e-6))

	s := &Spec{Vocab: c.size("vocab_size", 0), Context: c.size("max_position_embeddings", 2048), Width: width}
	s.Prefixes = []string{"model.", ""}
	s.Embedding = Linear{Name: c.tensor("embed_tokens", "token_embd"), Rows: s.Vocab, Columns: width}
	s.FinalNorm = Norm{Name: c.tensor("norm", "output_norm"), Epsilon: epsilon}
	s.Head = c.head(s.Embedding, false)

	rope := c.rope(headSize, s.Context)
	rope.Neighbours = c.isGGUF() // its converter reorders the rows of queries and keys
	attentionBias, mlpBias := c.bias("attention_bias"), c.bias("mlp_bias")
	for i := range c.count("num_hidden_layers", 0, maxLayers) {
		name := c.layerNames("layers", i)
		s.Layers = append(s.Layers, Layer{
			AttentionNorm: Norm{Name: name("input_layernorm", "attn_norm"), Epsilon: epsilon},
			Attention: Attention{
				Query:  Linear{Name: name("self_attn.q_proj", "attn_q"), Rows: heads * headSize, Columns: width, Bias: attentionBias},
				Key:    Linear{Name: name("self_attn.k_proj", "attn_k"), Rows: kvHeads * headSize, Columns: width, Bias: attentionBias},
				Value:  Linear{Name: name("self_attn.v_proj", "attn_v"), Rows: kvHeads * headSize, Columns: width, Bias: attentionBias},
				Output: Linear{Name: name("self_attn.o_proj", "attn_output"), Rows: width, Columns: heads * headSize, Bias: attentionBias},
				Heads:  heads, KVHeads: kvHeads, HeadSize: headSize, Scale: inverseRoot(headSize), Rope: rope,
			},
			MLPNorm: Norm{Name: name("post_attention_layernorm", "ffn_norm"), Epsilon: epsilon},
			MLP: MLP{
				Gate:       Linear{Name: name("mlp.gate_proj", "ffn_gate"), Rows: inner, Columns: width, Bias: mlpBias},
				Up:         Linear{Name: name("mlp.up_proj", "ffn_up"), Rows: inner, Columns: width, Bias: mlpBias},
				Down:       Linear{Name: name("mlp.down_proj", "ffn_down"), Rows: width, Columns: inner, Bias: mlpBias},
				Activation: c.activation("hidden_act", "silu"),
			},
		})
	}
	return s
}

func inverseRoot(n int) float32 { return float32(1 / math.Sqrt(float64(n))) }
