"""The metadata and tensor shapes of published models, as llama.cpp's converter names them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

Tensors = dict[str, tuple[int, ...]]  # outermost first
Metadata = dict[str, int | float | list[int]]

DELTA_HEADS, DELTA_HEAD_SIZE, DELTA_TAPS, ATTENTION_PERIOD = 16, 128, 4, 4
EXPERTS, EXPERTS_USED, EXPERT_INNER = 128, 8, 768


@dataclass(frozen=True)
class Shape:
    """A model whose head is its embedding."""

    architecture: str
    layer: Callable[["Shape", int], Tensors]
    tokenizer: Literal["qwen2", "qwen35", "sentencepiece", "smollm"]
    vocabulary: int
    layers: int
    width: int
    inner: int
    heads: int
    kv_heads: int
    head_size: int
    context: int
    rope_base: float = 1e6
    epsilon: float = 1e-6
    more: Metadata = field(default_factory=dict)

    def metadata(self) -> Metadata:
        return {
            "block_count": self.layers,
            "context_length": self.context,
            "embedding_length": self.width,
            "feed_forward_length": self.inner,
            "attention.head_count": self.heads,
            "attention.head_count_kv": self.kv_heads,
            "attention.key_length": self.head_size,
            "attention.value_length": self.head_size,
            "attention.layer_norm_rms_epsilon": self.epsilon,
            "rope.freq_base": self.rope_base,
            **self.more,
        }

    def tensors(self) -> Tensors:
        tensors: Tensors = {"token_embd.weight": (self.vocabulary, self.width), "output_norm.weight": (self.width,)}
        for index in range(self.layers):
            tensors |= {f"blk.{index}.{name}": size for name, size in self.layer(self, index).items()}
        return tensors


def norms(size: int, *names: str) -> Tensors:
    return {f"{name}_norm.weight": (size,) for name in names}


def attention(s: Shape, gated: bool = False) -> Tensors:
    return {
        "attn_q.weight": (s.heads * s.head_size * (2 if gated else 1), s.width),
        "attn_k.weight": (s.kv_heads * s.head_size, s.width),
        "attn_v.weight": (s.kv_heads * s.head_size, s.width),
        "attn_output.weight": (s.width, s.heads * s.head_size),
    }


def feed_forward(s: Shape) -> Tensors:
    wide = (s.inner, s.width)
    return {"ffn_gate.weight": wide, "ffn_up.weight": wide, "ffn_down.weight": (s.width, s.inner)}


def llama(s: Shape, _index: int) -> Tensors:
    return norms(s.width, "attn", "ffn") | attention(s) | feed_forward(s)


def qwen3(s: Shape, index: int) -> Tensors:
    return llama(s, index) | norms(s.head_size, "attn_q", "attn_k")


def qwen3_moe(s: Shape, index: int) -> Tensors:
    common = {name: size for name, size in qwen3(s, index).items() if name not in feed_forward(s)}
    wide = (EXPERTS, EXPERT_INNER, s.width)
    return common | {
        "ffn_gate_inp.weight": (EXPERTS, s.width),
        "ffn_gate_exps.weight": wide,
        "ffn_up_exps.weight": wide,
        "ffn_down_exps.weight": (EXPERTS, s.width, EXPERT_INNER),
    }


def gemma3(s: Shape, index: int) -> Tensors:
    return qwen3(s, index) | norms(s.width, "post_attention", "post_ffw")


def qwen35(s: Shape, index: int) -> Tensors:
    common = norms(s.width, "attn", "post_attention") | feed_forward(s)
    if (index + 1) % ATTENTION_PERIOD == 0:
        return common | attention(s, gated=True) | norms(s.head_size, "attn_q", "attn_k")
    values = DELTA_HEADS * DELTA_HEAD_SIZE
    return common | {
        "attn_qkv_gate.weight": (4 * values, s.width),
        "ssm_beta_alpha.weight": (2 * DELTA_HEADS, s.width),
        "ssm_conv1d.weight": (3 * values, DELTA_TAPS),
        "ssm_a": (DELTA_HEADS,),
        "ssm_dt.bias": (DELTA_HEADS,),
        "ssm_norm.weight": (DELTA_HEAD_SIZE,),
        "ssm_out.weight": (s.width, values),
    }


GEMMA3: Metadata = {"attention.sliding_window": 512, "rope.freq_base_swa": 1e4}
QWEN3_MOE: Metadata = {
    "expert_count": EXPERTS,
    "expert_used_count": EXPERTS_USED,
    "expert_feed_forward_length": EXPERT_INNER,
}
QWEN35: Metadata = {
    "full_attention_interval": ATTENTION_PERIOD,
    "rope.dimension_count": 64,
    "rope.dimension_sections": [11, 11, 10, 0],
    "ssm.conv_kernel": DELTA_TAPS,
    "ssm.state_size": DELTA_HEAD_SIZE,
    "ssm.group_count": DELTA_HEADS,
    "ssm.time_step_rank": DELTA_HEADS,
    "ssm.inner_size": DELTA_HEADS * DELTA_HEAD_SIZE,
}
SHAPES = {
    "qwen3-0.6b": Shape("qwen3", qwen3, "qwen2", 151936, 28, 1024, 3072, 16, 8, 128, 40960),
    "qwen3-4b": Shape("qwen3", qwen3, "qwen2", 151936, 36, 2560, 9728, 32, 8, 128, 40960),
    # A quarter of Qwen3-30B-A3B's layers.
    "qwen3-moe-8b": Shape("qwen3moe", qwen3_moe, "qwen2", 151936, 12, 2048, 6144, 32, 4, 128, 40960, more=QWEN3_MOE),
    "gemma3-1b": Shape("gemma3", gemma3, "sentencepiece", 262144, 26, 1152, 6912, 4, 1, 256, 32768, more=GEMMA3),
    "qwen35-0.8b": Shape("qwen35", qwen35, "qwen35", 248320, 24, 1024, 3584, 8, 2, 256, 262144, 1e7, more=QWEN35),
    # Llama 3.2 1B's layers, with SmolLM2's vocabulary.
    "llama-1b": Shape("llama", llama, "smollm", 49152, 16, 2048, 8192, 32, 8, 64, 32768, 1e5, 1e-5),
    # Llama 3's shapes, with a made-up vocabulary that needs no download. The small one is for trying scripts.
    "llama3-1b": Shape("llama", llama, "qwen2", 128256, 16, 2048, 8192, 32, 8, 64, 8192, 5e5, 1e-5),
    "llama3-8b": Shape("llama", llama, "qwen2", 128256, 32, 4096, 14336, 32, 8, 128, 8192, 5e5, 1e-5),
    "llama3-small": Shape("llama", llama, "qwen2", 1024, 2, 256, 512, 4, 2, 64, 8192, 5e5, 1e-5),
}
