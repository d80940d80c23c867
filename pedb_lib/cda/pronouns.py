"""Choose between "him" and "his" for "her", and between "her" and "hers" for "his", from the neighbouring words.

A possessive before a noun is some five times commoner than the other use, so it is the answer unless a rule says
otherwise. In each rule, the old pronoun is at `text[start:end]`, and the word before it is taken for a verb.
"""

import re
from typing import NamedTuple

from pedb_lib.cda import lexicon
from pedb_lib.cda.neighbours import ends_phrase, two_words_before, word_before

_FOLLOWING = re.compile(r"\]?\s+([\"“‘'$£€#(\[]*)(\w+(?:['’]t\b)?)(-\w)?(?:\s+(\w+))?(?:\s+(\w+))?")
# A second possessive, as in "his or her name" and "his/her name".
_PAIRED = re.compile(r"(?:\s*/\s*|,?\s+(or|and)\s+)(his|her|my|your|our|their)\s+\w+(['’]s)?", re.IGNORECASE)
_BRACKETED_MODIFIER = re.compile(r"\s+[(\[][a-z-]+[)\]]\s+(\w+)")  # "her (late) husband"
_ADVERB_BETWEEN_COMMAS = re.compile(r", \w+ly, \w")  # "his, admittedly, poor record"


class _Following(NamedTuple):
    """Up to three words after a pronoun, as they are written. A part that is not there is ""."""

    opening: str  # quotation marks, brackets or a currency sign before the first word
    first: str
    hyphen: str  # set if the first word starts a compound, as in "her well-known book"
    second: str
    third: str


def _following(text: str, end: int) -> _Following | None:
    found = _FOLLOWING.match(text, end)
    return _Following(*found.groups(default="")) if found else None


def choose_pronoun(old: str, new: str, text: str, start: int, end: int) -> str:
    """Return the form of `new` that fits in the place of the lower-case word `old`, by the published rules.

    Only the counterparts of "her" and "his" have two forms, so any other word is returned as it is.
    """
    if old == "her" and new.lower() in ("him", "his"):
        return "him" if _is_object(text, start, end) else "his"
    if old == "his" and new.lower() == "her":
        return "hers" if _stands_alone(text, start, end) else "her"
    return new


def refine_pronoun(old: str, new: str, text: str, start: int, end: int) -> str:
    """Return `new`, which `choose_pronoun` gave, or its other form where one of the further rules overrules that."""
    if old == "his" and new == "hers":
        return "her" if _ADVERB_BETWEEN_COMMAS.match(text[end : end + 30]) else new
    if (old, new) not in (("his", "her"), ("her", "his"), ("her", "him")):
        return new
    following = _following(text, end)
    if following is None:
        return new
    verb = word_before(text, start)
    _, first, _, second, third = following
    if old == "his":  # "a friend of his lives in Rome"
        stands_alone = verb == "of" and first in ("lives", "works") and second in lexicon.CLOSED_CLASS
        return "hers" if stands_alone else new
    if first in ("back", "home") and not ends_phrase(second) and not second.endswith("ly"):
        return "his"  # "took her back door off"
    takes_complement = verb in lexicon.APPOINTS or (verb == "reported" and first in ("missing", "dead"))
    if takes_complement and ends_phrase(second):
        return "him"  # "elected her mayor"
    is_time_span = first in ("two", "three", "four", "five") and second.removesuffix("s") in lexicon.TIMES
    if verb == "with" and is_time_span and third in ("in", "running"):
        return "him"  # "danced with her three nights running"
    return new


def _stands_alone(text: str, start: int, end: int) -> bool:
    """Return whether "his" has no noun after it, as in "the book is his"."""
    if _PAIRED.match(text, end) or text.startswith((" ...", " …"), end):
        return False
    following = _following(text, end)
    if following is None:
        return True
    precedes_name = following.first[0].isupper() and not text[start:end].isupper()
    first = following.first.lower()
    if following.opening or following.hyphen or precedes_name or first in lexicon.ALSO_NOUNS:
        return False
    if first in lexicon.CLOSED_CLASS or first in lexicon.FINITE_VERBS:
        return True
    return _is_final_adverb(first, following.second.lower())


