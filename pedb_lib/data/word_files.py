"""Read a user's word list: a row for each meaning and a column for each group."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path
from string import ascii_lowercase

from pedb_lib.data.documents import parse_json, read_json, read_yaml
from pedb_lib.data.tables import NumberedRow, has_two_cells, read_table
from pedb_lib.data.text import format_of, read_lines
from pedb_lib.data.workbooks import WORKBOOKS
from pedb_lib.errors import PedbError
from pedb_lib.support.progress import say

MOST_WORDS = 100_000
_GROUP_LABEL = re.compile(r"(group|word|term|column)s?[\s_-]*\w?", re.IGNORECASE)
_NOTE_LABEL = re.compile(
    r"#|(\w+[ _-]|[gu]?u)?id|idx|index|no\.|nr|number|type|pos|kind|category|tag|label|(note|comment|remark)s?"
    r"|meaning|source|count|freq\w*|status|description"
)
_NOTE = re.compile(r"[\d.,]*|(pro)?noun|adj(ective)?|verb|singular|plural")
# Such as "w1", "pair 7" and "3f2a9c0e", but not "20s", "25-year-old" or "under 30".
_ID = re.compile(r"(?=.*[a-z])(?=.*\d)(\S*\d[a-z]?(?<!0s)|[\da-f-]{6,}|(row|pair|item|entry) \d+)")
_AS_ROWS = 'Write a row for each meaning, such as [["he", "she"], ["king", "queen"]].'


def read_word_rows(path: Path, known: Collection[tuple[str, ...]] = ()) -> list[list[str]]:
    """Return the rows of a word list in a table, JSON, JSONL or YAML. A file that leaves any doubt is refused.

    `known` has rows of counterparts, by which to tell a mapping whose keys are meanings from one whose keys are groups.
    """
    rows = _from_table(path) if format_of(path) in WORKBOOKS else _from_text(path, known)
    if sum(map(len, rows)) > MOST_WORDS:
        raise _too_long(path)
    _check_columns_are_groups(rows, path)
    return rows


def _from_text(path: Path, known: Collection[tuple[str, ...]]) -> list[list[str]]:
    _check_file_size(path)
    suffix = format_of(path)
    if suffix == ".json":
        return _from_document(read_json(path), path, known)
    if suffix in (".yaml", ".yml"):
        return _from_document(read_yaml(path, as_text=True), path, known)
    if next(read_lines(path), "").startswith(('["', '{"')):  # JSON, a row a line
        document = [parse_json(line, path, number) for number, line in enumerate(read_lines(path), 1) if line.strip()]
        return _from_document(document, path, known)
    return _from_table(path)


def _too_long(path: Path) -> PedbError:
    return PedbError(f"{path} has more than the limit of {MOST_WORDS:,} words.")


def _not_a_group(path: Path, what: str) -> PedbError:
    return PedbError(f"{path}: {what} looks like ids or notes, but would be swapped as a group's words. Delete it.")


def _check_file_size(path: Path) -> None:
    """Refuse a huge file before it is parsed, which would take minutes. A word has at most four separators."""
    separators = 0
    for line in read_lines(path):
        separators += 1 + sum(map(line.count, ",;\t|"))
        if separators > 4 * MOST_WORDS:
            raise _too_long(path)


def _check_columns_are_groups(rows: list[list[str]], path: Path) -> None:
    """Refuse a column that is headed like notes, repeats one word, or holds ids or notes where another has none."""
    columns = [[word.strip().lower() for word in column] for column in zip(*rows, strict=True)]
    # If every column is of one kind, as in "20,80", those are the words.
    odd_kinds = [kind for kind in (_NOTE, _ID) if not all(_is_mostly(kind, column) for column in columns)]
    for number, column in enumerate(columns, 1):
        is_odd = any(_is_mostly(kind, column) for kind in odd_kinds)
        is_constant = len(columns) > 2 and len(column) > 3 and len(set(column[1:])) == 1
        is_lettered = len(columns) > 2 and len(column) > 1 and column[:26] == list(ascii_lowercase[: len(column)])
        if _NOTE_LABEL.fullmatch(column[0]) or is_odd or is_constant or is_lettered:
            raise _not_a_group(path, f"column {number} ({', '.join(column[:3])})")


def _is_mostly(kind: re.Pattern[str], column: list[str]) -> bool:
    return 2 * sum(bool(kind.fullmatch(word)) for word in column) > len(column)


def _from_document(document: object, path: Path, known: Collection[tuple[str, ...]]) -> list[list[str]]:
    """Return the rows of a list of rows, a list of {group: word}, or {group: list of words}."""
    if isinstance(document, dict) and len(document) == 1:  # a name for the whole list
        (document,) = document.values()
    parts = list(document.values()) if isinstance(document, dict) else document
    if not (parts and isinstance(parts, list) and all(isinstance(part, list | dict) for part in parts)):
        raise PedbError(f"{path} is not a word list. {_AS_ROWS}")
    if sum(map(len, parts)) > MOST_WORDS:  # YAML's aliases can repeat a row without spelling it
        raise _too_long(path)

    if not isinstance(document, dict):
        if isinstance(parts[0], dict):
            _check_keys_are_groups(parts[0], path)
        return [_words_of(part, parts[0], f"{path}, row {number}") for number, part in enumerate(parts, 1)]

    _check_keys_are_groups(document, path)
    columns = [_words_of(part, parts[0], f"{path}, group {key!r}") for key, part in document.items()]
    has_counterparts = any(tuple(words) in known or tuple(words[::-1]) in known for words in columns)
    if len(columns) > len(columns[0]) or has_counterparts:
        raise PedbError(f"{path}: its keys could name groups or meanings, which give different swaps. {_AS_ROWS}")
    return [list(row) for row in zip(*columns, strict=True)]


def _check_keys_are_groups(keys: Iterable[str], path: Path) -> None:
    for key in keys:
        if _NOTE_LABEL.fullmatch(key.lower()):
            raise _not_a_group(path, f"the key {key!r}")


def _words_of(part: Collection[object], first: Collection[object], where: str) -> list[str]:
    """Return the words of a document's row or group, which must be shaped like the first. `where` opens any error."""
    if isinstance(part, dict):
        if not isinstance(first, dict) or part.keys() != first.keys():
            raise PedbError(f"{where}: its keys are not those of the first.")
        part = [part[key] for key in first]
    words = [word for word in part if isinstance(word, str) and word.strip()]
    if not len(words) == len(part) == len(first):
        raise PedbError(f"{where}: expected {len(first)} words, as in the first.")
    return words


