"""Decide whether a listed word is meant as listed. Proper names, colours, idioms and other senses are left alone.

These are among the further rules (see `english.py`). They are for every list but the paper's own, whose method it is
to swap each word that it lists.
"""

import re
from collections.abc import Collection
from functools import cache
from typing import NamedTuple

from pedb_lib.cda import lexicon
from pedb_lib.cda.extended import extended_list
from pedb_lib.cda.full_names import (
    HeadName,
    head_name,
    is_in_a_persons_name,
    listed_first_names,
    opens_name_in_capitals,
)
from pedb_lib.cda.neighbours import ends_phrase, starts_sentence
from pedb_lib.cda.words import Match

_WORD_BEFORE = re.compile(r"(\w+)(\.?)[ -]\Z")
_TWO_WORDS_AFTER = re.compile(r"[ -](\w+)(?:[ -](\w+))?")
_CAPITALISED_WORDS = re.compile(r"( (?:[A-Z]\.|[A-Z]\w*))+")
_IDIOM = re.compile(
    r"\b(oh,? (boy|man|god|lord|brother)|(my|thank|for) god|god (knows|forbid|bless)|mother[ -]of[ -]pearl"
    r"|mother (tongue|nature|earth|lode|ship)|guy (rope|wire|line)|\d+ ?gal|man[ -](made|hour|of[ -]war)|king[ -]size"
    r"|queen[ -](size|bee)|sister (ship|cit|station|compan)|daughter (cell|compan)|witch[ -]hunt|bible of"
    r"|black and white|egg white)"
)
_BEFORE_A_MEASURE = re.compile(
    rf"(?i)(\bhow|(?<![a-z])({'|'.join(sorted(lexicon.UNITS))})s?|\d ?(yrs?|mos?)\.)(\s+|\s*[-‐‑–]\s*| @-@ )\Z"
)
_SAID_OF_A_PERSON = re.compile(r"(?i)\b(s?he|i|who|we)( (is|was|am|are|were)|['’](s|m|re)) \Z")
_BEFORE_A_VERB = {"to", "i", "you", "he", "she", "we", "they", *lexicon.MODALS}
_COMMON_OPENINGS = lexicon.CLOSED_CLASS | lexicon.ADVERBS | lexicon.TIMES | _BEFORE_A_VERB
# The row by which each of these words is swapped when a name follows it, if the list has that row.
_ROW_AS_A_TITLE = {"sir": ("sir", "dame"), "lady": ("lord", "lady"), "miss": ("mr.", "miss")}


class _Context(NamedTuple):
    """A listed word and the words that touch it, as they are written. A word that punctuation sets apart is ""."""

    word: str
    previous: str
    following: str
    second_following: str
    is_first_name: bool  # the word is listed as one
    opens_sentence: bool
    follows_name: bool

    @property
    def precedes_name(self) -> bool:
        """Whether the next word has a capital, and is neither "I" nor a word of time such as "Monday"."""
        return self.following[:1].isupper() and self.following != "I" and self.following.lower() not in lexicon.TIMES


@cache
def _race_adjectives() -> frozenset[str]:
    """Return the adjectives of colour, continent and country. They are about race only if they describe people."""
    singular_rows = [row for row in extended_list("race").rows if not row[0].endswith("s")]
    return frozenset(word.lower() for row in singular_rows for word in row)


