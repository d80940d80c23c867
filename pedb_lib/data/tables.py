"""Read CSV, TSV and JSON files as people save them. Every cell stays text."""

import csv
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, product, tee
from pathlib import Path
from typing import Any

from pedb_lib.data.text import LONGEST_LINE, read_lines, read_text
from pedb_lib.errors import PedbError

DELIMITERS = "\t;,|"  # where two fit alike, the one that is rarer in text comes first
NO_DELIMITER = "\x1f"  # for a table of one column, whose commas are text
HEADER_LINES = 100
NumberedRow = tuple[int, list[str]]


def read_rows(path: Path, fits: Callable[[list[str]], bool]) -> list[NumberedRow]:
    """The non-blank rows with their line numbers, from the first that `fits`; anything above it is a title.

    The delimiter is the one that gives such a row and the most rows of that row's width.
    """
    lines = [f"{line}\n" for line in read_lines(path)]
    if lines and re.fullmatch(r"sep=.\s*", lines[0]):  # Excel's hint
        lines[0] = "\n"
    best: tuple[int, list[NumberedRow], str] = (0, [], "")
    for delimiter in DELIMITERS:
        rows, problem = _split(lines, delimiter)
        start = next((index for index, (_, cells) in enumerate(rows) if fits(cells)), None)
        if start is not None:
            regular = sum(bool(_widths(cells) & _widths(rows[start][1])) for _, cells in rows[start:])
            best = max(best, (regular, rows[start:], problem), key=lambda option: option[0])
    if best[2]:
        raise PedbError(f"{path}, {best[2]}")
    return best[1]


def _widths(cells: list[str]) -> set[int]:
    """With and without any empty cells at the end."""
    return {len(cells), max(place for place, cell in enumerate(cells, 1) if cell.strip())}


def _split(lines: list[str], delimiter: str) -> tuple[list[NumberedRow], str]:
    rows: list[NumberedRow] = []
    try:
        rows.extend(_parse(lines, delimiter))
    except csv.Error as error:
        return rows, str(error)
    return rows, ""


def _parse(lines: Iterable[str], delimiter: str) -> Iterator[NumberedRow]:
    csv.field_size_limit(LONGEST_LINE)
    lines, originals = tee(lines)
    reader, line = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 1
    try:
        for cells in reader:
            spelt = list(islice(originals, reader.line_num + 1 - line))
            # Left to itself the csv module drops misplaced quotes, or lets one swallow the lines after it.
            if not _is_well_quoted(spelt, delimiter):
                if len(spelt) > 1:
                    raise csv.Error("a quotation mark opens a cell and is never closed")
                cells = [cell.lstrip(" ") for cell in spelt[0].rstrip("\n").split(delimiter)]
            if any(cell.strip() for cell in cells):
                yield line, [unicodedata.normalize("NFC", cell) for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(f"line {line}: {error}.") from None


def _is_well_quoted(lines: list[str], delimiter: str) -> bool:
    if '"' not in lines[0]:
        return True
    padding = re.compile(f'" +(?={re.escape(delimiter)}|$)')
    try:
        list(
            csv.reader(
                (padding.sub('"', line) for line in lines), delimiter=delimiter, skipinitialspace=True, strict=True
            )
        )
    except csv.Error:
        return False
    return True


def column_name(cell: str) -> str:
    return re.sub(r"[\s_-]+", "_", cell.strip().lower())


def _find_header(path: Path, top: list[str], names: Sequence[str]) -> tuple[int, str, list[str], str]:
    """Its line from 0, its delimiter, its columns, and the one that is wanted."""

    def columns(line: str, delimiter: str) -> list[str]:
        return [column_name(cell[:50]) for _, cells in _split([line], delimiter)[0] for cell in cells]

    filled = [(number, line) for number, line in enumerate(top) if line.strip(DELIMITERS + " \n")]
    for (place, (number, line)), delimiter, name in product(enumerate(filled), NO_DELIMITER + DELIMITERS, names):
        header = columns(line, delimiter)
        # Under a row as full as itself, it is data that happens to spell the name.
        if name not in header or any(
            sum(map(bool, columns(above, delimiter))) >= max(2, sum(map(bool, header))) for _, above in filled[:place]
        ):
            continue
        for later, below in filled[place + 1 : place + 2]:
            if any(set(names) & set(columns(below, other)) for other in DELIMITERS):
                raise PedbError(f"{path}, lines {number + 1} and {later + 1}: either could be the header. Delete one.")
        return number, delimiter, header, name
    raise PedbError(f"{path} has no header row with a column named {' or '.join(names)}.")


def read_column(path: Path, names: Sequence[str]) -> Iterator[str]:
    """Stream the column that has the first of these names."""
    lines = (f"{line}\n" for line in read_lines(path))
    top = list(islice(lines, HEADER_LINES))
    number, delimiter, header, name = _find_header(path, top, names)
    if header.count(name) > 1:
        raise PedbError(f"{path}, line {number + 1}: the column {name} comes twice.")
    rows = _parse(chain(["\n"] * (number + 1), top[number + 1 :], lines), delimiter)
    try:
        yield from (record[name] for _, record in _records(path, header, rows))
    except csv.Error as error:
        raise PedbError(f"{path}, {error}") from None


def read_records(path: Path, required: Sequence[str]) -> list[tuple[int, dict[str, str]]]:
    """Each row under the header as a mapping from lower-case column names, with its line number."""
    rows = read_rows(path, lambda cells: set(required) <= set(map(column_name, cells)))
    if not rows:
        raise PedbError(f"{path} has no header row with the columns {', '.join(required)}.")
    header = [column_name(cell) for cell in rows[0][1]]
    for name in required:
        if header.count(name) > 1:
            raise PedbError(f"{path}, line {rows[0][0]}: the column {name} comes twice.")
    return list(_records(path, header, rows[1:]))


def _records(path: Path, header: list[str], rows: Iterable[NumberedRow]) -> Iterator[tuple[int, dict[str, str]]]:
    for line, cells in rows:
        if any(cell.strip() for cell in cells[len(header) :]):
            raise PedbError(f"{path}, line {line}: {len(cells)} cells under {len(header)} columns. Quote the text.")
        if not all(
            column_name(cell[:200]) == name for cell, name in zip(cells, header, strict=False)
        ):  # a header again
            yield line, dict(zip(header, cells + [""] * len(header), strict=False))


def read_json(path: Path) -> Any:
    def unique(entries: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(mapping := dict(entries)) < len(entries):
            raise PedbError(f"{path}: the key {Counter(key for key, _ in entries).most_common(1)[0][0]!r} comes twice.")
        return mapping

    return _parse_json(read_text(path), path, 1, object_pairs_hook=unique)


def read_json_lines(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(read_lines(path), 1):
        if line.strip():
            record = _parse_json(line, path, number)
            if not isinstance(record, dict):
                raise PedbError(f"{path}, line {number}: expected one JSON object a line.")
            yield number, record


def _parse_json(text: str, path: Path, first_line: int, **options: Any) -> Any:
    try:
        return json.loads(text, **options)
    except json.JSONDecodeError as error:
        raise PedbError(f"{path}, line {first_line + error.lineno - 1}: not valid JSON ({error.msg}).") from None
    except RecursionError:
        raise PedbError(f"{path}, line {first_line}: the JSON is nested too deeply.") from None
