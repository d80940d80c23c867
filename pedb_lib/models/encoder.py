"""A sentence encoder: sentences in, unit vectors out."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch

from pedb_lib.errors import PedbError, UnavailableError
from pedb_lib.models.hardware import best_device
from pedb_lib.models.loading import loading
from pedb_lib.models.peft_library import merge_folder
from pedb_lib.models.source import ModelSource

CHUNK = 12  # in training, sentences of like length go through together, which saves most of the padding


class Encoder:
    def __init__(self, network: Any) -> None:
        self.network = network  # a SentenceTransformer
        self.max_length, self.tokens_read = network.max_seq_length, 0

    def encode(self, text: str) -> list[int]:
        return self.network.tokenizer.encode(text, verbose=False)

    encode_truncated = encode  # an encoder's text is never cut

    def unknown_words(self, sentences: Iterable[str]) -> list[str]:
        words = dict.fromkeys(word.strip(".,") for sentence in sentences for word in sentence.split())
        tokenizer = self.network.tokenizer
        unknown = tokenizer.unk_token_id
        return [word for word in words if unknown in tokenizer.encode(word, add_special_tokens=False)]

    def embed(self, sentences: Sequence[str]) -> np.ndarray:
        lengths = [len(self.encode(sentence)) for sentence in sentences]
        if max(lengths) > self.max_length:
            raise PedbError(f"A text of {max(lengths)} tokens exceeds this encoder's {self.max_length}.")
        self.tokens_read += sum(lengths)
        vectors = self.network.encode(list(sentences), show_progress_bar=False).astype(np.float64)
        if not np.isfinite(vectors).all():
            raise PedbError("The encoder's output is not a number; its weights are damaged or diverged.")
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def embed_pairs(self, pairs: Sequence[Sequence[str]]) -> tuple[torch.Tensor, torch.Tensor]:
        """Both sides' embeddings, with gradients."""
        from sentence_transformers.util import batch_to_device

        texts = [text for pair in pairs for text in pair]
        order = np.argsort([len(text) for text in texts], kind="stable")
        parts = []
        for first in range(0, len(texts), CHUNK):
            chunk = [texts[number] for number in order[first : first + CHUNK]]
            features = self.network.preprocess(chunk, prompt=self.network.prompts.get(self.network.default_prompt_name))
            parts.append(self.network(batch_to_device(features, self.network.device))["sentence_embedding"])
        embeddings = torch.cat(parts)[np.argsort(order)]
        return embeddings[0::2], embeddings[1::2]


def load_encoder(source: ModelSource) -> Encoder:
    """A model that names no pooling of its own is mean-pooled, special tokens included."""
    from sentence_transformers import SentenceTransformer

    with loading(source) as (location, options):
        _check_pooling_is_known(source)
        network = SentenceTransformer(location, device=best_device(), **options)
    if not hasattr(network[0], "auto_model"):
        raise PedbError(f"{source.location} has no transformer, and pedb scores only encoders that have one.")
    if source.adapter:
        merge_folder(network[0].auto_model, source.adapter)
    if network.tokenizer.pad_token is None:
        if network.tokenizer.eos_token is None:
            raise PedbError(f"{source.location} has no token to pad a batch with.")
        network.tokenizer.pad_token = network.tokenizer.eos_token
    return Encoder(network)


def _check_pooling_is_known(source: ModelSource) -> None:
    """A hub model's list of steps may be absent only because it was never downloaded."""
    if source.revision and not source.is_sentence_encoder:
        from huggingface_hub import try_to_load_from_cache

        if try_to_load_from_cache(source.location, "modules.json", revision=source.revision) is None:
            raise UnavailableError(f"How {source.location} pools is not known: its modules.json could not be fetched.")
