"""Builds one tiny model with seeded random weights, and saves it as transformers does."""

import math
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedModel, PreTrainedTokenizerBase
from transformers.pytorch_utils import Conv1D

import tiny_tokenizer

# With transformers' own initialisation attention is flat and greedy text repeats one token, which hides most faults.
LOGIT_SPREAD = 2.5
MATRIX_GAIN = 1.4
POSITION_SPREAD = 1.5
VECTOR_SPREAD = 0.3


@dataclass(frozen=True)
class TinyModel:
    name: str
    family: str
    dtype: str
    config: dict[str, Any]
    pre: str
    bos: int = tiny_tokenizer.END_OF_TEXT
    eos: int = tiny_tokenizer.END_OF_TEXT
    adds_bos: bool = False
    chat_template: str | None = None
    generation: dict[str, Any] = field(default_factory=dict)
    shard_size: str = "1GB"
    printable: bool = False  # greedy text is printable ASCII, and so can stand in a transcript

    def save(self, folder: Path) -> None:
        tokenizer = tiny_tokenizer.train(self.pre, self.bos, self.eos, self.adds_bos, self.chat_template)
        config = AutoConfig.for_model(
            self.family, vocab_size=len(tokenizer), bos_token_id=self.bos, eos_token_id=self.eos, **self.config
        )
        model = AutoModelForCausalLM.from_config(config, dtype=torch.float32).requires_grad_(False)
        for name, parameter in model.named_parameters():
            parameter.copy_(self.random_values(model, name))
        if self.printable:
            quieten_unprintable_tokens(model, tokenizer)
        model.generation_config.update(**self.generation)
        model.to(getattr(torch, self.dtype)).save_pretrained(folder, max_shard_size=self.shard_size)
        tokenizer.save_pretrained(folder)

    def random_values(self, model: PreTrainedModel, name: str) -> torch.Tensor:
        """Each tensor has its own seed, so that a change to one leaves the others as they were."""
        shape = model.get_parameter(name).shape
        module = model.get_submodule(name.rpartition(".")[0])
        random = np.random.RandomState(zlib.crc32(f"{self.name}/{name}".encode()))
        noise = torch.from_numpy(random.standard_normal(shape))
        if len(shape) == 1:
            return noise * VECTOR_SPREAD + (0 if name.endswith("bias") else 1)
        if module in (model.get_input_embeddings(), model.get_output_embeddings()):
            return noise * LOGIT_SPREAD / math.sqrt(shape[-1])
        if isinstance(module, torch.nn.Embedding):
            return noise * POSITION_SPREAD
        inputs = shape[0] if isinstance(module, Conv1D) else shape[-1]
        return noise * MATRIX_GAIN / math.sqrt(inputs)


def quieten_unprintable_tokens(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> None:
    """Shrinks their rows of the head, which keeps their logits well below the best one."""
    for token in range(len(tokenizer)):
        text = tokenizer.decode([token])
        if token in tokenizer.added_tokens_decoder or not (text.isascii() and text.isprintable()):
            model.get_output_embeddings().weight[token] *= 0.25
