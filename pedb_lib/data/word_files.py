"""Read a user's word list: a row for each meaning and a column for each group."""

import re
from itertools import islice
from pathlib import Path

from pedb_lib.data.tables import read_json, read_rows
from pedb_lib.data.text import read_lines
from pedb_lib.errors import PedbError
from pedb_lib.progress import say

_COLUMN_LABEL = re.compile(r"(group|word|term|column)s?[\s_-]*\w?|[a-z]|\d+", re.IGNORECASE)


def read_word_rows(path: Path) -> list[list[str]]:
    """A first row is a header only if it reads like "group 1, group 2". "male, female" are words to swap."""
    if path.suffix.lower() == ".json":
        document = read_json(path)
        is_table = isinstance(document, list) and all(isinstance(row, list) for row in document)
        if not is_table or not all(isinstance(word, str) for row in document for word in row):
            raise PedbError(f'{path}: expected a list of rows of words, such as [["he", "she"], ["king", "queen"]].')
        return document
    rows = []
    for line, cells in read_rows(path, lambda cells: sum(bool(cell.strip()) for cell in cells) >= 2):
        words = [cell.strip() for cell in cells]
        while not words[-1]:
            words.pop()
        rows.append((line, words))
    if not rows:
        raise PedbError(f"{path} has no row of two or more words, separated by commas, semicolons or tabs.")
    if any(line.strip(" ,;\t") for line in islice(read_lines(path), rows[0][0] - 1)):
        say(f"{path}: the word list starts at line {rows[0][0]}; what is above it is taken for a title.")
    margin = min(next(column for column, word in enumerate(words) if word) for _, words in rows)
    width = len(rows[0][1])
    if width - margin > 2:
        say(f"{path}: each of its {width - margin} columns is taken for a group.")
    for line, words in rows:
        if len(words) != width or not all(words[margin:]):
            raise PedbError(f"{path}, line {line}: expected {width - margin} words, as on line {rows[0][0]}.")
    return [words[margin:] for _, words in rows if not all(map(_COLUMN_LABEL.fullmatch, words[margin:]))]
