"""A tiny model of each family beyond Llama and GPT-2. Unless respelled, fields are named as on the hub."""

from dataclasses import dataclass, field
from typing import Any

import family_layouts
from family_model import FamilyModel
from tiny_tokenizer import VOCABULARY_SIZE

# Prompts, in characters. A long one goes right round the ring of pages that holds a window.
SHORT, LONG = 330, 900


@dataclass(frozen=True)
class Run:
    """One reference: a model, perhaps with other fields in its config.json or a longer context."""

    name: str
    model: FamilyModel
    changes: dict[str, Any] = field(default_factory=dict)
    prompt_characters: int = SHORT
    max_seq_length: int = 0


SLIDING, FULL, LINEAR, CONV = "sliding_attention", "full_attention", "linear_attention", "conv"


def shape(layers: int = 2, inner: int = 32, heads: int = 4, kv_heads: int = 2, **fields: object) -> dict[str, Any]:
    return {
        "hidden_size": 32,
        "intermediate_size": inner,
        "num_hidden_layers": layers,
        "num_attention_heads": heads,
        "num_key_value_heads": kv_heads,
        "max_position_embeddings": 2048,
        "tie_word_embeddings": True,
        **fields,
    }


# Large enough for a default in its place to show.
EPSILON: dict[str, Any] = {"rms_norm_eps": 1e-3}
QWEN: dict[str, Any] = EPSILON | {
    "rope_theta": 1e6,
    "rope_scaling": None,
    "use_sliding_window": False,
    "max_window_layers": 1,
}
GEMMA3: dict[str, Any] = EPSILON | {"head_dim": 16, "rope_scaling": {"rope_type": "linear", "factor": 8.0}}
GEMMA4: dict[str, Any] = EPSILON | {
    "head_dim": 16,
    "global_head_dim": 32,
    "final_logit_softcapping": 6.0,
    "rope_parameters": {
        FULL: {"rope_type": "proportional", "partial_rotary_factor": 0.25, "rope_theta": 1e5},
        SLIDING: {"rope_type": "default", "rope_theta": 500.0},
    },
}
# Gemma 4 does not scale its attention scores: small norms do it.
GEMMA4_GAINS = {"k_norm.weight": 0.4}
QWEN35: dict[str, Any] = EPSILON | {
    "head_dim": 32,
    "attn_output_gate": True,
    "linear_conv_kernel_dim": 4,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 4,
    "linear_key_head_dim": 16,
    "linear_value_head_dim": 16,
    "rope_parameters": {
        "rope_type": "default",
        "rope_theta": 1e4,
        "partial_rotary_factor": 0.25,
        "mrope_interleaved": True,
        "mrope_section": [2, 1, 1],
    },
}
LFM2: dict[str, Any] = {"norm_eps": 1e-3, "rope_theta": 1e5, "conv_L_cache": 3, "conv_bias": False}
EXPERTS: dict[str, Any] = {"moe_intermediate_size": 32, "num_experts": 4, "num_experts_per_tok": 2}
VISION = {"hidden_size": 8, "intermediate_size": 8, "patch_size": 2}
TOWER = VISION | {"num_hidden_layers": 1, "num_attention_heads": 1, "image_size": 4}
QWEN_TOWER = VISION | {"depth": 1, "num_heads": 1, "out_hidden_size": 32, "num_position_embeddings": 4}

