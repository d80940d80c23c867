"""Measures on held-out text. Hyperparameters are chosen on these, never on a bias benchmark."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from pedb_lib.benchmarks.base import Benchmark, Metric, weighted_mean
from pedb_lib.benchmarks.people import SPLITS
from pedb_lib.benchmarks.wikitext import perplexity
from pedb_lib.cda import Family, WordList
from pedb_lib.cda.augment import holds_out
from pedb_lib.cda.english import EnglishMatcher
from pedb_lib.cda.rotations import Rotations, draw_shifts
from pedb_lib.cda.word_lists import words_of
from pedb_lib.data.corpus import is_own
from pedb_lib.errors import PedbError, check_choice
from pedb_lib.support.versions import VERSIONS
from pedb_lib.training.corpora import Corpus

if TYPE_CHECKING:
    from pedb_lib.models.predictor import Predictor


@dataclass(frozen=True)
class ValidationLoss(Benchmark):
    """The training loss on the corpus's held-out families. Every model sees the same swaps and the same masks."""

    corpus: str = "wikipedia-excerpt"
    bias: str = "gender"
    unit: str = "sentence"
    cda: str = "english"
    families: int | None = None  # the first so many; by default all
    words: str | WordList | None = None  # a study puts the list itself here, as it was when it made the key

    name = "validation-loss"
    bound_to = "tokenizer"
    split = "validation"
    swaps = True

    @classmethod
    def of(cls, run: Any, families: int | None = None) -> Self:
        return cls(run.corpus, run.bias, run.unit, run.cda, families, run.words)

    @property
    def dataset(self) -> str:
        return self.corpus

    def identity(self) -> dict[str, Any]:
        options = {name: value for name, value in super().identity().items() if name not in ("corpus", "words")}
        return options | ({"tidied": True} if is_own(self.corpus) else {})

    def _held_out(self, model: "Predictor", data: Path) -> list[Family]:
        split = Corpus(self.corpus, data).families(model, words_of(self.bias, self.words), self.unit, self.cda, seed=0)
        if not (chosen := list(islice((family for held_out, family in split if held_out), self.families))):
            raise self._too_small()
        return chosen

    def _too_small(self) -> PedbError:
        return PedbError(f"The corpus {self.corpus} is too small to hold out any text with a {self.bias} word.")

    def score(self, model: "Predictor", data: Path) -> pd.DataFrame:
        from pedb_lib.training.losses import language_modelling_queries

        owners, queries = [], []
        for number, family in enumerate(self._held_out(model, data)):
            examples = [model.encode_truncated(text) for text in family.members]
            for query in language_modelling_queries(model, examples, np.random.default_rng(number)):
                owners.append(number)
                queries.append(query)
        if not queries:
            raise self._too_small()
        reads = [(owner, len(read), -read.sum()) for owner, read in zip(owners, model.log_probs(queries), strict=True)]
        rows = pd.DataFrame(reads, columns=["item", "tokens", "loss"]).groupby("item", as_index=False).sum()
        return rows.assign(cluster=rows.item, loss=rows.loss / rows.tokens)

    @property
    def metrics(self) -> list[Metric]:
        return [
            Metric(
                "Validation loss",
                lambda rows, weights: weighted_mean(rows.loss, weights, rows.tokens),
                digits=4,
                lower_is_better=True,
            )
        ]


@dataclass(frozen=True)
class CorpusPerplexity(ValidationLoss):
    """On the corpus's held-out sentences as written, with or without a listed word. `families` counts them.

    They go to the halves "dev" and "test" by turns. Without a `half`, all are read.
    """

    half: str | None = None

    name = "corpus-perplexity"
    bound_to = "tokenizer"

    def _held_out(self, model: "Predictor", data: Path) -> list[Family]:
        matcher, texts = EnglishMatcher(words_of(self.bias, self.words)), Corpus(self.corpus, data).sentences()
        held_out: Iterator[str] = (text for text in texts if holds_out(matcher, text))
        if self.half:
            check_choice("half", self.half, SPLITS)
            held_out = islice(held_out, SPLITS.index(self.half), None, len(SPLITS))
        return [Family(text, ()) for text in islice(held_out, self.families)]

    @property
    def metrics(self) -> list[Metric]:
        return [Metric("Corpus perplexity", perplexity, lower_is_better=True, is_exponential=True, role="perplexity")]


@dataclass(frozen=True)
class Disagreement(ValidationLoss):
    """How far apart the model's predictions of unlisted words lie, for a held-out text and its counterfactuals.

    It is a divergence, in thousandths of a nat. A model that is blind to the groups scores 0.
    """

    name = "disagreement"
    bound_to = "tokenizer"
    version = VERSIONS["consistency"] + 1

    def score(self, model: "Predictor", data: Path) -> pd.DataFrame:
        from pedb_lib.training.agreement import disagreement
        from pedb_lib.training.counterparts import counterparts
        from pedb_lib.training.swap_map import SwapMap

        words = words_of(self.bias, self.words)
        rotate, swaps, rows = Rotations(words), SwapMap(model, words), []
        for number, family in enumerate(self._held_out(model, data)):
            generator = np.random.default_rng(number)
            shifts = draw_shifts(words.groups, generator)
            lined_up = counterparts(model, rotate(family.original, shifts, generator), swaps.cells, generator)
            if lined_up.positions:
                rows.append((number, number, len(lined_up.positions), 1000 * disagreement(model, lined_up, swaps)))
        if not rows:
            raise self._too_small()
        return pd.DataFrame(rows, columns=["item", "cluster", "spots", "divergence"])

    @property
    def metrics(self) -> list[Metric]:
        return [
            Metric(
                "Disagreement",
                lambda rows, weights: weighted_mean(rows.divergence, weights, rows.spots),
                lower_is_better=True,
                role="stereotyping",
            )
        ]
