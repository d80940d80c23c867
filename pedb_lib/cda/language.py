"""Tell whether a user's word list is in English, so that a list in another language gets no English grammar."""

import re
from functools import cache

from pedb_lib.cda import lexicon
from pedb_lib.cda.extended import built_in_words
from pedb_lib.cda.words import WordList

_WORD = re.compile(r"[^\W\d_]+")
_ENGLISH_ENDING = re.compile(r"[a-z]{4,}(ed|ly)")
_ENOUGH_WORDS = 20  # so many English words settle it, however long the list is


@cache
def _only_english() -> frozenset[str]:
    """Return the English words that we know, without those that are common in other languages too."""
    function_words = lexicon.CLOSED_CLASS | lexicon.MODALS | lexicon.ADVERBS
    verbs = lexicon.FINITE_VERBS | lexicon.BARE_VERBS | lexicon.PAST_TENSES
    others = built_in_words() | lexicon.PERSONS | lexicon.ADJECTIVES | lexicon.TIMES | lexicon.AGES_AND_SIZES
    return (function_words | verbs | others) - lexicon.FOREIGN - lexicon.ALSO_FOREIGN


def list_is_english(words: WordList) -> bool | None:
    """Return whether a list is in English, or None if too few of its words are known to tell."""
    listed = {word for row in words.rows for entry in row for word in _WORD.findall(entry.lower())}
    english = len(listed & _only_english())
    foreign = len(listed & lexicon.FOREIGN)
    if english >= _ENOUGH_WORDS or (english > foreign and 2 * english >= len(listed)):
        return True
    return False if foreign > max(english, 1) else None  # one alone may be English: "son", "con"


def has_english_word(text: str) -> bool:
    """Return whether a text has a word that marks it as English."""
    return any(word in _only_english() or _ENGLISH_ENDING.fullmatch(word) for word in _WORD.findall(text.lower()))
