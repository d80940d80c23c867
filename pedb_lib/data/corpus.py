"""Stream a corpus as lines or sentences: plain text, JSONL, CSV, Parquet or a MediaWiki dump, a file or a folder."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise
from pathlib import Path

import sentencex

from pedb_lib.data.documents import read_json_lines
from pedb_lib.data.registry import datasets
from pedb_lib.data.tables import column_name, find_columns, read_records
from pedb_lib.data.text import format_of, open_bytes, read_lines
from pedb_lib.data.typed_text import tidy
from pedb_lib.data.wikipedia import paragraphs
from pedb_lib.errors import PedbError
from pedb_lib.support.files import files_under

STRUCTURED = (".parquet", ".jsonl", ".ndjson", ".csv", ".tsv")
PLAIN = ("", ".txt", ".text", ".raw", ".md", ".xml", ".train", ".en", ".tokens")
TEXT_FIELDS = ("text", "sentence", "content", "body")
COLUMN_VARIABLE = "PEDB_TEXT_COLUMN"
_NAME_IT = "If the text is under another name, give that with --text-column."
_ABOUT_THE_CORPUS = re.compile(r"(readme|licen[cs]e|copying|notice|changelog|citation)\b|[#~]|.*[~#]$", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.!?…][\"”’')\]]*$")


def is_own(name: str) -> bool:
    """A user's corpus is tidied before training. The study's are read as they were published."""
    return name not in datasets()


def files_of(path: Path) -> tuple[list[Path], list[Path]]:
    """The files that are read, and those of a folder that are left: its notes, backups and other formats."""
    if not path.is_dir():
        return [path], []
    files = files_under(path)
    taken = [file for file in files if format_of(file) in PLAIN + STRUCTURED and not _ABOUT_THE_CORPUS.match(file.name)]
    if not taken:
        raise PedbError(f"The corpus folder {path} has no files of text, JSONL, CSV or Parquet.")
    return taken, sorted(set(files) - set(taken))


def describe_files(path: Path) -> list[str]:
    """For a folder, a line on the files that are read and one on those that are left."""
    lines = []
    for verb, files in zip(("read", "left out"), files_of(path), strict=True):
        names = ", ".join(file.relative_to(path).as_posix() for file in files[:20]) + (", …" if files[20:] else "")
        lines += [f"Files {verb} ({len(files):,}): {names}."] if files and path.is_dir() else []
    return lines


def lines(path: Path, *, tidied: bool = False) -> Iterator[str]:
    """The non-blank lines. In most corpora a line is a paragraph."""
    for document, _ in chain.from_iterable(map(_records, files_of(path)[0])):
        yield from (tidy(line) if tidied else line for line in document.split("\n") if line.strip())


def sentences(path: Path, *, tidied: bool = False) -> Iterator[str]:
    for line in lines(path, tidied=tidied):
        yield from split_sentences(line)


def split_sentences(text: str) -> list[str]:
    return [stripped for sentence in sentencex.segment("en", text) if (stripped := sentence.strip())]


def records(path: Path, fields: Sequence[str] = ()) -> Iterator[tuple[str, list[str]]]:
    """Whole texts, tidied, each with the values of these columns. In a folder, a file of plain text is one text."""
    for file in files_of(path)[0]:
        found = _records(file, fields)
        if path.is_dir() and format_of(file) in PLAIN and not fields:
            found = iter([("\n".join(text for text, _ in found), [])])
        for text, values in found:
            if text := "\n".join(map(tidy, text.strip().splitlines())):
                # A column of whole numbers that has a gap is often saved as 1.0 and 0.0.
                yield text, [re.sub(r"^(\d+)\.0+$", r"\1", tidy(value)) for value in values]


def _records(file: Path, fields: Sequence[str] = ()) -> Iterator[tuple[str, list[str]]]:
    suffix, chosen = format_of(file), os.environ.get(COLUMN_VARIABLE)
    columns = {"text": [re.escape(column_name(chosen)), *TEXT_FIELDS] if chosen else TEXT_FIELDS}
    if suffix == ".parquet":
        return _parquet_records(file, columns, fields)
    if suffix in (".csv", ".tsv"):
        names = list(map(column_name, fields))
        rows = read_records(file, {name: [re.escape(name)] for name in names} | columns, _NAME_IT)
        return ((record["text"], [record[name].strip() for name in names]) for _, record in rows)
    with open_bytes(file) as stream:
        start = stream.read(512).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \r\n").lower()
    is_dump = b"<mediawiki" in start
    if not is_dump and (suffix in (".jsonl", ".ndjson") or re.match(rb'\{\s*"[^"\n]*"\s*:', start)):
        return _json_records(file, columns, fields)
    if not is_dump and (suffix == ".json" or start.startswith((b"{\\rtf", b"<!doctype", b"<html", b"<?xml"))):
        raise PedbError(f"{file} holds markup. A corpus is plain text, JSONL, CSV, Parquet or a MediaWiki dump.")
    if fields:
        raise PedbError(f"{file} is plain text, so it has no column {fields[0]}. Give CSV, JSONL or Parquet.")
    return ((text, []) for text in (paragraphs(file) if is_dump else _unwrapped(read_lines(file))))


def _unwrapped(lines: Iterator[str]) -> Iterator[str]:
    """Prose that was wrapped at a margin, as its paragraphs. Any other text, line by line."""
    top = list(islice(lines, 200))
    margin = max(map(len, top), default=0)

    def is_full(line: str, following: str) -> bool:
        return bool(following.strip()) and len(line) + 1 + len(following.split()[0]) > 0.9 * margin

    breaks = [(line, following) for line, following in pairwise(top) if line.strip() and following.strip()]
    cuts = [
        is_full(line, after) and after.lstrip()[0].islower() and not _SENTENCE_END.search(line)
        for line, after in breaks
    ]
    if 2 * sum(cuts) <= len(cuts) or not any(_SENTENCE_END.search(line.rstrip()) for line in top):
        yield from chain(top, lines)
        return
    paragraph = []
    for line, following in pairwise(chain(top, lines, [""])):
        paragraph.append(line.strip())
        is_cut = following.lstrip()[:1].islower() and not _SENTENCE_END.search(line)
        if not (is_cut or is_full(line, following)):
            yield " ".join(paragraph)
            paragraph = []


def _text_field(fields: Iterable[str], columns: dict) -> str | None:
    spellings = {column_name(field): field for field in fields}
    return spellings[found["text"]] if (found := find_columns(spellings, columns)) else None


def _spelt(names: Iterable[str], fields: Sequence[str], where: str) -> list[str]:
    """The names under which a file has these fields."""
    spellings = {column_name(name): name for name in names}
    for field in (field for field in fields if column_name(field) not in spellings):
        raise PedbError(f"{where}: there is no field named {field}.")
    return [spellings[column_name(field)] for field in fields]


def _cell(value: object) -> str:
    return "" if value is None else str(value).strip()


def _json_records(file: Path, columns: dict, fields: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    for line, record in read_json_lines(file):
        if not isinstance(text := record.get(_text_field(record, columns) or "text"), str):
            raise PedbError(f'{file}, line {line}: expected a "text" field. {_NAME_IT}')
        values = [_cell(record[name]) for name in _spelt(record, fields, f"{file}, line {line}")] if fields else []
        yield text.encode(errors="replace").decode(), values  # JSON can spell half a character


def _parquet_records(file: Path, columns: dict, fields: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    import pyarrow.parquet

    try:
        table = pyarrow.parquet.ParquetFile(file)
        textual = (
            each.name
            for each in table.schema_arrow
            if re.match(r"(dictionary<values=|large_)?string|null", str(each.type))
        )
        if (field := _text_field(textual, columns)) is None:
            raise PedbError(f'{file} has no "text" column of strings. {_NAME_IT}')
        names = _spelt(table.schema_arrow.names, fields, str(file))
        for batch in table.iter_batches(batch_size=256, columns=[field, *names]):
            yield from ((row[field], [_cell(row[name]) for name in names]) for row in batch.to_pylist() if row[field])
    except (OSError, ValueError) as error:
        raise PedbError(f"Cannot read {file} as Parquet: {error}") from error
