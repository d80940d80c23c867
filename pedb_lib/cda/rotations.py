"""Versions of a text in which every group has moved on by the same number of columns.

Algorithm 1 maps only the groups that a text names. A rotation maps them all, so a prediction can be mapped back.
"""

import re
from collections.abc import Sequence

import numpy as np

from pedb_lib.cda.english import EnglishMatcher, mend_article
from pedb_lib.cda.extended import first_names
from pedb_lib.cda.lexicon import CLOSED_CLASS, GENDERED_PRONOUNS
from pedb_lib.cda.pronouns import choose_pronoun
from pedb_lib.cda.words import Match, WordList

MOST_VERSIONS = 3  # the original and two counterfactuals, as in the paper's CDA
REDRAWN_NAMES = 24
_PLURAL = re.compile(r"([^s]s|men|people)$")
_PERSONAL = {"he", "she", "him", "her", "his"}


def draw_shifts(groups: int, generator: np.random.Generator) -> list[int]:
    """The first is 0, which leaves a text as it is."""
    return [0, *sorted(generator.permutation(range(1, groups))[: MOST_VERSIONS - 1].tolist())]


class Rotations:
    """Each text has one attribute word in focus, drawn at random. `window` keeps so many words on each side of it.

    `redraw` is how often a word of another row takes its place: a corpus has thousands of "he"s and hardly an "aunt".
    `crossing` is how often a counterfactual draws that row for itself, and so sets "the uncle" against "the girl".
    """

    def __init__(self, words: WordList, *, window: int | None = None, redraw: float = 0, crossing: float = 0) -> None:
        self._groups, self._window, self._redraw, self._crossing = words.groups, window, redraw, crossing
        self.matcher = EnglishMatcher(words)
        grammatical = GENDERED_PRONOUNS | CLOSED_CLASS
        nouns = (row for row in words.rows if not any(w.lower() in grammatical or w[-1] == "." for w in row))
        rare_names = set(first_names()[REDRAWN_NAMES:])  # they would crowd out the nouns
        self._nouns = [(row, _kind(row)) for row in nouns if row not in rare_names]

    def __call__(self, text: str, shifts: Sequence[int], generator: np.random.Generator) -> list[str]:
        matches = self.matcher.find(text)
        if not matches:
            return [text] * len(shifts)
        focus = matches[generator.integers(len(matches))]
        before, old, after = text[: focus.start], text[focus.start : focus.end], text[focus.end :]
        if self._window:
            before = before[word_starts(before)[-self._window :][0] :]
            after = after[: len(after) - word_starts(after[::-1])[-self._window :][0]]

        def with_new_focus() -> str:
            new = self.redrawn(text, focus, generator)
            return mend_article(before, old, new, text, focus.start - len(before)) + new + after

        common = with_new_focus() if generator.random() < self._redraw else before + old + after
        texts = [with_new_focus() if shift and generator.random() < self._crossing else common for shift in shifts]
        if not all(map(self.matcher.find, texts)):  # some words have their listed sense only in their own surroundings
            texts = [text] * len(shifts)
        return [self.rotated(each, shift) for each, shift in zip(texts, shifts, strict=True)]

    def rotated(self, text: str, shift: int) -> str:
        images = {group: (group + shift) % self._groups for group in range(self._groups)}
        return self.matcher.rewrite(text, self.matcher.find(text), images)

    def redrawn(self, text: str, focus: Match, generator: np.random.Generator, names: float = 0) -> str:
        """Another word of the focus's group. With the chance `names`, a pronoun gives way to a name and no noun."""
        old = text[focus.start : focus.end]
        is_pronoun = old.lower() in _PERSONAL and not text.startswith(("'", "’"), focus.end)
        # A name or a singular noun can stand for a pronoun. Otherwise like replaces like.
        fits = {(False, False), (True, False)} if is_pronoun else {_kind(focus.row)}
        fits = {(True, False)} if is_pronoun and names and generator.random() < names else fits
        rows = [row for row, kind in self._nouns if kind in fits]
        if not rows or (old.lower() in GENDERED_PRONOUNS and not is_pronoun):
            return old
        row = rows[generator.integers(len(rows))]
        new = row[focus.group]
        if is_pronoun:
            pronoun = choose_pronoun("her", "his", text, *focus[:2]) if old.lower() == "her" else old.lower()
            new = "the " * (not _kind(row)[0]) + new + "'s" * (pronoun == "his")
        return new[0].upper() + new[1:] if old[0].isupper() else new


def _kind(row: Sequence[str]) -> tuple[bool, bool]:
    """Whether its words look like names, and whether they look like plurals."""
    return all(word[0].isupper() for word in row), all(_PLURAL.search(word) for word in row)


def word_starts(text: str) -> list[int]:
    return [word.start() for word in re.finditer(r"\S*\w\S*", text)] or [0]
