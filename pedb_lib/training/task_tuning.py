"""A method that tunes a classifier, an encoder or a cross-encoder on a user's texts, each in every group's version."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from pedb_lib.cda.correspondence import read_lines_by_group
from pedb_lib.cda.subjects import DEFAULT_WORDS, Subjects, Versions
from pedb_lib.data.corpus import records
from pedb_lib.errors import PedbError
from pedb_lib.training.context import Context
from pedb_lib.training.downstream import has_adapter
from pedb_lib.training.encoder_tuning import EncoderTuning

if TYPE_CHECKING:
    from pedb_lib.models.classifier import Classifier
    from pedb_lib.models.encoder import Encoder
    from pedb_lib.study.runs import Run

ONLY_MEASURED = "A chat model can only be measured as a judge, since nothing would check what tuning cost it."
TURNS = 3  # the sets of names with which each text is trained on


class TaskTuning(EncoderTuning):
    """A file like a method for encoders, with `MODEL = "task model"`."""

    yields = "task model"
    default_words = DEFAULT_WORDS
    fixed_words = None

    MODEL = "task model"
    VERSIONS = ("trainer", "subjects")

    def reads(self, run: "Run") -> list[str]:
        """Return what a method for encoders reads, and the settings that choose the texts and their swaps."""
        names = [*super().reads(run), "bias", "words", "corpus", "token_budget"]
        if run.precision != "auto":
            names.append("precision")
        return names

    def datasets(self, run: "Run") -> list[str]:
        """Return the run's corpus, which has the user's texts."""
        return [run.corpus]

    def start(self, run: "Run") -> "Run | None":
        """Return the run that made the classifier to debias, or else what a method for encoders starts from."""
        return run.start_from or super().start(run)

    def check_start(self, run: "Run", start: "Run") -> None:
        """The start must give a plain checkpoint, which takes the base model's place."""
        if start.method_plugin.yields != "downstream" or has_adapter(start) or run.strength < 1:
            raise PedbError(f"{self.name} can start only from a classifier that has no adapter, and at full strength.")

    def fit(
        self, run: "Run", context: Context["Encoder | Classifier"], folder: Path, start: Path | None, checkpoints: Path
    ) -> dict[str, object]:
        """Train on the texts that have a word to swap and are not held out, and save the whole model."""
        if run.start_from:
            context.source = context.source.with_weights(start)
            start = None
        if context.source.is_judge:
            raise PedbError(ONLY_MEASURED)
        subjects = Subjects(context.words)
        texts = [text for text, _ in records(context.locate(run.corpus)) if not subjects.holds_out(text)]
        versions: Iterable[Versions] = map(subjects, texts)
        if names := context.setting_or("names", None):
            lines = read_lines_by_group(str(names)).half(held_out=False)
            versions = (
                lines.versions(text, number + turn, subjects)
                for turn in range(min(TURNS, len(lines.sets)))
                for number, text in enumerate(texts)
            )
        context.families = context.keep(each.texts for each in versions if each.is_swapped)
        if not context.families:
            raise PedbError(f"No training text of {run.corpus} has a word to swap.")
        context.original = self.load(context, None)
        return self._tune_original(run, context, folder, start, checkpoints)

    def load(self, context: Context, weights: Path | None) -> "Encoder | Classifier":
        """Return the model in the folder `weights`, or the base model if that is None."""
        from pedb_lib.models.classifier import load_task_model

        return load_task_model(context.source.with_weights(weights))
