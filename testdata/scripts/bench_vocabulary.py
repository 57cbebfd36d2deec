"""Gives a benchmark model a vocabulary: SmolLM2's own, or a made-up one of a real one's size and kind."""

import itertools
import json
import string
from pathlib import Path

from gguf import GGUFWriter, TokenType
from huggingface_hub import hf_hub_download
from tokenizers.pre_tokenizers import ByteLevel

SMOLLM2, SMOLLM2_COMMIT = "HuggingFaceTB/SmolLM2-135M-Instruct", "12fd25f77366fa6b3b4b768ec3050bf629380bac"
CONTROL_TOKENS = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]


def add_vocabulary(writer: GGUFWriter, kind: str, size: int) -> None:
    types = [TokenType.CONTROL] * len(CONTROL_TOKENS)
    if kind == "sentencepiece":
        tokens = [*CONTROL_TOKENS, *(f"<0x{byte:02X}>" for byte in range(256)), "▁", *string.ascii_lowercase]
        tokens += words("▁", size - len(tokens))
        types += [TokenType.BYTE] * 256
        writer.add_tokenizer_model("llama")
        writer.add_token_scores([-float(token) for token in range(size)])
        writer.add_add_space_prefix(False)
    else:
        if kind == "smollm":
            tokens, merges, controls = smollm2()
            types = [TokenType.CONTROL] * controls
        else:
            tokens = [*CONTROL_TOKENS, *sorted(ByteLevel.alphabet())]
            merged = words("Ġ", size - len(tokens))
            tokens, merges = tokens + merged, [f"{word[:-1]} {word[-1]}" for word in merged]
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre(kind)
        writer.add_token_merges(merges)
    writer.add_token_list(tokens)
    writer.add_token_types(types + [TokenType.NORMAL] * (size - len(types)))
    writer.add_bos_token_id(tokens.index("<|im_start|>"))
    writer.add_eos_token_id(tokens.index("<|im_end|>"))


def words(space: str, count: int) -> list[str]:
    """Returns the shortest strings of letters, each of which is an earlier token and one letter more."""
    letters = string.ascii_lowercase
    spellings = (itertools.product(space + letters, *[letters] * more) for more in itertools.count(1))
    return ["".join(word) for word in itertools.islice(itertools.chain.from_iterable(spellings), count)]


def smollm2() -> tuple[list[str], list[str], int]:
    """Returns the tokens, the merges, and how many control tokens come first."""
    file = json.loads(Path(hf_hub_download(SMOLLM2, "tokenizer.json", revision=SMOLLM2_COMMIT)).read_bytes())
    ids = file["model"]["vocab"]
    return sorted(ids, key=ids.get), file["model"]["merges"], len(file["added_tokens"])
