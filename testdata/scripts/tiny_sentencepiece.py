"""Trains a tiny SentencePiece vocabulary with byte fallback, and writes it in Gemma's two forms."""

import io

import sentencepiece
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors
from transformers import PreTrainedTokenizerFast

from tiny_tokenizer import PASSAGE, VOCABULARY_SIZE

PAD, EOS, BOS, UNKNOWN = "<pad>", "<eos>", "<bos>", "<unk>"
CONTROL_TOKENS = [PAD, EOS, BOS, UNKNOWN]


def train() -> bytes:
    """Returns tokenizer.model, which llama.cpp's converter reads."""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(PASSAGE.splitlines()),
        model_writer=model,
        model_type="bpe",
        vocab_size=VOCABULARY_SIZE,
        byte_fallback=True,
        character_coverage=0.98,  # leaves the rarest characters to the fallback
        split_digits=True,
        add_dummy_prefix=False,
        remove_extra_whitespaces=False,
        normalization_rule_name="identity",
        pad_id=CONTROL_TOKENS.index(PAD),
        eos_id=CONTROL_TOKENS.index(EOS),
        bos_id=CONTROL_TOKENS.index(BOS),
        unk_id=CONTROL_TOKENS.index(UNKNOWN),
        eos_piece=EOS,
        bos_piece=BOS,
        num_threads=1,
        minloglevel=2,
    )
    return model.getvalue()


def wrap(model: bytes) -> PreTrainedTokenizerFast:
    """Returns the same vocabulary as tokenizer.json has it. Pieces are listed in the order that they merge in."""
    processor = sentencepiece.SentencePieceProcessor(model_proto=model)
    ids = {processor.id_to_piece(token): token for token in range(VOCABULARY_SIZE)}
    halves = [(piece[:cut], piece[cut:]) for piece in ids for cut in range(1, len(piece))]
    merges = [(left, right) for left, right in halves if left in ids and right in ids]
    tokenizer = Tokenizer(models.BPE(ids, merges, unk_token=UNKNOWN, fuse_unk=True, byte_fallback=True))
    tokenizer.add_special_tokens(CONTROL_TOKENS)
    tokenizer.normalizer = normalizers.Replace(" ", "▁")
    tokenizer.pre_tokenizer = pre_tokenizers.Split(" ", "merged_with_previous")
    tokenizer.decoder = decoders.Sequence([decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()])
    tokenizer.post_processor = processors.TemplateProcessing(
        single=f"{BOS} $A", pair=f"{BOS} $A {BOS}:1 $B:1", special_tokens=[(BOS, ids[BOS])]
    )
    if tokenizer.encode(PASSAGE).ids != processor.encode(PASSAGE, add_bos=True):
        raise ValueError("the two forms of the vocabulary disagree")
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, bos_token=BOS, eos_token=EOS, unk_token=UNKNOWN, add_prefix_space=False
    )
