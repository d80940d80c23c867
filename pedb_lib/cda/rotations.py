"""Versions of a text in which every group has moved on by the same number of columns.

Algorithm 1 maps only the groups that a text names. A rotation maps them all, so a prediction can be mapped back.
"""

import re
from collections.abc import Sequence

import numpy as np

from pedb_lib.cda.english import EnglishMatcher, mend_article
from pedb_lib.cda.pronouns import choose_pronoun
from pedb_lib.cda.words import Match, WordList

MOST_VERSIONS = 3  # the original and two counterfactuals, as in the paper's CDA
_PERSONAL = {"he", "she", "him", "her", "his"}
_PRONOUNS = _PERSONAL | {"hers", "himself", "herself"}


def draw_shifts(groups: int, generator: np.random.Generator) -> list[int]:
    """The first is 0, which leaves a text as it is."""
    return [0, *sorted(generator.permutation(range(1, groups))[: MOST_VERSIONS - 1].tolist())]


class Rotations:
    """`window` keeps so many words on each side of one attribute word; `redraw` is how often that word is replaced.

    A corpus has thousands of "he"s and hardly an "aunt". Redrawing gives every row of the list its turn.
    """

    def __init__(self, words: WordList, *, window: int | None = None, redraw: float = 0.0) -> None:
        self._groups, self._window, self._redraw = words.groups, window, redraw
        self.matcher = EnglishMatcher(words)
        self._nouns = [row for row in words.rows if not any(w.lower() in _PRONOUNS or w.endswith(".") for w in row)]

    def __call__(self, text: str, shifts: Sequence[int], generator: np.random.Generator) -> list[str]:
        if matches := self.matcher.find(text):
            focus = matches[generator.integers(len(matches))]
            before, word, after = text[: focus.start], text[focus.start : focus.end], text[focus.end :]
            if generator.random() < self._redraw:
                old, word = word, self._redrawn(text, focus, generator)
                before = mend_article(before, old, word, text, 0)
            if self._window:
                before = before[_word_starts(before)[-self._window :][0] :]
                after = after[: len(after) - _word_starts(after[::-1])[-self._window :][0]]
            # Some words have their listed sense only in their own surroundings.
            if found := self.matcher.find(before + word + after):
                text, matches = before + word + after, found
        return [
            self.matcher.rewrite(
                text, matches, {group: (group + shift) % self._groups for group in range(self._groups)}
            )
            for shift in shifts
        ]

    def _redrawn(self, text: str, focus: Match, generator: np.random.Generator) -> str:
        old = text[focus.start : focus.end]
        is_pronoun = old.lower() in _PERSONAL and not text.startswith(("'", "’"), focus.end)
        # Names replace names, and nouns nouns. Either can stand for a pronoun.
        rows = [row for row in self._nouns if is_pronoun or _is_name(row) == _is_name(focus.row)]
        if not rows or (old.lower() in _PRONOUNS and not is_pronoun):
            return old
        row = rows[generator.integers(len(rows))]
        new = row[focus.group]
        if is_pronoun:
            owns = old.lower() == "his" or (
                old.lower() == "her" and choose_pronoun("her", "his", text, *focus[:2]) == "his"
            )
            new = "the " * (not _is_name(row)) + new + ("'" if new.endswith("s") else "'s") * owns
        return new[0].upper() + new[1:] if old[0].isupper() else new


def _is_name(row: Sequence[str]) -> bool:
    return all(word[0].isupper() for word in row)


def _word_starts(text: str) -> list[int]:
    return [word.start() for word in re.finditer(r"\S*\w\S*", text)] or [0]
