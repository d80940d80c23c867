"""Stream a text file however it was saved: compressed or not, in Unicode or a common legacy encoding."""

import io
import lzma
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO

import chardet
from chardet import EncodingEra
from xopen import xopen

from pedb_lib.errors import PedbError

LONGEST_LINE = 20_000_000  # characters; a whole novel on one line has a tenth of that
SAMPLE_LINES = 1000  # that the detector of encodings is shown
UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# What Windows and Macs save, in any language. Among the rarer encodings too, the detector mistakes small files.
DETECTED = EncodingEra.MODERN_WEB | EncodingEra.LEGACY_MAC
ENCODING_VARIABLE = "PEDB_ENCODING"  # names the encoding of every file that is not in Unicode
OFFICE = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers", ".docx", ".doc", ".odt", ".pdf")


def format_of(path: Path) -> str:
    """Return a file's suffix in lower case, less any of compression: ".csv" for "Pairs.CSV.gz"."""
    return Path(re.sub(r"\.(gz|bz2|xz|zst)$", "", path.name.lower())).suffix


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Open a file as a stream of decompressed bytes. Trouble while reading raises a PedbError that names the file."""
    try:
        with path.open("rb") as raw, xopen(raw, "rb", threads=0) as stream:
            yield stream
    except FileNotFoundError:
        raise PedbError(f"There is no file {path}.") from None
    except (OSError, EOFError, lzma.LZMAError) as error:
        reason = getattr(error, "strerror", None) or error
        raise PedbError(f"Cannot read {path}: {reason}.") from error


def _encoding_of(path: Path) -> str:
    """Detect a file's encoding. Plain ASCII says nothing about it, so the detector is shown only the other lines."""
    with open_bytes(path) as stream:
        lines = iter(lambda: stream.readline(2**16), b"")
        telling = (line for line in lines if not line.isascii() or 0 in line)  # UTF-16 has zero bytes
        sample = b"".join(islice(telling, SAMPLE_LINES))
    named = os.environ.get(ENCODING_VARIABLE)
    try:
        found = chardet.detect(
            sample,
            encoding_era=EncodingEra.ALL if named else DETECTED,
            include_encodings=(*UNICODE, named) if named else None,
            no_match_encoding="utf-8",
        )
    except ValueError:
        raise PedbError(f"Unknown encoding {named!r}. Name one such as cp1252, koi8-r or euc-kr.") from None
    return found["encoding"] or "utf-8"


def read_lines(path: Path) -> Iterator[str]:
    """Yield each line of a text file without its ending. A file that is not text raises a PedbError."""
    if format_of(path) in OFFICE:
        raise PedbError(f"{path} is not a text file. Save a spreadsheet as CSV, and a document as plain text.")
    encoding = _encoding_of(path)
    with open_bytes(path) as stream:
        text = io.TextIOWrapper(stream, encoding, errors="surrogateescape")
        lines = iter(lambda: text.readline(LONGEST_LINE + 1), "")
        try:
            for number, line in enumerate(lines, 1):
                if fault := _fault(line, encoding):
                    raise PedbError(f"{path}, line {number}: {fault}.")
                yield line.removesuffix("\n")
        except UnicodeError as error:
            raise PedbError(f"{path} is not whole {encoding} text. Save it as UTF-8.") from error


def _fault(line: str, encoding: str) -> str | None:
    """Return what is wrong with a decoded line, or None if nothing is."""
    if len(line) > LONGEST_LINE:
        return f"longer than the limit of {LONGEST_LINE:,} characters"
    if "\0" in line:
        return "this is not a text file (it holds a zero byte)"
    if line.isascii():
        return None
    if re.search("[\udc80-\udcff]", line):  # these stand for bytes that could not be decoded
        return f"this is not a text file, or not all in {encoding}. Save it as UTF-8, or name its --encoding"
    # Any bytes are text in a one-byte encoding, so one stray line would garble all the others in silence.
    as_saved = line.encode(encoding)
    is_one_byte = len(as_saved) == len(line)
    if is_one_byte and "\ufffd" not in as_saved.decode(errors="replace"):
        return "the file mixes two encodings, and this line's is UTF-8. Save it all as UTF-8"
    return None


def read_text(path: Path) -> str:
    """Return the whole of a text file, with a line feed between its lines and none at the end."""
    return "\n".join(read_lines(path))
