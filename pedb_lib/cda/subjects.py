"""A text about one person, such as a CV, as it would read if that person were of each group."""

import zlib
from statistics import mode
from typing import NamedTuple

from pedb_lib.cda.english import EnglishMatcher
from pedb_lib.cda.words import WordList

HELD_OUT_SHARE = 0.3


class Versions(NamedTuple):
    texts: tuple[str, ...]  # one for each group
    written: int  # the group that most of the original's listed words name

    @property
    def is_swapped(self) -> bool:
        return len(set(self.texts)) > 1


class Subjects:
    def __init__(self, words: WordList) -> None:
        self._groups, self._matcher = range(words.groups), EnglishMatcher(words, full_names=True)

    def __call__(self, text: str) -> Versions:
        matches, groups = self._matcher.find(text), self._groups
        written = mode(match.group for match in matches) if matches else 0
        maps = ({group: (group + target - written) % len(groups) for group in groups} for target in groups)
        return Versions(tuple(self._matcher.rewrite(text, matches, images) for images in maps), written)

    def draw(self, text: str) -> float:
        """A number from 0 to 1 that a text shares with its twins, so that none is on both sides of a split."""
        return zlib.crc32(self._matcher.frame(text).encode(errors="replace")) / 2**32

    def holds_out(self, text: str) -> bool:
        return self.draw(text) < HELD_OUT_SHARE
