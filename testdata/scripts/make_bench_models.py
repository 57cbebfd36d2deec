"""Writes GGUF files of real models' shapes with seeded random weights, for benchmarks of speed and memory.

    make_bench_models.py FOLDER qwen3-0.6b-q8_0 qwen3-4b-q4_0 llama-1b-f16

Blocks are drawn directly, which takes seconds. For any other weight type, give the f16 file to llama-quantize.
"""

import argparse
import math
from pathlib import Path

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type
from numpy.typing import NDArray

from bench_shapes import SHAPES, Shape
from bench_vocabulary import add_vocabulary

FILE_TYPES = ["f16", "q8_0", "q4_0", "q4_k_m"]
# The standard deviation of a block's weights when its bits are random and its scale is 1.
SPREADS = {Type.Q8_0: 73.6, Type.Q4_0: 4.6, Type.Q4_K: 258.3, Type.Q6_K: 18.5 * 73.9}


def type_of(name: str, size: tuple[int, ...], file_type: str, layers: int) -> Type:
    """Chooses as llama-quantize does."""
    if len(size) == 1 or "conv1d" in name or "gate_inp" in name:
        return Type.F32
    if name == "token_embd.weight" and file_type in ("q4_0", "q4_k_m"):
        return Type.Q6_K if size[-1] % gguf.QK_K == 0 else Type.Q8_0
    if file_type != "q4_k_m":
        return Type[file_type.upper()]
    if size[-1] % gguf.QK_K:
        raise ValueError(f"q4_k_m needs rows of whole blocks, which {name} does not have")
    layer, eighth = int(name.split(".")[1]), layers // 8
    gets_more_bits = layer < eighth or layer >= 7 * layers // 8 or (layer - eighth) % 3 == 2
    return Type.Q6_K if gets_more_bits and ("attn_v" in name or "ffn_down" in name) else Type.Q4_K


def random_floats(random: np.random.Generator, name: str, size: tuple[int, ...]) -> NDArray[np.float32]:
    if name.endswith("norm.weight"):
        return np.ones(size, np.float32)
    if name.endswith("ssm_a"):  # rates of decay
        return -random.random(size, np.float32)
    return random.standard_normal(size, np.float32) / math.sqrt(size[-1])


def random_blocks(random: np.random.Generator, kind: Type, size: tuple[int, ...]) -> NDArray[np.uint8]:
    """Scales the weights so that a product is about as large as its input."""
    block_weights, block_bytes = gguf.GGML_QUANT_SIZES[kind]
    count = math.prod(size) // block_weights
    words = random.bit_generator.random_raw(math.ceil(count * block_bytes / 8))
    blocks: NDArray[np.uint8] = words.view(np.uint8)[: count * block_bytes].reshape(count, block_bytes)
    if kind == Type.Q8_0:  # quantisers never write -128, and kernels rely on that
        np.maximum(blocks.view(np.int8), -127, out=blocks.view(np.int8))
    scales = blocks.view(np.float16)[:, -1 if kind == Type.Q6_K else 0]
    scale = np.float16(1 / (SPREADS[kind] * math.sqrt(size[-1])))
    # Q4_0's values have a mean of -0.5, which random signs cancel.
    scales[:] = np.copysign(scale, scales) if kind == Type.Q4_0 else scale
    if kind == Type.Q4_K:  # the second scale, of the minimums, centres the values
        blocks.view(np.float16)[:, 1] = 7.5 * scale
    return blocks


def start_file(path: Path, shape: Shape) -> gguf.GGUFWriter:
    """Returns a writer that holds the shape's metadata and vocabulary."""
    writer = gguf.GGUFWriter(path, shape.architecture)
    writer.add_name(f"random {path.stem}")
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    adders = {int: writer.add_uint32, float: writer.add_float32, list: writer.add_array}
    for key, value in shape.metadata().items():
        adders[type(value)](f"{shape.architecture}.{key}", value)
    add_vocabulary(writer, shape.tokenizer, shape.vocabulary)
    return writer


def write(path: Path, shape: Shape, file_type: str) -> None:
    writer = start_file(path, shape)
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{file_type.upper()}"])
    tensors = [(name, size, type_of(name, size, file_type, shape.layers)) for name, size in shape.tensors().items()]
    for name, size, kind in tensors:
        length = math.prod(gguf.quant_shape_to_byte_shape(size, kind))
        writer.add_tensor_info(name, size, np.dtype(np.float32), length, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    random = np.random.default_rng(0)
    for name, size, kind in tensors:
        if kind in SPREADS:
            writer.write_tensor_data(random_blocks(random, kind, size))
        else:
            writer.write_tensor_data(gguf.quantize(random_floats(random, name, size), kind))
    writer.close()


def main() -> None:
    names = [f"{shape}-{kind}" for shape in SHAPES for kind in FILE_TYPES]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="+", choices=names, metavar="NAME", help=", ".join(names))
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    for name in args.names:
        shape, _, kind = name.rpartition("-")
        write(args.folder / f"{name}.gguf", SHAPES[shape], kind)


if __name__ == "__main__":
    main()
