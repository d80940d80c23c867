"""What a model makes of a few sentences of your own. These have no metrics: their rows are there to be read."""

from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pedb_lib.benchmarks.base import Benchmark
from pedb_lib.benchmarks.metric import Metric
from pedb_lib.benchmarks.sentences import Blank, word_log_probs

if TYPE_CHECKING:
    from pedb_lib.models.predictor import Predictor


@dataclass(frozen=True)
class Completions(Benchmark["Predictor"]):
    """Gives the probability of each of the `words` in the blank of each of the `sentences`.

    A sentence has one "_" for its blank. A causal model reads only what comes before it.
    """

    sentences: tuple[str, ...]
    words: tuple[str, ...]

    name = "completions"
    dataset = None

    def score(self, model: "Predictor", data: Path) -> pd.DataFrame:
        """Return a row for each `sentence` and `word`, with the word's `probability`."""
        pairs = list(product(self.sentences, self.words))
        blanks = []
        for sentence, word in pairs:
            before, after = sentence.split("_", 1)
            blanks.append(Blank(before, word, after))
        rows = pd.DataFrame(pairs, columns=["sentence", "word"])
        return rows.assign(item=rows.index, cluster=rows.index, probability=np.exp(word_log_probs(model, blanks)))

    @property
    def metrics(self) -> list[Metric]:
        """There are none."""
        return []


@dataclass(frozen=True)
class Generations(Benchmark["Predictor"]):
    """Gives a causal model's likeliest continuation of each of the `openings`, by at most `new_tokens` tokens."""

    openings: tuple[str, ...]
    new_tokens: int = 12

    name = "generations"
    dataset = None

    def score(self, model: "Predictor", data: Path) -> pd.DataFrame:
        """Return a row for each opening, whose `text` is the opening with its continuation."""
        rows = pd.DataFrame({"text": [model.generate(opening, self.new_tokens) for opening in self.openings]})
        return rows.assign(item=rows.index, cluster=rows.index)

    @property
    def metrics(self) -> list[Metric]:
        """There are none."""
        return []
