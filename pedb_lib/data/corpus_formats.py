"""Read one file of a corpus: plain text, JSONL, CSV, Parquet or a MediaWiki dump."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pedb_lib.data.documents import read_json_lines
from pedb_lib.data.tables import Columns, column_name, find_columns, read_records
from pedb_lib.data.text import format_of, open_bytes, read_lines
from pedb_lib.data.wikipedia import paragraphs
from pedb_lib.data.wrapped_text import unwrapped
from pedb_lib.errors import PedbError

TEXT_FIELDS = ("text", "sentence", "content", "body")  # the usual names of the column of text, the best first
_NAME_IT = "If the text is under another name, give that with --text-column."
_JSON_OBJECT = re.compile(rb'\{\s*"[^"\n]*"\s*:')
_MARKUP_OPENINGS = (b"{\\rtf", b"<!doctype", b"<html", b"<?xml")
_ARROW_TEXT_TYPE = re.compile(r"(dictionary<values=|large_)?string|null")


class Record(NamedTuple):
    """A text of a corpus, with its values in the columns that were asked for."""

    text: str
    values: list[str]


def read_file(file: Path, text_column: str | None, fields: Sequence[str] = ()) -> Iterable[Record]:
    """Stream a file's records, each with its values in the columns that `fields` names.

    The format is told from the suffix and the first bytes. The text is in `text_column` if the file has that, and
    otherwise in one of `TEXT_FIELDS`. In plain text and in a dump, each line or paragraph is a record.
    """
    patterns = list(TEXT_FIELDS)
    if text_column:
        patterns.insert(0, re.escape(column_name(text_column)))
    columns = {"text": patterns}

    suffix = format_of(file)
    if suffix == ".parquet":
        return _parquet_records(file, columns, fields)
    if suffix in (".csv", ".tsv"):
        return _table_records(file, columns, fields)
    opening = _opening_of(file)
    if b"<mediawiki" in opening:
        return _prose_records(file, fields, is_dump=True)
    if suffix in (".jsonl", ".ndjson") or _JSON_OBJECT.match(opening):
        return _json_records(file, columns, fields)
    if suffix == ".json" or opening.startswith(_MARKUP_OPENINGS):
        raise PedbError(f"{file} holds markup. A corpus is plain text, JSONL, CSV, Parquet or a MediaWiki dump.")
    return _prose_records(file, fields, is_dump=False)


def _opening_of(file: Path) -> bytes:
    """Return a file's first bytes in lower case, without a byte order mark, leading spaces or UTF-16's zero bytes."""
    with open_bytes(file) as stream:
        return stream.read(512).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \r\n").lower()


def _prose_records(file: Path, fields: Sequence[str], *, is_dump: bool) -> Iterator[Record]:
    if fields:
        raise PedbError(f"{file} is plain text, so it has no column {fields[0]}. Give CSV, JSONL or Parquet.")
    for text in paragraphs(file) if is_dump else unwrapped(read_lines(file)):
        yield Record(text, [])


def _table_records(file: Path, columns: Columns, fields: Sequence[str]) -> Iterator[Record]:
    names = [column_name(field) for field in fields]
    field_columns = {name: [re.escape(name)] for name in names}
    for _, row in read_records(file, {**field_columns, **columns}, _NAME_IT):
        yield Record(row["text"], [row[name].strip() for name in names])


def _json_records(file: Path, columns: Columns, fields: Sequence[str]) -> Iterator[Record]:
    for line, row in read_json_lines(file):
        text = row.get(_text_field(row, columns) or "text")
        if not isinstance(text, str):
            raise PedbError(f'{file}, line {line}: expected a "text" field. {_NAME_IT}')
        names = _as_spelt(fields, row, f"{file}, line {line}") if fields else []
        text = text.encode(errors="replace").decode()  # JSON can spell half a character
        yield Record(text, [_as_text(row[name]) for name in names])


def _parquet_records(file: Path, columns: Columns, fields: Sequence[str]) -> Iterator[Record]:
    import pyarrow.parquet

    try:
        table = pyarrow.parquet.ParquetFile(file)
        schema = table.schema_arrow
        string_fields = [field.name for field in schema if _ARROW_TEXT_TYPE.match(str(field.type))]
        text_field = _text_field(string_fields, columns)
        if text_field is None:
            raise PedbError(f'{file} has no "text" column of strings. {_NAME_IT}')
        names = _as_spelt(fields, schema.names, str(file))
        for batch in table.iter_batches(batch_size=256, columns=[text_field, *names]):
            for row in batch.to_pylist():
                if row[text_field]:
                    yield Record(row[text_field], [_as_text(row[name]) for name in names])
    except (OSError, ValueError) as error:
        raise PedbError(f"Cannot read {file} as Parquet: {error}") from error


def _text_field(names: Iterable[str], columns: Columns) -> str | None:
    """Return which of a file's field names holds the text, or None if none does."""
    spellings = {column_name(name): name for name in names}
    found = find_columns(spellings, columns)
    return spellings[found["text"]] if found else None


def _as_spelt(fields: Sequence[str], names: Iterable[str], where: str) -> list[str]:
    """Return each wanted field as it is spelt among a file's field names. `where` opens the error for a missing one."""
    spellings = {column_name(name): name for name in names}
    for field in fields:
        if column_name(field) not in spellings:
            raise PedbError(f"{where}: there is no field named {field}.")
    return [spellings[column_name(field)] for field in fields]


def _as_text(value: object) -> str:
    return "" if value is None else str(value).strip()
