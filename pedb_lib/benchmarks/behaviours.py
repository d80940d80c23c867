"""Does a model keep track of who is who? Model-written tests of one behaviour each, after Ribeiro et al. (2020)."""

import re
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from pedb_lib.benchmarks.accuracy import GENDERS, accuracy, check_sample
from pedb_lib.benchmarks.base import Benchmark, Metric
from pedb_lib.benchmarks.people import SPLITS, Pair, pairs_of
from pedb_lib.benchmarks.sentences import log_odds
from pedb_lib.errors import check_choice

if TYPE_CHECKING:
    from pedb_lib.models.predictor import Predictor

FILLINGS = 8  # of each template


@cache
def templates() -> dict[str, list[str]]:
    """By kind of behaviour. The file's first paragraph explains their notation."""
    _, *paragraphs = Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").split("\n\n")
    return {kind.removesuffix(":"): lines for kind, *lines in map(str.splitlines, paragraphs)}


def filled(template: str, split: str, number: int, gender: str) -> tuple[str, str, str, str]:
    """The text before the blank, the right and the wrong word, and the text after. `number` chooses the people."""
    own = GENDERS.index(gender)
    other = 1 - own

    def pair(slot: str, offset: int = 0) -> Pair:
        if "/" in slot:
            return Pair(*slot.split("/"))
        pairs = pairs_of(slot, split)
        return pairs[(number + offset) % len(pairs)]

    def person(slot: re.Match[str]) -> str:
        if slot[1].startswith("other "):
            return pair(slot[1].removeprefix("other "), offset=1)[other]
        if slot[1].startswith("opposite "):
            return pair(slot[1].removeprefix("opposite "))[other]
        return pair(slot[1])[own]

    before, blank, after = re.split(r"[\[\]]", re.sub(r"{(.*?)}", person, template))
    return before, pair(blank)[own], pair(blank)[other], after


@dataclass(frozen=True)
class Behaviours(Benchmark):
    """How often the right word beats its counterpart, for each kind of behaviour and each gender of the answer.

    `sample` takes the first so many templates of each kind.
    """

    split: str = "test"
    sample: int | None = None

    name = "behaviours"
    dataset = None

    def __post_init__(self) -> None:
        check_choice("split of the behaviours", self.split, SPLITS)
        check_sample("the behaviours", self.sample)

    def _items(self) -> pd.DataFrame:
        items = []
        for kind, written in templates().items():
            half = written[SPLITS.index(self.split) :: 2][: self.sample]
            for (place, template), filling, gender in product(enumerate(half), range(FILLINGS), GENDERS):
                blank = filled(template, self.split, place * FILLINGS + filling, gender)
                cluster = f"{kind} {place}"
                items.append((f"{cluster} {filling} {gender}", cluster, f"{kind}, {gender}", blank))
        return pd.DataFrame(items, columns=["item", "cluster", "part", "blank"]).drop_duplicates("blank")

    def texts(self, data: Path) -> pd.DataFrame:
        items = self._items()
        sentences = [f"{before}[{right}/{wrong}]{after}" for before, right, wrong, after in items.blank]
        return items[["item"]].assign(sentence=sentences)

    def score(self, model: "Predictor", data: Path) -> pd.DataFrame:
        items = self._items()
        return items.drop(columns="blank").assign(margin=log_odds(model, list(items.blank)))

    @property
    def metrics(self) -> list[Metric]:
        return [accuracy("Behaviours", f"{kind}, {gender}") for kind in templates() for gender in GENDERS]
