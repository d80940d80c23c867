"""Read people's full names: at the head of a text such as a CV, in capitals, and from a user's list."""

import re
from functools import cache
from typing import NamedTuple

from pedb_lib.cda import lexicon
from pedb_lib.cda.extended import built_in_words, first_names
from pedb_lib.cda.words import Match, WordList

_PART = r"[^\W\d_]+(?:(?:-|['’](?![sS]\b))[^\W\d_]+)*"  # "Mary-Anne" and "O'Neill" are one each
_NEXT_PART = re.compile(rf"[ \t]*({_PART})(?:(?<=\b\w)\.)?")  # an initial may have a full stop
_LABELS = re.compile(
    r"\W*(?:(?:curriculum vitae|cv|r[eé]sum[eé]|(?:full )?name|candidate|applicant)\b(?: of\b)?\W+)*", re.IGNORECASE
)
_TITLE = re.compile(r"(?:dr|mr|mrs|ms|miss|prof|rev)\b\.?\s*", re.IGNORECASE)
_PARTICLES = re.compile(rf"(?:(?:al|da|de|del|der|di|la|le|van|von) )+(?={_PART},)", re.IGNORECASE)
_HEAD_LINES = 3  # a job title or an address may stand above the name
_END_OF_FIELD = re.compile(r"[ \t]*(?:[.|;(\r\n–—-]|\Z)")
_MORE_PEOPLE = re.compile(rf"['’]s\b|(?:, {_PART})*,? (?:and|or|&) ", re.IGNORECASE)
_VERB_OF_A_SUBJECT = re.compile(r" (?:is|was|has|had|works|worked)\b", re.IGNORECASE)
_NOT_IN_A_NAME = lexicon.CLOSED_CLASS - lexicon.MODALS | lexicon.FINITE_VERBS  # there are Wills and Mays
_NOT_A_PERSON = lexicon.INSTITUTIONS | lexicon.OPENS_A_PLACE
_NOT_A_GIVEN_NAME = _NOT_A_PERSON | lexicon.PERSONS | lexicon.RANKS | lexicon.FORMS_OF_ADDRESS | lexicon.IN_HEADINGS


class Part(NamedTuple):
    """One word of a name."""

    start: int
    word: str

    def holds(self, match: Match) -> bool:
        """Return whether the match is this word, or a half of it."""
        return self.start <= match.start < self.start + len(self.word)


class HeadName(NamedTuple):
    """The name with which a text opens."""

    given: list[Part]  # the first name, and any middle name
    surname: Part | None


@cache
def listed_first_names() -> frozenset[str]:
    """Return the first names of the extended list."""
    return frozenset(name for row in first_names() for name in row)


def own_name_rows(words: WordList) -> frozenset[tuple[str, ...]]:
    """Return the rows of names that a user wrote. They have capitals, or hold a first name that we know."""
    rows = []
    for row in set(words.rows).difference(first_names()):
        has_capitals = all(word[0].isupper() for word in row)
        has_new_word = not built_in_words().issuperset(map(str.lower, row))  # "French, Thai" are no names
        if (has_capitals and has_new_word) or any(map(is_listed, row)):
            rows.append(row)
    return frozenset(rows)


def head_name(text: str) -> HeadName | None:
    """Return the name that opens a text, written as "Mary Thomas" or "Thomas, Mary", if it evidently is one."""
    start = 0
    for line in text.split("\n", _HEAD_LINES)[:_HEAD_LINES]:
        name = _name_at(text, start)
        if name and (start == 0 or is_listed(name.given[0].word)):
            return name
        start += len(line) + 1
    return None


def _name_at(text: str, line_start: int) -> HeadName | None:
    start = _skip(_LABELS, text, line_start)
    after_title = _skip(_TITLE, text, start)
    parts, end = _capitalised_run(text, _skip(_PARTICLES, text, after_title))
    if not parts:
        return None
    if len(parts) == 1 and text.startswith(",", end):
        return _surname_first(parts[0], text, end + 1)

    words = [part.word.lower() for part in parts]
    if len(words[0]) == 1 or words[0] in _NOT_A_GIVEN_NAME or not lexicon.INSTITUTIONS.isdisjoint(words[:3]):
        return None
    if len(parts) == 1:
        is_surname = after_title > start  # "Dr. Thomas"
        is_evident = _VERB_OF_A_SUBJECT.match(text, end) or (is_listed(words[0]) and _END_OF_FIELD.match(text, end))
        return HeadName(parts, None) if is_evident and not is_surname else None
    if not is_listed(words[0]) and words[1] in lexicon.PERSONS | lexicon.IN_HEADINGS:  # "Paediatric Nurse"
        return None
    # In a longer run, the name cannot be told from what follows it: "John Thomas Software Engineer".
    is_degree = len(words[-1]) <= 3 and not parts[-1].word.istitle()  # "RN" or "PhD", but not "Doe"
    has_middle_name = len(parts) == 3 and words[2] not in _NOT_A_GIVEN_NAME and not is_degree
    if has_middle_name and not _ends_inside_capitals(text, end):
        return HeadName(parts[:2], parts[2])
    return HeadName(parts[:1], parts[1])


