"""Adapter tuning (Pfeiffer et al. 2021): after each feed-forward sublayer, a detour through 1/r of the width."""

from typing import Any

from pydantic import PositiveInt

from pedb_lib.errors import PedbError
from pedb_lib.models.adapter_library import attach, save_adapter

LABEL = "Adapter"
SETTINGS = {"reduction_factor": (PositiveInt, 48)}
SIZE = ("reduction_factor", "r")
LOADS_WITH = "adapters"
export = save_adapter


def tune(network: Any, context: Any) -> None:
    if (factor := context.settings.reduction_factor) > network.config.hidden_size:
        raise PedbError(f"A reduction factor of {factor} leaves this model's adapter no width.")
    attach(network, "SeqBnConfig", reduction_factor=factor)
