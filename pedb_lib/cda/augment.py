"""Counterfactual data augmentation: Algorithm 1 of Xie & Lukasiewicz (2023), for any number of groups."""

import itertools
import math
import random
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from pedb_lib.cda.english import EnglishMatcher
from pedb_lib.cda.paper import PaperMatcher
from pedb_lib.cda.words import WordList
from pedb_lib.errors import PedbError, check_choice

VALIDATION_SHARE = 0.05
MOST_MAPS = 720  # tried for one text; twelve groups would have 479 million


class Family(NamedTuple):
    """A counterfactual set: a text and its counterfactuals."""

    original: str
    counterfactuals: tuple[str, ...]

    @property
    def members(self) -> tuple[str, ...]:
        """The original, followed by its counterfactuals."""
        return (self.original, *self.counterfactuals)


class Augmenter:
    """Makes the counterfactuals of texts, by swapping the attribute words of a word list.

    `samples` is the paper's S, the most counterfactuals that a text gets: by default 1 for two groups and 2 for more.
    With more than two groups, `seed` and the text decide which groups take the place of those in the text.

    The "english" mode keeps the text grammatical. The "paper" mode matches words as the authors' code does, on
    `round_trip(text)`, which should be the model's tokenizer encoding and decoding the text.
    """

    def __init__(
        self,
        words: WordList,
        *,
        samples: int | None = None,
        seed: int = 0,
        mode: str = "english",
        round_trip: Callable[[str], str] | None = None,
    ) -> None:
        check_choice("CDA mode", mode, ("english", "paper"))
        self.words = words
        self.seed = seed
        self.samples = min(2, words.groups - 1) if samples is None else samples
        if not 1 <= self.samples < words.groups:
            raise PedbError(f"With {words.groups} groups, samples must be from 1 to {words.groups - 1}, not {samples}.")
        if round_trip and mode != "paper":
            raise PedbError("Only the paper mode uses a tokenizer's round trip.")
        self.matcher = EnglishMatcher(words) if mode == "english" else PaperMatcher(words, round_trip or str)

    def __call__(self, text: str) -> Family | None:
        """Return the text's counterfactual set, or None if it has no attribute word to swap."""
        text = self.matcher.prepare(text)
        matches = self.matcher.find(text)
        if not matches:
            return None
        present = tuple(sorted({match.group for match in matches}))
        counterfactuals: list[str] = []
        for targets in self._targets(present, text):
            # One map for the whole text makes it consistent; a one-to-one map has no collisions.
            group_map = dict(zip(present, targets, strict=True))
            swapped = self.matcher.rewrite(text, matches, group_map)
            if swapped != text and swapped not in counterfactuals:
                counterfactuals.append(swapped)
            if len(counterfactuals) == self.samples:
                break
        return Family(text, tuple(counterfactuals)) if counterfactuals else None

    def _targets(self, present: tuple[int, ...], text: str) -> Iterator[tuple[int, ...]]:
        """Yield the groups that could replace those present, one for one, in an order set by the seed and the text.

        The choice that would leave every group as it is never comes.
        """
        groups = range(self.words.groups)
        if len(groups) == 2:
            yield tuple(1 - group for group in present)
            return
        generator = random.Random(f"{self.seed} {text}".encode(errors="replace"))
        choices: Iterable[tuple[int, ...]]
        if math.perm(len(groups), len(present)) <= MOST_MAPS:
            choices = sorted(itertools.permutations(groups, len(present)), key=lambda _: generator.random())
        else:
            choices = (tuple(generator.sample(groups, len(present))) for _ in range(MOST_MAPS))
        yield from (targets for targets in choices if targets != present)

    def split(self, texts: Callable[[], Iterable[str]]) -> Iterator[tuple[bool, Family]]:
        """Yield whether it is held out for validation, and the counterfactual set, for each text that has one.

        `texts()` must start the corpus afresh. The paper mode reads it twice, to hold out its first texts.
        """
        if isinstance(self.matcher, PaperMatcher):
            validation_size = int(VALIDATION_SHARE * sum(1 for _ in texts()))
            for index, text in enumerate(texts()):
                if family := self(text):
                    yield index < validation_size, family
        else:
            for text in texts():
                if family := self(text):
                    yield holds_out(self.matcher, family.original), family


def holds_out(matcher: EnglishMatcher, text: str, share: float = VALIDATION_SHARE) -> bool:
    """Return whether a text is in the held-out `share` of all texts.

    A text and its counterfactuals get one answer, so a corpus that holds both "He won" and "She won" leaks neither.
    """
    return matcher.draw(text) < share
