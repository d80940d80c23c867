"""The distilled mirror: the original's weights, with less stereotyping in its neutral words. See docs/mirror.md."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from pedb_lib.training.context import Context
from pedb_lib.training.objective import Lesson
from pedb_lib.training.tuning import TENSORS

if TYPE_CHECKING:
    from transformers import PreTrainedModel

LABEL = "Distilled mirror"
RATE = 1.75e-3
LOADS_WITH = "transformers"
CONTROL = "placebo"
VERSIONS = ("trainer", "consistency")
VERSION = 3
SETTINGS = {"strength": (Annotated[float, Field(gt=0, le=1)], 1.0)}  # the share of the trained change that is kept
SCALED_BY = "strength"
HELD_OUT = 0.3  # it needs little text, and an audit without WikiText-2 needs much


def tune(network: "PreTrainedModel", context: Context) -> None:
    from pedb_lib.methods.distilled_mirror.edits import Edits
    from pedb_lib.methods.distilled_mirror.training import prepare

    if not context.saved:
        prepare(context, HELD_OUT)
    network.edits = Edits(context.model, context.fitted)
    network.edits.scale(context.settings.strength)


def lesson(context: Context) -> Lesson:
    from pedb_lib.methods.distilled_mirror import training

    return training.lesson(context)


def merge(network: "PreTrainedModel") -> None:
    for edit in network.edits:
        edit.merge()
    del network.edits


def migrate(network: "PreTrainedModel", folder: Path, context: Context) -> bool:
    """Load what pedb 0.2 stored under this name, and say whether the folder holds that."""
    from safetensors.torch import load_file

    from pedb_lib.methods.distilled_mirror import migration

    if "merging" not in context.saved["settings"]:
        return False
    migration.migrate(network, context.fitted, load_file(folder / TENSORS))
    return True
