"""Read a user's word list: a row for each meaning and a column for each group."""

import re
from collections.abc import Collection
from itertools import accumulate, islice
from pathlib import Path
from typing import Any

from pedb_lib.data.documents import parse_json, read_json, read_yaml
from pedb_lib.data.tables import read_rows
from pedb_lib.data.text import format_of, read_lines
from pedb_lib.errors import PedbError
from pedb_lib.support.progress import say

MOST_WORDS = 100_000
_GROUP_LABEL = re.compile(r"(group|word|term|column)s?[\s_-]*\w?", re.IGNORECASE)
_NOTE_LABEL = re.compile(
    r"#|id|index|no\.|nr|number|type|pos|kind|category|tag|label|(note|comment|remark)s?|meaning|source|count"
    r"|freq\w*|status|description"
)
_NOTE = re.compile(r"[\d.,]*|(pro)?noun|adj(ective)?|verb|singular|plural")
_AS_ROWS = 'Write a row for each meaning, such as [["he", "she"], ["king", "queen"]].'


def read_word_rows(path: Path, known: Collection[tuple[str, ...]] = ()) -> list[list[str]]:
    """`known` has rows of counterparts, by which to tell a mapping of meanings from one of groups."""
    # Counted before anything is parsed, which for a huge file would take minutes. A word has at most four separators.
    if any(
        count > 4 * MOST_WORDS for count in accumulate(1 + sum(map(line.count, ",;\t|")) for line in read_lines(path))
    ):
        raise _too_long(path)
    if format_of(path) in (".json", ".yaml", ".yml"):
        rows = _from_document(
            read_json(path) if format_of(path) == ".json" else read_yaml(path, as_text=True), path, known
        )
    elif next(read_lines(path), "").startswith(('["', '{"')):  # JSON, a row a line
        lines = enumerate(read_lines(path), 1)
        rows = _from_document([parse_json(line, path, number) for number, line in lines if line.strip()], path, known)
    else:
        rows = _from_table(path)
    if sum(map(len, rows)) > MOST_WORDS:
        raise _too_long(path)
    columns = [[word.strip().lower() for word in column] for column in zip(*rows, strict=True)]
    notes = [2 * sum(bool(_NOTE.fullmatch(word)) for word in column) > len(column) for column in columns]
    for number, column in enumerate(columns, 1):
        is_constant = len(columns) > 2 and len(column) > 3 and len(set(column[1:])) == 1
        if _NOTE_LABEL.fullmatch(column[0]) or is_constant or (notes[number - 1] and not all(notes)):
            raise _not_a_group(path, f"column {number} ({', '.join(column[:3])})")
    return rows


def _too_long(path: Path) -> PedbError:
    return PedbError(f"{path} has more than the limit of {MOST_WORDS:,} words.")


def _not_a_group(path: Path, what: str) -> PedbError:
    return PedbError(f"{path}: {what} looks like ids or notes, but would be swapped as a group's words. Delete it.")


def _from_document(document: Any, path: Path, known: Collection[tuple[str, ...]]) -> list[list[str]]:
    """A list of rows, a list of {group: word}, or {group: list of words}."""
    if isinstance(document, dict) and len(document) == 1:  # a name for the whole list
        (document,) = document.values()
    parts = list(document.values()) if isinstance(document, dict) else document
    if not (parts and isinstance(parts, list) and all(isinstance(part, list | dict) for part in parts)):
        raise PedbError(f"{path} is not a word list. {_AS_ROWS}")
    if sum(map(len, parts)) > MOST_WORDS:  # YAML's aliases can repeat a row without spelling it
        raise _too_long(path)
    for key in document if isinstance(document, dict) else parts[0] if isinstance(parts[0], dict) else ():
        if _NOTE_LABEL.fullmatch(key.lower()):
            raise _not_a_group(path, f"the key {key!r}")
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
    if not isinstance(document, dict):
        return rows
    if len(rows) > len(rows[0]) or any(tuple(row) in known or tuple(row[::-1]) in known for row in rows):
        raise PedbError(f"{path}: its keys could name groups or meanings, which give different swaps. {_AS_ROWS}")
    return [list(row) for row in zip(*rows, strict=True)]


def _is_header(words: list[str], is_first: bool) -> bool:
    return all(map(_GROUP_LABEL.fullmatch, words)) or (is_first and all(len(w) == 1 and w.isascii() for w in words))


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
    if not rows[0][1][margin]:
        raise _not_a_group(path, f"column {margin + 1}, which is blank on line {rows[0][0]},")
    if width - margin > 2:
        say(f"{path}: each of its {width - margin} columns is taken for a group.")
    for line, words in rows:
        if len(words) != width or not all(words[margin:]):
            raise PedbError(f"{path}, line {line}: expected {width - margin} words, as on line {rows[0][0]}.")
    return [words[margin:] for _, words in rows]
