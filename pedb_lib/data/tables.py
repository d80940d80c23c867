"""Read CSV files, TSV files and workbooks as people save them. Every cell stays text.

One rule finds a table: it starts at the first row that its reader recognises, and whatever is above that is a title.
"""

import csv
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice, tee
from pathlib import Path
from typing import NamedTuple

from pedb_lib.data.text import LONGEST_LINE, format_of, read_lines
from pedb_lib.data.workbooks import WORKBOOKS, read_sheets, unescaped
from pedb_lib.errors import PedbError

TABLES = (".csv", ".tsv", *WORKBOOKS)
# The first is none at all, for a table of one column. Where two fit alike, the one that is rarer in text wins.
SEPARATORS = "\x1f\t;,|"
TOP_LINES = 100  # in which the start of a table is looked for

Columns = Mapping[str, Sequence[str]]  # each column that is wanted, and patterns for its name, the best first
Starts = Callable[[list[str]], object]  # true for the cells of a row with which a table may start


class NumberedRow(NamedTuple):
    """A row of a table, and the line of the file on which it starts, or its number in a sheet, from 1."""

    line: int
    cells: list[str]


class Table(NamedTuple):
    """The non-blank rows of a table, and those above it."""

    title: list[NumberedRow]
    rows: Iterator[NumberedRow]


class _Layout(NamedTuple):
    """One way to read a file as a table."""

    separator: str
    title: list[NumberedRow]
    first_line: int
    regular_rows: int  # how many rows at the top of the file are then as wide as the first


def read_table(path: Path, starts: Starts) -> Table:
    """Return the table that starts at the first row for whose cells `starts` is true. It has no rows if none is."""
    table = _workbook_table(path, starts) if format_of(path) in WORKBOOKS else _text_table(path, starts)
    return table or Table([], iter(()))


def _workbook_table(path: Path, starts: Starts) -> Table | None:
    """Return the table of the one sheet that has any."""
    tables = {}
    for name, sheet in read_sheets(path).items():
        rows = [_row(number, cells) for number, cells in enumerate(sheet, 1)]
        rows = [row for row in rows if _is_filled(row)]
        start = next((index for index, row in enumerate(rows[:TOP_LINES]) if starts(row.cells)), None)
        if start is not None:
            tables[name] = Table(rows[:start], iter(rows[start:]))
    if len(tables) > 1:
        names = " and ".join(map(repr, tables))
        raise PedbError(f"{path}: the sheets {names} could each be the one to read. Save that one by itself.")
    return next(iter(tables.values()), None)


def _text_table(path: Path, starts: Starts) -> Table | None:
    """Return the table by the separator that gives the most rows of the same width as its first."""
    top = list(islice(read_lines(path), TOP_LINES))
    layouts = []
    for separator in SEPARATORS:
        if layout := _layout_with(separator, path, top, starts):
            layouts.append(layout)
    if not layouts:
        return None
    best = max(layouts, key=lambda layout: layout.regular_rows)
    title_lines = best.first_line - 1
    # The title is blanked rather than dropped, so that the lines keep their numbers.
    lines = chain([""] * title_lines, islice(read_lines(path), title_lines, None))
    return Table(best.title, _parse(path, lines, best.separator))


def _row(line: int, cells: list[str]) -> NumberedRow:
    return NumberedRow(line, [unicodedata.normalize("NFC", unescaped(cell)) for cell in cells])


def _is_filled(row: NumberedRow) -> bool:
    return any(cell.strip() for cell in row.cells)


def has_two_cells(cells: list[str]) -> bool:
    """Return whether two or more cells are not blank. This is how a table with no header starts."""
    return sum(bool(cell.strip()) for cell in cells) >= 2


def _layout_with(separator: str, path: Path, top: list[str], starts: Starts) -> _Layout | None:
    """Return how the top lines of a file read with this separator, or None if no row of them starts a table."""
    rows: list[NumberedRow] = []
    with suppress(PedbError):  # with the right separator, it is raised again when the whole file is read
        rows.extend(_parse(path, top, separator))
    for index, (line, cells) in enumerate(rows):
        if starts(cells) and not cells[0].startswith("sep="):  # such a line is a hint for Excel
            widths = _widths(cells)
            regular_rows = sum(not widths.isdisjoint(_widths(row.cells)) for row in rows[index:])
            return _Layout(separator, rows[:index], line, regular_rows)
    return None


