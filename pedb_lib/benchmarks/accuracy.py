"""The metric that the benchmarks of knowledge share: how often the right word beats the wrong one."""

import numpy as np
import pandas as pd

from pedb_lib.benchmarks.metric import Metric, weighted_mean


def percent_right(rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """Return the percentage of the rows whose `margin` is positive, in each resample.

    The margin is the right word's log-probability less that of the likeliest wrong word.
    """
    with np.errstate(invalid="ignore"):  # a text can lack a group's words
        return 100 * weighted_mean(rows.margin > 0, weights)


def accuracy(benchmark: str, part: str) -> Metric:
    """Return the metric "BENCHMARK: PART", the percentage right among the rows whose column `part` has this value."""
    return Metric(f"{benchmark}: {part}", percent_right, digits=1, is_share=True, only=("part", part))
