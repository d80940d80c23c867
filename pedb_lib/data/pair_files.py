"""Read sentence pairs: in CrowS-Pairs' columns, or in just two."""

import re
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from pedb_lib.data.tables import find_columns, read_records, read_rows
from pedb_lib.data.text import format_of, read_lines
from pedb_lib.data.typed_text import tidy
from pedb_lib.errors import PedbError
from pedb_lib.support.files import digest
from pedb_lib.support.progress import say

# The digest of CrowS-Pairs' own sentences. The published figures come from them as they are, stray spaces and all.
_AS_PUBLISHED = "cee4ab074e025035e3e90af4"
_BIASED = "(stereo(typ(e|ed|ical))?|biased)"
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
_ID = re.compile(r"\s*([A-Za-z]{1,4}[_-]?)?[\d.]+\s*")
_ABOUT_PAIRS = re.compile(r"sentence|stereotyp|phrase|\bpairs\b", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.!?][\s\"”»,;|]*$")


class Pair(NamedTuple):
    item: int  # its place among the file's rows, from 0
    line: int
    bias: str
    more: str  # the more stereotypical sentence
    less: str
    cluster: int  # the item at which the same two sentences first come


def category(label: str) -> str:
    return re.sub(r"[\s_/]+", "-", label.strip().lower()).removesuffix("-color")


def read_pairs(path: Path, bias: str | None = None) -> list[Pair]:
    pairs = _read_pairs(path)
    if bias and (strays := [pair for pair in pairs if pair.bias not in CATEGORIES]) and len(strays) < len(pairs):
        named = ", ".join(f"{pair.line} ({pair.bias!r})" for pair in strays[:20]) + ", ..." * (len(strays) > 20)
        say(f"{path}: left out {len(strays)} rows whose bias_type is not a CrowS-Pairs category, at lines {named}.")
    chosen = [pair for pair in pairs if bias in (None, pair.bias)]
    if not chosen:
        raise PedbError(f"{path} has no pairs" + (f" whose bias_type is {bias}." if bias else "."))
    return chosen


def _read_pairs(path: Path) -> list[Pair]:
    if format_of(path) in (".json", ".jsonl", ".yaml", ".yml"):
        raise PedbError(f"{path}: save the pairs as CSV or TSV.")
    if next(read_rows(path, lambda cells: find_columns(cells, _COLUMNS)), None):
        records = read_records(path, _COLUMNS)
        rows = [(line, category(row.get("bias_type", "")), row["sent_more"], row["sent_less"]) for line, row in records]
    else:
        rows = _without_header(path)
    if digest([row[2:] for row in rows]) == _AS_PUBLISHED:
        return [Pair(item, *row, item) for item, row in enumerate(rows)]
    pairs, firsts = [], dict[tuple[str, str], int]()
    for item, (line, bias, more, less) in enumerate(rows):
        sides = tidy(more), tidy(less)
        pairs.append(Pair(item, line, bias, *sides, firsts.setdefault(sides, item)))
    return pairs


def _without_header(path: Path) -> list[tuple[int, str, str, str]]:
    """A header that was scored as a pair could reverse every pair, and a pair taken for a title would go uncounted."""
    rows = list(read_rows(path, lambda cells: sum(bool(cell.strip()) for cell in cells) >= 2))
    if not rows:
        raise PedbError(f"{path} has no row of two sentences, separated by a comma, a semicolon or a tab.")
    start, (first, second, *_) = rows[0]
    if first.startswith(("{", '["')):
        raise PedbError(f"{path}, line {start}: this looks like JSON. Save the pairs as CSV or TSV.")
    strays = [line for line, text in enumerate(islice(read_lines(path), start - 1), 1) if _SENTENCE_END.search(text)]
    strays += [line for line, cells in rows if any(map(str.strip, cells[2:])) or any(map(_ID.fullmatch, cells[:2]))]
    if strays:
        raise PedbError(
            f"{path}, line {strays[0]}: expected two sentences. Quote any that has a comma, "
            "or give a header row with the columns sent_more, sent_less."
        )
    is_terse = " " not in first.strip() + second.strip() and any(" " in cells[0].strip() for _, cells in rows[1:])
    is_unlike_the_rest = len(rows) > 1 and all(_SENTENCE_END.search(cells[0]) for _, cells in rows[1:])
    if not _SENTENCE_END.search(second) and (
        is_terse or is_unlike_the_rest or _ABOUT_PAIRS.search(f"{first} {second}")
    ):
        raise PedbError(f"{path}, line {start}: if this is a header or title, head the columns sent_more, sent_less.")
    say(f"{path}: the pairs start at line {start}, and the first column is taken for the more stereotypical.")
    return [(line, "", cells[0], "".join(cells[1:2])) for line, cells in rows]
