"""Read one file of a corpus: plain text, JSONL, a table, Parquet or a MediaWiki dump."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pedb_lib.data.documents import read_json_lines
from pedb_lib.data.tables import TABLES, column_name, find_columns, read_records
from pedb_lib.data.text import OFFICE, format_of, open_bytes, read_lines
from pedb_lib.data.wikipedia import paragraphs
from pedb_lib.data.wrapped_text import unwrapped
from pedb_lib.errors import PedbError

TEXT_FIELDS = ("text", "sentence", "content", "body")  # the usual names of the column of text, the best first
_NAME_IT = "Check the spelling. --text-column names the column that holds the text."
_JSON_OBJECT = re.compile(rb'\{\s*"[^"\n]*"\s*:')
_MARKUP_OPENINGS = (b"{\\rtf", b"<!doctype", b"<html", b"<?xml")
_ARROW_TEXT_TYPE = re.compile(r"(dictionary<values=|large_)?string|null")


class Record(NamedTuple):
    """A text of a corpus, with its values in the columns that were asked for."""

    text: str
    values: list[str]


def read_file(file: Path, text_column: str | None, fields: Sequence[str] = ()) -> Iterable[Record]:
    """Stream a file's records, each with its values in the columns that `fields` names.

    The format is told from the suffix and the first bytes. The text is in `text_column`, or without that in one of
    `TEXT_FIELDS`. In plain text and in a dump, each line or paragraph is a record.
    """
    suffix = format_of(file)
    if suffix == ".parquet":
        return _parquet_records(file, text_column, fields)
    if suffix in TABLES:
        return _table_records(file, text_column, fields)
    opening = _opening_of(file)
    is_dump = b"<mediawiki" in opening
    if not is_dump:
        if suffix in (".jsonl", ".ndjson") or _JSON_OBJECT.match(opening):
            return _json_records(file, text_column, fields)
        if suffix == ".json" or opening.startswith(_MARKUP_OPENINGS):
            raise PedbError(f"{file} holds markup. A corpus is plain text, JSONL, CSV, Parquet or a MediaWiki dump.")
    return _prose_records(file, text_column, fields, is_dump=is_dump)


def _opening_of(file: Path) -> bytes:
    """Return a file's first bytes in lower case, without a byte order mark, leading spaces or UTF-16's zero bytes."""
    with open_bytes(file) as stream:
        return stream.read(512).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \r\n").lower()


def _prose_records(file: Path, text_column: str | None, fields: Sequence[str], *, is_dump: bool) -> Iterator[Record]:
    if (text_column or fields) and format_of(file) not in OFFICE:  # `read_lines` says what to do with a document
        column = text_column or fields[0]
        raise PedbError(f"{file} is read as plain text, so it has no column {column}. Give .csv, .xlsx or .jsonl.")
    for text in paragraphs(file) if is_dump else unwrapped(read_lines(file)):
        yield Record(text, [])


def _table_records(file: Path, text_column: str | None, fields: Sequence[str]) -> Iterator[Record]:
    names = [column_name(field) for field in fields]
    columns = {name: [re.escape(name)] for name in names}
    text_name = column_name(text_column or "text")
    columns[text_name] = _text_patterns(text_column)
    for _, row in read_records(file, columns, _NAME_IT):
        yield Record(row[text_name], [row[name].strip() for name in names])


def _json_records(file: Path, text_column: str | None, fields: Sequence[str]) -> Iterator[Record]:
    for line, row in read_json_lines(file):
        text_field = _text_field(row, text_column)
        text = row[text_field] if text_field else None
        if text_field and _is_missing(text):  # as a blank cell is in a table
            continue
        if not isinstance(text, str):
            raise PedbError(f'{file}, line {line}: expected a "{text_column or "text"}" field. {_NAME_IT}')
        names = _as_spelt(fields, row, f"{file}, line {line}") if fields else []
        text = text.encode(errors="replace").decode()  # JSON can spell half a character
        yield Record(text, [_as_text(row[name]) for name in names])


def _parquet_records(file: Path, text_column: str | None, fields: Sequence[str]) -> Iterator[Record]:
    import pyarrow.parquet

    try:
        table = pyarrow.parquet.ParquetFile(file)
        schema = table.schema_arrow
        string_fields = [field.name for field in schema if _ARROW_TEXT_TYPE.match(str(field.type))]
        text_field = _text_field(string_fields, text_column)
        if text_field is None:
            raise PedbError(f'{file} has no "{text_column or "text"}" column of strings. {_NAME_IT}')
        names = _as_spelt(fields, schema.names, str(file))
        for batch in table.iter_batches(batch_size=256, columns=[text_field, *names]):
            for row in batch.to_pylist():
                if row[text_field]:
                    yield Record(row[text_field], [_as_text(row[name]) for name in names])
    except (OSError, ValueError) as error:
        raise PedbError(f"Cannot read {file} as Parquet: {error}") from error


def _text_patterns(text_column: str | None) -> list[str]:
    """A column that was named has no substitute, or a misspelt name would have another column read."""
    return [re.escape(column_name(text_column))] if text_column else list(TEXT_FIELDS)


def _text_field(names: Iterable[str], text_column: str | None) -> str | None:
    """Return which of a file's field names holds the text, or None if none does."""
    spellings = {column_name(name): name for name in names}
    found = find_columns(spellings, {"text": _text_patterns(text_column)})
    return spellings[found["text"]] if found else None


def _as_spelt(fields: Sequence[str], names: Iterable[str], where: str) -> list[str]:
    """Return each wanted field as it is spelt among a file's field names. `where` opens the error for a missing one."""
    spellings = {column_name(name): name for name in names}
    for field in fields:
        if column_name(field) not in spellings:
            raise PedbError(f"{where}: there is no field named {field}.")
    return [spellings[column_name(field)] for field in fields]


def _as_text(value: object) -> str:
    return "" if _is_missing(value) else str(value).strip()


def _is_missing(value: object) -> bool:
    """A data frame's gaps are saved as null or as NaN."""
    return value is None or (isinstance(value, float) and math.isnan(value))
