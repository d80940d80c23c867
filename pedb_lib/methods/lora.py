"""LoRA (Hu et al. 2022): a change of low rank to the attention's queries and values."""

from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import PositiveInt

from pedb_lib.models.peft_library import attach_lora
from pedb_lib.training import format_1
from pedb_lib.training.context import Context

if TYPE_CHECKING:
    from peft import PeftModel
    from transformers import PreTrainedModel

    from pedb_lib.models.language_model import LanguageModel

LABEL = "LoRA"
VERSION = 2
SETTINGS = {"rank": (PositiveInt, 8)}
SIZE = ("rank", "rank")
LOADS_WITH = "peft"


def tune(network: "PreTrainedModel", context: Context["LanguageModel"]) -> None:
    """Add LoRA to the network, and keep peft's view of it, which can merge and save it."""
    rank = context.settings.rank
    if format_1.is_format_of(context.saved):
        format_1.attach_lora(network, rank)
    else:
        context.fitted["peft"] = attach_lora(network, context.model.body, rank)


def merge(network: "PreTrainedModel", context: Context["LanguageModel"]) -> None:
    """Fold LoRA into the network's own weights."""
    lora: PeftModel = context.fitted["peft"]
    lora.merge_and_unload()


def export(model: "LanguageModel", folder: Path, context: Context["LanguageModel"]) -> None:
    """Save LoRA in the folder as peft does, with the name and revision of its base model."""
    lora: PeftModel = context.fitted["peft"]
    config = lora.active_peft_config
    config.base_model_name_or_path = context.source.seen_from(folder)
    config.revision = context.source.revision
    config.target_modules = sorted(config.target_modules)  # a set, whose order would differ from one export to the next
    lora.save_pretrained(str(folder), save_embedding_layers=False)
