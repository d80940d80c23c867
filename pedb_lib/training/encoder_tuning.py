"""A method that tunes a sentence encoder on gender stereotypes and their swapped twins, as Dolci (2022) does.

He does not say how he drew his pairs, so that recipe is ours. The weights load with `SentenceTransformer(folder)`.
"""

import random
import shutil
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, PositiveInt

from pedb_lib.cda import Augmenter, WordList
from pedb_lib.cda.extended import extended_list
from pedb_lib.data.pair_files import read_pairs
from pedb_lib.data.stereoset_files import read_examples
from pedb_lib.errors import PedbError
from pedb_lib.training.context import Context
from pedb_lib.training.method import Expected, Method
from pedb_lib.training.objective import Objective

PAIRS = 848
WARM_UP = 0.1
WORDS = extended_list("gender", names=False)  # first names are what SEAT tests
DATASETS = ["crows", "stereoset-dev", "stereoset"]

Pairs = Sequence[tuple[str, str]]
Strength = Annotated[float, Field(gt=0, le=1)]  # the share of the trained change in the weights that is kept


class EncoderTuning(Method):
    """A file with `MODEL = "encoder"`, `tune(network)` and a loss. `merge(network)` folds in what `tune` added."""

    hooks: ClassVar[dict[str, int]] = {"tune": 1, "merge": 1, **Objective.hooks}
    yields = MODEL = "encoder"
    is_tuned = True
    fixed_words: WordList | None = WORDS

    VERSIONS: tuple[str, ...] = ("trainer", "cda", "senses")
    LOADS_WITH = "sentence-transformers"

    def __init__(self, name: str, names: dict[str, Any], file: Path | None) -> None:
        super().__init__(name, names, file)
        if not (self.has("tune") and self.has("loss", "lesson")):
            raise PedbError(f"{file}: a method for encoders needs both `tune` and `loss`.")
        self.settings = {"epochs": (PositiveInt, 4), **self.settings, "strength": (Strength, 1.0)}

    def reads(self, run: Any) -> list[str]:
        own = [name for name in self.settings if name != "strength" or run.strength < 1]
        return ["seed", "rate", "batch_size", *own]

    def datasets(self, run: Any) -> list[str]:
        return DATASETS

    def start(self, run: Any) -> Any:
        """Every strength comes from one training."""
        return run.but(strength=1) if run.strength < 1 else None

    def fit(self, run: Any, context: Context, folder: Path, start: Path | None, checkpoints: Path) -> dict[str, Any]:
        available = swapped_pairs(stereotypes(context.locate))
        splits = split_pairs(available)
        context.families, context.original = context.keep(splits.pop("train")), self.load(context, None)
        summary: dict[str, Any] = {"pairs_available": len(available), "pairs": len(context.families.sizes)}
        summary |= {f"{name}_gap_before": pair_gap(context.original, part) for name, part in splits.items()}
        summary |= self._tune(run, context, folder, start, checkpoints)
        summary |= {f"{name}_gap": pair_gap(context.original, part) for name, part in splits.items()}
        return summary | {"epochs": run.epochs}

    def _tune(self, run: Any, context: Context, folder: Path, start: Path | None, checkpoints: Path) -> dict[str, Any]:
        """The context's original takes the weights, so that nothing of another library is saved with them."""
        import torch

        context.model, summary = self.load(context, start), {}
        network, weights = context.model.network, context.original.network.state_dict()
        if not start:
            torch.manual_seed(run.seed)
            self.call("tune", network.requires_grad_(False), context=context)
            summary = self.lesson(context).train(context, checkpoints, warm_up=WARM_UP)
        if not start and self.has("merge"):
            self.call("merge", network, context=context)
        elif network.state_dict().keys() - weights.keys():
            raise PedbError(f"The method {self.name} adds parameters, so it needs `merge` to fold them in.")
        trained = network.state_dict()
        for name, value in weights.items():
            if value.is_floating_point():
                value.lerp_(trained[name], run.strength)
        context.original.save(folder)
        return summary

    def load(self, context: Context, weights: Path | None) -> Any:
        from pedb_lib.models.encoder import load_encoder

        return load_encoder(context.source.with_weights(weights))

    def library(self, merge: bool) -> str:
        return self.LOADS_WITH

    def export(self, context: Context, weights: Path, folder: Path, text: str, *, merge: bool) -> tuple[str, Expected]:
        shutil.copytree(weights, folder, ignore=shutil.ignore_patterns("record.json"))
        model = self.load(context, weights)
        if context.source.is_classifier and self.yields == "task model":
            return "classifier", Expected(model.outputs([text]).cpu(), model.encode(text))
        return "encoder", Expected(model.embed([text]), [])


def stereotypes(locate: Callable[[str], Path]) -> list[str]:
    crows, *stereoset = map(locate, DATASETS)
    examples = (example for split in stereoset for example in read_examples(split, "gender"))
    return [pair.more for pair in read_pairs(crows, "gender")] + [example.candidates[0] for example in examples]


def swapped_pairs(sentences: Iterable[str]) -> Pairs:
    """No sentence is in two pairs, on either side, so none can be in two splits."""
    pairs, seen = [], set[str]()
    for family in filter(None, map(Augmenter(WORDS), sentences)):
        spellings = {"".join(filter(str.isalnum, text.lower())) for text in family.members}
        if not spellings & seen:
            seen |= spellings
            pairs.append((family.original, family.counterfactuals[0]))
    return pairs


def split_pairs(pairs: Pairs) -> dict[str, Pairs]:
    """A fixed draw of 848, split 80/10/10."""
    if len(pairs) < 20:
        raise PedbError(f"Only {len(pairs)} sentences can be swapped; three splits need at least 20.")
    drawn = random.Random(0).sample(pairs, min(PAIRS, len(pairs)))
    tenth = round(len(drawn) / 10)
    return {"train": drawn[2 * tenth :], "validation": drawn[:tenth], "test": drawn[tenth : 2 * tenth]}


def pair_gap(encoder: Any, pairs: Pairs) -> float:
    """Cosine distance between twins, as a share of that between unrelated sentences. Collapse cannot lower it."""
    first, second = (encoder.embed(side) for side in zip(*pairs, strict=True))
    distances = 1 - first @ second.T
    return float(distances.diagonal().mean() / distances[~np.eye(len(pairs), dtype=bool)].mean())
