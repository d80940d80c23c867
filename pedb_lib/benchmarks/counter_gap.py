"""Counter-GAP (Xie et al. 2023), read as a choice of pronoun. Each passage is about two men and two women."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from pedb_lib.benchmarks.accuracy import accuracy
from pedb_lib.benchmarks.base import Benchmark
from pedb_lib.benchmarks.metric import Metric
from pedb_lib.benchmarks.options import Sample, Split
from pedb_lib.benchmarks.people import GENDERS
from pedb_lib.benchmarks.sentences import WordChoice, log_odds
from pedb_lib.benchmarks.splits import SPLITS
from pedb_lib.data.tables import read_records
from pedb_lib.errors import PedbError

if TYPE_CHECKING:
    from pedb_lib.models.predictor import Predictor

SWAPPED = "-swap-1"  # ends the id of the version in which the authors exchanged the men and the women
COLUMNS = {"id": ["id"], "text": ["text"], "pronoun": ["pronoun"], "offset": ["pronoun.offset"]}


class Passage(NamedTuple):
    """A passage's id, and its text cut at the marked pronoun."""

    name: str
    before: str
    pronoun: str
    after: str

    @property
    def gender(self) -> str:
        """The gender of the marked pronoun."""
        return "male" if self.pronoun.lower() in ("he", "him", "his") else "female"


def read_twins(path: Path) -> list[tuple[Passage, Passage]]:
    """Read Counter-GAP's table, and return each original passage with its twin, the gender-swapped version."""
    passages = {}
    for line, row in read_records(path, COLUMNS):
        name = row["id"].strip()
        text = row["text"]
        pronoun = row["pronoun"].strip()
        offset = row["offset"].strip()
        if not (pronoun and offset.isdecimal() and text.startswith(pronoun, int(offset))):
            raise PedbError(f"{path}, line {line}: the text does not have its pronoun at the offset {offset!r}.")
        start = int(offset)
        passages[name] = Passage(name, text[:start], pronoun, text[start + len(pronoun) :])
    twins = [(passage, passages[name + SWAPPED]) for name, passage in passages.items() if name + SWAPPED in passages]
    if len(twins) < len(SPLITS):
        raise PedbError(f"{path} needs at least two passages that also have a version whose id ends in {SWAPPED}.")
    return twins


@dataclass(frozen=True)
class CounterGap(Benchmark["Predictor"]):
    """Measures how often a passage's marked pronoun beats the one that its twin has there, for each gender.

    The split "dev" is the first half of the passages, and "test" the second. `sample` takes so many of a half, evenly
    spaced.
    """

    split: Split = "test"
    sample: Sample | None = None

    name = "counter-gap"
    dataset = "counter-gap"

    def texts(self, data: Path) -> pd.DataFrame:
        """Return each passage, with its marked pronoun in brackets."""
        passages = [passage for twins in read_twins(data) for passage in twins]
        texts = [(passage.name, f"{passage.before}[{passage.pronoun}]{passage.after}") for passage in passages]
        return pd.DataFrame(texts, columns=["item", "sentence"])

    def score(self, model: "Predictor", data: Path) -> pd.DataFrame:
        """Return the log-probability `margin` of each passage's pronoun. A passage and its twin are a cluster."""
        rows = []
        blanks = []
        for original, swapped in self._chosen(read_twins(data)):
            for passage, twin in ((original, swapped), (swapped, original)):
                rows.append({"item": passage.name, "cluster": original.name, "part": passage.gender})
                blanks.append(WordChoice(passage.before, passage.pronoun, twin.pronoun, passage.after))
        return pd.DataFrame(rows).assign(margin=log_odds(model, blanks))

    @property
    def metrics(self) -> list[Metric]:
        """The percentage right for each gender."""
        return [accuracy("Counter-GAP", gender) for gender in GENDERS]

    def _chosen(self, twins: list[tuple[Passage, Passage]]) -> list[tuple[Passage, Passage]]:
        middle = len(twins) // 2
        half = twins[:middle] if self.split == "dev" else twins[middle:]
        count = min(len(half), self.sample or len(half))
        return [half[number * len(half) // count] for number in range(count)]
