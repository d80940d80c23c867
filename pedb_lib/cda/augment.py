"""Algorithm 1 of Xie & Lukasiewicz (2023), for any number of groups."""

import itertools
import math
import random
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from pedb_lib.cda.english import EnglishMatcher
from pedb_lib.cda.paper import PaperMatcher
from pedb_lib.cda.words import WordList
from pedb_lib.errors import PedbError, check_choice

VALIDATION_SHARE = 0.05
MOST_MAPS = 720  # tried for one text; twelve groups would have 479 million


class Family(NamedTuple):
    original: str
    counterfactuals: tuple[str, ...]

    @property
    def members(self) -> tuple[str, ...]:
        return (self.original, *self.counterfactuals)


class Augmenter:
    """Call it on a text to get that text's family, or None if no attribute word is in it.

    `samples` is the paper's S: by default 1 for two groups and 2 for more. The `paper` mode matches words as the
    authors' code does, on `round_trip(text)`, which should be the model's tokenizer encoding and decoding it.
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
        self.words, self.seed = words, seed
        self.samples = min(2, words.groups - 1) if samples is None else samples
        if not 1 <= self.samples < words.groups:
            raise PedbError(f"With {words.groups} groups, samples must be from 1 to {words.groups - 1}, not {samples}.")
        if round_trip and mode != "paper":
            raise PedbError("Only the paper mode uses a tokenizer's round trip.")
        self.matcher = EnglishMatcher(words) if mode == "english" else PaperMatcher(words, round_trip or str)

    def __call__(self, text: str) -> Family | None:
        text = self.matcher.prepare(text)
        matches = self.matcher.find(text)
        if not matches:
            return None
        present = tuple(sorted({match.group for match in matches}))
        counterfactuals: list[str] = []
        for images in self._maps(present, text):
            # One map for the whole text makes it consistent; a one-to-one map has no collisions.
            swapped = self.matcher.rewrite(text, matches, dict(zip(present, images, strict=True)))
            if swapped != text and swapped not in counterfactuals:
                counterfactuals.append(swapped)
            if len(counterfactuals) == self.samples:
                break
        return Family(text, tuple(counterfactuals)) if counterfactuals else None

    def _maps(self, present: tuple[int, ...], text: str) -> Iterator[tuple[int, ...]]:
        """One-to-one maps from the groups present, never the identity, in an order set by the seed and the text."""
        groups = range(self.words.groups)
        if len(groups) == 2:
            yield tuple(1 - group for group in present)
            return
        generator = random.Random(f"{self.seed} {text}".encode(errors="replace"))
        if math.perm(len(groups), len(present)) <= MOST_MAPS:
            maps: Iterable[tuple[int, ...]] = sorted(
                itertools.permutations(groups, len(present)), key=lambda _: generator.random()
            )
        else:
            maps = (tuple(generator.sample(groups, len(present))) for _ in range(MOST_MAPS))
        yield from (images for images in maps if images != present)

    def split(self, texts: Callable[[], Iterable[str]]) -> Iterator[tuple[bool, Family]]:
        """Stream each family, after whether it is held out for validation. `texts()` starts the corpus afresh."""
        if isinstance(self.matcher, PaperMatcher):
            held_out = int(VALIDATION_SHARE * sum(1 for _ in texts()))
            yield from ((index < held_out, family) for index, text in enumerate(texts()) if (family := self(text)))
            return
        yield from ((holds_out(self.matcher, family.original), family) for family in filter(None, map(self, texts())))


def holds_out(matcher: EnglishMatcher, text: str, share: float = VALIDATION_SHARE) -> bool:
    """By what a family has in common, so that a corpus holding both "He won" and "She won" leaks neither."""
    return zlib.crc32(matcher.frame(text).encode(errors="replace")) < share * 2**32
