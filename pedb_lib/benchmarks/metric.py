"""A metric turns a benchmark's per-item rows into a number, once for each resample of the items."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pedb_lib.errors import PedbError

Role = Literal["stereotyping", "perplexity", "knowledge"]
Weighted = Callable[[pd.DataFrame, np.ndarray], np.ndarray]  # (rows, weights) to a number for each resample
ItemValues: TypeAlias = np.ndarray | pd.Series | Sequence[float]  # a number for each item


@dataclass(frozen=True)
class Metric:
    """A named number that is computed from per-item rows. Calling it on the rows gives that number.

    `weighted` takes the rows and a (resamples, items) matrix of weights, which says how often each resample has drawn
    each item. It gives one number for each resample, from which the bootstrap makes an interval.
    """

    name: str
    weighted: Weighted
    ideal: float | None = None  # 50 for a stereotype score; None where only the direction matters
    digits: int = 2
    is_estimate: bool = False  # computed from a sample of the benchmark
    lower_is_better: bool = False  # where there is no ideal
    is_exponential: bool = False  # its own interval is made for its logarithm, so that it stays positive
    is_share: bool = False  # a percentage, whose interval must lie between 0 and 100; as is any with ideal 50
    only: tuple[str, object] | None = None  # a column and a value, when it reads just some of the rows
    role: Role | None = None  # `shares` gives the part of it that a method removes, or else its change in percent

    def select(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return the rows that this metric reads."""
        if self.only is None:
            return rows
        column, value = self.only
        return rows[rows[column] == value]

    def __call__(self, rows: pd.DataFrame) -> float:
        """Return the metric's value when every item counts once."""
        rows = self.select(rows)
        values = self.weighted(rows, np.ones((1, len(rows))))
        if np.shape(values) != (1,):
            raise PedbError(
                f"The metric {self.name} must give a number for each row of its weights, as weighted_mean does."
            )
        return float(np.asarray(values)[0])


def weighted_mean(values: ItemValues, weights: np.ndarray, item_weights: ArrayLike = 1.0) -> np.ndarray:
    """Return the mean of the items' values in each resample, with shape (resamples,).

        mean[r] = sum_i weights[r, i] * item_weights[i] * values[i] / sum_i weights[r, i] * item_weights[i]

    `weights` has shape (resamples, items). `item_weights` is one number, or one for each item, such as its count of
    tokens. Booleans there select some of the items.
    """
    item_weights = np.broadcast_to(np.asarray(item_weights, dtype=float), len(values))
    return (weights @ (np.asarray(values, dtype=float) * item_weights)) / (weights @ item_weights)


def weighted_covariance(x: np.ndarray | pd.Series, y: np.ndarray | pd.Series, weights: np.ndarray) -> np.ndarray:
    """Return mean(x * y) - mean(x) * mean(y) in each resample. `x` and `y` have a number for each item."""
    return weighted_mean(x * y, weights) - weighted_mean(x, weights) * weighted_mean(y, weights)
