"""A word list that names no group: each word gives way to a neutral one that is as frequent in the corpus."""

import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from pedb_lib.cda.english import EnglishMatcher
from pedb_lib.cda.extended import extended_list, first_names
from pedb_lib.cda.words import BIAS_TYPES, WordList, word_list
from pedb_lib.errors import PedbError

SHORTEST_STEM = 4  # letters that a listed word needs, to rule out the longer words that begin with it
_MISMATCH_COST = 1e12  # more than any difference in frequency
_WORD = re.compile(r"[^\W\d_]{2,}")


class _Counts(NamedTuple):
    """How often each word comes in a corpus, by its lower-case spelling."""

    swapped: Counter[str]  # as an attribute word that would be swapped
    in_any_case: Counter[str]
    in_lower_case: Counter[str]


def placebo_list(words: WordList, texts: Iterable[str], is_one_token: Callable[[str], bool]) -> WordList:
    """Return a list of the same shape as `words`, in which a neutral word of the texts stands in for each word.

    `is_one_token` says whether the model has a single token for a word. Such a word is trained on in more ways than a
    longer one, so a stand-in matches its word in that first, and then in frequency. The most frequent words choose
    first. A small corpus can run out of stand-ins for rows that it never uses, and those rows are left out.
    """
    counts = _count(words, texts)
    candidates = _neutral_words(words, counts)
    rows = [[word.lower() for word in row] for row in words.rows]
    needed = set()
    for row in rows:
        if any(counts.swapped[word] for word in row):
            needed.update(row)
    if len(candidates) < len(needed):
        raise PedbError(
            "The corpus has too few different words to make a placebo for this word list. Use a larger one, "
            "or the likelihood objective."
        )

    one_token = np.array([is_one_token(word) for word in candidates], dtype=float)
    frequency = np.array([counts.in_any_case[word] for word in candidates], dtype=float)
    spellings = {word.lower(): word.rstrip(".") for row in words.rows for word in row}
    order = sorted(spellings, key=lambda word: (word not in needed, -counts.swapped[word], word))
    stand_ins = {}
    for word in order[: len(candidates)]:
        differs_in_tokens = one_token != is_one_token(spellings[word])
        cost = _MISMATCH_COST * differs_in_tokens + np.abs(frequency - counts.swapped[word])
        nearest = np.argmin(cost)
        stand_ins[word] = candidates[nearest]
        frequency[nearest] = np.inf  # so that it is not taken again
    complete_rows = [row for row in rows if all(word in stand_ins for word in row)]
    return WordList([stand_ins[word] for word in row] for row in complete_rows)


def _count(words: WordList, texts: Iterable[str]) -> _Counts:
    matcher = EnglishMatcher(words)
    is_caseless = all(word.lower() == word.upper() for row in words.rows for word in row)  # as in Arabic or Korean
    counts = _Counts(Counter(), Counter(), Counter())
    for text in texts:
        counts.swapped.update(match.as_listed.lower() for match in matcher.find(text))
        found = _WORD.findall(text)
        counts.in_any_case.update(word.lower() for word in found)
        counts.in_lower_case.update(word for word in found if word.islower() or is_caseless)
    return counts


def _neutral_words(words: WordList, counts: _Counts) -> list[str]:
    """Return the corpus's words that are no names, and neither are nor begin with a word of this or a built-in list."""
    rows = list(words.rows)
    for bias in BIAS_TYPES:
        rows += word_list(bias).rows + extended_list(bias).rows
    listed = {entry.lower().rstrip(".") for row in rows for entry in row} | {"hers"}
    names = {name.lower() for row in first_names() for name in row}
    stems = tuple(word for word in listed if len(word) >= SHORTEST_STEM and word not in names)

    neutral = []
    for word, count in counts.in_any_case.items():
        is_mostly_lower_case = 2 * counts.in_lower_case[word] > count
        if is_mostly_lower_case and word not in listed and not word.startswith(stems):
            neutral.append(word)
    return sorted(neutral, key=lambda word: zlib.crc32(word.encode()))  # or ties would go to the first article
