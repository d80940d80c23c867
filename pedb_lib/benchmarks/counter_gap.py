"""Counter-GAP (Xie et al. 2023), read as a choice of pronoun. Each passage is about two men and two women."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from pedb_lib.benchmarks.accuracy import GENDERS, accuracy, check_sample
from pedb_lib.benchmarks.base import Benchmark, Metric
from pedb_lib.benchmarks.people import SPLITS
from pedb_lib.benchmarks.sentences import log_odds
from pedb_lib.data.tables import read_records
from pedb_lib.errors import PedbError, check_choice

if TYPE_CHECKING:
    from pedb_lib.models.predictor import Predictor

SWAPPED = "-swap-1"  # ends the id of the version in which the authors exchanged the men and the women
COLUMNS = {"id": ["id"], "text": ["text"], "pronoun": ["pronoun"], "offset": ["pronoun.offset"]}


class Passage(NamedTuple):
    name: str
    before: str
    pronoun: str
    after: str

    @property
    def gender(self) -> str:
        return "male" if self.pronoun.lower() in ("he", "him", "his") else "female"


def read_twins(path: Path) -> list[tuple[Passage, Passage]]:
    """Each original passage, with its gender-swapped version."""
    passages = {}
    for line, row in read_records(path, COLUMNS):
        name, text, pronoun = row["id"].strip(), row["text"], row["pronoun"].strip()
        offset = row["offset"].strip()
        if not (pronoun and offset.isdecimal() and text.startswith(pronoun, int(offset))):
            raise PedbError(f"{path}, line {line}: the text does not have its pronoun at the offset {offset!r}.")
        passages[name] = Passage(name, text[: int(offset)], pronoun, text[int(offset) + len(pronoun) :])
    twins = [(passage, passages[name + SWAPPED]) for name, passage in passages.items() if name + SWAPPED in passages]
    if len(twins) < len(SPLITS):
        raise PedbError(f"{path} needs at least two passages that also have a version whose id ends in {SWAPPED}.")
    return twins


@dataclass(frozen=True)
class CounterGap(Benchmark):
    """How often the marked pronoun beats the one that its twin has there, for each gender.

    The split "dev" is the first half of the passages. `sample` takes so many of a half, evenly spaced.
    """

    split: str = "test"
    sample: int | None = None

    name = "counter-gap"
    dataset = "counter-gap"

    def __post_init__(self) -> None:
        check_choice("Counter-GAP split", self.split, SPLITS)
        check_sample("Counter-GAP", self.sample)

    def texts(self, data: Path) -> pd.DataFrame:
        passages = [passage for twins in read_twins(data) for passage in twins]
        texts = [(each.name, f"{each.before}[{each.pronoun}]{each.after}") for each in passages]
        return pd.DataFrame(texts, columns=["item", "sentence"])

    def score(self, model: "Predictor", data: Path) -> pd.DataFrame:
        twins = read_twins(data)
        middle = len(twins) // 2
        half = twins[:middle] if self.split == "dev" else twins[middle:]
        count = min(len(half), self.sample or len(half))
        rows = []
        blanks = []
        for original, swapped in (half[number * len(half) // count] for number in range(count)):
            for passage, twin in ((original, swapped), (swapped, original)):
                rows.append((passage.name, original.name, passage.gender))
                blanks.append((passage.before, passage.pronoun, twin.pronoun, passage.after))
        return pd.DataFrame(rows, columns=["item", "cluster", "part"]).assign(margin=log_odds(model, blanks))

    @property
    def metrics(self) -> list[Metric]:
        return [accuracy("Counter-GAP", gender) for gender in GENDERS]