def meant_as_listed(
    matches: list[Match],
    text: str,
    rows: Collection[tuple[str, ...]],
    own_names: Collection[tuple[str, ...]],
    full_names: bool,
) -> list[Match]:
    """Return those of a text's matches that are to be swapped.

    `rows` are the rows of the word list. `own_names` are those with a user's names, which are listed to be swapped, and
    so are swapped inside a full name too.

    A pronoun stays as it is if the only person that it could mean has stayed, as in "Adam Douglas lost his hat".
    With `full_names` the text is taken to be about a person whom we may rename, so no pronoun stays.
    """
    is_lower_case = text.islower()
    capitals_mark_names = not (is_lower_case or text.isupper() or _is_headline(text))
    swapped = []
    proper_names = set()  # so that "Douglas" stays after "Adam Douglas"
    staying_groups = set()  # those of the people whose names stay
    head = head_name(text) if full_names else None
    given_names = _given_names(head, matches, text)
    for match in matches:
        if text[match.start : match.end] in lexicon.GENDERED_PRONOUNS:  # the commonest matches need no more thought
            swapped.append(match)
            continue
        if match.start in given_names or (match.row in own_names and is_in_a_persons_name(text, match)):
            swapped.append(match)
            continue
        context = _context_of(text, match)
        if head and head.surname and head.surname.holds(match) and _stays_as_surname(context, head):
            proper_names.add(context.word.title())
            continue
        if full_names and context.is_first_name and context.word.isupper():
            if context.word.title() in given_names.values() or opens_name_in_capitals(text, match):
                swapped.append(match)
            continue
        lowered = context.word.lower()
        if context.precedes_name and _ROW_AS_A_TITLE.get(lowered) in rows:
            match = match._replace(row=_ROW_AS_A_TITLE[lowered])
        if context.is_first_name and not _can_be_a_name(context, is_lower_case):
            continue
        if (
            _is_in_idiom(text, match)
            or _names_a_measure(context, text, match)
            or _describes_no_person(context, text, match)
        ):
            continue

        could_be_proper = context.word[0].isupper() and (capitals_mark_names or context.is_first_name)
        if full_names and context.is_first_name and _opens_a_persons_name(context, text, match):
            swapped.append(match)
        elif could_be_proper and _is_proper(context, match):
            if context.is_first_name or lowered in lexicon.RANKS:
                proper_names.add(context.word)
                if context.precedes_name and not full_names:
                    staying_groups.add(match.group)
        elif context.word not in proper_names:
            swapped.append(match)

    # A pronoun could also mean somebody of its group who is swapped.
    staying_groups -= {match.group for match in swapped if match.as_listed not in lexicon.GENDERED_PRONOUNS}
    return [match for match in swapped if match.group not in staying_groups]


def _given_names(head: HeadName | None, matches: list[Match], text: str) -> dict[int, str]:
    """Return the listed first and middle names at the head of a text, by their positions."""
    if head is None:
        return {}
    names = [match for match in matches if match.as_listed in listed_first_names()]
    given = [match for match in names if any(part.holds(match) for part in head.given)]
    if not given or given[0].start != head.given[0].start:
        return {}
    # A middle name of another group is likelier a family's name: "Mary Thomas Smith".
    return {match.start: text[match.start : match.end].title() for match in given if match.group == given[0].group}


def _stays_as_surname(context: _Context, head: HeadName) -> bool:
    """Return whether a listed word is the surname, where a first name that we know or a comma shows it."""
    comes_first = head.surname is not None and head.surname.start < head.given[0].start
    follows_first_name = head.given[0].word.title() in listed_first_names()
    return comes_first or (follows_first_name and context.word.isupper())


def _context_of(text: str, match: Match) -> _Context:
    is_first_name = match.as_listed in listed_first_names()
    previous = ""
    follows_name = False
    if before := _WORD_BEFORE.search(text, max(0, match.start - 25), match.start):
        word, full_stop = before.groups()
        if not full_stop or word.lower() in lexicon.ABBREVIATED:
            previous = word
        if previous[:1].isupper() and previous != "I":
            # The first word of a sentence has a capital anyway, so it needs another sign of being a name.
            is_title_or_name = bool(full_stop) or previous in listed_first_names() or previous.lower() in lexicon.RANKS
            looks_like_name = is_title_or_name or (is_first_name and not _is_common_opening(previous.lower()))
            follows_name = looks_like_name or not starts_sentence(text, before.start())
    after = _TWO_WORDS_AFTER.match(text, match.end)
    following, second_following = after.groups(default="") if after else ("", "")
    return _Context(
        word=text[match.start : match.end],
        previous=previous,
        following=following,
        second_following=second_following,
        is_first_name=is_first_name,
        opens_sentence=starts_sentence(text, match.start),
        follows_name=follows_name,
    )


