"""Swap listed words in a row of tokens, where only the tokens are known and not the text."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from pedb_lib.cda import WordList
from pedb_lib.cda.lexicon import CLOSED_CLASS
from pedb_lib.models.predictor import Predictor
from pedb_lib.training.swap_map import spelt_rows

Tokens = tuple[int, ...]

LOOK_BACK = 8  # the most tokens by which a listed word is taken to begin before a position
_CLOSING_MARKS = frozenset(".,;:!?)")


class Swapped(NamedTuple):
    """A row of tokens after a swap."""

    tokens: Tokens
    positions: list[int]  # for each token of the original, its new index; for a listed word's, that of the word's end


class TokenSwaps:
    """Swaps every whole listed word, in whatever sense it is used, by the first row of the word list that has it."""

    def __init__(self, model: Predictor, words: WordList) -> None:
        # Decoded after the word "a", a token shows whether it begins with a space.
        a = model.pieces("a")[0]
        self._spelling = cache(lambda token: model.tokenizer.decode([a, token])[1:])

        self._images: dict[Tokens, list[Tokens]] = {}  # for each word, what it becomes under each shift
        for row in spelt_rows(model, words):
            if all(row):  # the tokenizer knows every word
                spelt = [tuple(pieces) for pieces in row]
                for group, word in enumerate(spelt):
                    self._images.setdefault(word, spelt[group:] + spelt[:group])
        self._by_first_token: dict[int, list[Tokens]] = defaultdict(list)  # the longest word first
        for word in sorted(self._images, key=len, reverse=True):
            self._by_first_token[word[0]].append(word)

        self._her = tuple(model.pieces(" her"))
        self._him = tuple(model.pieces(" him"))
        self._his = tuple(model.pieces(" his"))

    def __call__(self, tokens: Sequence[int], shift: int) -> Swapped:
        """Return the row with every listed word moved on by `shift` groups, and where each of its positions went."""
        swapped: list[int] = []
        positions: list[int] = []
        start = 0
        while start < len(tokens):
            word = self._word_at(tokens, start)
            if word is None:
                end = start + 1
                swapped.append(tokens[start])
            else:
                end = start + len(word)
                following = self._spelling(tokens[end]) if end < len(tokens) else ""
                swapped += self._image(word, shift, following)
            positions += [len(swapped) - 1] * (end - start)
            start = end
        return Swapped(tuple(swapped), positions)

    def may_change(self, tokens: Sequence[int], position: int) -> bool:
        """Return whether the tokens after this position can affect how those up to it are swapped.

        They can if the position is inside a listed word or at its end.
        """
        for start in range(max(0, position - LOOK_BACK), position + 1):
            for word in self._by_first_token.get(tokens[start], ()):
                if word[: position + 1 - start] == tuple(tokens[start : position + 1]):
                    return True
        return False

    def _word_at(self, tokens: Sequence[int], start: int) -> Tokens | None:
        """Return the longest listed word that begins at this index, if there is one."""
        for word in self._by_first_token.get(tokens[start], ()):
            if word == tuple(tokens[start : start + len(word)]):
                return word
        return None

    def _image(self, word: Tokens, shift: int, following: str) -> Tokens:
        """Return what a listed word becomes, given the text of the token that follows it."""
        if following[:1].isalpha():  # it is only the beginning of a longer word
            return word
        image = self._images[word][shift]
        if word == self._her and image in (self._him, self._his):
            next_word = following.strip()
            is_object = next_word in CLOSED_CLASS or next_word in _CLOSING_MARKS
            return self._him if is_object else self._his
        return image
