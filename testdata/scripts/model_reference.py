"""Records what transformers computes in float32, in the form that internal/conformance reads."""

import json
from pathlib import Path
from typing import Any

import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

TESTDATA = Path(__file__).resolve().parent.parent
ALTERNATIVES = 5


def record_case(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, prompt: str, new_tokens: int, chat: bool = False
) -> dict[str, Any]:
    """Continues a prompt greedily, past any end token. Row i of the top_ lists predicts position i + 1."""
    if chat:
        messages = [{"role": "user", "content": prompt}]
        prompt_ids = tokenizer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
    else:
        prompt_ids = tokenizer.encode(prompt)
    with torch.inference_mode():
        output = model(torch.tensor([prompt_ids]), use_cache=True)
        rows = [output.logits[0]]
        for _ in range(new_tokens - 1):
            output = model(rows[-1][-1].argmax().view(1, 1), cache=output.cache, use_cache=True)
            rows.append(output.logits[0])
        top = torch.cat(rows).log_softmax(-1).topk(ALTERNATIVES)
    return {
        "prompt": prompt,
        "chat": chat,
        "prompt_token_ids": prompt_ids,
        "token_ids": top.indices[-new_tokens:, 0].tolist(),
        "top_ids": top.indices.tolist(),
        "top_logprobs": [[round(value, 5) for value in row] for row in top.values.tolist()],
    }


def write(path: Path, header: dict[str, Any], cases: list[dict[str, Any]]) -> None:
    """Writes one field a line: indenting every number would triple the size."""

    def fields(values: dict[str, Any]) -> str:
        return ",\n".join(f'"{key}":{json.dumps(value, separators=(",", ":"))}' for key, value in values.items())

    body = ",".join(f"{{\n{fields(case)}\n}}" for case in cases)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'{{\n{fields(header)},\n"cases":[{body}]}}\n', encoding="utf-8")
