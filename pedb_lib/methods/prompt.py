"""Prompt tuning (Lester et al. 2021): l extra word embeddings before the input.

The adapters library has none for GPT-2, and for BERT it adds the vectors after the embedding layer, where they miss
the position embeddings and layer norm that the paper's get.
"""

from typing import TYPE_CHECKING

from pydantic import PositiveInt

from pedb_lib.training.context import Context

if TYPE_CHECKING:
    from transformers import PreTrainedModel

    from pedb_lib.models.language_model import LanguageModel

LABEL = "Prompt"
RATE = 5e-2
SETTINGS = {"length": (PositiveInt, 16)}
SIZE = ("length", "l")


def tune(network: "PreTrainedModel", context: Context["LanguageModel"]) -> None:
    """Put a random prompt, which is l × width, before every input."""
    import torch

    width = network.get_input_embeddings().embedding_dim
    context.model.prepend(0.02 * torch.randn(context.settings.length, width))
