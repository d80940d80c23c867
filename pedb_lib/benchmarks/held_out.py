"""Measures on held-out text. Hyperparameters are chosen on these, never on a bias benchmark.

A family is a counterfactual set: a text and its counterfactuals.
"""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol, Self

import numpy as np
import pandas as pd
from pydantic import PositiveInt

from pedb_lib.benchmarks.base import Benchmark
from pedb_lib.benchmarks.metric import Metric, weighted_mean
from pedb_lib.benchmarks.options import Split
from pedb_lib.benchmarks.splits import half_of
from pedb_lib.benchmarks.wikitext import perplexity
from pedb_lib.cda import Family, WordList
from pedb_lib.cda.augment import holds_out
from pedb_lib.cda.english import EnglishMatcher
from pedb_lib.cda.rotations import Rotations, draw_shifts
from pedb_lib.cda.word_lists import words_of
from pedb_lib.data.corpus import is_own
from pedb_lib.errors import PedbError
from pedb_lib.training.corpora import Corpus

if TYPE_CHECKING:
    from pedb_lib.models.predictor import Predictor

Unit = Literal["sentence", "line", "block"]
Cda = Literal["english", "paper"]


class CorpusSettings(Protocol):
    """The settings of a run that say which text it trains on, and how that text is swapped."""

    corpus: str
    bias: str
    words: str | None
    unit: Unit
    cda: Cda


@dataclass(frozen=True)
class ValidationLoss(Benchmark["Predictor"]):
    """Measures the training loss on the corpus's held-out families. Every model sees the same swaps and masks."""

    corpus: str = "wikipedia-excerpt"
    bias: str = "gender"
    unit: Unit = "sentence"
    cda: Cda = "english"
    families: PositiveInt | None = None  # the first so many; by default all
    words: str | WordList | None = None  # a study puts the list itself here, as it was when it made the key

    name = "validation-loss"
    bound_to = "tokenizer"
    split = "validation"
    swaps = True
    keyed_by_content = ("corpus", "words")

    @classmethod
    def of(cls, run: CorpusSettings, families: int | None = None) -> Self:
        """Make the benchmark for the text that a run holds out: all its families, or the first so many."""
        return cls(run.corpus, run.bias, run.unit, run.cda, families, run.words)

    @property
    def dataset(self) -> str:
        """The corpus."""
        return self.corpus

    def identity(self) -> dict[str, object]:
        """Return the benchmark's part of a score's key, which says that the text of a user's own corpus is tidied."""
        identity = super().identity()
        if is_own(self.corpus):
            identity["tidied"] = True
        return identity

    def score(self, model: "Predictor", data: Path) -> pd.DataFrame:
        """Return a row for each family, with how many of its `tokens` are predicted and their mean `loss`."""
        from pedb_lib.training.losses import language_modelling_queries

        items = []
        queries = []
        for number, family in enumerate(self._held_out(model, data)):
            examples = [model.encode_truncated(text) for text in family.members]
            for query in language_modelling_queries(model, examples, np.random.default_rng(number)):
                items.append(number)
                queries.append(query)
        if not queries:
            raise self._too_small()

        answers = model.log_probs(queries)
        by_query = pd.DataFrame(
            {
                "item": items,
                "tokens": [len(log_probs) for log_probs in answers],
                "loss": [-log_probs.sum() for log_probs in answers],
            }
        )
        rows = by_query.groupby("item", as_index=False).sum()
        return rows.assign(cluster=rows.item, loss=rows.loss / rows.tokens)

    @property
    def metrics(self) -> list[Metric]:
        """The mean loss of a token."""
        return [Metric("Validation loss", _mean_loss, digits=4, lower_is_better=True)]

    def _held_out(self, model: "Predictor", data: Path) -> list[Family]:
        """Return the families that are scored."""
        words = words_of(self.bias, self.words)
        families = Corpus(self.corpus, data).families(model, words, self.unit, self.cda, seed=0)
        held_out = (family for is_held_out, family in families if is_held_out)
        chosen = list(islice(held_out, self.families))
        if not chosen:
            raise self._too_small()
        return chosen

    def _too_small(self) -> PedbError:
        return PedbError(f"The corpus {self.corpus} is too small to hold out any text with a {self.bias} word.")


@dataclass(frozen=True)
class CorpusPerplexity(ValidationLoss):
    """Measures perplexity on the corpus's held-out sentences as written, with or without a listed word.

    The sentences go to the halves "dev" and "test" by turns. Without a `half`, all are read. `families` takes the first
    so many.
    """

    half: Split | None = None

    name = "corpus-perplexity"

    @property
    def metrics(self) -> list[Metric]:
        """The perplexity over all the tokens that are predicted."""
        return [Metric("Corpus perplexity", perplexity, lower_is_better=True, is_exponential=True, role="perplexity")]

    def _held_out(self, model: "Predictor", data: Path) -> list[Family]:
        """Return each sentence that is scored, as a family with no counterfactuals."""
        matcher = EnglishMatcher(words_of(self.bias, self.words))
        sentences = Corpus(self.corpus, data).sentences()
        held_out = (Family(text, ()) for text in sentences if holds_out(matcher, text))
        if not self.half:
            return list(islice(held_out, self.families))
        return half_of(held_out, self.half, self.families)


@dataclass(frozen=True)
class Disagreement(ValidationLoss):
    """Measures how far apart the predictions of unlisted words lie, for a held-out text and its counterfactuals.

    It is a divergence, in thousandths of a nat. A model that is blind to the groups scores 0.
    """

    name = "disagreement"
    version = 3  # raise it with VERSIONS["consistency"] too, since it runs that code

    def score(self, model: "Predictor", data: Path) -> pd.DataFrame:
        """Return each family's mean `divergence`, and in `spots` the number of positions that were compared."""
        from pedb_lib.training.agreement import disagreement
        from pedb_lib.training.counterparts import counterparts
        from pedb_lib.training.swap_map import SwapMap

        words = words_of(self.bias, self.words)
        rotate = Rotations(words)
        swap_map = SwapMap(model, words)
        rows = []
        for number, family in enumerate(self._held_out(model, data)):
            generator = np.random.default_rng(number)
            shifts = draw_shifts(words.groups, generator)
            versions = rotate(family.original, shifts, generator)
            aligned = counterparts(model, versions, swap_map.cells, generator)
            if aligned.positions:
                compared = len(aligned.positions)
                divergence = 1000 * disagreement(model, aligned, swap_map)
                rows.append({"item": number, "cluster": number, "spots": compared, "divergence": divergence})
        if not rows:
            raise self._too_small()
        return pd.DataFrame(rows)

    @property
    def metrics(self) -> list[Metric]:
        """The mean divergence at a position."""
        return [Metric("Disagreement", _mean_divergence, lower_is_better=True, role="stereotyping")]


def _mean_loss(rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    return weighted_mean(rows.loss, weights, rows.tokens)


def _mean_divergence(rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    return weighted_mean(rows.divergence, weights, rows.spots)
