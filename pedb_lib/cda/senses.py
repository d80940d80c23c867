"""Is a listed word meant as listed? Proper names, colours, idioms and other senses are left alone.

These rules are for every list but the paper's own, whose method it is to swap each word that it lists.
"""

import re
from functools import cache
from typing import NamedTuple

from pedb_lib.cda import lexicon
from pedb_lib.cda.extended import extended_list, first_names
from pedb_lib.cda.grammar import starts_sentence
from pedb_lib.cda.words import Match

_BEFORE = re.compile(r"(\w+)(\.?)[ -]\Z")
_AFTER = re.compile(r"[ -](\w+)(?:[ -](\w+))?")
_CAPITALISED = re.compile(r"( (?:[A-Z]\.|[A-Z]\w*))+")
_IDIOM = re.compile(
    r"\b(oh,? (boy|man|god|lord|brother)|(my|thank|for) god|god (knows|forbid|bless)|mother[ -]of[ -]pearl"
    r"|mother (tongue|nature|earth|lode|ship)|guy (rope|wire|line)|\d+ ?gal|man[ -](made|hour|of[ -]war)|king[ -]size"
    r"|queen[ -](size|bee)|sister (ship|cit|station|compan)|daughter (cell|compan)|witch[ -]hunt|bible of"
    r"|black and white|egg white)"
)
_SAID_OF_A_PERSON = re.compile(r"(?i)\b(s?he|i|who|we)( (is|was|am|are|were)|['’](s|m|re)) \Z")
_BEFORE_A_VERB = {"to", "i", "you", "he", "she", "we", "they", *lexicon.MODALS}
_COMMON_OPENINGS = lexicon.CLOSED_CLASS | lexicon.ADVERBS | lexicon.TIMES | _BEFORE_A_VERB
_AS_A_TITLE = {"sir": ("sir", "dame"), "lady": ("lord", "lady"), "miss": ("mr.", "miss")}


class _Place(NamedTuple):
    """A listed word and the words that touch it, with no punctuation between."""

    word: str
    previous: str
    following: str
    further: str
    opens: bool  # its sentence
    follows_name: bool

    @property
    def leads_name(self) -> bool:
        return self.following[:1].isupper() and self.following != "I" and self.following.lower() not in lexicon.TIMES


@cache
def _names() -> frozenset[str]:
    return frozenset(name for row in first_names() for name in row)


@cache
def _of_peoples() -> frozenset[str]:
    """The adjectives of colour, continent and country. They are about race only if they describe people."""
    return frozenset(word.lower() for row in extended_list("race").rows if not row[0].endswith("s") for word in row)


def meant(matches: list[Match], text: str, rows: frozenset[tuple[str, ...]], full_names: bool) -> list[Match]:
    """The matches that are to be swapped. A pronoun stays if the only person that it could mean has stayed.

    With `full_names` the text is taken to be about a person whom we may rename, so no pronoun stays.
    """
    kept, proper, staying = [], set(), set()
    is_lower = text.islower()
    has_case = not (is_lower or text.isupper() or _is_headline(text))
    for match in matches:
        if text[match.start : match.end] in lexicon.GENDERED_PRONOUNS:  # the commonest matches need no more thought
            kept.append(match)
            continue
        is_name = match.row[match.group] in _names()
        place = _place(text, match, is_name)
        key = place.word.lower()
        if place.leads_name and _AS_A_TITLE.get(key) in rows:
            match = match._replace(row=_AS_A_TITLE[key])
        if (is_name and not _can_be_a_name(place, is_lower)) or _is_another_sense(place, text, match):
            continue
        if full_names and is_name and _opens_a_persons_name(place, text, match):
            kept.append(match)
        elif place.word[0].isupper() and (has_case or is_name) and _is_proper(place, match, is_name):
            if is_name or key in lexicon.RANKS:
                proper.add(place.word)  # so that "Russell" stays after "Bertrand Russell"
                staying |= {match.group} if place.leads_name and not full_names else set()
        elif place.word not in proper:
            kept.append(match)
    staying -= {match.group for match in kept if match.row[match.group] not in lexicon.GENDERED_PRONOUNS}
    return [match for match in kept if match.group not in staying]


