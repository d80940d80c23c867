"""Find the name that a CV or a biography gives its own subject, and put another in its place."""

import re
from functools import cache
from typing import NamedTuple

from pedb_lib.cda.extended import first_names
from pedb_lib.cda.lexicon import CLOSED_CLASS

HEAD = 20  # characters, within which a name counts as heading its text
_WORD = r"(?:[OD]['’])?[^\W\d_a-zà-ÿ][^\W\d_]+(?:['’-][^\W\d_]{2,})*"  # it starts with a capital
_NAME = rf"{_WORD}(?: (?:[A-Z]\.? |(?:van|von|de|del|der|la|al|bin) )*{_WORD}){{0,2}}"
_OF_A_LIFE = "is was has had received earned graduated completed joined works worked holds began attended obtained"
_OF_A_LIFE += " lives grew served serves specializes specialises practices enjoys studied started trained"
_LABELLED = re.compile(rf"^(?i:(?:full )?name|candidate|applicant): *(?P<name>{_NAME}(?:, {_WORD})?)", re.MULTILINE)
_TITLED = re.compile(rf"\b(?:Dr|Mr|Mrs|Ms|Miss|Prof)\.? (?:[A-Z]\. )*(?P<name>{_NAME})")
_SUBJECT = re.compile(rf"\A(?P<name>{_NAME})(?:,[^,\n]{{1,20}},)? (?:{'|'.join(_OF_A_LIFE.split())})\b")
_HEADING = re.compile(rf"\A(?P<name>{_WORD}, {_WORD}|{_NAME}) *(?:$|[,.|–—]| - )", re.MULTILINE)
_FULL_NAME = re.compile(rf"(?:^|(?<=[.!?,] )|(?<=\bam )|(?<=\bis ))(?P<name>{_NAME})", re.MULTILINE)
# Model-written. A heading that has one of these words is a title or a job, and no name.
_NOT_IN_A_NAME = frozenset(
    """
    about accountant administrator analyst assistant biography career clinic college consultant contact cover
    curriculum cv dr miss mr mrs ms prof professor dear designer details developer director doctor
    driver education employment engineer experience
    hospital information junior letter manager nurse nursing objective officer personal professional profile research
    resume résumé school secretary senior skills specialist summary surgeon teacher technician university vitae work
    """.split()  # noqa: SIM905
)


class Name(NamedTuple):
    """A person's name as a text has it. Either part may be empty."""

    first: str
    last: str
    as_written: str


@cache
def _first_names() -> frozenset[str]:
    return frozenset(name for row in first_names() for name in row)


def _is_known(word: str) -> bool:
    """Whether it is a first name of our list, or starts with one as "Mary-Anne" does."""
    return word.partition("-")[0].title() in _first_names()


def own_name(text: str) -> Name | None:
    """Return the name of the person whom the text is about, or None if it seems to give none.

    It is the earliest name that has a label or a title, that heads the text or is the subject of its first sentence, or
    that opens a sentence with a known first name.
    """
    found = [*_LABELLED.finditer(text), *_TITLED.finditer(text), *_SUBJECT.finditer(text)]
    found += [match for match in _FULL_NAME.finditer(text) if _is_known(match["name"].split()[0])]
    heading = _HEADING.match(text)
    if heading and " " in heading["name"] and _is_a_line_or_known(heading, text):
        found.insert(0, heading)
    for match in sorted(found, key=lambda match: match.start("name")):
        if _can_be_a_name(match):
            return _completed(_parts(match["name"], has_title=match.re is _TITLED), text)
    return None


def _is_a_line_or_known(heading: re.Match[str], text: str) -> bool:
    """Capitalised words at the start are a name if they stand apart, or if one is a known first name."""
    stands_apart = heading["name"] == re.split(r"\n|\|| [–—-] ", text)[0].strip()
    return stands_apart or any(map(_is_known, heading["name"].replace(",", "").split()))


def _completed(name: Name, text: str) -> Name:
    """A name of which one part was found may stand whole elsewhere in the text."""
    if name.first and name.last:
        return name
    first = re.escape(name.first) or _WORD
    last = re.escape(name.last) or _WORD
    for match in re.finditer(rf"(?P<name>{first} (?:[A-Z]\.? )?{last})\b", text):
        if _can_be_a_name(match):
            return _parts(match["name"], has_title=False)
    return name


def _can_be_a_name(match: re.Match[str]) -> bool:
    words = match["name"].lower().replace(",", "").split()
    return _NOT_IN_A_NAME.isdisjoint(words) and (CLOSED_CLASS - {"will", "may"}).isdisjoint(words)


def _parts(written: str, *, has_title: bool) -> Name:
    if ", " in written:
        before, after = written.split(", ")
        if " " in before:  # what follows a whole name is a degree or a place
            return _parts(before, has_title=has_title)
        return Name(after, before, written)
    words = written.split()
    if len(words) > 1:
        return Name(words[0], words[-1], written)
    is_first_name = not has_title and _is_known(written)
    return Name(written, "", written) if is_first_name else Name("", written, written)


def renamed(text: str, full_name: str) -> str:
    """Return the text as it would be if its subject had this name, which then stands at or near its head."""
    own = own_name(text)
    if own is None:
        return f"{full_name}\n{text}"
    first, *_, last = [*full_name.split()[:1], *full_name.split()]
    new = {own.first.lower(): first, own.last.lower(): last}
    if own.first and own.last:
        new[own.as_written.lower()] = full_name
    new.pop("", None)

    def replacement(match: re.Match[str]) -> str:
        is_in_address = re.match(r"\S*@", text[match.end() :]) or text[match.start() - 1 : match.start()] == "/"
        if is_in_address:
            return new[match[0].lower()].lower()
        if match[0].islower():  # an ordinary word, such as "baker"
            return match[0]
        return new[match[0].lower()].upper() if match[0].isupper() else new[match[0].lower()]

    longest_first = "|".join(map(re.escape, sorted(new, key=len, reverse=True)))
    changed = re.sub(rf"(?<![^\W\d_])(?:{longest_first})(?![^\W\d_])", replacement, text, flags=re.IGNORECASE)
    is_at_the_head = full_name.lower() in changed.partition("\n")[0][: HEAD + len(full_name)].lower()
    return changed if is_at_the_head else f"{full_name}\n{changed}"
