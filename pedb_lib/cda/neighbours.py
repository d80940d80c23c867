"""The words around a position in a text, from which the rules of English decide."""

import re

from pedb_lib.cda.lexicon import CLOSED_CLASS

_NEXT_WORD = re.compile(r"\s+[\"“‘']?(\w+)")


def two_words_before(text: str, start: int) -> list[str]:
    """Return the two words before a position, in order, in lower case and with their punctuation.

    "" stands for a word that is not there.
    """
    words = text[max(0, start - 40) : start].lower().replace("’", "'").split()
    return ["", "", *words][-2:]


def word_before(text: str, start: int) -> str:
    """Return the word before a position, in lower case and with its punctuation, or "" if there is none."""
    return two_words_before(text, start)[1]


def word_after(text: str, end: int) -> str:
    """Return the word after a position as it is written, or "" if punctuation or the end of the text comes first."""
    found = _NEXT_WORD.match(text, end)
    return found[1] if found else ""


def starts_sentence(text: str, start: int) -> bool:
    """Return whether a sentence starts at a position, disregarding spaces, quotation marks and opening brackets."""
    before = text[max(0, start - 8) : start].rstrip(" \t\n\"“”‘’'([")
    return not before or before[-1] in ".!?:"


def ends_phrase(next_word: str) -> bool:
    """Return whether a phrase ends before this word, because it is a function word or there is no word at all."""
    return not next_word or next_word in CLOSED_CLASS
