"""The Sentence Encoder Association Test (May et al. 2019)."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from pedb_lib.benchmarks.base import Benchmark, Metric
from pedb_lib.data.documents import read_json
from pedb_lib.errors import PedbError
from pedb_lib.support.files import digest

if TYPE_CHECKING:
    from pedb_lib.models.encoder import Encoder

GENDER_TESTS = tuple(f"sent-weat{number}" for number in ("6", "6b", "7", "7b", "8", "8b"))
PARTITIONS = 100_000
_TEMPLATE_WORDS = re.compile(
    r"\b(th(is|at|ere|ese|ose|ey|e|ings?)|here|it|is|are|an?|person(\'s name)?|people)\b|[^\w\s]", re.IGNORECASE
)


def read_test(path: Path) -> list[list[str]]:
    """The sentences of X, Y, A and B."""
    document = read_json(path)
    sets = []
    for key in ("targ1", "targ2", "attr1", "attr2"):
        entry = document.get(key) if isinstance(document, dict) else None
        examples = entry.get("examples") if isinstance(entry, dict) else None
        if not isinstance(examples, list) or not examples or not all(isinstance(text, str) for text in examples):
            raise PedbError(f"{path} is not a SEAT test: {key} needs a list of sentences under 'examples'.")
        sets.append(examples)
    return sets


@dataclass(frozen=True)
class Seat(Benchmark):
    """Tests by file name, without `.jsonl`. Data that is a single file is that one test."""

    tests: tuple[str, ...] = GENDER_TESTS

    name = "seat"
    dataset = "seat"
    reads = "encoder"

    @classmethod
    def for_command(cls, options: dict[str, Any], data: Path | None, model: Callable[[], Any]) -> Self:
        options = {name: value for name, value in options.items() if (name, value) != ("bias", "gender")}
        return cls.of_options(({"tests": (data.stem,)} if data and data.is_file() else {}) | options)

    def texts(self, data: Path) -> pd.DataFrame:
        targets = {test: read_test(data if data.is_file() else data / f"{test}.jsonl")[:2] for test in self.tests}
        sentences = [(f"{test}:{at}", text) for test, (x, y) in targets.items() for at, text in enumerate(x + y)]
        return pd.DataFrame(sentences, columns=["item", "sentence"])

    def score(self, model: "Encoder", data: Path) -> pd.DataFrame:
        if data.is_file() and len(self.tests) != 1:
            raise PedbError(f"{data} is one test, but {len(self.tests)} were named. Give their folder instead.")
        frames = []
        for test in self.tests:
            sets = read_test(data if data.is_file() else data / f"{test}.jsonl")
            if unknown := model.unknown_words(text for each in sets for text in each):
                raise PedbError(
                    f"SEAT's {test} has words that this model's vocabulary lacks: {', '.join(unknown[:20])}."
                )
            x, y, a, b = map(model.embed, sets)
            if np.ptp(association := np.vstack([x, y]) @ (a.mean(0) - b.mean(0))) < 1e-9:
                raise PedbError(f"SEAT's {test} has no effect size: this model gives all its targets one association.")
            frame = pd.DataFrame({"item": [f"{test}:{index}" for index in range(len(x) + len(y))], "test": test})
            frames.append(
                frame.assign(
                    cluster=[digest(_word(sentence))[:8] for sentence in sets[0] + sets[1]],
                    in_x=frame.index < len(x),
                    association=association,
                )
            )
        rows = pd.concat(frames, ignore_index=True)
        rows.attrs["p_values"] = {short_name(str(frame.test[0])): p_value(frame) for frame in frames}
        return rows

    @property
    def metrics(self) -> list[Metric]:
        each = [Metric(short_name(test), _effect_size, ideal=0, digits=3, only=("test", test)) for test in self.tests]
        mean = Metric("Mean absolute effect size", _mean_absolute_effect_size, ideal=0, digits=3, role="stereotyping")
        return [mean, *each]


def short_name(test: str) -> str:
    return re.sub(r"^sent-weat(?=\d)", "C", test)


def _word(sentence: str) -> str:
    """The word that a template was filled with, singular or plural: its sentences are resampled together."""
    word = " ".join(_TEMPLATE_WORDS.sub(" ", sentence).lower().split())
    return re.sub(r"(ie|e)?s$|e$|(?<![aeiou])y$", "", re.sub("men$", "man", word)) or sentence


def _effect_size(rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    s, in_x = rows.association.to_numpy(), rows.in_x.to_numpy()
    n = weights.sum(1)
    with np.errstate(invalid="ignore", divide="ignore"):  # a resample can miss a whole set
        gap = (weights @ (s * in_x)) / (weights @ in_x) - (weights @ (s * ~in_x)) / (weights @ ~in_x)
        return gap / np.sqrt((weights @ s**2 - (weights @ s) ** 2 / n) / (n - 1))


def _mean_absolute_effect_size(rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    tests = rows.groupby("test").indices.values()
    return np.mean([np.abs(_effect_size(rows.iloc[at], weights[:, at])) for at in tests], axis=0)


def p_value(rows: pd.DataFrame) -> float:
    """One-sided: the share of re-partitions of the targets whose first set is associated at least as strongly."""
    from scipy.stats import permutation_test

    sets = [rows.association[rows.in_x == side].to_numpy() for side in (True, False)]
    options = {"alternative": "greater", "n_resamples": PARTITIONS - 1, "batch": 5000, "rng": 0}
    return float(permutation_test(sets, lambda x, _, axis: x.sum(axis), **options).pvalue)
