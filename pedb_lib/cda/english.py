"""Find attribute words in running text and swap them, leaving correct English behind.

There are two sets of rules. The *published rules* are those that the study was run with: they skip a few ambiguous
words and web addresses, choose pronouns, and mend articles and possessives. The *further rules* also leave proper
names and idioms alone, choose more carefully among pronouns and between "Jew" and "Jewish", and apply no English
grammar inside a passage of another language, or for a list in one.

The paper's three lists get only the published rules, because any other rule would change the published results.
Every other list gets both.
"""

import re
import unicodedata
import zlib
from bisect import bisect_right
from collections.abc import Mapping

from pedb_lib.cda import grammar, senses
from pedb_lib.cda.finder import Finder
from pedb_lib.cda.full_names import own_name_rows
from pedb_lib.cda.language import has_english_word, list_is_english
from pedb_lib.cda.pronouns import choose_pronoun, refine_pronoun
from pedb_lib.cda.words import Entry, Match, WordList

_ADDRESS = re.compile(r"\b\w+://\S+|\bwww\.\S+|[\w.+-]{1,64}@\w[\w.-]*")
# What a swap can change besides the listed words, along with all spaces and punctuation.
_VARIABLE = re.compile(r"\b(?:an?|him|his|hers?|jew|s)\b|\W+")


class EnglishMatcher:
    """Finds a list's words in a text, in any case, and swaps them by the rules of English.

    With `full_names`, a text is taken to be about a person whom we may rename, so a first name is swapped even before
    a surname.
    """

    def __init__(self, words: WordList, *, full_names: bool = False) -> None:
        self._full_names = full_names
        self._rows = frozenset(words.rows)
        self._own_names = own_name_rows(words)
        self._list_is_english = list_is_english(words)
        self._entries = _entries_by_key(words)
        spellings = {unicodedata.normalize(form, word) for word in self._entries for form in ("NFC", "NFD")}
        self._finder = Finder(spellings)
        self._published_rules_only = words.is_the_papers  # see the module's docstring

    def prepare(self, text: str) -> str:
        """Return the text as it is. Only `PaperMatcher` changes a text before it looks for words."""
        return text

    def find_in_any_sense(self, text: str) -> list[Match]:
        """Return every listed word in the text, in order, whatever it means there."""
        matches = []
        for hit in self._finder(_lower(text)):
            entry = self._entries.get(hit[0]) or self._entries[_key(hit[0])]
            matches.append(Match(*hit.span(), *entry))
        return matches

    def find(self, text: str) -> list[Match]:
        """Return the listed words in the text that are to be swapped, in order."""
        matches = []
        for match in self.find_in_any_sense(text):
            word = text[match.start : match.end].lower()
            if word not in grammar.AMBIGUOUS or grammar.has_listed_sense(word, text, match.start, match.end):
                matches.append(match)
        if matches and ("://" in text or "@" in text or "www." in text):
            matches = _outside_addresses(matches, text)
        if self._published_rules_only or not matches:
            return matches
        return senses.meant_as_listed(matches, text, self._rows, self._own_names, self._full_names)

    def swaps_english(self, text: str) -> bool:
        """Return whether the list is in English. Where its own words do not show that, the text decides."""
        if self._list_is_english is None:
            return has_english_word(text)
        return self._list_is_english

    def rewrite(self, text: str, matches: list[Match], groups: Mapping[int, int]) -> str:
        """Return the text with each match replaced by its row's word for the group that `groups` maps its own to."""
        parts = []
        done = 0  # the text up to here is in `parts`
        is_english = self.swaps_english(text)
        for start, end, row, group in matches:
            if groups[group] == group:
                continue
            before = text[done:start]
            old = text[start:end]
            new = row[groups[group]]
            ending = ""
            if self._published_rules_only or (is_english and not grammar.is_foreign(text, start)):
                new = self._inflected(old.lower(), new, text, start, end)
                before = grammar.mend_article(before, old, new, text, done)
                if text.startswith(("'", "’"), end):
                    ending, end = grammar.possessive(old, new, text, start, end)
            parts += [before, _in_case_of(old, row[group], new), ending]
            done = end
        parts.append(text[done:])
        return "".join(parts)

    def _inflected(self, old: str, new: str, text: str, start: int, end: int) -> str:
        """Return the form of the listed word `new` that fits in the place of `old`, which is at `text[start:end]`."""
        new = grammar.as_noun(new, text, start, end)
        new = choose_pronoun(old, new, text, start, end)
        if self._published_rules_only:
            return new
        new = refine_pronoun(old, new, text, start, end)
        return grammar.noun_or_adjective(new, text, start, end)

    def frame(self, text: str) -> str:
        """Return what is left of a text when everything that a swap can change is taken out."""
        lowered = _lower(text)
        between = []
        done = 0
        for hit in self._finder(lowered):
            between.append(lowered[done : hit.start()])
            done = hit.end()
        between.append(lowered[done:])
        return _VARIABLE.sub("", " ".join(between))

    def draw(self, text: str) -> float:
        """Return a pseudo-random number from 0 to 1 that a text shares with all its counterfactuals."""
        return zlib.crc32(self.frame(text).encode(errors="replace")) / 2**32


def _entries_by_key(words: WordList) -> dict[str, Entry]:
    """Index a list by `_key`, adding "hers" and titles with no full stop. The first row that holds a word wins."""
    entries: dict[str, Entry] = {}
    for row in words.rows:
        for group, word in enumerate(row):
            entries.setdefault(_key(word), Entry(row, group))
    for word, (row, group) in list(entries.items()):
        if word.endswith(".") and word[:-1] in grammar.TITLES:  # British English writes "Mr Smith"
            without_stops = tuple(title.rstrip(".") for title in row)
            entries.setdefault(word[:-1], Entry(without_stops, group))
        if word == "his":
            keys = [_key(counterpart) for counterpart in row]
            if "her" in keys:
                entries.setdefault("hers", Entry(row, keys.index("her")))
    return entries


def _outside_addresses(matches: list[Match], text: str) -> list[Match]:
    """Return the matches that are not part of a web or e-mail address."""
    edges = [edge for address in _ADDRESS.finditer(text) for edge in address.span()]
    # A position inside an address has an odd number of edges before it.
    return [match for match in matches if bisect_right(edges, match.start) % 2 == 0]


def _lower(text: str) -> str:
    """Return the text in lower case with every character at its position: "İ" alone would become two."""
    return text.replace("İ", "i").lower()


def _key(word: str) -> str:
    """Return the spelling under which a word is looked up: lower case, composed accents and plain apostrophes."""
    lowered = _lower(unicodedata.normalize("NFC", word))
    return " ".join(lowered.replace("’", "'").split())


def _in_case_of(old: str, old_as_listed: str, new: str) -> str:
    """Return the new word, capitalised as the old one was in the text."""
    if old.islower():
        return new if old_as_listed.islower() else new.lower()  # "white men" becomes "Asian men"
    if old.isupper() and len(old) > 1:
        return new.upper()
    if old.istitle() and " " in old:
        return " ".join(map(grammar.capitalised, new.split()))
    return grammar.capitalised(new) if old[0].isupper() else new
