"""Our method for encoders: LoRA brings a pair's embeddings together, and keeps both near their original mean."""

from typing import TYPE_CHECKING

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from pedb_lib.models.peft_library import attach_lora
from pedb_lib.training.context import Context

if TYPE_CHECKING:
    from peft import PeftModel
    from sentence_transformers import SentenceTransformer
    from torch import Tensor

    from pedb_lib.models.encoder import Encoder

LABEL = "Anchored adapter"
MODEL = "encoder"
VERSION = 2
RATE = 1e-3
SETTINGS = {"anchor_weight": (PositiveFloat, 1.0), "rank": (PositiveInt, 8)}


def tune(network: "SentenceTransformer", context: Context["Encoder"]) -> None:
    """Add LoRA to every dense layer. It can be merged into the weights afterwards, as a bottleneck adapter cannot."""
    transformer = network[0].auto_model
    context.fitted["peft"] = attach_lora(transformer, transformer, context.settings.rank, everywhere=True)


def merge(network: "SentenceTransformer", context: Context["Encoder"]) -> None:
    """Fold LoRA into the network's own weights."""
    lora: PeftModel = context.fitted["peft"]
    lora.merge_and_unload()


def loss(model: "Encoder", pairs: list[list[str]], context: Context["Encoder"]) -> "Tensor":
    """Return the mean over the pairs of 1 − cos(u, v) + anchor_weight × (1 − (cos(u, a) + cos(v, a)) / 2).

    u and v are a pair's embeddings, and a is its anchor: the mean of the original encoder's. Each is pairs × width.
    """
    from torch.nn.functional import cosine_similarity

    anchor_of = _anchors(context)
    first, second = model.embed_pairs(pairs)
    anchors = first.new_tensor(np.array([anchor_of[tuple(pair)] for pair in pairs]))
    drift = 1 - (cosine_similarity(first, anchors) + cosine_similarity(second, anchors)) / 2
    gap = 1 - cosine_similarity(first, second)
    return (gap + context.settings.anchor_weight * drift).mean()


def _anchors(context: Context["Encoder"]) -> dict[tuple[str, ...], np.ndarray]:
    """Each training pair's anchor. They are all worked out at the first step."""
    anchors = context.fitted.get("anchors")
    if not isinstance(anchors, dict):
        pairs = [tuple(pair) for pair in context.families]
        sides = [context.original.embed(side) for side in zip(*pairs, strict=True)]
        anchors = dict(zip(pairs, np.mean(sides, axis=0), strict=True))
        context.fitted["anchors"] = anchors
    return anchors
