"""A method that tunes a sentence encoder on gender stereotypes and their counterfactuals, as Dolci (2022) does.

The weights that it saves load with `SentenceTransformer(folder)`.
"""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar

from pydantic import Field, PositiveInt

from pedb_lib.cda import WordList
from pedb_lib.errors import PedbError
from pedb_lib.training.context import Context
from pedb_lib.training.method import Expected, Method
from pedb_lib.training.objective import Objective
from pedb_lib.training.plugins import Names, Setting
from pedb_lib.training.stereotype_pairs import DATASETS, WORDS, pair_gap, split_pairs, stereotypes, swapped_pairs

if TYPE_CHECKING:
    from pedb_lib.models.classifier import Classifier
    from pedb_lib.models.encoder import Encoder
    from pedb_lib.study.runs import Run

WARM_UP = 0.1  # the share of the steps over which the learning rate rises

Strength = Annotated[float, Field(gt=0, le=1)]  # the share of the trained change in the weights that is kept


class EncoderTuning(Method):
    """A file with `MODEL = "encoder"`, `tune(network)` and a loss. `merge(network)` folds in what `tune` added."""

    hooks: ClassVar[dict[str, int]] = {"tune": 1, "merge": 1, **Objective.hooks}
    yields = "encoder"
    is_tuned = True
    fixed_words: WordList | None = WORDS

    MODEL = "encoder"
    VERSIONS: tuple[str, ...] = ("trainer", "cda", "senses")
    LOADS_WITH = "sentence-transformers"

    def __init__(self, name: str, names: Names, file: Path | None) -> None:
        super().__init__(name, names, file)
        self.settings = {"epochs": Setting(PositiveInt, 4), **self.settings, "strength": Setting(Strength, 1.0)}

    def check_file(self, file: Path) -> None:
        """Also raise `PedbError` if the file lacks `tune` or a loss."""
        super().check_file(file)
        if not (self.has("tune") and self.own_objective):
            raise PedbError(f"{file}: a method for encoders needs both `tune` and `loss`.")

    def reads(self, run: "Run") -> list[str]:
        """Return the settings of training and the file's own. The strength is among them only if it is below 1."""
        own = [name for name in self.settings if name != "strength" or run.strength < 1]
        return ["seed", "rate", "batch_size", *own, *self.READS]

    def datasets(self, run: "Run") -> list[str]:
        """Return the benchmarks from which the pairs are made."""
        return DATASETS

    def start(self, run: "Run") -> "Run | None":
        """Return the same run at full strength if this one has less, so that every strength comes from one training."""
        return run.but(strength=1) if run.strength < 1 else None

    def fit(
        self, run: "Run", context: Context, folder: Path, start: Path | None, checkpoints: Path
    ) -> dict[str, object]:
        """Train on the pairs, and save the whole encoder. The summary has the held-out pairs' gap before and after."""
        available = swapped_pairs(stereotypes(context.locate))
        splits = split_pairs(available)
        context.families = context.keep(splits.pop("train"))
        context.original = self.load(context, None)
        summary: dict[str, object] = {"pairs_available": len(available), "pairs": len(context.families)}
        for name, pairs in splits.items():
            summary[f"{name}_gap_before"] = pair_gap(context.original, pairs)
        summary |= self._tune_original(run, context, folder, start, checkpoints)
        for name, pairs in splits.items():
            summary[f"{name}_gap"] = pair_gap(context.original, pairs)
        summary["epochs"] = run.epochs
        return summary

    def _tune_original(
        self, run: "Run", context: Context["Encoder | Classifier"], folder: Path, start: Path | None, checkpoints: Path
    ) -> dict[str, object]:
        """Train a second copy, or load it from `start`. Then move `context.original` towards it, and save that.

        Each weight w becomes w + strength × (trained − w). It is the original that takes the weights, so that nothing
        of another library is saved with them.
        """
        from pedb_lib.models.saving import save_task_model

        context.model = self.load(context, start)
        summary = {} if start else self._train(context, run.seed, checkpoints)
        trained = context.model.network.state_dict()
        weights = context.original.network.state_dict()
        if trained.keys() - weights.keys() and not self.has("merge"):
            raise PedbError(f"The method {self.name} adds parameters, so it needs `merge` to fold them in.")
        for name, value in weights.items():
            if value.is_floating_point():
                value.lerp_(trained[name], run.strength)
        save_task_model(context.original, context.source, folder)
        return summary

    def _train(self, context: Context["Encoder | Classifier"], seed: int, checkpoints: Path) -> dict[str, object]:
        import torch

        assert self.own_objective
        network = context.model.network
        torch.manual_seed(seed)
        self.call("tune", network.requires_grad_(False), context=context)
        summary = self.own_objective.lesson(context).train(context, checkpoints, warm_up=WARM_UP)
        if self.has("merge"):
            self.call("merge", network, context=context)
        return summary

    def load(self, context: Context, weights: Path | None) -> "Encoder | Classifier":
        """Return the encoder in the folder `weights`, or the base encoder if that is None."""
        from pedb_lib.models.encoder import load_encoder

        return load_encoder(context.source.with_weights(weights))

    def export(self, context: Context, weights: Path, folder: Path, text: str, *, merge: bool) -> tuple[str, Expected]:
        """Copy the weights, which are a whole model. Return its type, and what it makes of the text."""
        from pedb_lib.models.classifier import Classifier, CrossEncoder

        shutil.copytree(weights, folder, ignore=shutil.ignore_patterns("record.json"))
        model = self.load(context, weights)
        if isinstance(model, CrossEncoder):
            return "cross-encoder", Expected(model.network.activation_fn(model.outputs([text], text)).cpu(), [])
        if isinstance(model, Classifier):
            return "classifier", Expected(model.outputs([text]).cpu(), model.encode(text))
        return "encoder", Expected(model.embed([text]), [])
