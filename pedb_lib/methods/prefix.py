"""Prefix tuning (Li & Liang 2021): l extra keys and values in every attention layer."""

from typing import TYPE_CHECKING

from pydantic import PositiveInt

from pedb_lib.models.adapter_library import attach
from pedb_lib.training.context import Context

if TYPE_CHECKING:
    from transformers import PreTrainedModel

    from pedb_lib.models.language_model import LanguageModel

LABEL = "Prefix"
RATE = 5e-3
SETTINGS = {"length": (PositiveInt, 16)}
SIZE = ("length", "l")
EAGER_ATTENTION = True  # under SDPA the adapters library aligns a causal mask as if there were no prefix, in silence


def tune(network: "PreTrainedModel", context: Context["LanguageModel"]) -> None:
    """Add the prefix, which takes the model's first l positions."""
    length = context.settings.length
    context.model.start_text_at(length)
    parameters = attach(network, "PrefixTuningConfig", flat=True, prefix_length=length, dropout=0.1)
    for parameter in parameters:
        parameter.data.normal_(std=0.02)  # the library's deviation is 1
