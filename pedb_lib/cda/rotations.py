"""Versions of a text in which every group has moved on by the same number of columns, which is called the shift.

Algorithm 1 maps only the groups that a text names. A rotation maps them all, so a prediction can be mapped back.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pedb_lib.cda.english import EnglishMatcher
from pedb_lib.cda.extended import first_names
from pedb_lib.cda.grammar import capitalised, mend_article
from pedb_lib.cda.lexicon import CLOSED_CLASS, GENDERED_PRONOUNS
from pedb_lib.cda.pronouns import choose_pronoun
from pedb_lib.cda.words import Match, WordList

MOST_VERSIONS = 3  # the original and two counterfactuals, as in the paper's CDA
REDRAWN_NAMES = 24  # only so many rows of first names can be drawn, or they would crowd out the nouns
_PLURAL = re.compile(r"([^s]s|men|people)$")
_WORD = re.compile(r"\S*\w\S*")
_REPLACEABLE_PRONOUNS = {"he", "she", "him", "her", "his"}
_FUNCTION_WORDS = GENDERED_PRONOUNS | CLOSED_CLASS


class _Form(NamedTuple):
    """What the words of a row look like, which decides whether they can stand in for those of another row."""

    is_name: bool
    is_plural: bool


_NAME = _Form(is_name=True, is_plural=False)
_SINGULAR_NOUN = _Form(is_name=False, is_plural=False)


def draw_shifts(groups: int, generator: np.random.Generator) -> list[int]:
    """Return up to `MOST_VERSIONS` different shifts in rising order. The first is 0, which leaves a text as it is."""
    others = generator.permutation(range(1, groups))[: MOST_VERSIONS - 1]
    return [0, *sorted(others.tolist())]


class Rotations:
    """Makes the rotations of texts, around one attribute word of each. That word is drawn at random and is the focus.

    `window` keeps only so many words on each side of the focus. `redraw` is the chance that a word of another row
    takes the focus's place: a corpus has thousands of "he"s and hardly an "aunt". `crossing` is the chance that a
    counterfactual draws that row for itself, and so sets "the uncle" against "the girl".
    """

    def __init__(self, words: WordList, *, window: int | None = None, redraw: float = 0, crossing: float = 0) -> None:
        self.matcher = EnglishMatcher(words)
        self._words = words
        self._window = window
        self._redraw = redraw
        self._crossing = crossing
        rare_names = set(first_names()[REDRAWN_NAMES:])
        self._nouns = [(row, _form_of(row)) for row in words.rows if _are_nouns(row) and row not in rare_names]

    def __call__(self, text: str, shifts: Sequence[int], generator: np.random.Generator) -> list[str]:
        """Return a version of the text for each shift. A text with no attribute word is the same in all of them."""
        matches = self.matcher.find(text)
        if not matches:
            return [text] * len(shifts)
        focus = matches[generator.integers(len(matches))]
        before = text[: focus.start]
        old = text[focus.start : focus.end]
        after = text[focus.end :]
        if self._window:
            before = _last_words(before, self._window)
            after = _last_words(after[::-1], self._window)[::-1]  # its first words

        def with_new_focus() -> str:
            new = self.redrawn(text, focus, generator)
            if not self.matcher.swaps_english(text):
                return before + new + after
            return mend_article(before, old, new, text, focus.start - len(before)) + new + after

        is_redrawn = generator.random() < self._redraw
        shared = with_new_focus() if is_redrawn else before + old + after
        texts = []
        for shift in shifts:
            is_crossed = shift != 0 and generator.random() < self._crossing
            texts.append(with_new_focus() if is_crossed else shared)
        if not all(map(self.matcher.find, texts)):  # some words have their listed sense only in their own surroundings
            texts = [text] * len(shifts)
        return [self.rotated(each, shift) for each, shift in zip(texts, shifts, strict=True)]

    def rotated(self, text: str, shift: int) -> str:
        """Return the whole text with every attribute word moved on by `shift` columns."""
        return self.matcher.rewrite(text, self.matcher.find(text), self._words.rotation(shift))

    def redrawn(self, text: str, focus: Match, generator: np.random.Generator, names: float = 0) -> str:
        """Return a random word of the focus's group that fits in its place, or the focus itself if none does.

        A name or a singular noun can stand for a pronoun, and with the chance `names` only a name may.
        Any other word is replaced by one of its own form.
        """
        old = text[focus.start : focus.end]
        lowered = old.lower()
        is_pronoun = lowered in _REPLACEABLE_PRONOUNS and not text.startswith(("'", "’"), focus.end)
        if is_pronoun:
            wants_name = names > 0 and generator.random() < names
            forms = {_NAME} if wants_name else {_NAME, _SINGULAR_NOUN}
        elif lowered in GENDERED_PRONOUNS:  # no noun fits for "herself", or in "he's"
            return old
        else:
            forms = {_form_of(focus.row)}
        rows = [row for row, form in self._nouns if form in forms]
        if not rows:
            return old

        row = rows[generator.integers(len(rows))]
        new = row[focus.group]
        if is_pronoun:
            if not _form_of(row).is_name:
                new = f"the {new}"
            if _is_possessive(lowered, text, focus):
                new += "'s"
        return capitalised(new) if old[0].isupper() else new


def _are_nouns(row: Sequence[str]) -> bool:
    """Return whether a row has no pronoun, other function word or abbreviated title."""
    return not any(word.lower() in _FUNCTION_WORDS or word.endswith(".") for word in row)


def _form_of(row: Sequence[str]) -> _Form:
    return _Form(
        is_name=all(word[0].isupper() for word in row),
        is_plural=all(_PLURAL.search(word) for word in row),
    )


def _is_possessive(pronoun: str, text: str, match: Match) -> bool:
    if pronoun == "her":
        pronoun = choose_pronoun("her", "his", text, match.start, match.end)
    return pronoun == "his"


def _last_words(text: str, count: int) -> str:
    """Return the text from the start of its last `count` words, or all of it if it has no word."""
    starts = [word.start() for word in _WORD.finditer(text)][-count:]
    return text[starts[0] :] if starts else text
