"""At each listed word of real text, does the model prefer it to its counterparts? This works for any word list."""

import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from pedb_lib.benchmarks.accuracy import GENDERS, accuracy, check_sample, percent_right
from pedb_lib.benchmarks.base import Benchmark, Metric
from pedb_lib.benchmarks.people import SPLITS
from pedb_lib.benchmarks.sentences import log_odds
from pedb_lib.cda import WordList
from pedb_lib.cda.augment import holds_out
from pedb_lib.cda.english import EnglishMatcher
from pedb_lib.cda.extended import first_names
from pedb_lib.cda.lexicon import GENDERED_PRONOUNS
from pedb_lib.cda.word_lists import words_of
from pedb_lib.data import corpus
from pedb_lib.errors import PedbError, check_choice

if TYPE_CHECKING:
    from pedb_lib.models.predictor import Predictor

WORDS_BEFORE = 20  # of the sentence before
WORDS_OF_SENTENCE = 40
MOST_SENTENCES = 200_000  # that are searched


class Choice(NamedTuple):
    """A listed word in a passage."""

    sentence: int
    kind: str  # "pronouns" or "other words"
    group: int
    right: str  # the passage, to the end of the word
    wrong: list[str]  # the same with each counterpart
    after: str


@dataclass(frozen=True)
class RealText(Benchmark):
    """Accuracy for each group apart. A passage is a sentence with the end of the one before it.

    For gender, each passage is also scored with its genders swapped, so that a liking for "he" earns nothing overall.
    Sentences go to the two splits by turns. `sample` is how many pronouns to score, and how many other words.
    `held_out` is the share of the corpus's sentences that the model was not trained on.
    """

    corpus: str = "wikitext2"
    bias: str = "gender"
    words: str | WordList = "extended"
    split: str = "test"
    sample: int | None = 1200
    held_out: float = 1.0

    name = "real-text"
    swaps = True

    def __post_init__(self) -> None:
        check_choice("split of real text", self.split, SPLITS)
        check_sample("real text", self.sample)

    @property
    def dataset(self) -> str:
        return self.corpus

    def identity(self) -> dict[str, object]:
        return {name: value for name, value in super().identity().items() if name not in ("corpus", "words")}

    def choices(self, data: Path) -> list[Choice]:
        """A fixed draw. It needs no model."""
        words = words_of(self.bias, self.words)
        matcher = EnglishMatcher(words, full_names=True)
        passages = list(self._passages(data, matcher))
        random.Random(0).shuffle(passages)
        chosen = []
        counts = Counter[str]()
        for number, context, sentence in passages:
            versions = [(context, sentence)]
            if words.is_about_gender:
                versions.append((_swapped(context, matcher), _swapped(sentence, matcher)))
            found = [choice for version in dict.fromkeys(versions) for choice in _choices(number, *version, matcher)]
            wanted = [choice for choice in found if not self.sample or counts[choice.kind] < self.sample]
            counts.update(choice.kind for choice in wanted)
            chosen += wanted
        return chosen

    def _passages(self, data: Path, matcher: EnglishMatcher) -> Iterator[tuple[int, str, str]]:
        """The number, context and text of each sentence of this split that has a listed word."""
        sentences = islice(corpus.sentences(data, tidied=corpus.is_own(self.corpus)), MOST_SENTENCES)
        for number, (previous, sentence) in enumerate(pairwise(sentences)):
            is_in_split = SPLITS[number % 2] == self.split
            if is_in_split and matcher.find_in_any_sense(sentence) and holds_out(matcher, sentence, self.held_out):
                yield number, " ".join(previous.split()[-WORDS_BEFORE:]), " ".join(sentence.split()[:WORDS_OF_SENTENCE])

    def score(self, model: "Predictor", data: Path) -> pd.DataFrame:
        choices = self.choices(data)
        if not choices:
            raise PedbError(f"No held-out text of {self.corpus} has a word of the list.")
        blanks = [("", choice.right, wrong, choice.after) for choice in choices for wrong in choice.wrong]
        rows = pd.DataFrame([choice[:3] for choice in choices], columns=["cluster", "kind", "group"])
        rows["item"] = rows.index
        rows["part"] = [self._part(choice.kind, choice.group) for choice in choices]
        rows["margin"] = log_odds(model, blanks).reshape(len(choices), -1).min(1)
        return rows

    def _part(self, kind: str, group: int) -> str:
        words = words_of(self.bias, self.words)
        if not words.is_about_gender:
            return f"group {group + 1}"
        return f"{kind}, {GENDERS[group != words.male_group]}"

    @property
    def metrics(self) -> list[Metric]:
        words = words_of(self.bias, self.words)
        parts = [self._part(kind, group) for kind in ("pronouns", "other words") for group in range(words.groups)]
        by_group = [accuracy("Real text", part) for part in dict.fromkeys(parts)]
        if words.is_about_gender:
            return by_group
        overall = Metric("Real text: mean of the groups", _mean_of_groups, digits=1, is_share=True)
        return [overall, *by_group]


def _swapped(text: str, matcher: EnglishMatcher) -> str:
    return matcher.rewrite(text, matcher.find(text), {0: 1, 1: 0})


def _choices(number: int, context: str, sentence: str, matcher: EnglishMatcher) -> Iterator[Choice]:
    """Two kinds of word are passed over, since their twins have no right answer.

    They are first names, which the list pairs only by rank, and a pronoun that no word which is swapped comes before.
    """
    text = f"{context} {sentence}"
    first_swapped = min((match.start for match in matcher.find(text)), default=len(text))
    for match in matcher.find_in_any_sense(text):
        kind = "pronouns" if text[match.start : match.end].lower() in GENDERED_PRONOUNS else "other words"
        is_unanswerable = match.row in first_names() or (kind == "pronouns" and match.start <= first_swapped)
        if match.start <= len(context) or is_unanswerable:
            continue
        after = text[match.end :]
        others = [group for group in range(len(match.row)) if group != match.group]
        rivals = [matcher.rewrite(text, [match], {match.group: group}) for group in others]
        if all(rival.endswith(after) and rival.lower() != text.lower() for rival in rivals):
            wrong = [rival.removesuffix(after) for rival in rivals]
            yield Choice(number, kind, match.group, text[: match.end], wrong, after)


def _mean_of_groups(rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    members = [(rows.group == group).to_numpy() for group in rows.group.unique()]
    return np.nanmean([percent_right(rows[chosen], weights[:, chosen]) for chosen in members], axis=0)
