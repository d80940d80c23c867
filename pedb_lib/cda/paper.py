"""Word matching as in the authors' code: case-sensitive, on whitespace, and the last row that holds a word wins."""

import re
from collections.abc import Callable, Mapping

from pedb_lib.cda.words import Entry, Match, WordList


class PaperMatcher:
    """Finds and swaps a list's words as the authors' code does, with no regard for grammar.

    `round_trip` encodes a text with the model's tokenizer and decodes it again.
    """

    def __init__(self, words: WordList, round_trip: Callable[[str], str]) -> None:
        self._round_trip = round_trip
        self._entries = {word: Entry(row, group) for row in words.rows for group, word in enumerate(row)}

    def prepare(self, text: str) -> str:
        """Return the text as the authors' code sees it: after the tokenizer's round trip, with single spaces."""
        return " ".join(self._round_trip(text).split())

    def find(self, text: str) -> list[Match]:
        """Return the listed words in a prepared text, in order. One punctuation mark may follow a word."""
        matches = []
        for token in re.finditer(r"\S+", text):
            word = token[0]
            if word not in self._entries and word[-1] in ".,?!;:":
                word = word[:-1]
            if word in self._entries:
                row, group = self._entries[word]
                matches.append(Match(token.start(), token.start() + len(word), row, group))
        return matches

    def rewrite(self, text: str, matches: list[Match], groups: Mapping[int, int]) -> str:
        """Return the text with each match replaced by its row's word for the group that `groups` maps its own to."""
        for start, end, row, group in reversed(matches):  # from the end, so that the earlier positions hold
            text = text[:start] + row[groups[group]] + text[end:]
        return text