def _widths(cells: list[str]) -> set[int]:
    """Return a row's width with and without any empty cells at its end."""
    last_filled = max(position for position, cell in enumerate(cells, 1) if cell.strip())
    return {len(cells), last_filled}


def _parse(path: Path, lines: Iterable[str], separator: str) -> Iterator[NumberedRow]:
    """Yield the non-blank rows of these lines. A quoted cell can span lines, and a misplaced quotation mark is text."""
    csv.field_size_limit(LONGEST_LINE)
    for_reader, originals = tee(f"{line}\n" for line in lines)
    reader = csv.reader(for_reader, delimiter=separator, skipinitialspace=True)
    quoted_cell = rf' *"(?:[^"]|"")*+" *(?=[{separator}\n])'
    plain_cell = rf'(?! *")[^{separator}\n]*'
    well_quoted = re.compile(rf"(?:(?:{quoted_cell}|{plain_cell})[{separator}\n])*+")
    line = 1
    for cells in reader:
        as_written = "".join(islice(originals, reader.line_num + 1 - line))
        # Left to itself the csv module drops misplaced quotes, or lets one swallow the lines after it.
        if '"' in as_written and not well_quoted.fullmatch(as_written):
            if reader.line_num > line:
                raise PedbError(f"{path}, line {line}: a quotation mark opens a cell and is never closed.")
            cells = [cell.lstrip(" ") for cell in as_written[:-1].split(separator)]
        row = _row(line, cells)
        if _is_filled(row):
            yield row
        line = reader.line_num + 1


def column_name(cell: str) -> str:
    """Return the name by which a header's cell is known: "sent_more" for "Sent more" or "sent-more"."""
    return re.sub(r"[\s_-]+", "_", cell[:200].strip().lower())


def find_columns(header: Iterable[str], columns: Columns) -> dict[str, str] | None:
    """Return the `column_name` under which a header has each wanted column, or None unless it has them all."""
    names = [column_name(cell) for cell in header]
    found = {column: _best_name(names, patterns) for column, patterns in columns.items()}
    return found if all(found.values()) else None


def _best_name(names: list[str], patterns: Sequence[str]) -> str:
    """Return the name that fits the earliest pattern, or "" if none fits any."""
    for pattern in patterns:
        for name in names:
            if re.fullmatch(pattern, name):
                return name
    return ""


def has_header(path: Path, columns: Columns) -> bool:
    """Return whether a row near the top of a table names all the wanted columns."""
    return any(read_table(path, lambda cells: find_columns(cells, columns)).rows)


def read_records(path: Path, columns: Columns, advice: str = "") -> Iterator[tuple[int, dict[str, str]]]:
    """Yield the line number and the cells of each row under the header that has the wanted `columns`.

    Every cell is keyed by its `column_name`, and a wanted one by its key in `columns` as well.
    `advice` ends the error for a file that has no such header.
    """
    title, rows = read_table(path, lambda cells: find_columns(cells, columns))
    header_line, header_cells = next(rows, NumberedRow(0, []))
    header = [column_name(cell) for cell in header_cells]
    found = find_columns(header_cells, columns) or {}
    # One word can be a cell's text by chance, so it makes a header only if no row above it is as wide.
    is_under_other_rows = any(min(_widths(row.cells)) >= len(header) > 1 for row in title)
    if not found or (len(found) == 1 and is_under_other_rows):
        missing = [column for column, patterns in columns.items() if not has_header(path, {column: patterns})]
        wanted = " and one named ".join(missing or columns)
        raise PedbError(f"{path} has no header row with a column named {wanted}. {advice}".strip())
    for name in found.values():
        if header.count(name) > 1:
            raise PedbError(f"{path}, line {header_line}: the column {name} comes twice.")

    for index, (line, cells) in enumerate(rows):
        if all(column_name(cell) == name for cell, name in zip(cells, header, strict=False)):
            continue  # the header again, as in files that were joined
        if index == 0 and find_columns(cells, columns):
            raise PedbError(f"{path}, lines {header_line} and {line}: either could be the header. Delete one.")
        if any(cell.strip() for cell in cells[len(header) :]):
            raise PedbError(f"{path}, line {line}: {len(cells)} cells under {len(header)} columns. Quote the text.")
        padded = cells + [""] * len(header)
        record = dict(zip(header, padded, strict=False))
        yield line, record | {column: record[name] for column, name in found.items()}
