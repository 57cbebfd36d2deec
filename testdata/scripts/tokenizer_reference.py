"""Write tokenizer/testdata: a corpus, small tokenizers trained here, and the ids that the reference libraries give.

Run from the repository root, with VERBATIM_TEST_TOKENIZERS naming a folder that holds qwen3/tokenizer.json
and gemma3/tokenizer.json. Ids are kept as four hex digits of a CRC for each text of the corpus.
"""

import argparse
import hashlib
import io
import json
import os
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import sentencepiece
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers

from text_corpus import MARKERS, corpus

Json = dict[str, Any]

OUTPUT = Path("tokenizer/testdata")
HUB_MODELS = ["openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"]
OUTSIDE_MODELS = ["qwen3", "gemma3"]
CONTROL = ["<unk>", "<s>", "</s>", "<|endoftext|>", "<|im_start|>", "<|im_end|>"]

ENDINGS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
LLAMA3 = ENDINGS + r"|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
QWEN2 = LLAMA3.replace("{1,3}", "")
QWEN35 = QWEN2.replace(r"?\p{L}+", r"?[\p{L}\p{M}]+").replace(r"[^\s\p{L}", r"[^\s\p{L}\p{M}")
GPT4O = (
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+" + ENDINGS + "?|"
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*" + ENDINGS + "?|"
    r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
TEKKEN = GPT4O.replace(ENDINGS + "?", "").replace("{1,3}", "")


def digests(rows: Iterable[list[int]]) -> str:
    return "".join(f"{zlib.crc32(' '.join(map(str, ids)).encode()) & 0xFFFF:04x}" for ids in rows)


def encode(tokenizer: Tokenizer, text: str) -> list[int]:
    """The library's ids, except that a BOS in the text is not doubled."""
    encoding = tokenizer.encode(text)
    ids: list[int] = encoding.ids
    return ids[1:] if encoding.special_tokens_mask[:2] == [1, 0] and ids[0] == ids[1] else ids


def expected(tokenizer: Tokenizer, texts: list[str]) -> Json:
    rows = [encode(tokenizer, text) for text in texts]
    # The library turns broken UTF-8 into U+FFFD, so both are left out of the comparison.
    decoded = [list(tokenizer.decode(ids, skip_special_tokens=False).replace("\ufffd", "").encode()) for ids in rows]
    tokenizer.encode_special_tokens = True
    literal = [encode(tokenizer, text) for text in texts]
    return {
        "ids": digests(rows),
        "literal": zlib.crc32(digests(literal).encode()),
        "decoded": zlib.crc32(digests(decoded).encode()),
    }


def byte_level(use_regex: bool = False, add_prefix_space: bool = False) -> Json:
    return {"type": "ByteLevel", "use_regex": use_regex, "add_prefix_space": add_prefix_space, "trim_offsets": False}


def split(pattern: str, behavior: str = "Isolated", invert: bool = False, kind: str = "Regex") -> Json:
    return {"type": "Split", "pattern": {kind: pattern}, "behavior": behavior, "invert": invert}


def steps(*parts: Json) -> Json:
    return {"pre_tokenizer": {"type": "Sequence", "pretokenizers": parts}}


def around(before: list[str], after: list[str]) -> Json:
    text = {"Sequence": {"id": "A", "type_id": 0}}
    first, last = ([{"SpecialToken": {"id": name, "type_id": 0}} for name in side] for side in (before, after))
    tokens = {name: {"id": name, "ids": [CONTROL.index(name)], "tokens": [name]} for name in before + after}
    template = {"type": "TemplateProcessing", "single": [*first, text, *last], "pair": [], "special_tokens": tokens}
    return {"post_processor": {"type": "Sequence", "processors": [byte_level(), template]}}


def flagged_tokens(base: Json) -> Json:
    plain = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized", "special"], False)
    flags = {
        "<left>": ["lstrip"],
        "<right>": ["rstrip", "special"],
        "<both>": ["lstrip", "rstrip"],
        "<both>!": [],
        "tide": ["single_word"],
        "cafe\u0301 au": ["normalized"],
        "[INST]": ["normalized", "special"],
    }
    vocab = base["model"]["vocab"]
    added = list(base["added_tokens"])
    for content, names in flags.items():
        next_id = max(len(vocab), *(token["id"] + 1 for token in added))
        added.append({"id": vocab.get(content, next_id), "content": content, **plain, **dict.fromkeys(names, True)})
    return {"added_tokens": added}


def byte_level_variants(base: Json) -> dict[str, Json]:
    """Changes to the base file. Those named as in GGUF's tokenizer.ggml.pre also check that name."""
    nfc, whole = {"normalizer": {"type": "NFC"}}, {"model": {"ignore_merges": True}}
    digits = {"type": "Digits", "individual_digits": True}
    variants = {
        "gpt-2": steps(byte_level(use_regex=True)),
        "smollm": steps(digits, byte_level(use_regex=True)),
        "dbrx": steps(split(LLAMA3, "Removed", invert=True), byte_level()),
        "llama-bpe": steps(split(LLAMA3), byte_level()) | whole,
        "minicpm5": steps(split(r"\p{N}{1,3}"), split(LLAMA3.replace("{1,3}", "+")), byte_level()) | whole,
        "qwen2": steps(split(QWEN2), byte_level()) | nfc,
        "qwen35": steps(split(QWEN35), byte_level()) | nfc,
        "tekken": steps(split(TEKKEN), byte_level()) | whole,
        "gpt-4o": steps(split(GPT4O), byte_level()),
        "prefix space": steps(digits | {"individual_digits": False}, byte_level(True, add_prefix_space=True)),
        "added tokens": steps(byte_level(use_regex=True)) | nfc | flagged_tokens(base),
    }
    for behavior in ("Removed", "Contiguous", "MergedWithNext", "MergedWithPrevious"):
        variants[behavior] = steps(split(r"[\p{P}\s]|\d\d", behavior), byte_level())
    return variants


def sentence_piece_variants(base: Json) -> dict[str, Json]:
    def metaspace(scheme: str, splits: bool) -> Json:
        return steps({"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme, "split": splits})

    mark = {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}
    legacy = {"normalizer": {"type": "Sequence", "normalizers": [{"type": "Prepend", "prepend": "▁"}, mark]}}
    strip = {"type": "Strip", "content": " ", "start": 1, "stop": 0}
    stripping = {"decoder": {"type": "Sequence", "decoders": [*base["decoder"]["decoders"], strip]}}
    return {
        "gemma": {"normalizer": mark} | steps(split(" ", "MergedWithPrevious", kind="String")),
        "llama 2": legacy | stripping,
        "mistral": metaspace("first", False) | stripping,
        "split metaspace": metaspace("always", True) | {"decoder": {"type": "Metaspace", "replacement": "▁"}},
        "fused unknown": metaspace("never", False) | {"model": {"byte_fallback": False}},
        "separate unknown": metaspace("never", False) | {"model": {"byte_fallback": False, "fuse_unk": False}},
        "marked added tokens": legacy | flagged_tokens(base),
        "bos and eos": metaspace("first", False) | around(["<unk>", "<s>"], ["<unk>"]),
    }


def train_byte_level(texts: list[str]) -> Json:
    """Trained on unsplit text, so that a wrong split shows in the ids."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=1200, show_progress=False, special_tokens=CONTROL, initial_alphabet=alphabet, max_token_length=5
    )
    tokenizer.train_from_iterator(texts, trainer)
    file: Json = json.loads(tokenizer.to_str())
    # Without its last merges, some tokens are reached only by ignore_merges.
    file["model"]["merges"] = [" ".join(pair) for pair in file["model"]["merges"][:-150]]
    return file | {"decoder": byte_level()}


def train_sentence_piece(texts: list[str]) -> Json:
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>", fuse_unk=True, byte_fallback=True))
    tokenizer.normalizer = normalizers.Replace(" ", "▁")
    reserved = CONTROL + [f"<0x{byte:02X}>" for byte in range(256)]
    trainer = trainers.BpeTrainer(
        vocab_size=900, show_progress=False, special_tokens=reserved, limit_alphabet=10_000, max_token_length=5
    )
    tokenizer.train_from_iterator(texts, trainer)
    file: Json = json.loads(tokenizer.to_str())
    unmark = {"type": "Replace", "pattern": {"String": "▁"}, "content": " "}
    decoder = {"type": "Sequence", "decoders": [unmark, {"type": "ByteFallback"}, {"type": "Fuse"}]}
    return file | {"added_tokens": file["added_tokens"][: len(CONTROL)], "normalizer": None, "decoder": decoder}


def scored(training: list[str], texts: list[str]) -> Json:
    """A vocabulary with scores, as GGUF has it, from the SentencePiece library."""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(training),
        model_writer=model,
        model_type="bpe",
        vocab_size=800,
        byte_fallback=True,
        character_coverage=0.98,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        allow_whitespace_only_pieces=True,
        minloglevel=2,
    )
    piece = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    ids = range(piece.vocab_size())
    types = [2 if piece.is_unknown(i) else 3 if piece.is_control(i) else 6 if piece.is_byte(i) else 1 for i in ids]
    vocabulary = {"Tokens": [*map(piece.id_to_piece, ids)], "Scores": [*map(piece.get_score, ids)], "Types": types}
    return {"vocabulary": vocabulary, "ids": digests(piece.encode(text, add_bos=True) for text in texts)}


def nfc_digest() -> str:
    """NFC of each code point below U+30000, between marks that it may compose with or move past."""
    characters = (chr(code) for code in range(0x30000) if not 0xD800 <= code < 0xE000)
    text = "".join(f"{c}\u0301\u0323 a\u0345{c}\u11a8 " for c in characters)
    return hashlib.sha256(normalizers.NFC().normalize_str(text).encode()).hexdigest()


def write(name: str, value: object, indent: int | None = None) -> None:
    text = json.dumps(value, ensure_ascii=False, indent=indent, separators=(",", ":"))
    (OUTPUT / name).write_text(text + "\n", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--texts", type=int, default=400, help="raise it for a longer check that is not committed")
    texts = corpus(parser.parse_args().texts, seed=1)
    training = [text for text in corpus(400, seed=2) if not any(marker in text for marker in MARKERS[:7])]
    OUTPUT.mkdir(exist_ok=True)
    write("corpus.json", texts, indent=0)
    write("scored.json", scored(training, texts))

    small = {}
    for name, base, variants in (
        ("byte-level.json", train_byte_level(training), byte_level_variants),
        ("sentence-piece.json", train_sentence_piece(training), sentence_piece_variants),
    ):
        write(name, base)
        for variant, changes in variants(base).items():
            file = base | changes | {"model": base["model"] | changes.get("model", {})}
            small[variant] = {"base": name, "changes": changes} | expected(Tokenizer.from_str(json.dumps(file)), texts)

    paths = {name: Path(hf_hub_download(name, "tokenizer.json")) for name in HUB_MODELS}
    paths |= {name: Path(os.environ["VERBATIM_TEST_TOKENIZERS"], name, "tokenizer.json") for name in OUTSIDE_MODELS}
    real = {name: expected(Tokenizer.from_file(str(path)), texts) for name, path in paths.items()}
    write("reference.json", {"small": small, "real": real, "nfc": nfc_digest()})


if __name__ == "__main__":
    main()
