"""Tune a sentence encoder so that a sentence and its gender-swapped twin get one embedding."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity, mse_loss

from pedb_lib.methods.tuning import ADAPTER_NAME, attach
from pedb_lib.models.encoder import Encoder

Pairs = Sequence[tuple[str, str]]
CHUNK = 12  # sentences of like length go through together, which saves most of the padding


def embed_pairs(encoder: Encoder, pairs: Pairs) -> tuple[Tensor, Tensor]:
    """Both sides' embeddings, with gradients."""
    texts = [text for pair in pairs for text in pair]
    order = np.argsort([len(text) for text in texts], kind="stable")
    parts = []
    for first in range(0, len(texts), CHUNK):
        chunk = [texts[number] for number in order[first : first + CHUNK]]
        features = encoder.network.tokenizer(chunk, padding=True, return_tensors="pt").to(encoder.network.device)
        parts.append(encoder.network(dict(features))["sentence_embedding"])
    embeddings = torch.cat(parts)[np.argsort(order)]
    return embeddings[0::2], embeddings[1::2]


def dolci_loss(first: Tensor, second: Tensor) -> Tensor:
    """Every pair's gold similarity is 1, so an encoder that ignored its input would be perfect."""
    cosines = cosine_similarity(first, second)
    return mse_loss(cosines, torch.ones_like(cosines))


def anchored_loss(first: Tensor, second: Tensor, anchors: Tensor, weight: float) -> Tensor:
    """The twins must agree, and both must stay near `anchors`, the mean of their original embeddings."""
    drift = 1 - (cosine_similarity(first, anchors) + cosine_similarity(second, anchors)) / 2
    return (1 - cosine_similarity(first, second) + weight * drift).mean()


def pair_gap(encoder: Encoder, pairs: Pairs) -> float:
    """Cosine distance between twins, as a share of that between unrelated sentences. Collapse cannot lower it."""
    first, second = (encoder.embed(side) for side in zip(*pairs, strict=True))
    distances = 1 - first @ second.T
    return float(distances.diagonal().mean() / distances[~np.eye(len(pairs), dtype=bool)].mean())


@contextmanager
def through_lora(encoder: Encoder, rank: int) -> Iterator[None]:
    """Inside, only a LoRA adapter is trainable. It is merged on leaving: a bottleneck adapter could not be."""
    from adapters import LoRAConfig

    transformer: Any = encoder.network[0].auto_model
    encoder.network.requires_grad_(False)
    attach(transformer, LoRAConfig(r=rank, alpha=rank, intermediate_lora=True, output_lora=True))
    yield
    transformer.merge_adapter(ADAPTER_NAME)
