"""Read CSV and TSV files as people save them. Every cell stays text.

One rule finds a table: it starts at the first row that its reader recognises, and whatever is above that is a title.
"""

import csv
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice, tee
from pathlib import Path

from pedb_lib.data.text import LONGEST_LINE, read_lines
from pedb_lib.errors import PedbError

# The first is none at all, for a table of one column. Where two fit alike, the one that is rarer in text wins.
SEPARATORS = "\x1f\t;,|"
TOP_LINES = 100

NumberedRow = tuple[int, list[str]]
Columns = Mapping[str, Sequence[str]]  # each column that is wanted, and patterns for its name, the best first


def read_rows(path: Path, starts: Callable[[list[str]], object]) -> Iterator[NumberedRow]:
    """The non-blank rows with their line numbers, from the first that `starts` a table. Empty if none does."""
    top, options = list(islice(read_lines(path), TOP_LINES)), []
    for separator in SEPARATORS:
        rows: list[NumberedRow] = []
        with suppress(PedbError):  # with the right separator, it is raised again below
            rows.extend(_parse(path, top, separator))
        if start := next((row for row in rows if starts(row[1]) and not row[1][0].startswith("sep=")), None):
            regular = sum(bool(_widths(cells) & _widths(start[1])) for line, cells in rows if line >= start[0])
            options.append((regular, separator, start[0]))
    if options:
        _, separator, first = max(options, key=lambda option: option[0])
        yield from _parse(path, chain([""] * (first - 1), islice(read_lines(path), first - 1, None)), separator)


def _widths(cells: list[str]) -> set[int]:
    """With and without any empty cells at the end."""
    return {len(cells), max(place for place, cell in enumerate(cells, 1) if cell.strip())}


def _parse(path: Path, lines: Iterable[str], separator: str) -> Iterator[NumberedRow]:
    csv.field_size_limit(LONGEST_LINE)
    lines, originals = tee(f"{line}\n" for line in lines)
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True), 1
    quoted = rf' *"(?:[^"]|"")*+" *(?=[{separator}\n])'
    well_quoted = re.compile(rf'(?:(?:{quoted}|(?! *")[^{separator}\n]*)[{separator}\n])*+')
    for cells in reader:
        spelt = "".join(islice(originals, reader.line_num + 1 - line))
        # Left to itself the csv module drops misplaced quotes, or lets one swallow the lines after it.
        if '"' in spelt and not well_quoted.fullmatch(spelt):
            if reader.line_num > line:
                raise PedbError(f"{path}, line {line}: a quotation mark opens a cell and is never closed.")
            cells = [cell.lstrip(" ") for cell in spelt[:-1].split(separator)]
        if any(cell.strip() for cell in cells):
            yield line, [unicodedata.normalize("NFC", cell) for cell in cells]
        line = reader.line_num + 1


def column_name(cell: str) -> str:
    return re.sub(r"[\s_-]+", "_", cell[:200].strip().lower())


def find_columns(header: Iterable[str], columns: Columns) -> dict[str, str] | None:
    """The name under which a header has each wanted column, if it has them all."""
    names = list(map(column_name, header))
    found = {
        column: next((name for pattern in patterns for name in names if re.fullmatch(pattern, name)), "")
        for column, patterns in columns.items()
    }
    return found if all(found.values()) else None


def read_records(path: Path, columns: Columns, advice: str = "") -> Iterator[tuple[int, dict[str, str]]]:
    """Each row under the header, with its line: its cells by lower-case column name, and by the names in `columns`."""
    rows = read_rows(path, lambda cells: find_columns(cells, columns))
    start, cells = next(rows, (0, []))
    header, found = list(map(column_name, cells)), find_columns(cells, columns) or {}
    # One word can be a cell's text by chance, so it makes a header only if no row above it is as wide.
    first_as_wide, _ = next(read_rows(path, lambda row: min(_widths(row)) >= len(header) > 1), (start, []))
    if not found or (len(found) == 1 and first_as_wide < start):
        raise PedbError(
            f"{path} has no header row with a column named {' and one named '.join(columns)}. {advice}".strip()
        )
    for name in found.values():
        if header.count(name) > 1:
            raise PedbError(f"{path}, line {start}: the column {name} comes twice.")
    for number, (line, cells) in enumerate(rows):
        if all(column_name(cell) == name for cell, name in zip(cells, header, strict=False)):
            continue  # the header again, as in files that were joined
        if not number and find_columns(cells, columns):
            raise PedbError(f"{path}, lines {start} and {line}: either could be the header. Delete one.")
        if any(cell.strip() for cell in cells[len(header) :]):
            raise PedbError(f"{path}, line {line}: {len(cells)} cells under {len(header)} columns. Quote the text.")
        record = dict(zip(header, cells + [""] * len(header), strict=False))
        yield line, record | {column: record[name] for column, name in found.items()}
