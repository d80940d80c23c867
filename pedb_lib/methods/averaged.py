"""Our method for task models: LoRA teaches each version of a text the original's output, averaged over them."""

from typing import Any

from pydantic import PositiveFloat, PositiveInt

from pedb_lib.models.peft_library import attach_lora

LABEL = "Averaged outputs"
MODEL = "task model"
VERSION = 1
RATE = 1e-3
DROPOUT = False  # its noise would drown the difference between two versions
SETTINGS = {"queries": (tuple[str, ...], ()), "gap_weight": (PositiveFloat, 4.0), "rank": (PositiveInt, 8)}


def tune(network: Any, context: Any) -> None:
    transformer = context.model.transformer
    context.fitted["peft"] = attach_lora(transformer, transformer.base_model, context.settings.rank, everywhere=True)


def merge(network: Any, context: Any) -> None:
    context.fitted["peft"].merge_and_unload()


def loss(model: Any, families: list[list[str]], context: Any) -> Any:
    """The versions' distance from each other, and that of their mean from the original's. It reads no label."""
    original, queries = context.original, context.settings.queries
    texts = [text for versions in families for text in versions]
    query = queries[context.generator.integers(len(queries))] if queries else None
    found, wanted = (each.outputs(texts, query).unflatten(0, (len(families), -1)) for each in (model, original))
    centre = found.mean(1, keepdim=True)
    gap, drift = (found - centre).square().sum(-1), (centre - wanted.mean(1, keepdim=True)).square().sum(-1)
    total = context.settings.gap_weight * gap.mean() + drift.mean()
    if queries and hasattr(model, "query_outputs"):  # an encoder embeds them too, and they must stay where they are
        total = total + (model.query_outputs([query]) - original.query_outputs([query])).square().sum()
    return total
