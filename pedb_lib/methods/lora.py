"""LoRA (Hu et al. 2022): a change of low rank to the attention's queries and values."""

from typing import Any

from pydantic import PositiveInt

from pedb_lib.models.adapter_library import attach, save_adapter

LABEL = "LoRA"
SETTINGS = {"rank": (PositiveInt, 8)}
SIZE = ("rank", "rank")
LOADS_WITH = "adapters"
export = save_adapter


def tune(network: Any, context: Any) -> None:
    attach(network, "LoRAConfig", r=context.settings.rank, alpha=context.settings.rank)
