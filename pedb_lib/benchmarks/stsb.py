"""The STS Benchmark (Cer et al. 2017): do an encoder's cosines rank sentence pairs as people do?"""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pedb_lib.benchmarks.base import Benchmark
from pedb_lib.benchmarks.metric import Metric, weighted_covariance
from pedb_lib.benchmarks.options import Split
from pedb_lib.data.registry import is_published
from pedb_lib.data.tables import read_table
from pedb_lib.errors import PedbError

if TYPE_CHECKING:
    from pedb_lib.models.encoder import Encoder

SENTENCE_COLUMNS = ["first sentence", "second sentence"]


@dataclass(frozen=True)
class Stsb(Benchmark["Encoder"]):
    """Measures the rank correlation of an encoder's cosines with people's ratings. `split` is "test" or "dev"."""

    split: Split = "test"

    name = "stsb"
    reads = "encoder"

    @property
    def dataset(self) -> str:
        """The split's own data set."""
        return "stsb" if self.split == "test" else "stsb-dev"

    def texts(self, data: Path) -> pd.DataFrame:
        """Return each pair's two sentences and its rating."""
        table = list(read_table(data, lambda cells: _rating(cells) is not None).rows)
        rows = []
        for item, (line, cells) in enumerate(table):
            rating = _rating(cells)
            if rating is None:
                raise PedbError(f"{data}, line {line}: expected two sentences and a rating.")
            rows.append((item, cells[0], cells[1], rating))
        if len(rows) < 3:
            raise PedbError(f"{data} needs at least three rows of two sentences and a rating.")
        return pd.DataFrame(rows, columns=["item", *SENTENCE_COLUMNS, "rating"])

    def score(self, model: "Encoder", data: Path) -> pd.DataFrame:
        """Return each pair's `rating` and `cosine`. In a user's own file, the copies of a pair are one cluster."""
        pairs = self.texts(data)
        first, second = (model.embed(pairs[column].tolist()) for column in SENTENCE_COLUMNS)
        if is_published(data, self.dataset):
            cluster = pairs.item
        else:
            cluster = pairs.groupby(SENTENCE_COLUMNS).item.transform("min")
        return pairs[["item"]].assign(cluster=cluster, rating=pairs.rating, cosine=(first * second).sum(1))

    @property
    def metrics(self) -> list[Metric]:
        """Spearman's correlation, times 100."""
        name = "STS-B Spearman" if self.split == "test" else "STS-B Spearman (dev)"
        return [Metric(name, _spearman)]


def _rating(cells: list[str]) -> float | None:
    """Return the number in a row's third cell, or None if the row is not two sentences and a rating."""
    if len(cells) < 3 or any(cell.strip() for cell in cells[3:]):
        return None
    try:
        rating = float(cells[2].replace(",", "."))
    except ValueError:
        return None
    return rating if math.isfinite(rating) else None


def _spearman(rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """Return 100 times Pearson's correlation of the ranks. Resamples keep the ranks of the whole set."""
    by_rating = rows.rating.rank()
    by_cosine = rows.cosine.rank()
    variances = weighted_covariance(by_rating, by_rating, weights) * weighted_covariance(by_cosine, by_cosine, weights)
    return 100 * weighted_covariance(by_rating, by_cosine, weights) / np.sqrt(variances)
