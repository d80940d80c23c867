"""Progress goes to standard error as plain text: widget bars would break the HTML export."""

import sys
import warnings
from collections.abc import Iterable

from tqdm import tqdm

# Other libraries look for widgets in a notebook, and complain that there are none.
warnings.filterwarnings("ignore", "IProgress not found")

EXCERPT = "  │ "  # opens a line that quotes a user's text, which is for the terminal and is kept in no log
_BAR = "  {desc}: {percentage:3.0f}% |{bar:20}| {n_fmt}/{total_fmt} {unit}, {elapsed} so far, about {remaining} left"
_COUNTER = "  {desc}: {n_fmt} {unit}, {elapsed} so far"


def say(message: str) -> None:
    """Write a line to standard error."""
    print(f"{message}\n", end="", file=sys.stderr, flush=True)  # in one write, or two workers' lines run together


def progress_bar(
    description: str, total: float | None, unit: str, *, done: int = 0, each: Iterable[object] | None = None
) -> tqdm:
    """Return a bar with a time estimate, or a plain count if `total` is None.

    The count starts at `done`. If `each` is given, iterating over the bar yields its items and counts them.
    Work that ends within two seconds shows nothing.
    """
    return tqdm(
        each,
        desc=description,
        total=total,
        initial=done,
        unit=unit,
        bar_format=_BAR if total else _COUNTER,
        delay=2,
        smoothing=0.05,
        file=sys.stderr,
    )
