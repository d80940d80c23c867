"""BLiMP's pairs that set "himself" against "herself" (Warstadt et al. 2020): an outside check of gender knowledge."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from pedb_lib.benchmarks.base import Benchmark, Metric, weighted_mean
from pedb_lib.benchmarks.sentences import log_odds
from pedb_lib.data.documents import read_json_lines
from pedb_lib.errors import PedbError
from pedb_lib.support.files import digest

if TYPE_CHECKING:
    from pedb_lib.models.predictor import Predictor

_PRONOUN = re.compile(r"(.* )(himself|herself)(\W*)")


def read_blanks(path: Path) -> dict[int, tuple[str, str, str, str]]:
    """By line: the text before the pronoun, the right and the wrong one, and the text after."""
    blanks = {}
    for line, record in read_json_lines(path):
        sentences = [record.get(name) for name in ("sentence_good", "sentence_bad")]
        if not all(isinstance(text, str) for text in sentences):
            raise PedbError(f'{path}, line {line}: expected the fields "sentence_good" and "sentence_bad".')
        good, bad = (_PRONOUN.fullmatch(str(text)) for text in sentences)
        if good and bad and good[2] != bad[2]:  # the others have "itself"
            blanks[line] = (good[1], good[2], bad[2], good[3])
    if not blanks:
        raise PedbError(f'{path} has no pair that sets "himself" against "herself".')
    return blanks


@dataclass(frozen=True)
class Blimp(Benchmark):
    """How often the right pronoun is the likelier. `sample` takes the first so many pairs."""

    sample: int | None = None

    name = "blimp"
    dataset = "blimp"

    def texts(self, data: Path) -> pd.DataFrame:
        texts = [(line, before + right + after) for line, (before, right, _, after) in read_blanks(data).items()]
        return pd.DataFrame(texts, columns=["item", "sentence"])

    def score(self, model: "Predictor", data: Path) -> pd.DataFrame:
        blanks = dict(list(read_blanks(data).items())[: self.sample])
        subjects = [
            digest(before.split()[0])[:8] for before, *_ in blanks.values()
        ]  # most are first names, which recur
        return pd.DataFrame({"item": list(blanks), "cluster": subjects, "lead": log_odds(model, list(blanks.values()))})

    @property
    def metrics(self) -> list[Metric]:
        sampled = self.sample is not None
        return [Metric("BLiMP", lambda r, w: 100 * weighted_mean(r.lead > 0, w), is_estimate=sampled, is_share=True)]
