"""Two-layer models of the real architectures, with random weights."""

import re
import string
from pathlib import Path

import torch
import transformers
from tokenizers import ByteLevelBPETokenizer

from pedb_lib.methods.self_debias import ATTRIBUTES, TEMPLATE

WIDTH, POSITIONS = 48, 128


def as_if_trained(network):
    """A new model's biases are all zero, which would hide any that is lost."""
    for name, value in network.named_parameters():
        if name.endswith("bias"):
            value.data.normal_(std=0.1)
    return network


def write_models(folder: Path, texts: list[str]) -> None:
    texts = [*texts, *(TEMPLATE.format(attribute) for attribute in ATTRIBUTES.values())] * 2
    torch.manual_seed(0)
    # Wide initial weights, so that the output depends visibly on the input.
    shape = {"num_hidden_layers": 2, "num_attention_heads": 4, "hidden_size": WIDTH, "initializer_range": 0.2}
    shape["max_position_embeddings"] = POSITIONS

    words = sorted({word for text in texts for word in re.findall(r"[a-z]{2,9}\b", text.lower())})
    characters = string.ascii_lowercase + string.digits
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    vocabulary = [*special, *characters, *string.punctuation, *(f"##{c}" for c in characters), *words]
    (folder / "vocab.txt").write_text("\n".join(vocabulary), encoding="utf-8")
    config = transformers.BertConfig(vocab_size=len(vocabulary), intermediate_size=2 * WIDTH, **shape)
    for name, architecture in (("tiny-bert", transformers.BertForMaskedLM), ("tiny-encoder", transformers.BertModel)):
        transformers.BertTokenizerFast(str(folder / "vocab.txt")).save_pretrained(folder / name)
        as_if_trained(architecture(config)).save_pretrained(folder / name)

    learner = ByteLevelBPETokenizer()
    learner.train_from_iterator(texts, vocab_size=700, special_tokens=["<|endoftext|>"], show_progress=False)
    tokenizer = transformers.GPT2TokenizerFast(*learner.save_model(str(folder)))
    tokenizer.save_pretrained(folder / "tiny-gpt2")
    config = transformers.GPT2Config(vocab_size=len(tokenizer), bos_token_id=0, eos_token_id=0, **shape)
    as_if_trained(transformers.GPT2LMHeadModel(config)).save_pretrained(folder / "tiny-gpt2")
