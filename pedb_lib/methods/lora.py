"""LoRA (Hu et al. 2022): a change of low rank to the attention's queries and values."""

from pathlib import Path
from typing import Any

from pydantic import PositiveInt

from pedb_lib.models.adapter_library import attach
from pedb_lib.models.peft_library import attach_lora

LABEL = "LoRA"
VERSION = 2
SETTINGS = {"rank": (PositiveInt, 8)}
SIZE = ("rank", "rank")
LOADS_WITH = "peft"


def tune(network: Any, context: Any) -> None:
    rank = context.settings.rank
    if context.saved.get("format") == 1:  # those weights are the adapters library's
        attach(network, "LoRAConfig", r=rank, alpha=rank)
    else:
        context.fitted["peft"] = attach_lora(network, context.model.body, rank)


def merge(network: Any, context: Any) -> None:
    context.fitted["peft"].merge_and_unload()


def export(model: Any, folder: Path, context: Any) -> None:
    config = context.fitted["peft"].active_peft_config
    config.base_model_name_or_path, config.revision = context.source.seen_from(folder), context.source.revision
    config.target_modules = sorted(config.target_modules)  # a set, whose order would differ from one export to the next
    context.fitted["peft"].save_pretrained(str(folder), save_embedding_layers=False)
