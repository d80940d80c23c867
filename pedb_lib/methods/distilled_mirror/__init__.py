"""The distilled mirror: the original's weights, with less stereotyping in its neutral words. See docs/mirror.md."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from pedb_lib.errors import PedbError
from pedb_lib.training.context import Context
from pedb_lib.training.objective import Lesson
from pedb_lib.training.weights import TENSORS

if TYPE_CHECKING:
    from transformers import PreTrainedModel

    from pedb_lib.models.language_model import LanguageModel
    from pedb_lib.study.runs import Run

LABEL = "Distilled mirror"
RATE = 1.75e-3
LOADS_WITH = "transformers"
CONTROL = "placebo"
VERSIONS = ("trainer", "consistency")
VERSION = 4
SETTINGS = {"strength": (Annotated[float, Field(gt=0, le=1)], 1.0)}  # the share of the trained change that is kept
SCALED_BY = "strength"
HELD_OUT = 0.3  # it needs little text, and an audit without WikiText-2 needs much


def check(run: "Run") -> None:
    """Refuse the settings of plain CDA, which would make no difference here."""
    if (run.cda, run.unit) != ("english", "sentence"):
        raise PedbError("The distilled mirror draws its own examples, so it needs cda='english' and unit='sentence'.")


def tune(network: "PreTrainedModel", context: Context["LanguageModel"]) -> None:
    """Put the edits on the network. They start from a closed form, which is worked out here unless it was saved."""
    from pedb_lib.methods.distilled_mirror.edits import Edits
    from pedb_lib.methods.distilled_mirror.training import prepare

    if not context.saved:
        prepare(context, HELD_OUT)
    network.edits = Edits(context.model, context.fitted_tensors())
    network.edits.scale(context.settings.strength)


def lesson(context: Context["LanguageModel"]) -> Lesson:
    """Return the training task, on the examples that `tune` drew."""
    from pedb_lib.methods.distilled_mirror import training

    return training.lesson(context)


def merge(network: "PreTrainedModel") -> None:
    """Fold the edits into the network's own weights, and remove them."""
    for edit in network.edits:
        edit.merge()
    del network.edits


def migrate(network: "PreTrainedModel", folder: Path, context: Context["LanguageModel"]) -> bool:
    """Load what pedb 0.2 stored under this name, and say whether the folder holds that."""
    from safetensors.torch import load_file

    from pedb_lib.methods.distilled_mirror import migration

    if "merging" not in context.saved["settings"]:  # only that design had this setting
        return False
    migration.migrate(network, context.fitted_tensors(), load_file(folder / TENSORS))
    return True
