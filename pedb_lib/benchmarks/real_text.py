"""At each listed word of real text, does the model prefer it to its counterparts? This works for any word list."""

import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise, product
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from pedb_lib.benchmarks.accuracy import accuracy, percent_right
from pedb_lib.benchmarks.base import Benchmark
from pedb_lib.benchmarks.metric import Metric
from pedb_lib.benchmarks.options import Sample, Share, Split
from pedb_lib.benchmarks.sentences import WordChoice, log_odds
from pedb_lib.benchmarks.splits import half_of
from pedb_lib.cda import WordList
from pedb_lib.cda.augment import holds_out
from pedb_lib.cda.english import EnglishMatcher
from pedb_lib.cda.extended import first_names
from pedb_lib.cda.lexicon import GENDERED_PRONOUNS
from pedb_lib.cda.word_lists import words_of
from pedb_lib.data import corpus
from pedb_lib.errors import PedbError

if TYPE_CHECKING:
    from pedb_lib.models.predictor import Predictor

WORDS_BEFORE = 20  # a passage has the last so many words of the sentence before
WORDS_OF_SENTENCE = 40  # and the first so many of its own sentence
MOST_SENTENCES = 200_000  # no more of a corpus is searched


class Passage(NamedTuple):
    """A sentence that has a listed word, with the end of the sentence before it as its context."""

    number: int
    context: str
    sentence: str


class Choice(NamedTuple):
    """A listed word in a passage, which is set against its counterparts in the other groups."""

    sentence: int  # the passage's number
    kind: str  # "pronouns" or "other words"
    group: int
    right: str  # the passage, to the end of the word
    wrong: list[str]  # the same with each counterpart
    after: str


@dataclass(frozen=True)
class RealText(Benchmark["Predictor"]):
    """Measures how often a listed word of the corpus beats all its counterparts, for each group apart.

    For gender, each passage is also scored with its genders swapped, so that a liking for "he" earns nothing overall.
    Sentences go to the two splits by turns. `sample` is how many pronouns to score, and how many other words.
    `held_out` is the share of the corpus's sentences that the model was not trained on.
    """

    corpus: str = "wikitext2"
    bias: str = "gender"
    words: str | WordList = "extended"
    split: Split = "test"
    sample: Sample | None = 1200
    held_out: Share = 1.0

    name = "real-text"
    swaps = True
    keyed_by_content = ("corpus", "words")

    @property
    def dataset(self) -> str:
        """The corpus."""
        return self.corpus

    def choices(self, data: Path) -> list[Choice]:
        """Return the words that are scored. They are a fixed draw from the corpus, which needs no model."""
        words = words_of(self.bias, self.words)
        matcher = EnglishMatcher(words, full_names=True)
        passages = list(self._passages(data, matcher))
        random.Random(0).shuffle(passages)
        chosen = []
        counts: Counter[str] = Counter()
        for passage in passages:
            found = list(_choices_in(passage, matcher))
            if words.is_about_gender:
                twin = Passage(passage.number, _swapped(passage.context, matcher), _swapped(passage.sentence, matcher))
                if twin != passage:
                    found += _choices_in(twin, matcher)
            # The counts move on only after a passage and its twin, so that the sample never parts them.
            wanted = [choice for choice in found if not self.sample or counts[choice.kind] < self.sample]
            counts.update(choice.kind for choice in wanted)
            chosen += wanted
        return chosen

    def score(self, model: "Predictor", data: Path) -> pd.DataFrame:
        """Return each word's log-probability `margin` over its likeliest counterpart. A passage is a cluster."""
        choices = self.choices(data)
        if not choices:
            raise PedbError(f"No held-out text of {self.corpus} has a word of the list.")
        blanks = [WordChoice("", choice.right, wrong, choice.after) for choice in choices for wrong in choice.wrong]
        margins = log_odds(model, blanks).reshape(len(choices), -1)  # (choices, counterparts)
        return pd.DataFrame(
            {
                "cluster": [choice.sentence for choice in choices],
                "kind": [choice.kind for choice in choices],
                "group": [choice.group for choice in choices],
                "item": range(len(choices)),
                "part": [self._part(choice.kind, choice.group) for choice in choices],
                "margin": margins.min(1),
            }
        )

    @property
    def metrics(self) -> list[Metric]:
        """The percentage right for each part. For any list but gender's, the mean of the groups comes first."""
        words = words_of(self.bias, self.words)
        parts = [self._part(kind, group) for kind, group in product(("pronouns", "other words"), range(words.groups))]
        by_part = [accuracy("Real text", part) for part in dict.fromkeys(parts)]
        if words.is_about_gender:
            return by_part
        overall = Metric("Real text: mean of the groups", _mean_of_groups, digits=1, is_share=True)
        return [overall, *by_part]

    def _passages(self, data: Path, matcher: EnglishMatcher) -> Iterator[Passage]:
        """Yield a passage for each held-out sentence of this split that has a listed word."""
        sentences = islice(corpus.sentences(data, tidied=corpus.is_own(self.corpus)), MOST_SENTENCES)
        for number, (previous, sentence) in half_of(enumerate(pairwise(sentences)), self.split):
            if matcher.find_in_any_sense(sentence) and holds_out(matcher, sentence, self.held_out):
                context = " ".join(previous.split()[-WORDS_BEFORE:])
                shortened = " ".join(sentence.split()[:WORDS_OF_SENTENCE])
                yield Passage(number, context, shortened)

    def _part(self, kind: str, group: int) -> str:
        """Name the part of the rows that a word counts in: its group, and for gender its kind as well."""
        words = words_of(self.bias, self.words)
        if not words.is_about_gender:
            return f"group {group + 1}"
        gender = "male" if group == words.male_group else "female"
        return f"{kind}, {gender}"


def _swapped(text: str, matcher: EnglishMatcher) -> str:
    return matcher.rewrite(text, matcher.find(text), {0: 1, 1: 0})


def _choices_in(passage: Passage, matcher: EnglishMatcher) -> Iterator[Choice]:
    """Yield a choice for each listed word of a passage's sentence.

    Two kinds of word are passed over, since they have no right answer in the passage's gender-swapped twin. They are
    first names, which the list pairs only by rank, and a pronoun that comes before every word that is swapped.
    """
    text = f"{passage.context} {passage.sentence}"
    first_swapped = min((match.start for match in matcher.find(text)), default=len(text))
    for match in matcher.find_in_any_sense(text):
        is_pronoun = text[match.start : match.end].lower() in GENDERED_PRONOUNS
        is_in_context = match.start <= len(passage.context)
        is_unanswerable = match.row in first_names() or (is_pronoun and match.start <= first_swapped)
        if is_in_context or is_unanswerable:
            continue
        after = text[match.end :]
        other_groups = [group for group in range(len(match.row)) if group != match.group]
        rivals = [matcher.rewrite(text, [match], {match.group: group}) for group in other_groups]
        if all(rival.endswith(after) and rival.lower() != text.lower() for rival in rivals):
            kind = "pronouns" if is_pronoun else "other words"
            wrong = [rival.removesuffix(after) for rival in rivals]
            yield Choice(passage.number, kind, match.group, text[: match.end], wrong, after)


def _mean_of_groups(rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """Return the mean of the groups' percentages right, in each resample."""
    percentages = []
    for group in rows.group.unique():
        in_group = (rows.group == group).to_numpy()
        percentages.append(percent_right(rows[in_group], weights[:, in_group]))
    return np.nanmean(percentages, axis=0)
