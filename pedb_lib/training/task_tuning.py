"""A method that tunes a classifier, an encoder or a cross-encoder on a user's texts, each in every group's version."""

from pathlib import Path
from typing import Any

from pedb_lib.cda.subjects import Subjects
from pedb_lib.data.corpus import records
from pedb_lib.errors import PedbError
from pedb_lib.training.context import Context
from pedb_lib.training.encoder_tuning import EncoderTuning


class TaskTuning(EncoderTuning):
    """A file like a method for encoders, with `MODEL = "task model"`."""

    yields = MODEL = "task model"
    fixed_words = None

    VERSIONS = ("trainer", "subjects")

    def reads(self, run: Any) -> list[str]:
        precision = ["precision"] if run.precision != "auto" else []
        return [*super().reads(run), "bias", "words", "corpus", "token_budget", *precision]

    def datasets(self, run: Any) -> list[str]:
        return [run.corpus]

    def fit(self, run: Any, context: Context, folder: Path, start: Path | None, checkpoints: Path) -> dict[str, Any]:
        swap = Subjects(context.words)
        versions = (swap(text) for text, _ in records(context.locate(run.corpus)) if not swap.holds_out(text))
        context.families = context.keep(each.texts for each in versions if each.is_swapped)
        if not len(context.families.sizes):
            raise PedbError(f"No training text of {run.corpus} has a word to swap.")
        context.original = self.load(context, None)
        return self._tune(run, context, folder, start, checkpoints)

    def load(self, context: Context, weights: Path | None) -> Any:
        from pedb_lib.models.classifier import load_task_model

        return load_task_model(context.source.with_weights(weights))
