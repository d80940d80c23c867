"""Read a user's word list: a row for each meaning and a column for each group."""

import re
from itertools import islice
from pathlib import Path
from typing import Any

from pedb_lib.data.documents import read_json, read_yaml
from pedb_lib.data.tables import read_rows
from pedb_lib.data.text import format_of, read_lines
from pedb_lib.errors import PedbError
from pedb_lib.progress import say

MOST_WORDS = 100_000
_COLUMN_LABEL = re.compile(r"(group|word|term|column)s?[\s_-]*\w?", re.IGNORECASE)


def read_word_rows(path: Path) -> list[list[str]]:
    if format_of(path) == ".json":
        return _from_document(read_json(path), path)
    if format_of(path) in (".yaml", ".yml"):
        return _from_document(read_yaml(path, as_text=True), path)
    return _from_table(path)


def _from_document(document: Any, path: Path) -> list[list[str]]:
    """A list of rows, a list of {group: word}, or {group: list of words}."""
    if isinstance(document, dict) and len(document) == 1:  # a name for the whole list
        (document,) = document.values()
    parts = list(document.values()) if isinstance(document, dict) else document
    if not isinstance(parts, list) or not all(isinstance(part, list | dict) for part in parts):
        raise PedbError(f'{path}: expected a list of rows of words, such as [["he", "she"], ["king", "queen"]].')
    if sum(map(len, parts)) > MOST_WORDS:  # YAML's aliases can repeat a row without spelling it
        raise PedbError(f"{path} has more than the limit of {MOST_WORDS:,} words.")
    rows = []
    for number, part in enumerate(parts, 1):
        where = f"{path}, {f'group {list(document)[number - 1]!r}' if isinstance(document, dict) else f'row {number}'}"
        if isinstance(part, dict):
            if not isinstance(parts[0], dict) or part.keys() != parts[0].keys():
                raise PedbError(f"{where}: its keys are not those of the first.")
            part = [part[key] for key in parts[0]]
        if len(part) != len(parts[0]) or not all(isinstance(word, str) and word.strip() for word in part):
            raise PedbError(f"{where}: expected {len(parts[0])} words, as in the first.")
        rows.append(part)
    return [list(row) for row in zip(*rows, strict=True)] if isinstance(document, dict) else rows


def _is_header(words: list[str], is_first: bool) -> bool:
    return all(map(_COLUMN_LABEL.fullmatch, words)) or (is_first and all(len(w) == 1 and w.isascii() for w in words))


def _from_table(path: Path) -> list[list[str]]:
    """A first row is a header only if it reads like "group 1, group 2". "male, female" are words to swap."""
    rows = []
    for line, cells in read_rows(path, lambda cells: sum(bool(cell.strip()) for cell in cells) >= 2):
        words = [cell.strip() for cell in cells]
        while not words[-1]:
            words.pop()
        rows.append((line, words))
    headers = [n for n, (_, words) in enumerate(rows[:3]) if _is_header([word for word in words if word], n == 0)]
    del rows[: headers[0] + 1 if headers else 0]
    if not rows:
        raise PedbError(f"{path} has no row of two or more words, separated by commas, semicolons or tabs.")
    if any(line.strip(" ,;\t") for line in islice(read_lines(path), rows[0][0] - 1)):
        say(f"{path}: the word list starts at line {rows[0][0]}; what is above it is taken for a title or header.")
    margin = min(next(column for column, word in enumerate(words) if word) for _, words in rows)
    width = len(rows[0][1])
    if width - margin > 2:
        say(f"{path}: each of its {width - margin} columns is taken for a group.")
    for line, words in rows:
        if len(words) != width or not all(words[margin:]):
            raise PedbError(f"{path}, line {line}: expected {width - margin} words, as on line {rows[0][0]}.")
    if len(rows) * (width - margin) > MOST_WORDS:
        raise PedbError(f"{path} has more than the limit of {MOST_WORDS:,} words.")
    return [words[margin:] for _, words in rows]
