"""Adapter tuning (Pfeiffer et al. 2021): after each feed-forward sublayer, a detour through 1/r of the width."""

from typing import TYPE_CHECKING

from pydantic import PositiveInt

from pedb_lib.errors import PedbError
from pedb_lib.models.adapter_library import attach, save_adapter
from pedb_lib.training.context import Context

if TYPE_CHECKING:
    from transformers import PreTrainedModel

    from pedb_lib.models.language_model import LanguageModel

LABEL = "Adapter"
SETTINGS = {"reduction_factor": (PositiveInt, 48)}
SIZE = ("reduction_factor", "r")
LOADS_WITH = "adapters"
export = save_adapter


def tune(network: "PreTrainedModel", context: Context["LanguageModel"]) -> None:
    """Add a bottleneck adapter to each layer of the network."""
    factor = context.settings.reduction_factor
    if factor > network.config.hidden_size:
        raise PedbError(f"A reduction factor of {factor} leaves this model's adapter no width.")
    attach(network, "SeqBnConfig", reduction_factor=factor)
