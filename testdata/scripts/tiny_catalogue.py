"""The tiny fixtures of Llama and GPT-2, which cover file formats and weight types."""

from dataclasses import dataclass, field
from typing import Any

from tiny_model import TinyModel
from tiny_tokenizer import BEGIN_OF_TEXT, CHATML, END_OF_TEXT, IM_END, IM_START


@dataclass(frozen=True)
class Variant:
    """Another config.json for a model's weights. A change to None removes the field."""

    name: str
    base: TinyModel
    changes: dict[str, Any]


@dataclass(frozen=True)
class GGUFFile:
    """The converter's F16 file, quantised if weight_type or tensor_types say so."""

    name: str
    source: TinyModel | Variant
    weight_type: str = "F16"
    tensor_types: dict[str, str] = field(default_factory=dict)
    tensors_per_split: int = 0


def llama_shape(width: int, inner: int, layers: int, heads: int, kv_heads: int) -> dict[str, Any]:
    return {
        "hidden_size": width,
        "intermediate_size": inner,
        "num_hidden_layers": layers,
        "num_attention_heads": heads,
        "num_key_value_heads": kv_heads,
        "max_position_embeddings": 2048,
        "rms_norm_eps": 1e-5,
    }


LLAMA = TinyModel(
    "tiny-llama",
    "llama",
    "bfloat16",
    llama_shape(width=96, inner=160, layers=2, heads=6, kv_heads=2) | {"tie_word_embeddings": True},
    pre="smollm",
    bos=IM_START,
    eos=IM_END,
    chat_template=CHATML,
    printable=True,
)
LLAMA3 = TinyModel(
    "tiny-llama-f16-sharded",
    "llama",
    "float16",
    llama_shape(width=64, inner=96, layers=2, heads=4, kv_heads=2)
    | {
        "head_dim": 32,
        "attention_bias": True,
        "mlp_bias": True,
        # The short original context puts frequencies in each of the three bands.
        "rope_parameters": {
            "rope_type": "llama3",
            "rope_theta": 50000.0,
            "factor": 8.0,
            "low_freq_factor": 1.0,
            "high_freq_factor": 4.0,
            "original_max_position_embeddings": 256,
        },
    },
    pre="llama-bpe",
    bos=BEGIN_OF_TEXT,
    adds_bos=True,
    generation={
        "eos_token_id": [END_OF_TEXT, IM_END],
        "do_sample": True,
        "temperature": 0.6,
        "top_k": 20,
        "top_p": 0.9,
    },
    shard_size="110KB",
)
GPT2 = TinyModel(
    "tiny-gpt2",
    "gpt2",
    "float32",
    {"n_embd": 32, "n_layer": 2, "n_head": 2, "n_positions": 1024, "n_ctx": 1024},
    pre="gpt-2",
)
# K-quants need rows of 256 weights. Only the quantised file is kept.
WIDE_LLAMA = TinyModel(
    "wide-llama",
    "llama",
    "float16",
    llama_shape(width=256, inner=512, layers=1, heads=4, kv_heads=1),
    pre="smollm",
    bos=IM_START,
    eos=IM_END,
    chat_template=CHATML,
)

# In the spelling of transformers 4, which most published configs still have.
LINEAR = Variant(
    "tiny-llama-linear",
    LLAMA,
    {"rope_parameters": None, "rope_theta": 20000.0, "rope_scaling": {"type": "linear", "factor": 4.0}},
)
YARN = Variant(
    "tiny-llama-yarn",
    LLAMA,
    {
        "rope_parameters": {
            "rope_type": "yarn",
            "rope_theta": 10000.0,
            "factor": 4.0,
            "original_max_position_embeddings": 512,
        }
    },
)

MODELS = [LLAMA, LLAMA3, GPT2]
VARIANTS = [LINEAR, YARN]
GGUF_FILES = [
    GGUFFile("tiny-llama-f16", LLAMA),
    GGUFFile("tiny-llama-yarn-f16", YARN),
    GGUFFile("tiny-llama3-f16", LLAMA3, tensors_per_split=20),
    GGUFFile("tiny-gpt2-f16", GPT2),
    GGUFFile("tiny-llama-q8_0", LLAMA, "Q8_0"),
    GGUFFile("tiny-llama-q4_0", LLAMA, "Q4_0", {"token_embd": "Q8_0"}),
    GGUFFile(
        "tiny-llama-mixed",
        LLAMA,
        "Q8_0",
        {
            "token_embd": "Q5_1",
            "blk.0.attn_q": "Q4_0",
            "blk.0.attn_k": "F32",
            "blk.0.attn_v": "BF16",
            "blk.0.attn_output": "Q4_1",
            "blk.0.ffn_gate": "Q5_0",
            "blk.0.ffn_up": "IQ4_NL",
            "blk.1.attn_q": "Q5_1",
            "blk.1.attn_k": "F16",
            "blk.1.ffn_gate": "Q4_1",
            "blk.1.ffn_up": "Q4_0",
            "blk.1.ffn_down": "IQ4_NL",
        },
    ),
    GGUFFile(
        "wide-llama-mixed",
        WIDE_LLAMA,
        "Q4_K",
        {
            "token_embd": "Q3_K",
            "output": "Q6_K",
            "blk.0.attn_q": "Q5_K",
            "blk.0.attn_k": "Q4_K",
            "blk.0.attn_v": "Q6_K",
            "blk.0.attn_output": "IQ4_XS",
            "blk.0.ffn_gate": "Q2_K",
            "blk.0.ffn_up": "Q3_K",
            "blk.0.ffn_down": "Q4_K",
        },
    ),
]