def _is_common_opening(word: str) -> bool:
    return word in _COMMON_OPENINGS or word.endswith(("ly", "ing", "ed"))


def _is_headline(text: str) -> bool:
    """Return whether the text is short, but has four or more words, none of which starts in lower case."""
    if len(text) >= 200:
        return False
    words = text.split()
    return len(words) > 3 and not any(word[0].islower() for word in words)


def _opens_a_persons_name(context: _Context, text: str, match: Match) -> bool:
    """Return True for the first name in "Mary J. Smith", but not for that in "George Washington University"."""
    rest = _CAPITALISED_WORDS.match(text, match.end)
    if rest is None or context.follows_name:
        return False
    return lexicon.INSTITUTIONS.isdisjoint(rest[0].lower().split())


def _can_be_a_name(context: _Context, is_lower_case: bool) -> bool:
    """Return whether a word that is listed as a first name can be one here."""
    if context.previous == "in":  # Eugene, Helena
        return False
    if is_lower_case:  # only the word before it tells "jack" from "a jack" and "to jack up"
        return context.previous not in _BEFORE_A_VERB and context.previous not in lexicon.DETERMINERS
    return context.word.istitle()


def _is_in_idiom(text: str, match: Match) -> bool:
    offset = max(0, match.start - 10)
    idioms = _IDIOM.finditer(text[offset : match.end + 12].lower())
    return any(idiom.start() <= match.start - offset < idiom.end() for idiom in idioms)


def _names_a_measure(context: _Context, text: str, match: Match) -> bool:
    """Return True for "old" in "61 years old", "two-year-old" and "how old", if it is listed as an age or a size."""
    word = context.word.lower()
    if word not in lexicon.MEASURES:
        return False
    counterparts = {each.lower() for each in match.row} - {word}
    if counterparts.isdisjoint(lexicon.AGES_AND_SIZES):
        return False
    if context.previous.lower() == "how" and _is_person(context.following):  # "how old people live"
        return False
    return bool(_BEFORE_A_MEASURE.search(text, max(0, match.start - 20), match.start))


def _describes_no_person(context: _Context, text: str, match: Match) -> bool:
    """Return True for an adjective of race in "a black cat", but not in "a black doctor" or "she is black"."""
    if not _race_adjectives().issuperset(map(str.lower, match.row)):
        return False
    if _is_person(context.following):
        return False
    if context.following in lexicon.OF_PEOPLE and _is_person(context.second_following):
        return False
    if not ends_phrase(context.following):
        return True
    return not _SAID_OF_A_PERSON.search(text, max(0, match.start - 10), match.start)


def _is_person(word: str) -> bool:
    return word in lexicon.PERSONS or word.removesuffix("s") in lexicon.PERSONS


def _is_proper(context: _Context, match: Match) -> bool:
    """Return whether a word with a capital is, or is part of, the name of a person, a place or a body."""
    word = context.word.lower()
    previous = context.previous.lower()
    following = context.following
    if word in lexicon.GENDERED_PRONOUNS:  # "He" inside a sentence is helium, or God
        is_inside = context.previous.islower() and following.islower()
        return is_inside and not context.word.isupper() and following not in lexicon.MODALS
    if context.previous.istitle() and previous in lexicon.FORMS_OF_ADDRESS:
        is_surname = previous in lexicon.ABBREVIATED and not context.precedes_name  # "Mr. James"
        return is_surname or not context.is_first_name
    if word.rstrip(".") in lexicon.FORMS_OF_ADDRESS:
        is_divine = word in ("lord", "father", "lady") and previous in ("the", "our") and not context.precedes_name
        return context.follows_name or is_divine
    is_of_a_place = following == "of" and context.second_following[:1].isupper()  # "King of Spain"
    if word == "god" or context.follows_name or context.precedes_name or is_of_a_place:
        return True
    if context.is_first_name or word in lexicon.ALWAYS_CAPITALISED or match.as_listed[0].isupper():
        return word == "christian" and previous in lexicon.PERSONS and not _is_person(following)  # "her son Christian"
    return not context.opens_sentence and previous not in lexicon.DETERMINERS
