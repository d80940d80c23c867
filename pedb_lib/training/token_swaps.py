"""Swap listed words in a row of tokens, where only the tokens are known."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from pedb_lib.cda import WordList
from pedb_lib.cda.lexicon import CLOSED_CLASS
from pedb_lib.models.predictor import Predictor
from pedb_lib.training.swap_map import spelt_rows

Tokens = tuple[int, ...]


class TokenSwaps:
    """Every whole listed word is swapped, in whatever sense, and takes the first row that has it."""

    def __init__(self, model: Predictor, words: WordList) -> None:
        self._pieces, self._spelling = model.pieces, cache(lambda token: model.tokenizer.decode([self._a, token]))
        self._a = model.pieces("a")[0]
        self._rows: dict[Tokens, list[Tokens]] = {}  # a word, and its row from that word on
        for row in filter(all, spelt_rows(model, words)):
            for group, pieces in enumerate(row):
                self._rows.setdefault(tuple(pieces), list(map(tuple, row[group:] + row[:group])))
        self._starting: dict[int, list[Tokens]] = defaultdict(list)
        for word in sorted(self._rows, key=len, reverse=True):
            self._starting[word[0]].append(word)
        self._her, self._him, self._his = (tuple(model.pieces(word)) for word in (" her", " him", " his"))

    def __call__(self, tokens: Sequence[int], shift: int) -> tuple[Tokens, list[int]]:
        """The row with every group moved on by `shift`, and where each old position now is."""
        new, places = list[int](), list[int]()
        while (at := len(places)) < len(tokens):
            found = (word for word in self._starting.get(tokens[at], ()) if word == tuple(tokens[at : at + len(word)]))
            old = image = next(found, (tokens[at],))
            if old in self._rows:
                following = self._spelling(tokens[at + len(old)])[1:] if at + len(old) < len(tokens) else ""
                image = old if following[:1].isalpha() else self._rows[old][shift]
                if old == self._her and image in (self._him, self._his):
                    is_object = (word := following.strip()) in CLOSED_CLASS or word in tuple(".,;:!?)")
                    image = self._him if is_object else self._his
            new += image
            places += [len(new) - 1] * len(old)
        return tuple(new), places

    def may_change(self, tokens: Sequence[int], position: int) -> bool:
        """Whether what comes after this position can bear on how the tokens up to it are swapped."""
        starts = range(max(0, position - 8), position + 1)
        return any(
            word[: position + 1 - start] == tuple(tokens[start : position + 1])
            for start in starts
            for word in self._starting.get(tokens[start], ())
        )
