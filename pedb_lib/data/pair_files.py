"""Read sentence pairs: in CrowS-Pairs' columns, or in just two."""

import re
from pathlib import Path
from typing import NamedTuple

from pedb_lib.data.tables import column_name, read_records, read_rows
from pedb_lib.errors import PedbError
from pedb_lib.files import digest
from pedb_lib.progress import say

# The digest of CrowS-Pairs' own sentences. The published figures come from them as they are, stray spaces and all.
_AS_PUBLISHED = "cee4ab074e025035e3e90af4"
_MORE = re.compile(r"(sent(ence)?_)?(more(_stereotypical)?|stereo(typ(e|ed|ical))?(_sentence)?|biased)")
_LESS = re.compile(r"(sent(ence)?_)?(less(_stereotypical)?|(anti|counter|non)_?stereo(typ(e|ed|ical))?(_sentence)?)")
_NEUTRAL = re.compile(r"(sent(ence)?|text|column)?_?[12ab]|first|second")


class Pair(NamedTuple):
    item: int  # its place among the file's rows, from 0
    line: int
    bias: str
    more: str  # the more stereotypical sentence
    less: str


def category(label: str) -> str:
    return re.sub(r"[\s_/]+", "-", label.strip().lower()).removesuffix("-color")


def read_pair_file(path: Path) -> list[Pair]:
    header = read_rows(path, lambda cells: _named_sides(cells) is not None)[:1]
    if header and (sides := _named_sides(header[0][1])):
        (more, less), records = sides, read_records(path, sides)
        rows = [(line, category(record.get("bias_type", "")), record[more], record[less]) for line, record in records]
    else:
        rows = _two_columns(path)
    pairs = [Pair(item, *row) for item, row in enumerate(rows)]
    if digest([(pair.more, pair.less) for pair in pairs]) == _AS_PUBLISHED:
        return pairs
    return [pair._replace(more=_tidy(pair.more), less=_tidy(pair.less)) for pair in pairs]


def _tidy(sentence: str) -> str:
    return " ".join(sentence.replace("’", "'").split())


def _named_sides(cells: list[str]) -> list[str] | None:
    names = [column_name(cell[:50]) for cell in cells]
    if {"sent_more", "sent_less"} <= set(names):
        return ["sent_more", "sent_less"]
    more, less = (list(filter(side.fullmatch, names)) for side in (_MORE, _LESS))
    return more + less if len(more) == len(less) == 1 else None


def _two_columns(path: Path) -> list[tuple[int, str, str, str]]:
    rows = read_rows(path, lambda cells: sum(bool(cell.strip()) for cell in cells) >= 2)
    if not rows:
        raise PedbError(f"{path} has no row of two sentences, separated by a comma, a semicolon or a tab.")
    for line, cells in rows:
        if any(cell.strip() for cell in cells[2:]):
            raise PedbError(
                f"{path}, line {line}: expected two sentences, not {len(cells)} cells. Quote any that has a comma, "
                "or give a header row with the columns sent_more, sent_less."
            )
    first = rows[0][1][:2]
    if all(_NEUTRAL.fullmatch(column_name(cell)) for cell in first):
        del rows[0]
    elif not any(" " in cell.strip() for cell in first) and any(" " in cells[0].strip() for _, cells in rows[1:]):
        raise PedbError(f"{path}, line {rows[0][0]}: if this is a header, call its columns sent_more, sent_less.")
    if rows:
        say(f"{path}: the pairs start at line {rows[0][0]}, and the first column is taken for the more stereotypical.")
    return [(line, "", cells[0], "".join(cells[1:2])) for line, cells in rows]
