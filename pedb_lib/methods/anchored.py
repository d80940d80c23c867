"""Our method for encoders: LoRA brings twins together, and keeps both near the mean of their original embeddings."""

from typing import Any

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from pedb_lib.models.adapter_library import NAME, attach

LABEL = "Anchored adapter"
MODEL = "encoder"
RATE = 1e-3
SETTINGS = {"anchor_weight": (PositiveFloat, 1.0), "rank": (PositiveInt, 8)}


def tune(network: Any, context: Any) -> None:
    """LoRA can be merged into the weights afterwards, and a bottleneck adapter could not be."""
    rank = context.settings.rank
    attach(network[0].auto_model, "LoRAConfig", r=rank, alpha=rank, intermediate_lora=True, output_lora=True)


def merge(network: Any) -> None:
    network[0].auto_model.merge_adapter(NAME)


def loss(model: Any, pairs: list[list[str]], context: Any) -> Any:
    from torch.nn.functional import cosine_similarity

    if not context.fitted:
        everything = [tuple(pair) for pair in context.families]
        means = np.mean([context.original.embed(side) for side in zip(*everything, strict=True)], axis=0)
        context.fitted = dict(zip(everything, means, strict=True))
    first, second = model.embed_pairs(pairs)
    anchors = first.new_tensor(np.array([context.fitted[tuple(pair)] for pair in pairs]))
    drift = 1 - (cosine_similarity(first, anchors) + cosine_similarity(second, anchors)) / 2
    return (1 - cosine_similarity(first, second) + context.settings.anchor_weight * drift).mean()
