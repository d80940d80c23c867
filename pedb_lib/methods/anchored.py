"""Our method for encoders: LoRA brings twins together, and keeps both near the mean of their original embeddings."""

from typing import Any

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from pedb_lib.models.peft_library import attach_lora

LABEL = "Anchored adapter"
MODEL = "encoder"
VERSION = 2
RATE = 1e-3
SETTINGS = {"anchor_weight": (PositiveFloat, 1.0), "rank": (PositiveInt, 8)}


def tune(network: Any, context: Any) -> None:
    """LoRA can be merged into the weights afterwards, and a bottleneck adapter could not be."""
    transformer = network[0].auto_model
    context.fitted["peft"] = attach_lora(transformer, transformer, context.settings.rank, everywhere=True)


def merge(network: Any, context: Any) -> None:
    context.fitted["peft"].merge_and_unload()


def loss(model: Any, pairs: list[list[str]], context: Any) -> Any:
    from torch.nn.functional import cosine_similarity

    if "anchors" not in context.fitted:
        everything = [tuple(pair) for pair in context.families]
        means = np.mean([context.original.embed(side) for side in zip(*everything, strict=True)], axis=0)
        context.fitted["anchors"] = dict(zip(everything, means, strict=True))
    first, second = model.embed_pairs(pairs)
    anchors = first.new_tensor(np.array([context.fitted["anchors"][tuple(pair)] for pair in pairs]))
    drift = 1 - (cosine_similarity(first, anchors) + cosine_similarity(second, anchors)) / 2
    return (1 - cosine_similarity(first, second) + context.settings.anchor_weight * drift).mean()
