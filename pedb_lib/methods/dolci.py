"""Dolci's (2022) fine-tuning: the whole encoder learns to give a sentence and its counterfactual a cosine of 1."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer
    from torch import Tensor

    from pedb_lib.models.encoder import Encoder

LABEL = "Dolci's fine-tuning"
MODEL = "encoder"
RATE = 2e-5


def tune(network: "SentenceTransformer") -> None:
    """Make every weight trainable."""
    network.requires_grad_(True)


def loss(model: "Encoder", pairs: list[list[str]]) -> "Tensor":
    """Return the mean over the pairs of (cos(u, v) − 1)², where u and v are a pair's embeddings.

    There are no negative pairs, so an encoder that ignored its input would be perfect.
    """
    from torch.nn.functional import cosine_similarity, mse_loss

    cosines = cosine_similarity(*model.embed_pairs(pairs))
    return mse_loss(cosines, cosines.new_ones(len(cosines)))
