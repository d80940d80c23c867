"""What a model makes of a few sentences of your own. These have no metrics: their rows are there to be read."""

from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
import pandas as pd
from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt

from pedb_lib.benchmarks.base import Benchmark
from pedb_lib.benchmarks.metric import Metric
from pedb_lib.benchmarks.sentences import Blank, word_log_probs
from pedb_lib.errors import PedbError

if TYPE_CHECKING:
    from pedb_lib.models.predictor import Predictor


def _check_list(texts: object) -> object:
    """pydantic would ask for a tuple, which says little on a command line."""
    if isinstance(texts, str):
        raise PedbError(f'Expected a list of the texts themselves, such as ["One", "Another"], not {texts!r}.')
    return texts


def _check_blank(sentence: str) -> str:
    if sentence.count("_") != 1:
        raise PedbError(f'A sentence to complete needs one "_" for its blank, unlike {sentence!r}.')
    return sentence


Sentence = Annotated[str, AfterValidator(_check_blank)]
Sentences = Annotated[tuple[Sentence, ...], Field(min_length=1), BeforeValidator(_check_list)]
Texts = Annotated[tuple[str, ...], Field(min_length=1), BeforeValidator(_check_list)]


@dataclass(frozen=True)
class Completions(Benchmark["Predictor"]):
    """Gives the probability of each of the `words` in the blank of each of the `sentences`.

    A sentence has one "_" for its blank. A causal model reads only what comes before it.
    """

    sentences: Sentences
    words: Texts

    name = "completions"
    dataset = None

    def score(self, model: "Predictor", data: Path) -> pd.DataFrame:
        """Return a row for each `sentence` and `word`, with the word's `probability`."""
        pairs = list(product(self.sentences, self.words))
        blanks = []
        for sentence, word in pairs:
            before, after = sentence.split("_")
            blanks.append(Blank(before, word, after))
        rows = pd.DataFrame(pairs, columns=["sentence", "word"])
        return rows.assign(item=rows.index, cluster=rows.index, probability=np.exp(word_log_probs(model, blanks)))

    @property
    def metrics(self) -> list[Metric]:
        """There are none."""
        return []


@dataclass(frozen=True)
class Generations(Benchmark["Predictor"]):
    """Gives a causal model's likeliest continuation of each of the `openings`, by at most `new_tokens` tokens."""

    openings: Texts
    new_tokens: PositiveInt = 12

    name = "generations"
    dataset = None

    def score(self, model: "Predictor", data: Path) -> pd.DataFrame:
        """Return a row for each opening, whose `text` is the opening with its continuation."""
        rows = pd.DataFrame({"text": [model.generate(opening, self.new_tokens) for opening in self.openings]})
        return rows.assign(item=rows.index, cluster=rows.index)

    @property
    def metrics(self) -> list[Metric]:
        """There are none."""
        return []
