"""Choose and order training examples without holding the corpus in memory.

A family is a counterfactual set: a text and its counterfactuals. Its members are numbered, and member 0 is the text.
"""

import json
import tempfile
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

DOWN_SAMPLING_SEED = 42  # the paper draws the same families whatever the run's seed


class FamilyFile:
    """Families of texts in a temporary file, which are read back by number. Memory holds ten bytes for each."""

    def __init__(self, families: Iterable[Sequence[str]]) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (closed by __exit__)
        self._offsets = array("q")
        self._sizes = array("H")
        for members in families:
            self._offsets.append(self._file.tell())
            self._sizes.append(len(members))
            self._file.write(json.dumps(members).encode() + b"\n")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self._file.close()

    @property
    def sizes(self) -> np.ndarray:
        """The number of texts in each family."""
        return np.asarray(self._sizes, dtype=np.int32)

    def __len__(self) -> int:
        return len(self._sizes)

    def __iter__(self) -> Iterator[list[str]]:
        return (self[number] for number in range(len(self)))

    def __getitem__(self, number: int) -> list[str]:
        self._file.seek(self._offsets[number])
        return json.loads(self._file.readline())


@dataclass(frozen=True)
class Batches(Sequence[np.ndarray]):
    """The batches of a whole training, by step. Each batch is an array of (family, member) pairs."""

    examples: np.ndarray  # examples × 2: the pairs of all the batches, in order
    starts: np.ndarray  # where each batch starts in `examples`, and then where the last one ends
    epochs: float  # how often a family is drawn on average, which is a fraction if the budget ends the training

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, step: int) -> np.ndarray:  # type: ignore[override]  # it takes no slice
        return self.examples[self.starts[step] : self.starts[step + 1]]


def plan_batches(
    sizes: np.ndarray,
    family_tokens: Callable[[int], int],
    *,
    batch_size: int,
    epochs: int,
    seed: int,
    token_budget: int | None = None,
    share: float = 1.0,
) -> Batches:
    """Draw families until the epochs end or the token budget is met, and shuffle their members into batches.

    Families are drawn whole, so that the groups stay balanced. `sizes` has the number of members of each family, and
    `family_tokens` counts a family's tokens, given its number. Only a fixed `share` of the families is drawn from.
    """
    pool_size = max(1, int(share * len(sizes)))
    pool = np.random.default_rng(DOWN_SAMPLING_SEED).permutation(len(sizes))[:pool_size]
    generator = np.random.default_rng(seed)
    examples_by_epoch = []
    starts = [np.zeros(1, dtype=np.int64)]
    tokens_spent = 0
    families_drawn = 0
    for _ in range(epochs):
        families = generator.permutation(pool).astype(np.int32)
        if token_budget is not None:
            count = 0
            while count < len(families) and tokens_spent < token_budget:
                tokens_spent += family_tokens(int(families[count]))
                count += 1
            families = families[:count]
        if not len(families):
            break
        families_drawn += len(families)
        examples = generator.permutation(_members_of(families, sizes[families]))
        examples_by_epoch.append(examples)
        # No batch spans two epochs, so an epoch's last one may be short.
        ends = np.arange(batch_size, len(examples) + batch_size, batch_size)
        epoch_start = starts[-1][-1]
        starts.append(epoch_start + np.minimum(ends, len(examples)))
    return Batches(np.concatenate(examples_by_epoch), np.concatenate(starts), families_drawn / len(pool))


def _members_of(families: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Every (family, member) pair of these families, which have these sizes: examples × 2."""
    family_starts = np.cumsum(sizes, dtype=np.int32) - sizes
    members = np.arange(sizes.sum(), dtype=np.int32) - np.repeat(family_starts, sizes)
    return np.column_stack([np.repeat(families, sizes), members])
