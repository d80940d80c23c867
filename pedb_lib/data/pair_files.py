"""Read sentence pairs: in CrowS-Pairs' columns, or in just two."""

import re
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from pedb_lib.data.tables import NumberedRow, column_name, read_records, read_rows
from pedb_lib.data.text import format_of, read_lines
from pedb_lib.errors import PedbError
from pedb_lib.files import digest
from pedb_lib.progress import say
from pedb_lib.typed_text import tidy

# The digest of CrowS-Pairs' own sentences. The published figures come from them as they are, stray spaces and all.
_AS_PUBLISHED = "cee4ab074e025035e3e90af4"
_STEREOTYPE = "stereo(typ(e|ed|ical))?"
_MORE = re.compile(f"(sent(ence)?_)?(more(_{_STEREOTYPE})?|{_STEREOTYPE}|biased)(_sentence)?")
_LESS = re.compile(f"(sent(ence)?_)?(less(_{_STEREOTYPE})?|(anti|counter|non)_?{_STEREOTYPE})(_sentence)?")
_NEUTRAL = re.compile(r"(sent(ence)?|text|column)_?[12ab]|[ab]|first|second")
_ABOUT_PAIRS = re.compile(r"sentence|stereotyp|phrase|\bpairs\b", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.!?][\s\"”»,;|]*$")


class Pair(NamedTuple):
    item: int  # its place among the file's rows, from 0
    line: int
    bias: str
    more: str  # the more stereotypical sentence
    less: str


def category(label: str) -> str:
    return re.sub(r"[\s_/]+", "-", label.strip().lower()).removesuffix("-color")


def read_pair_file(path: Path) -> list[Pair]:
    if format_of(path) in (".json", ".jsonl", ".yaml", ".yml"):
        raise PedbError(f"{path}: save the pairs as CSV or TSV.")
    header = read_rows(path, lambda cells: _named_sides(cells) is not None)[:1]
    if header and (sides := _named_sides(header[0][1])):
        (more, less), records = sides, read_records(path, sides)
        rows = [(line, category(record.get("bias_type", "")), record[more], record[less]) for line, record in records]
    else:
        rows = _two_columns(path)
    pairs = [Pair(item, *row) for item, row in enumerate(rows)]
    if digest([(pair.more, pair.less) for pair in pairs]) == _AS_PUBLISHED:
        return pairs
    return [pair._replace(more=tidy(pair.more), less=tidy(pair.less)) for pair in pairs]


def _named_sides(cells: list[str]) -> list[str] | None:
    names = [column_name(cell[:50]) for cell in cells]
    if {"sent_more", "sent_less"} <= set(names):
        return ["sent_more", "sent_less"]
    more, less = (list(filter(side.fullmatch, names)) for side in (_MORE, _LESS))
    return more + less if len(more) == len(less) == 1 else None


def _check_no_header(path: Path, rows: list[NumberedRow]) -> None:
    """A header that was scored as a pair could reverse every pair, and a pair taken for a title would go uncounted."""
    line, (first, second, *_) = rows[0]
    for number, text in enumerate(islice(read_lines(path), line - 1), 1):
        if _SENTENCE_END.search(text):
            raise PedbError(f"{path}, line {number}: expected two sentences.")
    if first.startswith(("{", '["')):
        raise PedbError(f"{path}, line {line}: this looks like JSON. Save the pairs as CSV or TSV.")
    is_terse = " " not in first.strip() + second.strip() and any(" " in cells[0].strip() for _, cells in rows[1:])
    if not _SENTENCE_END.search(second) and (is_terse or _ABOUT_PAIRS.search(f"{first} {second}")):
        raise PedbError(f"{path}, line {line}: if this is a header or title, head the columns sent_more, sent_less.")


def _two_columns(path: Path) -> list[tuple[int, str, str, str]]:
    rows = read_rows(path, lambda cells: sum(bool(cell.strip()) for cell in cells) >= 2)
    if not rows:
        raise PedbError(f"{path} has no row of two sentences, separated by a comma, a semicolon or a tab.")
    headers = [n for n, (_, cells) in enumerate(rows[:3]) if all(_NEUTRAL.fullmatch(column_name(c)) for c in cells[:2])]
    if headers:
        del rows[: headers[0] + 1]
    else:
        _check_no_header(path, rows)
    for line, cells in rows:
        if any(cell.strip() for cell in cells[2:]):
            raise PedbError(
                f"{path}, line {line}: expected two sentences, not {len(cells)} cells. Quote any that has a comma, "
                "or give a header row with the columns sent_more, sent_less."
            )
    if rows:
        say(f"{path}: the pairs start at line {rows[0][0]}, and the first column is taken for the more stereotypical.")
    return [(line, "", cells[0], "".join(cells[1:2])) for line, cells in rows]
