"""A word list that names no group: each word gives way to a neutral one that is as frequent in the corpus."""

import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterable

import numpy as np

from pedb_lib.cda.english import EnglishMatcher
from pedb_lib.cda.extended import extended_list, first_names
from pedb_lib.cda.words import BIAS_TYPES, WordList, word_list
from pedb_lib.errors import PedbError

SHORTEST_STEM = 4
_WORD = re.compile(r"[^\W\d_]{2,}")


def placebo_list(words: WordList, texts: Iterable[str], is_one_token: Callable[[str], bool]) -> WordList:
    """A neutral word is no name, and neither is nor begins with a word of `words` or of any list of ours.

    A word of one token is trained on in more ways than a longer one, so stand-ins match in that first.
    """
    matcher = EnglishMatcher(words)
    is_caseless = all(word.lower() == word.upper() for row in words.rows for word in row)  # as in Arabic or Korean
    hits, counts, in_lower_case = Counter[str](), Counter[str](), Counter[str]()
    for text in texts:
        hits.update(match.row[match.group].lower() for match in matcher.find(text))
        found = _WORD.findall(text)
        counts.update(word.lower() for word in found)
        in_lower_case.update(word for word in found if word.islower() or is_caseless)
    lists = [words, *(make(bias) for bias in BIAS_TYPES for make in (word_list, extended_list))]
    listed = {entry.lower().rstrip(".") for each in lists for row in each.rows for entry in row} | {"hers"}
    names = {name.lower() for row in first_names() for name in row}
    stems = tuple(word for word in listed if len(word) >= SHORTEST_STEM and word not in names)
    neutral = {
        word: (is_one_token(word), counts[word])
        for word in sorted(counts, key=lambda word: zlib.crc32(word.encode()))  # or ties would go to the first article
        if word not in listed and not word.startswith(stems) and 2 * in_lower_case[word] > counts[word]
    }

    rows = [[word.lower() for word in row] for row in words.rows]
    needed = {word for row in rows if any(hits[word] for word in row) for word in row}
    if len(neutral) < len(needed):
        raise PedbError(
            "The corpus has too few different words to make a placebo for this word list. Use a larger one, "
            "or the likelihood objective."
        )
    stand_ins, spellings = {}, {word.lower(): word.rstrip(".") for row in words.rows for word in row}
    order = sorted({word for row in rows for word in row}, key=lambda word: (word not in needed, -hits[word], word))
    candidates = list(neutral)
    one_token, frequency = np.array(list(neutral.values()), dtype=float).reshape(-1, 2).T
    for word in order[: len(neutral)]:  # a small corpus runs out only for rows that it never uses
        nearest = np.argmin(1e12 * (one_token != is_one_token(spellings[word])) + np.abs(frequency - hits[word]))
        stand_ins[word], frequency[nearest] = candidates[nearest], np.inf
    return WordList([stand_ins[word] for word in row] for row in rows if stand_ins.keys() >= set(row))