def _is_final_adverb(first: str, second: str) -> bool:
    """Return whether the first word is an adverb that modifies nothing after it."""
    is_adverb = first in lexicon.ADVERBS or (first.endswith("ly") and first not in lexicon.NOUNS_IN_LY)
    return is_adverb and (ends_phrase(second) or second in lexicon.ADVERBS)


def _is_object(text: str, start: int, end: int) -> bool:
    """Return whether "her" is an object, as in "I saw her", rather than a possessive."""
    if _is_paired_possessive(text, end):
        return False
    following = _following(text, end)
    if following is None:
        return True
    subject, verb = two_words_before(text, start)
    if following.opening:
        return _is_object_before_mark(verb, following.opening, text, end)
    if following.hyphen:
        return False

    first = following.first.lower()
    second = following.second.lower()
    if first in lexicon.OFFICES and (verb in lexicon.NAMES or verb in lexicon.MAKES):  # "made her queen"
        return subject != "she"
    if following.first[0].isupper() and following.first != "I" and not text[start:end].isupper():
        is_headline = text[start].isupper() and verb != "" and first in lexicon.CLOSED_CLASS
        is_day = first.endswith("day") and first in lexicon.TIMES and ends_phrase(second)
        is_told = verb == "told" and second in lexicon.CLOSED_CLASS  # "told her Ada was here"
        return is_headline or is_day or is_told or verb in lexicon.NAMES
    if first in lexicon.CLOSED_CLASS:
        gave_her_all = first == "all" and verb in lexicon.GIVES and not second
        return not gave_her_all
    if first in lexicon.FINITE_VERBS or _is_final_adverb(first, second):
        return True
    if first in ("back", "home"):
        return verb in lexicon.MOVES
    if _is_time(verb, first, second, following.third.lower()):
        return True
    # What "she" does something to is far more often hers than another woman.
    return subject != "she" and _is_complement(verb, first, second)


def _is_paired_possessive(text: str, end: int) -> bool:
    """Return whether "her" shares a noun with a second possessive: "her or his name", "her and her wife's house"."""
    paired = _PAIRED.match(text, end)
    if paired is None:
        return False
    conjunction, possessive, apostrophe_s = paired.groups()
    if conjunction == "and":
        return bool(apostrophe_s)
    return possessive.lower() == "his"


def _is_object_before_mark(verb: str, opening: str, text: str, end: int) -> bool:
    """Return whether "her" is an object when a bracket, a currency sign or a quotation mark comes next."""
    if opening.startswith("["):
        return False
    if opening.startswith("("):
        modifier = _BRACKETED_MODIFIER.match(text, end)
        return modifier is None or modifier[1] in lexicon.CLOSED_CLASS
    if opening in "$£€":
        return verb in lexicon.GIVES
    return verb in lexicon.NAMES


def _is_time(verb: str, first: str, second: str, third: str) -> bool:
    """Return whether the words after "her" say when: "met her last year", but not "spent her last year"."""
    if first == "every" or "ago" in (second, third):
        return second in lexicon.TIMES or second == "ago"
    if verb in lexicon.MEETS:
        return (first in ("last", "next") and second in lexicon.TIMES) or second == "times"
    is_duration = first in lexicon.TIMES and first.endswith("s")
    return verb in ("took", "takes", "take") and is_duration and second == "to"  # "took her years to"


def _is_complement(verb: str, first: str, second: str) -> bool:
    """Return whether the word after "her" is the verb's second object, or says what she does or is."""
    if verb in lexicon.GIVES:
        return first in lexicon.THINGS_GIVEN or (first in ("more", "less") and not second.endswith(("ent", "al")))
    if verb not in lexicon.CAUSES_OR_PERCEIVES:
        return False
    if first in ("very", "more", "less", "quite"):
        return second in lexicon.ADJECTIVES
    if first in lexicon.BARE_VERBS:
        had_her_say = verb in ("had", "has", "have") and first == "say"
        return not had_her_say
    if first in lexicon.ADJECTIVES:
        return ends_phrase(second)
    if first.endswith(("ed", "ing")) and first not in lexicon.NOUNS_LIKE_PARTICIPLES:
        return ends_phrase(second) or second in lexicon.ADJECTIVES
    # A word that no list has is a verb if an object follows it, as in "let her open the door".
    is_causing = verb.startswith(("let", "help", "ma"))
    has_object = second in lexicon.DETERMINERS and second != "that"
    return is_causing and has_object and not first.endswith(("s", "er"))
