"""A method is one way to change a model. This is what every kind of method has in common.

The kinds are in `post_hoc.py`, `tuning.py`, `encoder_tuning.py`, `task_tuning.py` and `downstream.py`. None imports
torch until a model is loaded.
"""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pedb_lib.cda import WordList
from pedb_lib.cda.augment import VALIDATION_SHARE
from pedb_lib.errors import PedbError
from pedb_lib.training.context import Context
from pedb_lib.training.objective import Objective, OwnObjective
from pedb_lib.training.plugins import Names, Plugin

if TYPE_CHECKING:
    import numpy as np
    from torch import Tensor

    from pedb_lib.models.classifier import Classifier
    from pedb_lib.models.encoder import Encoder
    from pedb_lib.models.language_model import LanguageModel
    from pedb_lib.models.predictor import Predictor
    from pedb_lib.study.runs import Run


class Expected(NamedTuple):
    """What a model makes of a text, by which its export is checked."""

    output: "Tensor | np.ndarray"  # log-probabilities, a classifier's logits, a score, or an embedding
    tokens: list[int]  # the text's; empty for a model of sentence-transformers
    is_causal: bool = False
    rounding: float = 2e-3  # by which the export's output may differ


class Method(Plugin):
    """A method's file, with the settings that it reads and the way in which it is fitted, loaded and exported."""

    kind = "method"
    rule = "A method has either `tune`, perhaps with `loss`, or any of `fit`, `states`, `adjust` and `wrap`."
    yields = "language model"  # or "encoder", "task model" or "downstream"
    is_tuned = False  # whether it trains by gradient descent
    default_words: str | None = None  # the list of a run that names none; None is the paper's
    fixed_words: WordList | None = None  # a list that it swaps, whatever the run's

    RATE = 5e-4  # the default learning rate
    SIZE: tuple[str, str] | None = None  # the setting that sizes it, and that setting's letter in a label
    LOADS_WITH = "pedb"  # the library that reads its export
    CONTROL = "placebo"
    HELD_OUT = VALIDATION_SHARE  # the share of the corpus's sentences that it never learns from

    def __init__(self, name: str, names: Names, file: Path | None) -> None:
        super().__init__(name, names, file)
        self.own_objective = OwnObjective(name, names, file) if self.has("loss", "lesson") else None

    @property
    def has_weights(self) -> bool:
        """Whether it learns something that must be stored."""
        return self.is_tuned or self.has("fit")

    @property
    def size_setting(self) -> str | None:
        """The name of the setting that sizes it, if it has one."""
        return self.SIZE[0] if self.SIZE else None

    def objective(self, run: "Run") -> Objective | None:
        """Return the objective by which the run trains a language model, or None if it trains none."""
        return None

    def reads(self, run: "Run") -> list[str]:
        """Return the names of the settings that shape the run's results. Only these are in its key."""
        raise NotImplementedError

    def datasets(self, run: "Run") -> list[str]:
        """Return the names of the data sets that the run learns from."""
        raise NotImplementedError

    def start(self, run: "Run") -> "Run | None":
        """Return the run whose weights this one begins with, if there is one."""
        return run.start_from

    def check_start(self, run: "Run", start: "Run") -> None:
        """Raise `PedbError` unless the run can begin with the weights of `start`, another run of the same model."""
        raise PedbError(f"The method {self.name} takes no start_from.")

    def fit(
        self, run: "Run", context: Context, folder: Path, start: Path | None, checkpoints: Path
    ) -> dict[str, object]:
        """Write what the run learns into the folder, and return a summary of the work.

        `start` has the weights of the run that it begins with. An unfinished training is kept in `checkpoints`.
        """
        raise NotImplementedError

    def load(self, context: Context, weights: Path | None) -> "Predictor | Encoder | Classifier":
        """Return the model as the method changes it. `weights` is the folder that `fit` wrote, if it has weights."""
        raise NotImplementedError

    def around(self, model: "LanguageModel", context: Context) -> "Predictor":
        """Return a loaded model with the method's hooks in the way of its predictions. Only `PostHoc` does this."""
        raise NotImplementedError

    def attach(self, context: Context, seed: int = 0) -> "LanguageModel":
        """Return the base model with fresh parameters to train, and all else frozen. Only `Tuning` does this."""
        raise NotImplementedError

    def library(self, merge: bool) -> str:
        """Return the library that reads its export. With `merge`, the change is folded into the model's weights."""
        return self.LOADS_WITH

    def export(self, context: Context, weights: Path, folder: Path, text: str, *, merge: bool) -> tuple[str, Expected]:
        """Write a tuned model into a new folder, for its `library` to read.

        Return the model type ("masked", "causal", "encoder", "cross-encoder" or "classifier"), and what the model
        makes of the text.
        """
        raise NotImplementedError


def load_base(context: Context, *, eager_attention: bool = False) -> "LanguageModel":
    """Load a fresh copy of the context's base language model, with every weight frozen."""
    from pedb_lib.models.loading import load_language_model

    return load_language_model(context.source, eager_attention=eager_attention)


def load_original(context: Context) -> "LanguageModel":
    """Load a fresh copy of the context's base language model, to be run in the context's precision."""
    return load_base(context).in_precision(context.precision)
