"""Stream a text file however it was saved: compressed or not, in UTF-8, UTF-16, UTF-32 or Windows-1252."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pedb_lib.errors import PedbError

LONGEST_LINE = 20_000_000  # characters; a whole novel on one line has a tenth of that

_OPENERS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"BZh9": bz2.open, b"\xfd7zXZ": lzma.open}
_OPENERS |= {b"BZh%d1AY" % level: bz2.open for level in range(1, 9)}
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}


def format_of(path: Path) -> str:
    """The file's suffix, less any of compression."""
    return Path(re.sub(r"\.(gz|bz2|xz)$", "", path.name.lower())).suffix


@contextmanager
def open_bytes(path: Path) -> Iterator[Any]:
    """The file's bytes, decompressed. Trouble while reading becomes a message that names the file."""
    try:
        with path.open("rb") as raw:
            start = raw.peek(8)
            opener = next((opener for magic, opener in _OPENERS.items() if start.startswith(magic)), None)
            yield opener(raw) if opener else raw
    except FileNotFoundError:
        raise PedbError(f"There is no file {path}.") from None
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise PedbError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error


def read_lines(path: Path) -> Iterator[str]:
    """Each line without its ending."""
    with open_bytes(path) as stream:
        encoding = _encoding(stream.peek(4096)[:4096])
        # Latin-1 keeps every byte, so each line can be tried as UTF-8 first, without reading the file twice.
        text = io.TextIOWrapper(stream, encoding=encoding or "latin-1")
        number, seen = 0, set()
        try:
            while line := text.readline(LONGEST_LINE + 1):
                number += 1
                if len(line) > LONGEST_LINE:
                    raise PedbError(f"{path}, line {number}: longer than the limit of {LONGEST_LINE:,} characters.")
                if "\0" in line:
                    raise PedbError(f"{path}, line {number}: this is not a text file (it holds a zero byte).")
                if encoding is None and not line.isascii():
                    line, used = _decode(line.encode("latin-1"))
                    seen.add(used)
                    if len(seen) > 1:
                        raise PedbError(f"{path}, line {number}: the file mixes two encodings. Save it as UTF-8.")
                yield line.removesuffix("\n")
        except UnicodeError as error:
            raise PedbError(f"{path}, near line {number}: unknown text encoding. Save it as UTF-8.") from error


def read_text(path: Path) -> str:
    return "\n".join(read_lines(path))


def _encoding(start: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if start.startswith(mark):
            return encoding
    for offset, encoding in ((1, "utf-16-le"), (0, "utf-16-be")):
        if start[offset::2].count(0) > len(start) / 4 and not start[1 - offset :: 2].count(0):
            return encoding
    return None


def _decode(line: bytes) -> tuple[str, str]:
    try:
        return line.decode("utf-8"), "utf-8"
    except UnicodeDecodeError:
        return line.decode("cp1252"), "cp1252"
