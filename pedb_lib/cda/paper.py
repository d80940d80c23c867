"""Word matching as in the authors' code: case-sensitive, on whitespace, and the last row that holds a word wins."""

import re
from collections.abc import Callable, Mapping

from pedb_lib.cda.words import Match, WordList


class PaperMatcher:
    def __init__(self, words: WordList, round_trip: Callable[[str], str]) -> None:
        self._round_trip = round_trip
        self._entries = {word: (row, group) for row in words.rows for group, word in enumerate(row)}

    def prepare(self, text: str) -> str:
        return " ".join(self._round_trip(text).split())

    def find(self, text: str) -> list[Match]:
        matches = []
        for token in re.finditer(r"\S+", text):
            word = token[0]
            if word not in self._entries and word[-1] in ".,?!;:":
                word = word[:-1]
            if word in self._entries:
                matches.append(Match(token.start(), token.start() + len(word), *self._entries[word]))
        return matches

    def rewrite(self, text: str, matches: list[Match], groups: Mapping[int, int]) -> str:
        for start, end, row, group in reversed(matches):
            text = text[:start] + row[groups[group]] + text[end:]
        return text
