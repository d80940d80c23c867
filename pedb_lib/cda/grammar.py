"""The rules of English that a swap needs, other than pronouns: word senses, articles and possessives."""

import re
from functools import lru_cache

from pedb_lib.cda.lexicon import CLOSED_CLASS, DETERMINERS, FINITE_VERBS, FOREIGN, MODALS, PAST_TENSES, PERSONS
from pedb_lib.cda.pronouns import words_before

TITLES = {"mr", "mrs", "ms"}
_ALSO_VERBS = {"man", "groom", "father", "mother"}
AMBIGUOUS = TITLES | _ALSO_VERBS | {"mr.", "mrs.", "ms.", "miss", "china"}

_OPENERS = DETERMINERS | {"every", "one"}
_NEXT_WORD = re.compile(r"\s+[\"“‘']?(\w+)")
_VOWEL_SOUND = re.compile(
    r"(?!eu|ewe|one\b|once|uk[ru]|u[bcfglrstv][aeiou]|uni(?![mnd]))[aeiouàâéèêîô]|h(eir|onou?r|onest|our)"
)


def starts_sentence(text: str, start: int) -> bool:
    return text[max(0, start - 8) : start].rstrip(" \t\n\"“”‘’'([")[-1:] in ("", ".", "!", "?", ":")


@lru_cache(maxsize=4096)
def starts_with_vowel_sound(word: str) -> bool:
    return bool(_VOWEL_SOUND.match(word))


def _next_word(text: str, end: int) -> str:
    found = _NEXT_WORD.match(text, end)
    return found[1] if found else ""


def has_listed_sense(word: str, text: str, start: int, end: int) -> bool:
    """False for the verb "miss", "to man the pumps", milliseconds, "an MR scan" and "fine china"."""
    spelt, previous, after = text[start:end], words_before(text, start)[1], _next_word(text, end)
    follows_subject = previous in MODALS or previous in ("i", "you", "we", "they")
    if word in _ALSO_VERBS:
        takes_object = (follows_subject or previous == "to") and after.lower() in DETERMINERS
        return not (takes_object or (previous in ("we", "they") and after))
    if word == "china":
        return spelt != word or text.islower()
    if word == "miss":
        if not after:  # a form of address stands between commas: "Yes, miss." "Miss, your bag!"
            return previous.endswith(",") or (starts_sentence(text, start) and text[end : end + 1] == ",")
        is_verb = follows_subject or after.lower() in CLOSED_CLASS or (spelt.isupper() and previous == "to")
        return spelt[0].isupper() and after[0].isupper() and not is_verb
    if word == "ms.":
        return spelt == "Ms." or (bool(after) and not previous[-1:].isdigit())
    return word.endswith(".") or (spelt.istitle() and after[:1].isupper())


def as_noun(new: str, text: str, start: int, end: int) -> str:
    """ "Christian" and "Muslim" are nouns as well as adjectives; "Jewish" is not."""
    if new != "jewish" or words_before(text, start)[1] not in ("a", "an") or text[end : end + 1] == "-":
        return new
    after = _next_word(text, end).lower()
    return "jew" if not after or after in CLOSED_CLASS - {"and", "or"} or text.startswith(" and a", end) else new


def noun_or_adjective(new: str, text: str, start: int, end: int) -> str:
    """ "Jew" where "Christian" or "Muslim" ends a phrase that a determiner opens, and otherwise "Jewish"."""
    if new not in ("jew", "jewish"):
        return new
    after, (further, previous) = _next_word(text, end).lower(), words_before(text, start)
    is_verb = after in FINITE_VERBS | PAST_TENSES or after.endswith("ed")
    ends_phrase = (not after and text[end : end + 1] != "-") or is_verb or after in CLOSED_CLASS - {"and", "or"}
    is_opened = previous in _OPENERS or (further in _OPENERS and previous not in CLOSED_CLASS | PERSONS)
    return "jew" if is_opened and (ends_phrase or text.startswith(" and a", end)) else "jewish"


def is_foreign(text: str, start: int) -> bool:
    """Whether the words around this place are more of another language's small words than of English's."""
    words = text[max(0, start - 60) : start + 60].lower().split()
    foreign = sum(map(FOREIGN.__contains__, words))
    return foreign > 1 and foreign > sum(word in CLOSED_CLASS for word in words if word != "a")


def possessive(old: str, new: str, text: str, start: int, end: int) -> tuple[str, int]:
    """The new word's possessive ending, and where the old one's stops: "ladies'" but "gentlemen's"."""
    old, new, mark = old.lower(), new.lower(), text[end]
    s = "S" if text[start:end].isupper() else "s"
    has_s = text[end + 1 : end + 2] in ("s", "S") and not text[end + 2 : end + 3].isalpha()
    if has_s and not old.endswith("s") and new.endswith("s") and not new.endswith("ss") and old.endswith("en"):
        return mark, end + 2
    is_bare = old.endswith("s") and old not in ("his", "hers") and not text[end + 1 : end + 2].isalpha()
    if is_bare and not new.endswith("s") and not re.search(r"(?:^|\s)['‘][^'’]*\Z", text[max(0, start - 200) : start]):
        return mark + s, end + 1
    return "", end
