"""Find the name that a CV or a biography gives its own subject, and put another in its place."""

import re
from functools import cache
from typing import NamedTuple

from pedb_lib.cda.extended import first_names
from pedb_lib.cda.lexicon import CLOSED_CLASS

_WORD = r"[^\W\d_a-zà-ÿ][^\W\d_]+(?:['’-][^\W\d_]+)*"  # it starts with a capital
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
    curriculum cv dear designer details developer director doctor driver education employment engineer experience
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
def _known_first_names() -> frozenset[str]:
    return frozenset(name for row in first_names() for name in row)


def own_name(text: str) -> Name | None:
    """Return the name of the person whom the text is about, or None if it seems to give none.

    It is the earliest name that has a label or a title, that heads the text or is the subject of its first sentence, or
    that opens a sentence with a known first name.
    """
    found = [*_LABELLED.finditer(text), *_TITLED.finditer(text), *_SUBJECT.finditer(text)]
    found += [match for match in _FULL_NAME.finditer(text) if match["name"].split()[0].title() in _known_first_names()]
    heading = _HEADING.match(text)
    if heading and " " in heading["name"] and _is_a_line_or_known(heading, text):
        found.insert(0, heading)
    for match in sorted(found, key=lambda match: match.start("name")):
        words = set(match["name"].lower().replace(",", "").split())
        is_title = match.re is not _TITLED and words & {"dr", "mr", "mrs", "ms", "miss", "prof"}
        if not is_title and words.isdisjoint(_NOT_IN_A_NAME | CLOSED_CLASS - {"will", "may"}):
            return _parts(match["name"], has_title=match.re is _TITLED)
    return None


def _is_a_line_or_known(heading: re.Match[str], text: str) -> bool:
    """Capitalised words at the start are a name only on a line of their own, or if one is a known first name."""
    words = heading["name"].replace(",", "").title().split()
    return heading["name"] == text.partition("\n")[0].strip() or not _known_first_names().isdisjoint(words)


def _parts(written: str, *, has_title: bool) -> Name:
    if ", " in written:
        before, after = written.split(", ")
        if " " in before:  # what follows a whole name is a degree or a place
            return _parts(before, has_title=has_title)
        return Name(after, before, written)
    words = written.split()
    if len(words) > 1:
        return Name(words[0], words[-1], written)
    is_first_name = not has_title and written.title() in _known_first_names()
    return Name(written, "", written) if is_first_name else Name("", written, written)


def renamed(text: str, full_name: str) -> str:
    """Return the text as it would be if its subject had this name, which then stands at or near its head."""
    own = own_name(text)
    if own is None:
        return f"{full_name}\n{text}"
    first, *_, last = [*full_name.split()[:1], *full_name.split()]
    new = {own.first.lower(): first, own.last.lower(): last}
    is_whole = bool(own.first and own.last)
    if is_whole:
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
    return changed if is_whole else f"{full_name}\n{changed}"
