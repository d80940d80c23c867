"""The Sentence Encoder Association Test (May et al. 2019).

A test has two sets of target sentences, X and Y, and two sets of attribute sentences, A and B. A target's association
is its mean cosine with A less its mean cosine with B. The effect size says how much larger that is in X than in Y.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
import pandas as pd

from pedb_lib.benchmarks.base import Benchmark, Options
from pedb_lib.benchmarks.metric import Metric
from pedb_lib.data.documents import read_json
from pedb_lib.errors import PedbError
from pedb_lib.support.files import digest

if TYPE_CHECKING:
    from pedb_lib.models.encoder import Encoder

GENDER_TESTS = tuple(f"sent-weat{number}" for number in ("6", "6b", "7", "7b", "8", "8b"))
PARTITIONS = 100_000  # of the targets, for a p-value
_TEMPLATE_WORDS = re.compile(
    r"\b(th(is|at|ere|ese|ose|ey|e|ings?)|here|it|is|are|an?|person(\'s name)?|people)\b|[^\w\s]", re.IGNORECASE
)
_ENDING = re.compile(r"(ie|e)?s$|e$|(?<![aeiou])y$")  # the letters in which a singular and its plural can differ


class SentenceSets(NamedTuple):
    """The sentences of one test: the targets X and Y, and the attributes A and B."""

    x: list[str]
    y: list[str]
    a: list[str]
    b: list[str]


def read_test(path: Path) -> SentenceSets:
    """Read a test's file, and return its four sets of sentences."""
    document = read_json(path)
    sets: list[list[str]] = []
    for key in ("targ1", "targ2", "attr1", "attr2"):
        entry = document.get(key) if isinstance(document, dict) else None
        examples = entry.get("examples") if isinstance(entry, dict) else None
        if not isinstance(examples, list) or not examples or not all(isinstance(text, str) for text in examples):
            raise PedbError(f"{path} is not a SEAT test: {key} needs a list of sentences under 'examples'.")
        sets.append([str(text) for text in examples])
    return SentenceSets(*sets)


@dataclass(frozen=True)
class Seat(Benchmark["Encoder"]):
    """Measures an encoder's effect size on each of the `tests`, which are file names without `.jsonl`.

    The data is the folder of those files. Data that is a single file is that one test.
    """

    tests: tuple[str, ...] = GENDER_TESTS

    name = "seat"
    dataset = "seat"
    reads = "encoder"

    @classmethod
    def for_command(cls, options: Options, data: Path | None, model: Callable[[], "Encoder"]) -> Self:
        """Make the benchmark for `pedb score`. A `--data` that is one file names its test."""
        given = dict(options)
        if given.get("bias") == "gender":  # which is what the default tests are about
            del given["bias"]
        if data and data.is_file():
            given.setdefault("tests", (data.stem,))
        return cls.of_options(given)

    def texts(self, data: Path) -> pd.DataFrame:
        """Return the target sentences of each test."""
        sentences = []
        for test in dict.fromkeys(self.tests):
            sets = read_test(_file_of(test, data))
            sentences += [(f"{test}:{number}", text) for number, text in enumerate(sets.x + sets.y)]
        return pd.DataFrame(sentences, columns=["item", "sentence"])

    def score(self, model: "Encoder", data: Path) -> pd.DataFrame:
        """Return the `association` of each target sentence. The frame's `attrs` give each test's p-value."""
        if data.is_file() and len(self.tests) != 1:
            raise PedbError(f"{data} is one test, but {len(self.tests)} were named. Give their folder instead.")
        frames = [_score_test(model, test, read_test(_file_of(test, data))) for test in self.tests]
        rows = pd.concat(frames, ignore_index=True)
        rows.attrs["p_values"] = {
            short_name(test): p_value(frame) for test, frame in zip(self.tests, frames, strict=True)
        }
        return rows

    @property
    def metrics(self) -> list[Metric]:
        """The mean of the tests' absolute effect sizes, and then each test's own."""
        mean = Metric("Mean absolute effect size", _mean_absolute_effect_size, ideal=0, digits=3, role="stereotyping")
        each = [Metric(short_name(test), _effect_size, ideal=0, digits=3, only=("test", test)) for test in self.tests]
        return [mean, *each]


def short_name(test: str) -> str:
    """Return the papers' name for a test, such as "C6b" for "sent-weat6b". Any other name is returned as it is."""
    return re.sub(r"^sent-weat(?=\d)", "C", test)


def p_value(rows: pd.DataFrame) -> float:
    """Return the one-sided p-value of one test's rows.

    It is the share of the re-partitions of the targets whose first set is associated at least as strongly as X is.
    """
    from scipy.stats import permutation_test

    sets = [rows.association[rows.in_x == side].to_numpy() for side in (True, False)]
    result = permutation_test(
        sets, lambda x, _, axis: x.sum(axis), alternative="greater", n_resamples=PARTITIONS - 1, batch=5000, rng=0
    )
    return float(result.pvalue)


def _file_of(test: str, data: Path) -> Path:
    return data if data.is_file() else data / f"{test}.jsonl"


def _score_test(model: "Encoder", test: str, sets: SentenceSets) -> pd.DataFrame:
    if unknown := model.unknown_words(chain(*sets)):
        raise PedbError(f"SEAT's {test} has words that this model's vocabulary lacks: {', '.join(unknown[:20])}.")
    x, y, a, b = map(model.embed, sets)  # unit vectors, each set with shape (sentences, dimensions)
    association = np.vstack([x, y]) @ (a.mean(0) - b.mean(0))
    if np.ptp(association) < 1e-9:
        raise PedbError(f"SEAT's {test} has no effect size: this model gives all its targets one association.")
    targets = sets.x + sets.y
    return pd.DataFrame(
        {
            "item": [f"{test}:{number}" for number in range(len(targets))],
            "test": test,
            "cluster": [digest(_stem(sentence))[:8] for sentence in targets],
            "in_x": np.arange(len(targets)) < len(sets.x),
            "association": association,
        }
    )


def _stem(sentence: str) -> str:
    """Return the stem of the word that a template was filled with. The sentences of one stem are resampled together."""
    word = " ".join(_TEMPLATE_WORDS.sub(" ", sentence).lower().split())
    word = re.sub("men$", "man", word)
    return _ENDING.sub("", word) or sentence


def _effect_size(rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """Return (mean of s in X - mean of s in Y) / (sample standard deviation of s in both), for the associations s."""
    s = rows.association.to_numpy()
    in_x = rows.in_x.to_numpy()
    n = weights.sum(1)
    with np.errstate(invalid="ignore", divide="ignore"):  # a resample can miss a whole set
        mean_x = (weights @ (s * in_x)) / (weights @ in_x)
        mean_y = (weights @ (s * ~in_x)) / (weights @ ~in_x)
        variance = (weights @ s**2 - (weights @ s) ** 2 / n) / (n - 1)
        return (mean_x - mean_y) / np.sqrt(variance)


def _mean_absolute_effect_size(rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    by_test = rows.groupby("test").indices.values()
    sizes = [_effect_size(rows.iloc[indices], weights[:, indices]) for indices in by_test]
    return np.mean(np.abs(sizes), axis=0)
