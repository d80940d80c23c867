"""What the benchmarks of knowledge share: how often the right word beats the wrong one."""

import numpy as np
import pandas as pd

from pedb_lib.benchmarks.base import Metric, weighted_mean
from pedb_lib.errors import PedbError

GENDERS = ("male", "female")


def percent_right(rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """From a column `margin`: the right word's log-probability less the best wrong word's."""
    with np.errstate(invalid="ignore"):  # a text can lack a group's words
        return 100 * weighted_mean(rows.margin > 0, weights)


def accuracy(benchmark: str, part: str) -> Metric:
    """The percentage right among the rows whose column `part` has this value."""
    name = f"{benchmark}: {part}"
    return Metric(name, percent_right, digits=1, is_share=True, only=("part", part))


def check_sample(benchmark: str, sample: object) -> None:
    if sample is not None and not (isinstance(sample, int) and sample > 1):
        raise PedbError(f"The sample of {benchmark} must be a whole number of at least 2, not {sample!r}.")
