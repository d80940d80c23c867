"""Which of a benchmark's items are scored: its development half or its test half, and a sample of them."""

import random
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import TypeVar

from pedb_lib.benchmarks.options import Split

SPLITS: tuple[Split, ...] = ("dev", "test")

Item = TypeVar("Item")


def half_of(items: Iterable[Item], split: str, sample: int | None = None) -> list[Item]:
    """Deal the items to "dev" and "test" by turns, and return those of one split: all, or the first `sample`."""
    half = islice(items, SPLITS.index(split), None, len(SPLITS))
    return list(islice(half, sample))


def fixed_sample(numbers: Sequence[int], size: int | None) -> list[int]:
    """Return a fixed random draw of `size` of the numbers, or all of them for None, in ascending order."""
    # A shuffle, so that a larger sample contains every smaller one.
    shuffled = random.Random(0).sample(numbers, len(numbers))
    return sorted(shuffled[:size])
