"""How published checkpoints differ from those that transformers saves."""

import torch

from family_model import Tensors

TEXT = "model.language_model."


def qwen35(tensors: Tensors) -> Tensors:
    """Keeps two vectors in F32, and adds the layer that drafts tokens, as a copy of the layer with attention."""
    layer = next(name for name in tensors if name.startswith(TEXT) and "self_attn" in name).partition("self_attn")[0]
    draft = {name.replace(layer, "mtp.layers.0."): -value for name, value in tensors.items() if name.startswith(layer)}
    norm = tensors[f"{TEXT}norm.weight"]
    for name in ("norm", "pre_fc_norm_embedding", "pre_fc_norm_hidden"):
        draft[f"mtp.{name}.weight"] = -norm
    draft["mtp.fc.weight"] = torch.outer(norm, norm.repeat(2))
    wide = {name: value.float() for name, value in tensors.items() if name.endswith(("A_log", "attn.norm.weight"))}
    return tensors | wide | draft


def gemma4(tensors: Tensors) -> Tensors:
    """Gives the layers that share keys and values projections of their own, which nothing must read."""
    idle = {}
    queries = {name: value for name, value in tensors.items() if name.endswith("q_norm.weight")}
    for name, norm in queries.items():
        attention = name.removesuffix("q_norm.weight")
        projection = tensors[f"{attention}q_proj.weight"][: len(norm)]
        for part, value in {"k_norm": -norm, "k_proj": -projection, "v_proj": 2 * projection}.items():
            idle[f"{attention}{part}.weight"] = value
    return idle | tensors


def stacked_experts(tensors: Tensors) -> Tensors:
    """Has two tensors for all of a layer's experts, with each expert's gate above its up projection."""
    kept = {name: value for name, value in tensors.items() if ".experts." not in name}
    for experts in (name.removesuffix("0.up_proj.weight") for name in tensors if name.endswith(".0.up_proj.weight")):
        count = sum(name.startswith(experts) for name in tensors) // 3
        gate, up, down = (
            torch.stack([tensors[f"{experts}{expert}.{part}_proj.weight"] for expert in range(count)])
            for part in ("gate", "up", "down")
        )
        kept |= {f"{experts}gate_up_proj": torch.cat([gate, up], dim=1), f"{experts}down_proj": down}
    return kept


def float_router_bias(tensors: Tensors) -> Tensors:
    return {name: value.float() if name.endswith("_bias") else value for name, value in tensors.items()}
