"""Records what transformers' logits processors make of seeded logits, for the sampling package's tests.

transformers has no presence or frequency penalty, so those follow OpenAI's formula in numpy. The draws follow
docs/sampling.md, over transformers' probabilities.
"""

import hashlib
import itertools
import json
import struct
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

OUTPUT = Path(__file__).resolve().parents[2] / "sampling" / "testdata" / "transformers.json"
VOCABULARY = 300
PROMPT = [7, 291, 7, 40, 0, 133, 258, 64]
SAMPLE = 2
STEPS = 24
ALTERNATIVES = 8

Settings = dict[str, Any]


def make_rows() -> dict[str, torch.Tensor]:
    """No two logits are equal: on a tie, transformers' top-k keeps more than k."""
    random = np.random.default_rng(1)
    peaked = random.normal(0, 2.5, VOCABULARY)
    peaked[[7, 40, 100, 258, 299]] = [9.5, 8.25, 9.0, 7.5, 8.75]
    rows = {"peaked": peaked, "flat": random.normal(0, 0.5, VOCABULARY), "negative": peaked[::-1] - 110}
    rounded = {name: torch.tensor(row.round(5)).float() for name, row in rows.items()}
    assert all(len(set(row.tolist())) == VOCABULARY for row in rounded.values())
    return rounded


def make_settings() -> list[Settings]:
    filters = {"top_k": 12, "top_p": 0.8, "min_p": 0.3}
    penalties: Settings = {
        "repetition_penalty": 1.3,
        "presence_penalty": 0.7,
        "frequency_penalty": 0.4,
        "logit_bias": {7: -2.5, 12: 6.0, 258: 1.25},
    }
    settings: list[Settings] = [{"temperature": temperature} for temperature in (0.3, 1.0, 2.5)]
    settings += [{"temperature": 0.8, name: value} for name, value in (filters | penalties).items()]
    settings += [{"temperature": 0.8, "repetition_penalty": 0.8, "presence_penalty": -0.5, "frequency_penalty": -0.1}]
    settings += [{"temperature": 0.0} | penalties]
    for order in itertools.permutations(["top-k", "top-p", "min-p"]):
        settings += [{"temperature": 1.5, "filter_order": list(order)} | filters]
    return [*settings, settings[-1] | penalties]


def penalize(row: torch.Tensor, settings: Settings, output: list[int]) -> torch.Tensor:
    ids, scores = torch.tensor([PROMPT + output]), row[None]
    if "logit_bias" in settings:
        biases = {(token,): bias for token, bias in settings["logit_bias"].items()}
        scores = transformers.SequenceBiasLogitsProcessor(biases)(ids, scores)
    if "repetition_penalty" in settings:
        scores = transformers.RepetitionPenaltyLogitsProcessor(settings["repetition_penalty"])(ids, scores)
    counts = np.bincount(np.array(output, dtype=int), minlength=VOCABULARY)
    frequency, presence = settings.get("frequency_penalty", 0), settings.get("presence_penalty", 0)
    return scores.double() - torch.tensor(counts * frequency + (counts > 0) * presence)


def probabilities(scores: torch.Tensor, settings: Settings) -> torch.Tensor:
    warpers = {
        "top_k": transformers.TopKLogitsWarper,
        "top_p": transformers.TopPLogitsWarper,
        "min_p": transformers.MinPLogitsWarper,
    }
    scores = transformers.TemperatureLogitsWarper(settings["temperature"])(None, scores)
    for name in (name.replace("-", "_") for name in settings.get("filter_order", warpers)):
        if name in settings:
            scores = warpers[name](settings[name])(None, scores)
    return scores[0].softmax(-1)


def draw(seed: int, position: int) -> float:
    key = hashlib.sha256(struct.pack(f"<QQ{len(PROMPT)}I", seed, SAMPLE, *PROMPT)).digest()
    return int.from_bytes(hashlib.sha256(key + struct.pack("<Q", position)).digest()[:8], "little") / 2**64


def record_case(name: str, row: torch.Tensor, settings: Settings) -> dict[str, Any]:
    """Picks from one row again and again, then describes the distribution of the next pick."""
    case: dict[str, Any] = {"row": name, "options": settings}
    output: list[int] = []
    for position in range(STEPS):
        scores = penalize(row, settings, output)
        if settings["temperature"] == 0:
            output.append(int(scores.argmax()))
        else:
            ends = probabilities(scores, settings).numpy().cumsum()
            output.append(int(ends.searchsorted(draw(settings["seed"], position), side="right")))
    case["token_ids"] = output
    if settings["temperature"] != 0:
        last = probabilities(penalize(row, settings, output), settings).numpy()
        shown = {*np.argsort(-last, kind="stable")[:ALTERNATIVES].tolist(), *PROMPT, *output}
        case["probabilities"] = {token: float(f"{last[token]:.7g}") for token in sorted(shown)}
        if settings.keys() & {"top_k", "top_p", "min_p"}:
            case["survivors"] = np.flatnonzero(last).tolist()
    return case


def record_row(row: torch.Tensor) -> dict[str, Any]:
    logprobs = row.double().log_softmax(-1)
    return {
        "logits": [float(str(logit)) for logit in row.numpy()],
        "logprobs": [float(f"{logprob:.8g}") for logprob in logprobs.tolist()],
        "top_ids": logprobs.topk(ALTERNATIVES).indices.tolist(),
    }


def main() -> None:
    rows = make_rows()
    header = {"transformers": transformers.__version__, "prompt": PROMPT, "sample": SAMPLE}
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in header.items()]
    lines.append('"rows": {\n' + ",\n".join(f'"{n}": {json.dumps(record_row(r))}' for n, r in rows.items()) + "\n}")
    cases = [
        json.dumps(record_case(name, rows[name], settings | {"seed": seed}), separators=(",", ":"))
        for seed, (name, settings) in enumerate(itertools.product(rows, make_settings()))
    ]
    lines.append('"cases": [\n' + ",\n".join(cases) + "\n]")
    OUTPUT.parent.mkdir(exist_ok=True)
    OUTPUT.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
