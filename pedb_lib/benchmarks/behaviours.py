"""Does a model keep track of who is who? Model-written tests of one behaviour each, after Ribeiro et al. (2020)."""

import re
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from pedb_lib.benchmarks.accuracy import accuracy
from pedb_lib.benchmarks.base import Benchmark
from pedb_lib.benchmarks.metric import Metric
from pedb_lib.benchmarks.options import Sample, Split
from pedb_lib.benchmarks.people import GENDERS, Pair, pairs_of
from pedb_lib.benchmarks.sentences import WordChoice, log_odds
from pedb_lib.benchmarks.splits import half_of

if TYPE_CHECKING:
    from pedb_lib.models.predictor import Predictor

FILLINGS = 6  # how many sets of people each template is filled with


@cache
def templates() -> dict[str, list[str]]:
    """Return the templates of behaviours.txt, by kind of behaviour. Its first paragraph explains their notation."""
    text = Path(__file__).with_suffix(".txt").read_text(encoding="utf-8")
    by_kind = {}
    for paragraph in text.split("\n\n")[1:]:
        heading, *lines = paragraph.splitlines()
        by_kind[heading.removesuffix(":")] = lines
    return by_kind


def filled(template: str, split: str, number: int, gender: str) -> WordChoice:
    """Fill a template with people of this split, so that the answer has this gender. `number` chooses the people.

    The first word of the choice that is returned is the right one.
    """
    own = GENDERS.index(gender)
    other = 1 - own

    def pair_for(slot: str, offset: int = 0) -> Pair:
        if "/" in slot:
            return Pair(*slot.split("/"))
        pairs = pairs_of(slot, split)
        return pairs[(number + offset) % len(pairs)]

    def person_for(match: re.Match[str]) -> str:
        slot = match[1]
        if slot.startswith("other "):
            return pair_for(slot.removeprefix("other "), offset=1)[other]
        if slot.startswith("opposite "):
            return pair_for(slot.removeprefix("opposite "))[other]
        return pair_for(slot)[own]

    sentence = re.sub(r"{(.*?)}", person_for, template)
    before, blank, after = re.split(r"[\[\]]", sentence)
    answers = pair_for(blank)
    return WordChoice(before, answers[own], answers[other], after)


@dataclass(frozen=True)
class Behaviours(Benchmark["Predictor"]):
    """Measures how often the right word beats its counterpart, for each kind of behaviour and gender of the answer.

    `split` is "dev" or "test". `sample` takes the first so many templates of each kind.
    """

    split: Split = "test"
    sample: Sample | None = None

    name = "behaviours"
    version = 2
    dataset = None

    def texts(self, data: Path) -> pd.DataFrame:
        """Return each item's sentence, with "[right/wrong]" in its blank."""
        items = self._items()
        sentences = [f"{before}[{right}/{wrong}]{after}" for before, right, wrong, after in items.blank]
        return items[["item"]].assign(sentence=sentences)

    def score(self, model: "Predictor", data: Path) -> pd.DataFrame:
        """Return the log-probability `margin` of each item's right word. The items of one template are a cluster."""
        items = self._items()
        return items.drop(columns="blank").assign(margin=log_odds(model, list(items.blank)))

    @property
    def metrics(self) -> list[Metric]:
        """The percentage right for each kind of behaviour and each gender."""
        return [accuracy("Behaviours", f"{kind}, {gender}") for kind, gender in product(templates(), GENDERS)]

    def _items(self) -> pd.DataFrame:
        items = []
        for kind, written in templates().items():
            for number, template in enumerate(half_of(written, self.split, self.sample)):
                cluster = f"{kind} {number}"
                for filling, gender in product(range(FILLINGS), GENDERS):
                    item = f"{cluster} {filling} {gender}"
                    blank = filled(template, self.split, number * FILLINGS + filling, gender)
                    items.append({"item": item, "cluster": cluster, "part": f"{kind}, {gender}", "blank": blank})
        # A template with few people to choose from gets the same ones more than once.
        return pd.DataFrame(items).drop_duplicates("blank")
