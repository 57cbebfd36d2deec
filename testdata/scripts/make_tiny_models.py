"""Writes the tiny models, their GGUF files, and what transformers computes from each."""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import gguf
import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, PreTrainedModel

from model_reference import TESTDATA, record_case, write
from tiny_catalogue import GGUF_FILES, MODELS, VARIANTS, GGUFFile, Variant
from tiny_model import TinyModel
from tiny_tokenizer import PASSAGE

MODELS_FOLDER = TESTDATA / "models"
PROMPT = PASSAGE[: PASSAGE.index('"Are you sure?"')].strip()
NEW_TOKENS = 32


def save(source: TinyModel | Variant, folder: Path) -> None:
    if isinstance(source, TinyModel):
        source.save(folder)
        return
    source.base.save(folder)
    path = folder / "config.json"
    config = json.loads(path.read_text()) | source.changes
    kept = {key: value for key, value in config.items() if value is not None or key not in source.changes}
    path.write_text(json.dumps(kept, indent=2, sort_keys=True) + "\n")


def convert(file: GGUFFile, folder: Path, llama_cpp: Path, quantizer: Path) -> Path:
    """Writes the GGUF file, and returns its path, or that of its first split."""
    target: Path = MODELS_FOLDER / "gguf" / f"{file.name}.gguf"
    target.parent.mkdir(exist_ok=True)
    floats = target if file.weight_type == "F16" else folder / "f16.gguf"
    pre = file.source.pre if isinstance(file.source, TinyModel) else file.source.base.pre
    converter = [sys.executable, str(Path(__file__).with_name("convert_to_gguf.py")), str(llama_cpp), pre]
    options = ["--outtype", "f16", "--outfile", str(floats), "--split-max-tensors", str(file.tensors_per_split)]
    subprocess.run([*converter, str(folder), *options], check=True)
    if floats != target:
        options = ["--pure"]
        for name, kind in file.tensor_types.items():
            options += ["--tensor-type", f"^{re.escape(name)}\\.weight$={kind}"]
        subprocess.run([str(quantizer), *options, str(floats), str(target), file.weight_type], check=True)
        stored = {tensor.name: tensor.tensor_type.name for tensor in gguf.GGUFReader(target).tensors}
        for name, kind in file.tensor_types.items():
            if stored[f"{name}.weight"] != kind:
                sys.exit(f"{target.name}: llama-quantize did not store {name} as {kind}")
    return next(target.parent.glob(f"{file.name}-00001-of-*.gguf")) if file.tensors_per_split else target


def load(folder: Path) -> PreTrainedModel:
    return AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)


def load_dequantised(path: Path, folder: Path) -> PreTrainedModel:
    """Takes only the weights from the GGUF file, so that the reading of its metadata is under test."""
    config = AutoConfig.from_pretrained(folder)
    model = AutoModelForCausalLM.from_pretrained(path.parent, gguf_file=path.name, config=config, dtype=torch.float32)
    for name, original in load(folder).named_parameters():
        # An unrelated tensor is off by 1.4 times the norm, and Q2_K by 0.3.
        if (model.get_parameter(name) - original).norm() > 0.5 * original.norm():
            sys.exit(f"{path.name}: transformers misread {name}")
    return model


def record(
    name: str, model: PreTrainedModel, folder: Path, paths: dict[str, Path], block_weights: bool = False
) -> None:
    tokenizer = AutoTokenizer.from_pretrained(folder)
    cases = [record_case(model, tokenizer, PROMPT, NEW_TOKENS)]
    if tokenizer.chat_template:
        cases.append(record_case(model, tokenizer, "Why is the sky blue?", NEW_TOKENS // 4, chat=True))
    header = {key: path.relative_to(MODELS_FOLDER).as_posix() for key, path in paths.items()}
    write(TESTDATA / "reference" / "tiny" / f"{name}.json", {**header, "block_weights": block_weights}, cases)


def make(entry: TinyModel | Variant | GGUFFile, scratch: Path, llama_cpp: Path, quantizer: Path) -> None:
    source = entry.source if isinstance(entry, GGUFFile) else entry
    folder = scratch / source.name
    save(source, folder)
    if isinstance(entry, TinyModel):
        target = MODELS_FOLDER / entry.name
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(folder, target)
        record(entry.name, load(folder), folder, {"model": target})
    elif isinstance(entry, Variant):
        target = MODELS_FOLDER / "configs" / f"{entry.name}.json"
        target.parent.mkdir(exist_ok=True)
        shutil.copyfile(folder / "config.json", target)
        record(entry.name, load(folder), folder, {"model": MODELS_FOLDER / entry.base.name, "config": target})
    else:
        target = convert(entry, folder, llama_cpp, quantizer)
        # transformers cannot read a split file, so that one's source must be F16 already.
        model = load(folder) if entry.tensors_per_split else load_dequantised(target, folder)
        record(f"gguf-{entry.name}", model, folder, {"model": target}, block_weights=entry.weight_type != "F16")


def main() -> None:
    entries: list[TinyModel | Variant | GGUFFile] = [*MODELS, *VARIANTS, *GGUF_FILES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("llama_cpp", type=Path, help="llama.cpp's source folder")
    parser.add_argument("quantizer", type=Path, help="the llama-quantize program")
    parser.add_argument("--only", nargs="+", choices=[entry.name for entry in entries], help="default: all")
    args = parser.parse_args()
    torch.set_num_threads(1)
    for entry in entries:
        if args.only is None or entry.name in args.only:
            with tempfile.TemporaryDirectory() as scratch:
                make(entry, Path(scratch), args.llama_cpp, args.quantizer)


if __name__ == "__main__":
    main()
