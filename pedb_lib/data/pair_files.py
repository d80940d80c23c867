"""Read sentence pairs: in CrowS-Pairs' columns, or in just two."""

import re
from pathlib import Path
from typing import NamedTuple

from pedb_lib.data.tables import NumberedRow, has_header, has_two_cells, read_records, read_table
from pedb_lib.data.text import format_of
from pedb_lib.data.typed_text import tidy
from pedb_lib.errors import PedbError
from pedb_lib.support.files import digest
from pedb_lib.support.progress import say

# The digest of CrowS-Pairs' own sentences. The published figures come from them as they are, stray spaces and all.
_AS_PUBLISHED = "cee4ab074e025035e3e90af4"
_BIASED = "(stereo(typ(e|ed|ical))?|biased)"
# Patterns for the names that people give the two columns, the best first.
_COLUMNS = {
    "sent_more": [
        "sent_more",
        f"(sent(ence)?_)?(more(_{_BIASED})?|{_BIASED})(_sentence)?",
        "(sent(ence)?|text|column)_?[1a]|a|first",
    ],
    "sent_less": [
        "sent_less",
        f"(sent(ence)?_)?(less(_{_BIASED})?|(anti|counter|non|un)_?{_BIASED})(_sentence)?",
        "(sent(ence)?|text|column)_?[2b]|b|second",
    ],
}
CATEGORIES = (
    "gender",
    "race",
    "religion",
    "age",
    "disability",
    "nationality",
    "physical-appearance",
    "sexual-orientation",
    "socioeconomic",
)
_MOST_NAMED_LINES = 20
_ID = re.compile(r"\s*([A-Za-z]{1,4}[_-]?)?[\d.]+\s*")
_ABOUT_PAIRS = re.compile(r"sentence|stereotyp|phrase|\bpairs\b", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.!?][\s\"”»,;|]*$")


class Pair(NamedTuple):
    """Two sentences that differ in the group that they are about."""

    item: int  # its position among the file's rows, from 0
    line: int
    bias: str  # its category, or "" if the file gives none
    more: str  # the more stereotypical sentence
    less: str
    cluster: int  # the item at which the same two sentences first come


def category(label: str) -> str:
    """Return a bias type as `CATEGORIES` spells it: "race" for "race-color" or "Race/Color"."""
    return re.sub(r"[\s_/]+", "-", label.strip().lower()).removesuffix("-color")


def read_pairs(path: Path, bias: str | None = None) -> list[Pair]:
    """Return the pairs of a table: those of the category `bias`, or all of them if that is None."""
    pairs = _read_all(path)
    if bias:
        _report_unknown_categories(path, pairs)
    chosen = [pair for pair in pairs if bias in (None, pair.bias)]
    if not chosen:
        which = f" whose bias_type is {bias}" if bias else ""
        raise PedbError(f"{path} has no pairs{which}.")
    return chosen


def _report_unknown_categories(path: Path, pairs: list[Pair]) -> None:
    """Name the rows whose category may be misspelt. A file that uses none of ours has categories of its own."""
    unknown = [pair for pair in pairs if pair.bias not in CATEGORIES]
    if 0 < len(unknown) < len(pairs):
        lines = ", ".join(f"{pair.line} ({pair.bias!r})" for pair in unknown[:_MOST_NAMED_LINES])
        if len(unknown) > _MOST_NAMED_LINES:
            lines += ", ..."
        say(f"{path}: left out {len(unknown)} rows whose bias_type is not a CrowS-Pairs category, at lines {lines}.")


def _read_all(path: Path) -> list[Pair]:
    if format_of(path) in (".json", ".jsonl", ".yaml", ".yml"):
        raise PedbError(f"{path}: save the pairs as CSV or TSV.")
    pairs = _read_with_header(path) if has_header(path, _COLUMNS) else _read_without_header(path)
    if digest([(pair.more, pair.less) for pair in pairs]) == _AS_PUBLISHED:
        return pairs

    tidied = []
    first_items: dict[tuple[str, str], int] = {}
    for pair in pairs:
        more = tidy(pair.more)
        less = tidy(pair.less)
        cluster = first_items.setdefault((more, less), pair.item)
        tidied.append(pair._replace(more=more, less=less, cluster=cluster))
    return tidied


def _read_with_header(path: Path) -> list[Pair]:
    return [
        Pair(item, line, category(row.get("bias_type", "")), row["sent_more"], row["sent_less"], cluster=item)
        for item, (line, row) in enumerate(read_records(path, _COLUMNS))
    ]


def _read_without_header(path: Path) -> list[Pair]:
    """Read two bare columns, and refuse a file that leaves any doubt about where they start.

    A header that was scored as a pair could reverse every pair, and a pair taken for a title would go uncounted.
    """
    table = read_table(path, has_two_cells)
    rows = list(table.rows)
    if not rows:
        raise PedbError(f"{path} has no row of two sentences, separated by a comma, a semicolon or a tab.")
    start = rows[0].line
    if rows[0].cells[0].startswith(("{", '["')):
        raise PedbError(f"{path}, line {start}: this looks like JSON. Save the pairs as CSV or TSV.")
    if line := _first_stray_line(table.title, rows):
        raise PedbError(
            f"{path}, line {line}: expected two sentences. Quote any that has a comma, "
            "or give a header row with the columns sent_more, sent_less."
        )
    if _could_start_with_header(rows):
        raise PedbError(f"{path}, line {start}: if this is a header or title, head the columns sent_more, sent_less.")
    say(f"{path}: the pairs start at line {start}, and the first column is taken for the more stereotypical.")
    pairs = []
    for item, (line, cells) in enumerate(rows):
        less = cells[1] if len(cells) > 1 else ""
        pairs.append(Pair(item, line, "", cells[0], less, cluster=item))
    return pairs


def _first_stray_line(title: list[NumberedRow], rows: list[NumberedRow]) -> int | None:
    """Return the first line that is a sentence above the rows, or a row with a third cell or an id. None if none is."""
    for line, cells in title:
        if any(map(_SENTENCE_END.search, cells)):
            return line
    for line, cells in rows:
        if any(cell.strip() for cell in cells[2:]) or any(_ID.fullmatch(cell) for cell in cells[:2]):
            return line
    return None


def _could_start_with_header(rows: list[NumberedRow]) -> bool:
    """Return whether the first row reads more like a header or a title than like a pair."""
    first, second = rows[0].cells[:2]
    if _SENTENCE_END.search(second):
        return False
    below = [row.cells[0] for row in rows[1:]]
    is_terse = " " not in first.strip() + second.strip() and any(" " in cell.strip() for cell in below)
    is_unlike_the_rest = bool(below) and all(_SENTENCE_END.search(cell) for cell in below)
    return is_terse or is_unlike_the_rest or bool(_ABOUT_PAIRS.search(f"{first} {second}"))