def _surname_first(surname: Part, text: str, start: int) -> HeadName | None:
    """Return the name in "Thomas, Mary", but none in "Thomas, Mary and John" or "Thomas, Mary's son"."""
    given, end = _capitalised_run(text, start)
    if not given or surname.word.lower() in lexicon.FORMS_OF_ADDRESS or _MORE_PEOPLE.match(text, end):
        return None
    if given[0].word.lower() in _NOT_A_GIVEN_NAME:
        return None
    if surname.word.lower() in _NOT_A_GIVEN_NAME and not is_listed(given[0].word):  # "Nurse, Leeds"
        return None
    stands_alone = len(given) <= 2 and _END_OF_FIELD.match(text, end)
    if stands_alone:
        return HeadName(given, surname)
    # A sentence can open with any word and a comma: "Meanwhile, John Thomas left".
    is_surname = is_listed(surname.word) or surname.word.isupper() or surname.word.lower() in lexicon.RANKS
    return HeadName(given[:1], surname) if is_surname and is_listed(given[0].word) else None


def opens_name_in_capitals(text: str, match: Match) -> bool:
    """Return True for the first name in "refer to MARY THOMAS", but not in "PRIYA THOMAS RN" or "ELISA KITS"."""
    word = text[match.start : match.end]
    if not word.isupper() or word.lower() in lexicon.ALSO_ACRONYMS:
        return False
    parts, _ = _capitalised_run(text, match.start)
    previous, _ = _words_before(text, match.start)
    if len(parts) < 2 or not lexicon.ABBREVIATED.union(lexicon.FORMS_OF_ADDRESS).issuperset(previous):
        return False
    return is_in_a_persons_name(text, match)


def is_in_a_persons_name(text: str, match: Match) -> bool:
    """Return True for "Smith" in "Mary Smith" and "Dr. Smith", but not in "Smith College" or "the Smith Act"."""
    if not text[match.start].isupper():
        return False
    earlier, opener = _words_before(text, match.start)
    parts, _ = _capitalised_run(text, match.start)
    later = [part.word.lower() for part in parts[1:3]]
    if opener in ("a", "an", "the", "in"):
        return False
    return _NOT_A_PERSON.isdisjoint(earlier) and lexicon.INSTITUTIONS.isdisjoint(later)


def is_listed(word: str) -> bool:
    """Return whether a word is a first name of the extended list, or starts with one as "Mary-Anne" does."""
    return word.partition("-")[0].title() in listed_first_names()


def _skip(pattern: re.Pattern[str], text: str, start: int) -> int:
    found = pattern.match(text, start)
    return found.end() if found else start


def _ends_inside_capitals(text: str, end: int) -> bool:
    """Return True after "JOHN THOMAS LEADS" in "JOHN THOMAS LEADS A WARD", where capitals do not mark the name."""
    following = _NEXT_PART.match(text, end)
    return following is not None and following[1].isupper()


def _capitalised_run(text: str, start: int) -> tuple[list[Part], int]:
    """Return up to four words with capitals from a position on, within its line, and the position after them."""
    parts: list[Part] = []
    end = start
    while len(parts) < 4 and (found := _NEXT_PART.match(text, end)):
        word = found[1]
        is_initial = found[0].endswith(".")
        if not word[0].isupper() or (word.lower() in _NOT_IN_A_NAME and not is_initial):
            break
        parts.append(Part(found.start(1), word))
        end = found.end()
    return parts, end


def _words_before(text: str, start: int) -> tuple[list[str], str]:
    """Return the words with capitals that lead up to a position, and the word before those, in lower case."""
    line = text[max(0, start - 60) : start].rpartition("\n")[2]
    run: list[str] = []
    for word in reversed(line.split()):
        lowered = word.lower()
        if not (word[0].isupper() and word[-1].isalpha()) or lowered in _NOT_IN_A_NAME:
            return run, lowered
        run.append(lowered)
    return run, ""
