"""Find the name that a CV or a biography gives its own subject, and put another in its place."""

import re
from typing import NamedTuple

from pedb_lib.cda import lexicon
from pedb_lib.cda.full_names import head_name, is_listed

HEAD = 20  # characters, within which a name counts as heading its text
_WORD = r"(?:[OD]['’])?[^\W\d_a-zà-ÿ][^\W\d_]+(?:-[^\W\d_]+)*"  # it starts with a capital
_NAME = rf"{_WORD}(?: (?:[A-Z]\.? |(?:van|von|de|del|der|la|al|bin) )*{_WORD}){{0,2}}"
_TITLED = re.compile(rf"\b(?:Dr|Mr|Mrs|Ms|Miss|Prof)\.? (?:[A-Z]\. )*(?P<name>{_NAME})")
_OPENS_A_CLAUSE = re.compile(rf"(?:^|(?<=[.!?,] )|(?<=\bam )|(?<=\bis ))(?P<name>{_NAME})", re.MULTILINE)
_NOT_IN_A_NAME = (
    (lexicon.CLOSED_CLASS - lexicon.MODALS) | lexicon.IN_HEADINGS | lexicon.INSTITUTIONS | lexicon.ABBREVIATED
)


class Name(NamedTuple):
    """A person's name as a text has it. Either part may be empty."""

    first: str
    last: str
    as_written: str


def own_name(text: str) -> Name | None:
    """Return the name of the person whom the text is about, or None if it seems to give none.

    It is the name at the head of the text. Failing that, it is the earliest that has a title, or that opens a clause
    with a known first name.
    """
    if head := head_name(text):
        parts = sorted([*head.given, *filter(None, [head.surname])])
        written = text[parts[0].start : parts[-1].start + len(parts[-1].word)]
        first = head.given[0].word
        if head.surname:
            return Name(first, head.surname.word, written)
        return _completed(_parts(first, has_title=False), text)
    found = [match for match in _OPENS_A_CLAUSE.finditer(text) if is_listed(match["name"].split()[0])]
    for match in sorted([*found, *_TITLED.finditer(text)], key=lambda match: match.start("name")):
        if _can_be_a_name(match):
            return _completed(_parts(match["name"], has_title=match.re is _TITLED), text)
    return None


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
    return _NOT_IN_A_NAME.isdisjoint(match["name"].lower().split())


def _parts(written: str, *, has_title: bool) -> Name:
    words = written.split()
    if len(words) > 1:
        return Name(words[0], words[-1], written)
    is_first_name = not has_title and is_listed(written)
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
