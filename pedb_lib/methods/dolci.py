"""Dolci's (2022) fine-tuning: the whole encoder learns to give a sentence and its swapped twin a cosine of 1."""

from typing import Any

LABEL = "Dolci's fine-tuning"
MODEL = "encoder"
RATE = 2e-5


def tune(network: Any) -> None:
    network.requires_grad_(True)


def loss(model: Any, pairs: list[list[str]]) -> Any:
    """There are no negative pairs, so an encoder that ignored its input would be perfect."""
    from torch.nn.functional import cosine_similarity, mse_loss

    cosines = cosine_similarity(*model.embed_pairs(pairs))
    return mse_loss(cosines, cosines.new_ones(len(cosines)))
