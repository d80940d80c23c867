"""Stream a corpus as lines or sentences: plain text, JSONL, CSV, Parquet or a MediaWiki dump, a file or a folder."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import sentencex

from pedb_lib.data.documents import read_json_lines
from pedb_lib.data.registry import datasets
from pedb_lib.data.tables import column_name, read_records
from pedb_lib.data.text import format_of, open_bytes, read_lines
from pedb_lib.data.wikipedia import paragraphs
from pedb_lib.errors import PedbError
from pedb_lib.files import files_under
from pedb_lib.typed_text import tidy

STRUCTURED = (".parquet", ".jsonl", ".ndjson", ".csv", ".tsv")
TEXT_FIELDS = ("text", "sentence", "content", "body")


def is_own(name: str) -> bool:
    """A user's corpus is tidied before training. The study's are read as they were published."""
    return name not in datasets()


def lines(path: Path, *, tidied: bool = False) -> Iterator[str]:
    """The non-blank lines. In most corpora a line is a paragraph."""
    files = files_under(path) if path.is_dir() else [path]
    if not files:
        raise PedbError(f"The corpus folder {path} has no files.")
    for file in files:
        for document in _documents(file):
            yield from (tidy(line) if tidied else line for line in document.split("\n") if line.strip())


def sentences(path: Path, *, tidied: bool = False) -> Iterator[str]:
    for line in lines(path, tidied=tidied):
        yield from split_sentences(line)


def split_sentences(text: str) -> list[str]:
    return [stripped for sentence in sentencex.segment("en", text) if (stripped := sentence.strip())]


def _documents(file: Path) -> Iterator[str]:
    suffix = format_of(file)
    if suffix == ".parquet":
        return _parquet_texts(file)
    if suffix in (".jsonl", ".ndjson"):
        return _json_texts(file)
    if suffix in (".csv", ".tsv"):
        return (record["text"] for _, record in read_records(file, {"text": TEXT_FIELDS}))
    if suffix == ".json":
        raise PedbError(f"{file}: a corpus is plain text, JSONL (named .jsonl), CSV, Parquet or a MediaWiki dump.")
    with open_bytes(file) as stream:
        is_dump = b"<mediawiki" in stream.read(512)
    return paragraphs(file) if is_dump else read_lines(file)


def _text_field(fields: Iterable[str]) -> str | None:
    spellings = {column_name(field): field for field in fields}
    return next((spellings[name] for name in TEXT_FIELDS if name in spellings), None)


def _json_texts(file: Path) -> Iterator[str]:
    for line, record in read_json_lines(file):
        if not isinstance(text := record.get(_text_field(record) or "text"), str):
            raise PedbError(f'{file}, line {line}: expected a "text" field.')
        yield text.encode(errors="replace").decode()  # JSON can spell half a character


def _parquet_texts(file: Path) -> Iterator[str]:
    import pyarrow.parquet

    try:
        table = pyarrow.parquet.ParquetFile(file)
        field = _text_field(
            column.name for column in table.schema_arrow if str(column.type).endswith(("string", "null"))
        )
        if field is None:
            raise PedbError(f'{file} has no "text" column of strings.')
        for batch in table.iter_batches(batch_size=256, columns=[field]):
            yield from filter(None, batch.column(0).to_pylist())
    except (OSError, ValueError) as error:
        raise PedbError(f"Cannot read {file} as Parquet: {error}") from error
