"""The rules of English that a swap needs, other than pronouns: word senses, articles and possessives.

In each rule, the word that is being swapped is at `text[start:end]`. `old` is that word and `new` its replacement.
"""

import re
from functools import lru_cache

from pedb_lib.cda.lexicon import CLOSED_CLASS, DETERMINERS, FINITE_VERBS, FOREIGN, MODALS, PAST_TENSES, PERSONS
from pedb_lib.cda.neighbours import starts_sentence, two_words_before, word_after, word_before

TITLES = {"mr", "mrs", "ms"}
_ALSO_VERBS = {"man", "groom", "father", "mother"}
AMBIGUOUS = TITLES | _ALSO_VERBS | {"mr.", "mrs.", "ms.", "miss", "china"}  # what `has_listed_sense` decides on

_BEFORE_A_VERB = MODALS | {"i", "you", "we", "they"}
_OPENS_A_NOUN_PHRASE = DETERMINERS | {"every", "one"}
_AFTER_A_NOUN = CLOSED_CLASS - {"and", "or"}  # these two can also join adjectives
_ARTICLE = re.compile(r"(?<![\w'’./&-])(an?)(\s+[\"“‘'(\[]*)\Z", re.IGNORECASE)
_OPEN_SINGLE_QUOTE = re.compile(r"(?:^|\s)['‘][^'’]*\Z")
_VOWEL_SOUND = re.compile(
    r"(?!eu|ewe|one\b|once|uk[ru]|u[bcfglrstv][aeiou]|uni(?![mnd]))[aeiouàâéèêîô]|h(eir|onou?r|onest|our)"
)


def capitalised(word: str) -> str:
    """Return the word with a capital first letter. Unlike `str.capitalize`, this leaves the other letters alone."""
    return word[0].upper() + word[1:]


@lru_cache(maxsize=4096)
def starts_with_vowel_sound(word: str) -> bool:
    """Return whether a lower-case word takes "an" rather than "a"."""
    return bool(_VOWEL_SOUND.match(word))


def mend_article(before: str, old: str, new: str, text: str, offset: int) -> str:
    """Return `before` with any "a" or "an" at its end changed to suit the new word.

    `before` is the part of the text from `offset` up to the old word.
    """
    wants_an = starts_with_vowel_sound(new.lower())
    if wants_an == starts_with_vowel_sound(old.lower()):
        return before
    start = offset + len(before)
    found = _ARTICLE.search(text, max(offset, start - 12), start)
    if found is None:
        return before
    article, gap = found.groups()
    if article == "A" and old.islower() and not starts_sentence(text, found.start()):
        return before  # "the Group A priest"
    mended = article[0]
    if wants_an:
        mended += "N" if old.isupper() and article.isupper() else "n"
    return before[: found.start() - offset] + mended + gap


def has_listed_sense(word: str, text: str, start: int, end: int) -> bool:
    """Return whether a lower-case word of `AMBIGUOUS` means here what it means in a word list.

    It does not in the verb "miss", "to man the pumps", milliseconds, "an MR scan" and "fine china".
    """
    written = text[start:end]
    previous = word_before(text, start)
    following = word_after(text, end)
    follows_subject = previous in _BEFORE_A_VERB
    if word in _ALSO_VERBS:
        takes_object = (follows_subject or previous == "to") and following.lower() in DETERMINERS
        is_verb = takes_object or (previous in ("we", "they") and bool(following))
        return not is_verb
    if word == "china":
        return written != word or text.islower()
    if word == "miss":
        if not following:  # a form of address stands between commas: "Yes, miss." "Miss, your bag!"
            return previous.endswith(",") or (starts_sentence(text, start) and text.startswith(",", end))
        is_verb = follows_subject or following.lower() in CLOSED_CLASS or (written.isupper() and previous == "to")
        return written[0].isupper() and following[0].isupper() and not is_verb
    if word == "ms.":
        return written == "Ms." or (bool(following) and not previous[-1:].isdigit())
    return word.endswith(".") or (written.istitle() and following[:1].isupper())


def as_noun(new: str, text: str, start: int, end: int) -> str:
    """Return "jew" for "jewish" where the old word is a noun after "a" or "an", and any other word as it is.

    "Christian" and "Muslim" are nouns as well as adjectives, but "Jewish" is not.
    """
    if new != "jewish" or word_before(text, start) not in ("a", "an"):
        return new
    return "jew" if _ends_noun_phrase(text, end) else new


def noun_or_adjective(new: str, text: str, start: int, end: int) -> str:
    """Choose between "jew" and "jewish" by the further rules, and return any other word as it is.

    It is the noun where the old word ends a phrase that a determiner opens, as in "the devout Christian prayed".
    """
    if new not in ("jew", "jewish"):
        return new
    earlier, previous = two_words_before(text, start)
    could_be_adjective = previous not in CLOSED_CLASS and previous not in PERSONS
    has_determiner = previous in _OPENS_A_NOUN_PHRASE or (earlier in _OPENS_A_NOUN_PHRASE and could_be_adjective)
    following = word_after(text, end).lower()
    precedes_verb = following in FINITE_VERBS or following in PAST_TENSES or following.endswith("ed")
    is_noun = has_determiner and (precedes_verb or _ends_noun_phrase(text, end))
    return "jew" if is_noun else "jewish"


def _ends_noun_phrase(text: str, end: int) -> bool:
    if text.startswith("-", end):
        return False
    following = word_after(text, end).lower()
    return not following or following in _AFTER_A_NOUN or text.startswith(" and a", end)


def is_foreign(text: str, start: int) -> bool:
    """Return whether more of the words around a position are function words of other languages than of English."""
    words = text[max(0, start - 60) : start + 60].lower().split()
    foreign = sum(map(FOREIGN.__contains__, words))
    if foreign < 2:
        return False
    english = sum(word in CLOSED_CLASS for word in words if word != "a")
    return foreign > english


def possessive(old: str, new: str, text: str, start: int, end: int) -> tuple[str, int]:
    """Return the new word's possessive ending, and the position at which the old word's ending stops.

    An apostrophe must follow the old word. "gentlemen's" becomes "ladies'", and the other way round. Where the
    ending can stay as it is, the result is "" and `end`.
    """
    old = old.lower()
    new = new.lower()
    apostrophe = text[end]
    next_character = text[end + 1 : end + 2]

    has_s = next_character in ("s", "S") and not text[end + 2 : end + 3].isalpha()
    new_is_plural_in_s = new.endswith("s") and not new.endswith("ss")
    if has_s and old.endswith("en") and new_is_plural_in_s:
        return apostrophe, end + 2

    is_bare = old.endswith("s") and old not in ("his", "hers") and not next_character.isalpha()
    if is_bare and not new.endswith("s"):
        closes_quotation = _OPEN_SINGLE_QUOTE.search(text[max(0, start - 200) : start])
        if not closes_quotation:
            s = "S" if text[start:end].isupper() else "s"
            return apostrophe + s, end + 1
    return "", end