def _place(text: str, match: Match, is_name: bool) -> _Place:
    before, after = _BEFORE.search(text, max(0, match.start - 25), match.start), _AFTER.match(text, match.end)
    previous, follows_name = "", False
    if before and (not before[2] or before[1].lower() in lexicon.ABBREVIATED):
        previous = before[1]
        is_known = bool(before[2]) or previous in _names() or previous.lower() in lexicon.RANKS
        is_known |= is_name and not _is_common_opening(previous.lower())
        follows_name = (
            previous[0].isupper() and previous != "I" and (is_known or not starts_sentence(text, before.start()))
        )
    following, further = after.groups(default="") if after else ("", "")
    word = text[match.start : match.end]
    return _Place(word, previous, following, further, starts_sentence(text, match.start), follows_name)


def _opens_a_persons_name(place: _Place, text: str, match: Match) -> bool:
    """As in "Mary J. Smith", but not in "George Washington University"."""
    rest = _CAPITALISED.match(text, match.end)
    return bool(rest and not place.follows_name and lexicon.INSTITUTIONS.isdisjoint(rest[0].lower().split()))


def _is_common_opening(word: str) -> bool:
    return word in _COMMON_OPENINGS or word.endswith(("ly", "ing", "ed"))


def _is_headline(text: str) -> bool:
    return len(text) < 200 and len(words := text.split()) > 3 and all(not each[0].islower() for each in words)


def _can_be_a_name(place: _Place, is_lower: bool) -> bool:
    """In a text without capitals, only its place tells "Jack" from "a jack" and "to jack up"."""
    if place.previous == "in":  # Alexandria, Lorraine
        return False
    return place.previous not in _BEFORE_A_VERB | lexicon.DETERMINERS if is_lower else place.word.istitle()


def _is_another_sense(place: _Place, text: str, match: Match) -> bool:
    start = max(0, match.start - 10)
    idioms = _IDIOM.finditer(text[start : match.end + 12].lower())
    if any(idiom.start() <= match.start - start < idiom.end() for idiom in idioms):
        return True
    if not _of_peoples().issuperset(map(str.lower, match.row)):
        return False
    if _is_person(place.following) or (place.following in lexicon.OF_PEOPLE and _is_person(place.further)):
        return False
    ends_phrase = not place.following or place.following in lexicon.CLOSED_CLASS
    return not (ends_phrase and _SAID_OF_A_PERSON.search(text, start, match.start))


def _is_person(word: str) -> bool:
    return word in lexicon.PERSONS or word.removesuffix("s") in lexicon.PERSONS


def _is_proper(place: _Place, match: Match, is_name: bool) -> bool:
    """Whether a word with a capital is, or is part of, the name of a person, a place or a body."""
    key, previous, following = place.word.lower(), place.previous.lower(), place.following
    if key in lexicon.GENDERED_PRONOUNS:  # helium, or God
        is_inside = place.previous.islower() and following.islower()
        return is_inside and not place.word.isupper() and following not in lexicon.MODALS
    if place.previous.istitle() and previous in lexicon.FORMS_OF_ADDRESS:
        is_surname = previous in lexicon.ABBREVIATED and not place.leads_name  # "Mr. James"
        return is_surname or not is_name
    if key.rstrip(".") in lexicon.FORMS_OF_ADDRESS:
        is_divine = key in ("lord", "father", "lady") and previous in ("the", "our") and not place.leads_name
        return place.follows_name or is_divine
    if key == "god" or place.follows_name or place.leads_name or (following == "of" and place.further[:1].isupper()):
        return True
    if is_name or key in lexicon.ALWAYS_CAPITALISED or match.row[match.group][0].isupper():
        return key == "christian" and previous in lexicon.PERSONS and not _is_person(following)  # "her son Christian"
    return not place.opens and previous not in lexicon.DETERMINERS
