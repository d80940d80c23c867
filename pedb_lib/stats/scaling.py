"""How a method's results move with the number of tokens that it trains on. No torch."""

import math

import numpy as np
import pandas as pd

FEWEST_BUDGETS = 3  # a line through two points fits them whatever they are


def tokens_to_reach(points: pd.DataFrame, level: float) -> float:
    """Return the number of `tokens` at which the points' `value` reaches the level, by a line in the log of tokens.

    The line is fitted by least squares. The result is NaN if there are too few budgets, or if the line does not rise.
    """
    points = points.dropna(subset="value")
    if points.tokens.nunique() < FEWEST_BUDGETS:
        return math.nan
    slope, intercept = np.polyfit(np.log(points.tokens), points.value, deg=1)
    if slope <= 0:
        return math.nan
    with np.errstate(over="ignore"):  # a line that hardly rises gives infinity
        return float(np.exp((level - intercept) / slope))