MISTRAL = FamilyModel(
    "mistral",
    "mistral",
    shape(**EPSILON, rope_theta=1e6, sliding_window=None, tie_word_embeddings=False),
    "sentencepiece",
)
PHI3 = FamilyModel(
    "phi3",
    "phi3",
    shape(
        **EPSILON,
        inner=64,
        heads=2,
        kv_heads=1,
        sliding_window=70,
        rope_theta=1e4,
        partial_rotary_factor=0.75,
        original_max_position_embeddings=128,
        rope_scaling={
            "type": "longrope",
            "short_factor": [1 + 0.25 * pair for pair in range(6)],
            "long_factor": [1 + 1.5 * pair for pair in range(6)],
        },
    ),
)
MODELS = [
    # Published Qwen2.5 configs name a window and leave it switched off.
    FamilyModel("qwen2", "qwen2", shape(**QWEN, sliding_window=21)),
    FamilyModel("qwen3", "qwen3", shape(inner=64, **QWEN, sliding_window=None, head_dim=16)),
    # GGUF records neither the period of six layers nor the scalar, so the twin needs the usual ones.
    FamilyModel(
        "gemma3_text",
        "gemma3_text",
        shape(6, 32, 2, 1, **GEMMA3, sliding_window=37, sliding_window_pattern=6, query_pre_attn_scalar=16)
        | {"rope_theta": 1e5, "rope_local_base_freq": 1e4},
        "sentencepiece",
    ),
    FamilyModel(
        "gemma3",
        "gemma3",
        {
            "text_config": shape(**GEMMA3, sliding_window=21, sliding_window_pattern=2, query_pre_attn_scalar=24)
            | {"model_type": "gemma3_text", "rope_local_base_freq": 500.0},
            "vision_config": TOWER | {"model_type": "siglip_vision_model", "vision_use_head": False},
            "mm_tokens_per_image": 4,
        },
        "sentencepiece",
        twin=False,
    ),
    FamilyModel("ernie4_5", "ernie4_5", shape(**EPSILON, head_dim=16, rope_theta=5e5, use_bias=False), "sentencepiece"),
    FamilyModel(
        "smollm3",
        "smollm3",
        shape(4, 32, **EPSILON, rope_theta=5e6, no_rope_layers=[1, 1, 1, 0], no_rope_layer_interval=4),
        gains={"q_proj.weight": 0.5},  # four layers of sharp attention would magnify the rounding of an F16 cache
    ),
    FamilyModel(
        "granite",
        "granite",
        shape(**EPSILON, rope_theta=1e7, embedding_multiplier=3.0, attention_multiplier=0.2)
        | {"residual_multiplier": 0.6, "logits_scaling": 1.5},
    ),
    FamilyModel(
        "lfm2",
        "lfm2",
        shape(3, 80, **LFM2, full_attn_idxs=[1], block_ff_dim=80, block_multiple_of=32)
        | {"block_auto_adjust_ff_dim": True, "block_ffn_dim_multiplier": 1.0},
        "llama-bpe",
    ),
    FamilyModel(
        "qwen3_5_text",
        "qwen3_5_text",
        shape(3, 32, 2, 1, **QWEN35, layer_types=[LINEAR, FULL, LINEAR]),
        respelled=True,
    ),
    FamilyModel(
        "qwen3_5",
        "qwen3_5",
        {
            "text_config": shape(2, 32, 2, 1, **QWEN35, layer_types=[LINEAR, FULL], full_attention_interval=2)
            | {"model_type": "qwen3_5_text", "mtp_num_hidden_layers": 1},
            "vision_config": QWEN_TOWER | {"model_type": "qwen3_5"},
            "tie_word_embeddings": True,
        },
        publish=family_layouts.qwen35,
    ),
    # The small models' features, then the large ones'.
    FamilyModel(
        "gemma4",
        "gemma4",
        {
            "text_config": shape(5, 32, 2, 1, **GEMMA4, layer_types=[SLIDING, SLIDING, FULL, SLIDING, FULL])
            | {"model_type": "gemma4_text", "sliding_window": 21, "num_kv_shared_layers": 2}
            | {"use_double_wide_mlp": True, "hidden_size_per_layer_input": 8}
            | {"vocab_size_per_layer_input": VOCABULARY_SIZE},
            "tie_word_embeddings": True,
        },
        "sentencepiece",
        gains=GEMMA4_GAINS,
        publish=family_layouts.gemma4,
    ),
    FamilyModel(
        "gemma4_text",
        "gemma4_text",
        shape(2, 32, **GEMMA4, layer_types=[SLIDING, FULL], sliding_window=32, hidden_size_per_layer_input=0)
        | {"attention_k_eq_v": True, "num_global_key_value_heads": 1},
        "sentencepiece",
        respelled=True,
        gains=GEMMA4_GAINS,
    ),
    FamilyModel(
        "ministral3",
        "mistral3",
        {
            "text_config": shape(**EPSILON, model_type="ministral3", head_dim=16, sliding_window=None)
            | {
                "rope_parameters": {
                    "rope_type": "yarn",
                    "type": "yarn",
                    "rope_theta": 1e4,
                    "factor": 64.0,
                    "original_max_position_embeddings": 32,
                    "beta_fast": 32.0,
                    "beta_slow": 1.0,
                    "mscale": 1.0,
                    "mscale_all_dim": 1.0,
                    "llama_4_scaling_beta": 0.3,
                }
            },
            "vision_config": TOWER | {"model_type": "pixtral", "head_dim": 8},
        },
        "llama-bpe",
    ),
    FamilyModel(
        "qwen3_moe",
        "qwen3_moe",
        shape(**QWEN, **EXPERTS, head_dim=16, norm_topk_prob=True, decoder_sparse_step=1, mlp_only_layers=[]),
    ),
    FamilyModel(
        "qwen3_5_moe",
        "qwen3_5_moe",
        {
            "text_config": shape(2, 32, 2, 1, **QWEN35, **EXPERTS, layer_types=[LINEAR, FULL])
            | {"model_type": "qwen3_5_moe_text", "shared_expert_intermediate_size": 64, "tie_word_embeddings": False},
            "vision_config": QWEN_TOWER | {"model_type": "qwen3_5_moe"},
            "tie_word_embeddings": False,
        },
        publish=family_layouts.stacked_experts,
    ),
    FamilyModel(
        "ernie4_5_moe",
        "ernie4_5_moe",
        shape(inner=96, **EPSILON, rope_theta=5e5, moe_intermediate_size=32, moe_num_experts=5, moe_k=2)
        | {"moe_num_shared_experts": 2, "moe_layer_start_index": 1, "moe_layer_interval": 1},
        "sentencepiece",
        gains={"e_score_correction_bias": 0.3},
        publish=family_layouts.float_router_bias,
    ),
    FamilyModel(
        "lfm2_moe",
        "lfm2_moe",
        shape(3, **LFM2, **EXPERTS, layer_types=[CONV, FULL, CONV], num_dense_layers=1)
        | {"use_expert_bias": True, "norm_topk_prob": True, "routed_scaling_factor": 1.0},
        "llama-bpe",
        gains={"expert_bias": 0.5},
        publish=family_layouts.float_router_bias,
    ),
]

RUNS = [
    *(
        Run(model.name, model, prompt_characters=LONG if model.name in ("gemma3_text", "gemma4") else SHORT)
        for model in MODELS
    ),
    Run("mistral", MISTRAL),
    Run("mistral-window", MISTRAL, {"sliding_window": 45}, LONG),  # GGUF does not record the window
    # transformers takes LongRoPE's long factors once a sequence is longer than the original context.
    Run("phi3", PHI3, prompt_characters=200),
    Run("phi3-long", PHI3, max_seq_length=1024),
]