def _from_table(path: Path) -> list[list[str]]:
    """Return the rows of a table, without any title, header or empty columns at the left."""
    table = read_table(path, has_two_cells)
    with_header = [NumberedRow(line, _trimmed(cells)) for line, cells in table.rows]
    rows = _below_header(with_header)
    if not rows:
        raise PedbError(f"{path} has no row of two or more words, separated by commas, semicolons or tabs.")
    start, first_words = rows[0]
    if table.title or len(rows) < len(with_header):
        say(f"{path}: the word list starts at line {start}; what is above it is taken for a title or header.")

    margin = min(_leading_blanks(row.cells) for row in rows)
    if not first_words[margin]:
        raise _not_a_group(path, f"column {margin + 1}, which is blank on line {start},")
    groups = len(first_words) - margin
    if groups > 2:
        say(f"{path}: each of its {groups} columns is taken for a group.")
    for line, words in rows:
        if len(words) != len(first_words) or not all(words[margin:]):
            raise PedbError(f"{path}, line {line}: expected {groups} words, as on line {start}.")
    return [row.cells[margin:] for row in rows]


def _trimmed(cells: list[str]) -> list[str]:
    """Return a row's cells without the spaces around them, and without the empty ones at its end."""
    words = [cell.strip() for cell in cells]
    while not words[-1]:
        words.pop()
    return words


def _leading_blanks(words: list[str]) -> int:
    return next(column for column, word in enumerate(words) if word)


def _below_header(rows: list[NumberedRow]) -> list[NumberedRow]:
    """Return the rows below a header among the first three, or all the rows if there is none.

    A header reads like "group 1, group 2", or like "A, B" in the very first row. "male, female" are words to swap.
    """
    for index, row in enumerate(rows[:3]):
        labels = [cell for cell in row.cells if cell]
        are_letters = all(len(label) == 1 and label.isascii() for label in labels)
        if all(map(_GROUP_LABEL.fullmatch, labels)) or (index == 0 and are_letters):
            return rows[index + 1 :]
    return rows
