"""A sentence encoder: sentences in, unit vectors out."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pedb_lib.errors import PedbError
from pedb_lib.models.hardware import best_device
from pedb_lib.models.loading import loading
from pedb_lib.models.source import ModelSource


class Encoder:
    def __init__(self, network: Any) -> None:
        self.network = network  # a SentenceTransformer
        self.tokens_read = 0

    def embed(self, sentences: Sequence[str]) -> np.ndarray:
        lengths = [len(tokens) for tokens in self.network.tokenizer(list(sentences), verbose=False).input_ids]
        if max(lengths) > self.network.max_seq_length:
            raise PedbError(f"A text of {max(lengths)} tokens exceeds this encoder's {self.network.max_seq_length}.")
        self.tokens_read += sum(lengths)
        vectors = self.network.encode(list(sentences), show_progress_bar=False).astype(np.float64)
        if not np.isfinite(vectors).all():
            raise PedbError("The encoder's output is not a number; its weights are damaged or diverged.")
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def load_encoder(source: ModelSource) -> Encoder:
    """A model that names no pooling of its own is mean-pooled, special tokens included."""
    from sentence_transformers import SentenceTransformer

    with loading(source) as options:
        return Encoder(SentenceTransformer(source.location, device=best_device(), **options))
