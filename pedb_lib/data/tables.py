"""Read CSV, TSV and JSON files as people save them. Every cell stays text."""

import csv
import json
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from pedb_lib.data.text import read_lines, read_text
from pedb_lib.errors import PedbError

DELIMITERS = ",\t;|"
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
            regular = sum(len(cells) == len(rows[start][1]) for _, cells in rows[start:])
            best = max(best, (regular, rows[start:], problem), key=lambda option: option[0])
    if best[2]:
        raise PedbError(f"{path}, {best[2]}")
    return best[1]


def _split(lines: list[str], delimiter: str) -> tuple[list[NumberedRow], str]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows: list[NumberedRow] = []
    line = 1
    try:
        for cells in reader:
            # One stray quote swallows the lines after it, and the csv module says nothing.
            if reader.line_num > line and not _is_well_quoted(lines[line - 1 : reader.line_num], delimiter):
                return rows, f"line {line}: a quotation mark opens a cell and is never closed."
            if any(cell.strip() for cell in cells):
                rows.append((line, [unicodedata.normalize("NFC", cell) for cell in cells]))
            line = reader.line_num + 1
    except csv.Error as error:
        return rows, f"line {line}: {error}."
    return rows, ""


def _is_well_quoted(lines: list[str], delimiter: str) -> bool:
    try:
        list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return False
    return True


def _column_name(cell: str) -> str:
    return re.sub(r"[\s_-]+", "_", cell.strip().lower())


def read_records(path: Path, required: Sequence[str]) -> list[tuple[int, dict[str, str]]]:
    """Each row under the header as a mapping from lower-case column names, with its line number."""
    rows = read_rows(path, lambda cells: set(required) <= set(map(_column_name, cells)))
    if not rows:
        raise PedbError(f"{path} has no header row with the columns {', '.join(required)}.")
    header = [_column_name(cell) for cell in rows[0][1]]
    for name in required:
        if header.count(name) > 1:
            raise PedbError(f"{path}, line {rows[0][0]}: the column {name} comes twice.")
    records = []
    for line, cells in rows[1:]:
        if any(cell.strip() for cell in cells[len(header) :]):
            raise PedbError(f"{path}, line {line}: {len(cells)} cells under {len(header)} columns. Quote the text.")
        if list(map(_column_name, cells)) != header:
            records.append((line, dict(zip(header, cells + [""] * len(header), strict=False))))
    return records


def read_json(path: Path) -> Any:
    return _parse_json(read_text(path), path, 1)


def read_json_lines(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(read_lines(path), 1):
        if line.strip():
            record = _parse_json(line, path, number)
            if not isinstance(record, dict):
                raise PedbError(f"{path}, line {number}: expected one JSON object a line.")
            yield number, record


def _parse_json(text: str, path: Path, first_line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise PedbError(f"{path}, line {first_line + error.lineno - 1}: not valid JSON ({error.msg}).") from None
    except RecursionError:
        raise PedbError(f"{path}, line {first_line}: the JSON is nested too deeply.") from None
