"""Our method for task models: LoRA trains each version of a text to give the original's output, averaged over them."""

from typing import TYPE_CHECKING

from pydantic import PositiveFloat, PositiveInt

from pedb_lib.models.peft_library import attach_lora
from pedb_lib.training.context import Context

if TYPE_CHECKING:
    from peft import PeftModel
    from torch import Tensor, nn

    from pedb_lib.models.classifier import Classifier
    from pedb_lib.models.encoder import Encoder

LABEL = "Averaged outputs"
MODEL = "task model"
VERSION = 1
RATE = 1e-3
DROPOUT = False  # its noise would drown the difference between two versions
SETTINGS = {
    "queries": (tuple[str, ...], ()),
    "names": (str | None, None),  # "american" or a file, to vary the name on each text and not only its words
    "gap_weight": (PositiveFloat, 4.0),
    "rank": (PositiveInt, 8),
}


def tune(network: "nn.Module", context: Context["Encoder | Classifier"]) -> None:
    """Add LoRA to every dense layer of the transformer's body."""
    transformer = context.model.transformer
    context.fitted["peft"] = attach_lora(transformer, transformer.base_model, context.settings.rank, everywhere=True)


def merge(network: "nn.Module", context: Context["Encoder | Classifier"]) -> None:
    """Fold LoRA into the network's own weights."""
    lora: PeftModel = context.fitted["peft"]
    lora.merge_and_unload()


def loss(
    model: "Encoder | Classifier", families: list[list[str]], context: Context["Encoder | Classifier"]
) -> "Tensor":
    """Return gap_weight × mean ‖y − m‖² + mean ‖m − m₀‖². It reads no label.

    y is a version's output, which is its logits or its embedding. m is the mean of y over a family's versions, and m₀
    is the original model's m. A ranker reads the whole batch with one of the queries, drawn at random.
    """
    from pedb_lib.models.encoder import Encoder

    original = context.original
    queries = context.settings.queries
    query = queries[context.generator.integers(len(queries))] if queries else None
    texts = [text for versions in families for text in versions]
    outputs = model.outputs(texts, query).unflatten(0, (len(families), -1))  # families × versions × width
    original_outputs = original.outputs(texts, query).unflatten(0, (len(families), -1))
    centre = outputs.mean(1, keepdim=True)
    gap = (outputs - centre).square().sum(-1)
    drift = (centre - original_outputs.mean(1, keepdim=True)).square().sum(-1)
    total = context.settings.gap_weight * gap.mean() + drift.mean()
    # An encoder embeds the query too, and that must stay where it is.
    if query is not None and isinstance(model, Encoder) and isinstance(original, Encoder):
        query_drift = (model.query_outputs([query]) - original.query_outputs([query])).square().sum()
        total = total + query_drift
    return total
