"""A sentence encoder: sentences in, unit vectors out."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from pedb_lib.errors import PedbError
from pedb_lib.models.hardware import best_device
from pedb_lib.models.loading import loading
from pedb_lib.models.source import ModelSource

CHUNK = 12  # in training, sentences of like length go through together, which saves most of the padding


class Encoder:
    def __init__(self, network: Any) -> None:
        self.network = network  # a SentenceTransformer
        self.max_length, self.tokens_read = network.max_seq_length, 0

    def encode(self, text: str) -> list[int]:
        return self.network.tokenizer.encode(text, verbose=False)

    encode_truncated = encode  # an encoder's text is never cut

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
        texts = [text for pair in pairs for text in pair]
        order = np.argsort([len(text) for text in texts], kind="stable")
        parts = []
        for first in range(0, len(texts), CHUNK):
            chunk = [texts[number] for number in order[first : first + CHUNK]]
            features = self.network.tokenizer(chunk, padding=True, return_tensors="pt").to(self.network.device)
            parts.append(self.network(dict(features))["sentence_embedding"])
        embeddings = torch.cat(parts)[np.argsort(order)]
        return embeddings[0::2], embeddings[1::2]


def load_encoder(source: ModelSource) -> Encoder:
    """A model that names no pooling of its own is mean-pooled, special tokens included."""
    from sentence_transformers import SentenceTransformer

    with loading(source) as options:
        return Encoder(SentenceTransformer(source.location, device=best_device(), **options))
