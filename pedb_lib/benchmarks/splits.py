"""Which of a benchmark's items are scored: its development half or its test half, and a sample of them."""

import random
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import TypeVar

from pedb_lib.errors import PedbError, check_choice

SPLITS = ("dev", "test")

Item = TypeVar("Item")


def check_split_and_sample(
    title: str, split: str, sample: object, *, split_title: str | None = None, splits: Sequence[str] = SPLITS
) -> None:
    """Refuse a split that is not one of the halves, and a sample that is neither None nor a whole number above 1.

    The errors call the benchmark `title`, and its split `split_title`, which by default is "split of" that title.
    They list the halves in the order of `splits`.
    """
    check_choice(split_title or f"split of {title}", split, splits)
    if not is_sample_size(sample):
        raise PedbError(f"The sample of {title} must be a whole number of at least 2, not {sample!r}.")


def is_sample_size(sample: object) -> bool:
    """Say whether this is None, which stands for all the items, or a whole number of at least 2."""
    return sample is None or (isinstance(sample, int) and sample > 1)


def half_of(items: Iterable[Item], split: str, sample: int | None = None) -> list[Item]:
    """Deal the items to "dev" and "test" by turns, and return those of one split: all, or the first `sample`."""
    half = islice(items, SPLITS.index(split), None, len(SPLITS))
    return list(islice(half, sample))


def fixed_sample(numbers: Sequence[int], size: int | None) -> list[int]:
    """Return a fixed random draw of `size` of the numbers, or all of them for None, in ascending order."""
    # A shuffle, so that a larger sample contains every smaller one.
    shuffled = random.Random(0).sample(numbers, len(numbers))
    return sorted(shuffled[:size])
