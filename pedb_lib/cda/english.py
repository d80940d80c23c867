"""Find attribute words in running text and swap them, leaving correct English behind."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Mapping

from pedb_lib.cda import grammar, senses
from pedb_lib.cda.finder import Finder
from pedb_lib.cda.pronouns import choose_pronoun, reconsider
from pedb_lib.cda.words import Match, WordList

_ARTICLE = re.compile(r"(?<![\w'’./&-])(an?)(\s+[\"“‘'(\[]*)\Z", re.IGNORECASE)
_ADDRESS = re.compile(r"\b\w+://\S+|\bwww\.\S+|[\w.+-]{1,64}@\w[\w.-]*")
_VARIABLE = re.compile(r"\b(?:an?|him|his|hers?|jew|s)\b|\W+")


class EnglishMatcher:
    def __init__(self, words: WordList, *, full_names: bool = False) -> None:
        self._full_names = full_names
        self._entries: dict[str, tuple[tuple[str, ...], int]] = {}
        for row in words.rows:
            for group, word in enumerate(row):
                self._entries.setdefault(_key(word), (row, group))
        for word, (row, group) in list(self._entries.items()):
            if word.endswith(".") and word[:-1] in grammar.TITLES:  # British English writes "Mr Smith"
                self._entries.setdefault(word[:-1], (tuple(title.rstrip(".") for title in row), group))
            if word == "his" and "her" in (keys := [_key(entry) for entry in row]):
                self._entries.setdefault("hers", (row, keys.index("her")))
        spellings = {unicodedata.normalize(form, word) for word in self._entries for form in ("NFC", "NFD")}
        self._listed_words, self._rows = Finder(spellings), frozenset(words.rows)
        self._is_careful = not words.is_the_papers  # the paper's lists keep the rules that the study was run with

    def prepare(self, text: str) -> str:
        return text

    def find_in_any_sense(self, text: str) -> list[Match]:
        """Every listed word, whatever it means here."""
        matches = []
        for hit in self._listed_words(_lower(text)):
            word = hit[0] if hit[0] in self._entries else _key(hit[0])
            matches.append(Match(*hit.span(), *self._entries[word]))
        return matches

    def find(self, text: str) -> list[Match]:
        """The listed words that are to be swapped."""
        matches = []
        for match in self.find_in_any_sense(text):
            word = text[match.start : match.end].lower()
            if word not in grammar.AMBIGUOUS or grammar.has_listed_sense(word, text, match.start, match.end):
                matches.append(match)
        if matches and ("://" in text or "@" in text or "www." in text):
            edges = [edge for address in _ADDRESS.finditer(text) for edge in address.span()]
            matches = [match for match in matches if not bisect_right(edges, match.start) % 2]
        return senses.meant(matches, text, self._rows, self._full_names) if matches and self._is_careful else matches

    def rewrite(self, text: str, matches: list[Match], groups: Mapping[int, int]) -> str:
        parts, done = [], 0
        for start, end, row, group in matches:
            if groups[group] == group:
                continue
            old = text[start:end]
            if self._is_careful and grammar.is_foreign(text, start):
                parts += [text[done:start], _in_case_of(old, row[group], row[groups[group]])]
                done = end
                continue
            new = grammar.as_noun(row[groups[group]], text, start, end)
            new = choose_pronoun(old.lower(), new, text, start, end)
            if self._is_careful:
                new = grammar.noun_or_adjective(reconsider(old.lower(), new, text, start, end), text, start, end)
            if text[end : end + 1] in ("'", "’"):
                ending, end = grammar.possessive(old, new, text, start, end)
            else:
                ending = ""
            parts += [mend_article(text[done:start], old, new, text, done), _in_case_of(old, row[group], new), ending]
            done = end
        return "".join([*parts, text[done:]])

    def frame(self, text: str) -> str:
        """What is left when everything that a swap can change is taken out."""
        lowered = _lower(text)
        edges = [0, *(edge for hit in self._listed_words(lowered) for edge in hit.span()), len(lowered)]
        return _VARIABLE.sub("", " ".join(lowered[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True)))


def _lower(text: str) -> str:
    """Lower case with every character in its place: "İ" alone would become two."""
    return text.replace("İ", "i").lower()


def _key(word: str) -> str:
    return " ".join(_lower(unicodedata.normalize("NFC", word)).replace("’", "'").split())


def _in_case_of(old: str, as_listed: str, new: str) -> str:
    if old.islower():
        return new if as_listed.islower() else new.lower()  # "white men" becomes "Asian men"
    if old.isupper() and len(old) > 1:
        return new.upper()
    if old.istitle() and " " in old:
        return " ".join(word[0].upper() + word[1:] for word in new.split())
    return new[0].upper() + new[1:] if old[0].isupper() else new


def mend_article(before: str, old: str, new: str, text: str, offset: int) -> str:
    wants_an = grammar.starts_with_vowel_sound(new.lower())
    if wants_an == grammar.starts_with_vowel_sound(old.lower()):
        return before
    article = _ARTICLE.search(text, max(offset, offset + len(before) - 12), offset + len(before))
    if article is None:
        return before
    if article[1] == "A" and old.islower() and not grammar.starts_sentence(text, article.start()):
        return before  # "the Group A priest"
    mended = article[1][0] + ("N" if old.isupper() and article[1].isupper() else "n") * wants_an
    return before[: article.start() - offset] + mended + article[2]
