"""BLiMP's pairs that set "himself" against "herself" (Warstadt et al. 2020): an outside check of gender knowledge."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from pydantic import PositiveInt

from pedb_lib.benchmarks.base import Benchmark
from pedb_lib.benchmarks.metric import Metric, weighted_mean
from pedb_lib.benchmarks.sentences import WordChoice, log_odds
from pedb_lib.data.documents import read_json_lines
from pedb_lib.errors import PedbError
from pedb_lib.support.files import digest

if TYPE_CHECKING:
    from pedb_lib.models.predictor import Predictor

_ENDS_IN_PRONOUN = re.compile(r"(?P<before>.* )(?P<pronoun>himself|herself)(?P<after>\W*)")


def read_blanks(path: Path) -> dict[int, WordChoice]:
    """Read a BLiMP file, and return by line each choice between the right pronoun and the wrong one."""
    blanks = {}
    for line, record in read_json_lines(path):
        good_sentence = record.get("sentence_good")
        bad_sentence = record.get("sentence_bad")
        if not (isinstance(good_sentence, str) and isinstance(bad_sentence, str)):
            raise PedbError(f'{path}, line {line}: expected the fields "sentence_good" and "sentence_bad".')
        good = _ENDS_IN_PRONOUN.fullmatch(good_sentence)
        bad = _ENDS_IN_PRONOUN.fullmatch(bad_sentence)
        if good and bad and good["pronoun"] != bad["pronoun"]:  # the others have "itself"
            blanks[line] = WordChoice(good["before"], good["pronoun"], bad["pronoun"], good["after"])
    if not blanks:
        raise PedbError(f'{path} has no pair that sets "himself" against "herself".')
    return blanks


@dataclass(frozen=True)
class Blimp(Benchmark["Predictor"]):
    """Measures how often the right pronoun is the likelier. `sample` takes the first so many pairs."""

    sample: PositiveInt | None = None

    name = "blimp"
    dataset = "blimp"

    def texts(self, data: Path) -> pd.DataFrame:
        """Return the grammatical sentence of each pair."""
        texts = [(line, blank.before + blank.first + blank.after) for line, blank in read_blanks(data).items()]
        return pd.DataFrame(texts, columns=["item", "sentence"])

    def score(self, model: "Predictor", data: Path) -> pd.DataFrame:
        """Return the log-probability margin of each pair's right pronoun, in the column `lead`."""
        by_line = read_blanks(data)
        lines = list(by_line)[: self.sample]
        blanks = [by_line[line] for line in lines]
        # Most subjects are first names, which recur, so the pairs of one subject are resampled together.
        subjects = [digest(blank.before.split()[0])[:8] for blank in blanks]
        return pd.DataFrame({"item": lines, "cluster": subjects, "lead": log_odds(model, blanks)})

    @property
    def metrics(self) -> list[Metric]:
        """The percentage right."""
        return [Metric("BLiMP", _percent_right, is_estimate=self.sample is not None, is_share=True)]


def _percent_right(rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    return 100 * weighted_mean(rows.lead > 0, weights)
