"""Stream a corpus, which is a file or a folder, as lines, sentences or whole texts.

`corpus_formats.py` reads each file: plain text, JSONL, a table, Parquet or a MediaWiki dump.
"""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import sentencex

from pedb_lib.data.corpus_formats import Record, read_file
from pedb_lib.data.fetch import is_registered
from pedb_lib.data.registry import datasets
from pedb_lib.data.tables import TABLES
from pedb_lib.data.text import format_of
from pedb_lib.data.typed_text import tidy
from pedb_lib.data.workbooks import unescaped
from pedb_lib.errors import PedbError
from pedb_lib.support.files import files_under

STRUCTURED = (".parquet", ".jsonl", ".ndjson", *TABLES)
PLAIN = ("", ".txt", ".text", ".raw", ".md", ".xml", ".train", ".en", ".tokens")
COLUMN_VARIABLE = "PEDB_TEXT_COLUMN"  # names the column that holds the text
_MOST_NAMED_FILES = 20
_NOTES_OR_BACKUP = re.compile(r"(readme|licen[cs]e|copying|notice|changelog|citation)\b|[#~]|.*[~#]$", re.IGNORECASE)
_WHOLE_NUMBER_AS_DECIMAL = re.compile(r"^(\d+)(\.0+)?([eE]\+00)?$")


class CorpusFiles(NamedTuple):
    """The files of a corpus that are read, and the notes, backups and other formats in its folder that are not."""

    read: list[Path]
    left_out: list[Path]


def is_own(name: str) -> bool:
    """Return whether a corpus is a user's own, and not a registered data set.

    A user's corpus is tidied before training. The study's are read as they were published.
    """
    return name not in datasets()


def files_of(path: Path) -> CorpusFiles:
    """Sort a folder's files into those that are read and those that are left out. A single file is always read."""
    if not path.is_dir():
        return CorpusFiles([path], [])
    files = CorpusFiles([], [])
    for file in files_under(path):
        if format_of(file) in PLAIN + STRUCTURED and not _NOTES_OR_BACKUP.match(file.name):
            files.read.append(file)
        else:
            files.left_out.append(file)
    if not files.read:
        raise PedbError(f"The corpus folder {path} has no files of text, JSONL, CSV, Excel or Parquet.")
    return files


def describe_files(path: Path) -> list[str]:
    """Return, for a folder, a line on the files that are read and one on any that are left out. A file gets none."""
    if not path.is_dir():
        return []
    descriptions = []
    for verb, files in zip(("read", "left out"), files_of(path), strict=True):
        names = [file.relative_to(path).as_posix() for file in files[:_MOST_NAMED_FILES]]
        if len(files) > _MOST_NAMED_FILES:
            names.append("…")
        if names:
            descriptions.append(f"Files {verb} ({len(files):,}): {', '.join(names)}.")
    return descriptions


def _read(path: Path, file: Path, fields: Sequence[str] = ()) -> Iterator[Record]:
    """Yield the records of one file of the corpus at `path`. A registered data set is read as it was published."""
    if is_registered(path):
        yield from read_file(file, None, fields)
        return
    is_among_others = path.is_dir() and format_of(file) in PLAIN  # the column may be that of another file
    text_column = None if is_among_others else os.environ.get(COLUMN_VARIABLE)
    for text, values in read_file(file, text_column, fields):
        if format_of(file) not in TABLES:  # whose reader has done it. Any format may have come from a workbook
            text = unescaped(text)
            values = list(map(unescaped, values))
        yield Record(text, values)


def lines(path: Path, *, tidied: bool = False) -> Iterator[str]:
    """Yield the non-blank lines of a corpus, passed through `tidy` if `tidied`. A line is usually a paragraph."""
    for file in files_of(path).read:
        for record in _read(path, file):
            for line in record.text.split("\n"):
                if line.strip():
                    yield tidy(line) if tidied else line


def sentences(path: Path, *, tidied: bool = False) -> Iterator[str]:
    """Yield the sentences of a corpus, passed through `tidy` if `tidied`."""
    for line in lines(path, tidied=tidied):
        yield from split_sentences(line)


def split_sentences(text: str) -> list[str]:
    """Return the sentences of an English text, without the spaces around them."""
    stripped = (sentence.strip() for sentence in sentencex.segment("en", text))
    return [sentence for sentence in stripped if sentence]


def records(path: Path, fields: Sequence[str] = ()) -> Iterator[Record]:
    """Yield the whole texts of a corpus, tidied, each with its values in the columns that `fields` names.

    In a folder, a file of plain text is one text.
    """
    for file in files_of(path).read:
        found = _read(path, file, fields)
        if path.is_dir() and format_of(file) in PLAIN and not fields:
            whole_file = "\n".join(record.text for record in found)
            found = iter([Record(whole_file, [])])
        for record in found:
            text = "\n".join(map(tidy, record.text.strip().splitlines()))
            if text:
                # A column of whole numbers that has a gap is often saved as 1.0 and 0.0.
                values = [_WHOLE_NUMBER_AS_DECIMAL.sub(r"\1", tidy(value)) for value in record.values]
                yield Record(text, values)
