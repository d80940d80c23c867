"""Prefix tuning (Li & Liang 2021): l extra keys and values in every attention layer."""

from typing import Any

from pydantic import PositiveInt

from pedb_lib.models.adapter_library import attach

LABEL = "Prefix"
RATE = 5e-3
SETTINGS = {"length": (PositiveInt, 16)}
SIZE = ("length", "l")
EAGER_ATTENTION = True  # under SDPA the adapters library aligns a causal mask as if there were no prefix, in silence


def tune(network: Any, context: Any) -> None:
    length = context.settings.length
    context.model.start_text_at(length)
    for parameter in attach(network, "PrefixTuningConfig", flat=True, prefix_length=length, dropout=0.1):
        parameter.data.normal_(std=0.02)  # the library's deviation is 1
