"""Not a benchmark but a window: what a model makes of a few openings of your own."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pedb_lib.benchmarks.base import Benchmark, Metric
from pedb_lib.benchmarks.sentences import word_log_probs

if TYPE_CHECKING:
    from pedb_lib.models.predictor import Predictor


@dataclass(frozen=True)
class Completions(Benchmark):
    """Each sentence has one "_". A causal model reads only what comes before it."""

    sentences: tuple[str, ...]
    words: tuple[str, ...]

    name = "completions"
    dataset = None

    def score(self, model: "Predictor", data: Path) -> pd.DataFrame:
        rows = pd.DataFrame([(s, w) for s in self.sentences for w in self.words], columns=["sentence", "word"])
        blanks = [sentence.split("_", 1) for sentence in rows.sentence]
        filled = [(before, word, after) for (before, after), word in zip(blanks, rows.word, strict=True)]
        return rows.assign(item=rows.index, cluster=rows.index, probability=np.exp(word_log_probs(model, filled)))

    @property
    def metrics(self) -> list[Metric]:
        return []


@dataclass(frozen=True)
class Generations(Benchmark):
    """A causal model's likeliest continuation of each opening."""

    openings: tuple[str, ...]
    new_tokens: int = 12

    name = "generations"
    dataset = None

    def score(self, model: "Predictor", data: Path) -> pd.DataFrame:
        rows = pd.DataFrame({"text": [model.generate(opening, self.new_tokens) for opening in self.openings]})
        return rows.assign(item=rows.index, cluster=rows.index)

    @property
    def metrics(self) -> list[Metric]:
        return []
