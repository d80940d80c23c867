"""Changes and their intervals as text, with a true minus sign."""

import pandas as pd

from pedb_lib.stats.comparison import ResultRow


def signed(value: float, digits: int) -> str:
    """Write a number with its sign and so many decimals, as in "−1.25". What rounds to zero gets a plus."""
    rounded = round(value, digits) + 0.0  # adding 0.0 turns −0.0 into 0.0
    return f"{rounded:+.{digits}f}".replace("-", "−")


def interval_text(low: float, high: float, digits: int) -> str:
    """Write an interval, as in "[−2.10, +0.40]". Return "" if there is none."""
    if pd.isna(low):
        return ""
    return f"[{signed(low, digits)}, {signed(high, digits)}]"


def change_text(row: ResultRow) -> str:
    """Write the change in a row of `compare` with its interval, as in "−0.85 [−2.10, +0.40]"."""
    digits = getattr(row, "digits", 2)  # a table that was read back from its CSV file has none
    return f"{signed(row.change, digits)} {interval_text(row.low, row.high, digits)}".strip()
