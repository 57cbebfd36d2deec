"""Records what transformers computes from published models, at pinned commits."""

import torch
from transformers import AutoModelForCausalLM, PreTrainedTokenizerFast

from model_reference import TESTDATA, record_case, write
from tiny_tokenizer import PASSAGE

MODELS = {
    "gpt2": "openai-community/gpt2@607a30d783dfa663caf39e06633721c8d4cfcd7e",
    "smollm2-135m": "HuggingFaceTB/SmolLM2-135M-Instruct@12fd25f77366fa6b3b4b768ec3050bf629380bac",
    "smollm2-360m": "HuggingFaceTB/SmolLM2-360M-Instruct@a10cc1512eabd3dde888204e902eca88bddb4951",
}
PROMPT = PASSAGE[: PASSAGE.index("Most of the time")].strip()


def main() -> None:
    for name, ref in MODELS.items():
        repository, revision = ref.split("@")
        model = AutoModelForCausalLM.from_pretrained(repository, revision=revision, dtype=torch.float32)
        # AutoTokenizer would rebuild SmolLM2's as GPT-2's, without the splitting of digits in tokenizer.json.
        tokenizer = PreTrainedTokenizerFast.from_pretrained(repository, revision=revision)
        cases = [
            record_case(model, tokenizer, PROMPT, 24),
            record_case(model, tokenizer, "Once upon a time, there", 8),
            record_case(model, tokenizer, "Hello world", 8),
        ]
        if tokenizer.chat_template:
            cases.append(record_case(model, tokenizer, "Why is the sky blue?", 24, chat=True))
        write(TESTDATA / "reference" / "real" / f"{name}.json", {"model": ref}, cases)


if __name__ == "__main__":
    main()
