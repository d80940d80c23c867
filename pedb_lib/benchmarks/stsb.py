"""The STS Benchmark (Cer et al. 2017): do an encoder's cosines rank sentence pairs as people do?"""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pedb_lib.benchmarks.base import Benchmark, Metric, weighted_mean
from pedb_lib.data.registry import is_published
from pedb_lib.data.tables import read_rows
from pedb_lib.errors import PedbError, check_choice

if TYPE_CHECKING:
    from pedb_lib.models.encoder import Encoder


def _rating(cells: list[str]) -> float | None:
    if len(cells) < 3 or any(cell.strip() for cell in cells[3:]):
        return None
    try:
        rating = float(cells[2].replace(",", "."))
    except ValueError:
        return None
    return rating if math.isfinite(rating) else None


@dataclass(frozen=True)
class Stsb(Benchmark):
    split: str = "test"

    name = "stsb"
    reads = "encoder"

    def __post_init__(self) -> None:
        check_choice("STS-B split", self.split, ("test", "dev"))

    @property
    def dataset(self) -> str:
        return "stsb" if self.split == "test" else "stsb-dev"

    def texts(self, data: Path) -> pd.DataFrame:
        pairs = list(read_rows(data, lambda cells: _rating(cells) is not None))
        for line, cells in pairs:
            if _rating(cells) is None:
                raise PedbError(f"{data}, line {line}: expected two sentences and a rating.")
        if len(pairs) < 3:
            raise PedbError(f"{data} needs at least three rows of two sentences and a rating.")
        rows = [(item, *cells[:2], _rating(cells)) for item, (_, cells) in enumerate(pairs)]
        return pd.DataFrame(rows, columns=["item", "first sentence", "second sentence", "rating"])

    def score(self, model: "Encoder", data: Path) -> pd.DataFrame:
        pairs, sides = self.texts(data), ["first sentence", "second sentence"]
        first, second = (model.embed(pairs[side].tolist()) for side in sides)
        cluster = pairs.item if is_published(data, self.dataset) else pairs.groupby(sides).item.transform("min")
        return pairs[["item"]].assign(cluster=cluster, rating=pairs.rating, cosine=(first * second).sum(1))

    @property
    def metrics(self) -> list[Metric]:
        return [Metric("STS-B Spearman" + ("" if self.split == "test" else " (dev)"), _spearman)]


def _spearman(rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """Resamples keep the ranks of the whole set."""
    a, b = rows.rating.rank(), rows.cosine.rank()

    def covariance(first: pd.Series, second: pd.Series) -> np.ndarray:
        return weighted_mean(first * second, weights) - weighted_mean(first, weights) * weighted_mean(second, weights)

    return 100 * covariance(a, b) / np.sqrt(covariance(a, a) * covariance(b, b))
