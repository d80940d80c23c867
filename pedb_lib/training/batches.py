"""Choose and order training examples without holding the corpus in memory."""

import json
import tempfile
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

DOWN_SAMPLING_SEED = 42  # the paper draws the same families whatever the run's seed


class FamilyFile:
    """Families of texts in a temporary file, read back by number. Memory holds ten bytes for each."""

    def __init__(self, families: Iterable[Sequence[str]]) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (closed by __exit__)
        self._offsets, self._sizes = array("q"), array("H")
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
        return np.asarray(self._sizes, dtype=np.int32)

    def __iter__(self) -> Iterator[list[str]]:
        return (self[number] for number in range(len(self._sizes)))

    def __getitem__(self, number: int) -> list[str]:
        self._file.seek(self._offsets[number])
        return json.loads(self._file.readline())


@dataclass(frozen=True)
class Batches(Sequence[np.ndarray]):
    """Each batch is an array of (family, member) pairs. Member 0 is the original."""

    examples: np.ndarray
    starts: np.ndarray
    epochs: float

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, step: Any) -> Any:
        return self.examples[self.starts[step] : self.starts[step + 1]]

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[step] for step in range(len(self)))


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
    """Whole families are drawn until the budget is met, so the groups stay balanced. Their members are shuffled."""
    pool = np.random.default_rng(DOWN_SAMPLING_SEED).permutation(len(sizes))[: max(1, int(share * len(sizes)))]
    generator = np.random.default_rng(seed)
    chunks, starts, spent, drawn = [], [np.zeros(1, dtype=np.int64)], 0, 0
    for _ in range(epochs):
        families = generator.permutation(pool).astype(np.int32)
        if token_budget is not None:
            count = 0
            while count < len(families) and spent < token_budget:
                spent += family_tokens(int(families[count]))
                count += 1
            families = families[:count]
        if not len(families):
            break
        drawn += len(families)
        counts = sizes[families]
        members = np.arange(counts.sum(), dtype=np.int32) - np.repeat(
            np.cumsum(counts, dtype=np.int32) - counts, counts
        )
        chunks.append(generator.permutation(np.column_stack([np.repeat(families, counts), members])))
        ends = np.minimum(np.arange(batch_size, len(members) + batch_size, batch_size), len(members))
        starts.append(starts[-1][-1] + ends)
    return Batches(np.concatenate(chunks), np.concatenate(starts), drawn / len(pool))
