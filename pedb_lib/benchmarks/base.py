"""What every benchmark provides. Importing a benchmark never imports torch."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Metric:
    """A number computed from per-item rows, once for each row of a (resamples × items) matrix of weights."""

    name: str
    weighted: Callable[[pd.DataFrame, np.ndarray], np.ndarray]
    ideal: float | None = None  # 50 for a stereotype score; None where only the direction matters
    digits: int = 2
    is_estimate: bool = False  # computed from a sample of the benchmark
    lower_is_better: bool = False  # where there is no ideal
    is_exponential: bool = False  # its own interval is made for its logarithm, so that it stays positive
    only: tuple[str, str] | None = None  # a column and a value, when it reads just some of the rows

    def select(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows if self.only is None else rows[rows[self.only[0]] == self.only[1]]

    def __call__(self, rows: pd.DataFrame) -> float:
        rows = self.select(rows)
        return float(self.weighted(rows, np.ones((1, len(rows))))[0])


@dataclass(frozen=True)
class Benchmark(ABC):
    """The fields choose the items, and are part of the key under which scores are stored."""

    name: ClassVar[str]
    reads: ClassVar[str] = "language model"  # or "encoder"
    version: ClassVar[int] = 1  # raise it when the same model would get other rows

    @property
    @abstractmethod
    def dataset(self) -> str | None:
        """The registry's name for the data, if it reads any."""

    @abstractmethod
    def score(self, model: Any, data: Path) -> pd.DataFrame:
        """One row an item, with columns `item` and `cluster` (what is resampled) and no benchmark text.

        Counts that belong to no row, such as items dropped, go in the frame's `attrs`.
        """

    @property
    @abstractmethod
    def metrics(self) -> list[Metric]:
        """The headline metric comes first."""

    def identity(self) -> dict[str, Any]:
        # An unset field is left out, so that adding an option does not orphan stored scores.
        options = {name: value for name, value in asdict(self).items() if value is not None}
        return {"name": self.name, "version": self.version, **options}


def weighted_mean(values: Any, weights: np.ndarray, item_weights: Any = 1.0) -> np.ndarray:
    item_weights = np.broadcast_to(np.asarray(item_weights, dtype=float), len(values))
    return (weights @ (np.asarray(values, dtype=float) * item_weights)) / (weights @ item_weights)
