"""Prompt tuning (Lester et al. 2021): l extra word embeddings before the input.

The adapters library has none for GPT-2, and for BERT it adds the vectors after the embedding layer, where they miss
the position embeddings and layer norm that the paper's get.
"""

from typing import Any

from pydantic import PositiveInt

LABEL = "Prompt"
RATE = 5e-2
SETTINGS = {"length": (PositiveInt, 16)}
SIZE = ("length", "l")


def tune(network: Any, context: Any) -> None:
    import torch

    context.model.prepend(0.02 * torch.randn(context.settings.length, network.get_input_embeddings().embedding_dim))
