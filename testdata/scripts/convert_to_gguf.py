"""Runs llama.cpp's converter on a model whose vocabulary it has never seen.

    convert_to_gguf.py LLAMA_CPP PRE [the converter's arguments]

The converter names a pre-tokenizer by looking up a hash of token ids, so here it is told the name, PRE. This is a
process of its own because the converter needs llama.cpp's copy of the gguf package, not the installed one.
"""

import importlib
import sys

if __name__ == "__main__":
    llama_cpp, pre = sys.argv[1:3]
    del sys.argv[1:3]
    sys.path.insert(0, llama_cpp)
    converter = importlib.import_module("convert_hf_to_gguf")
    importlib.import_module("conversion.base").TextModel.get_vocab_base_pre = lambda _model, _tokenizer: pre
    converter.main()
