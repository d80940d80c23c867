"""What a notebook cell shows: HTML, and the files that the report saves beside it."""

import base64
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePath

import pandas as pd

from pedb_lib.errors import PedbError

# The media types under which a cell's output carries its files and its evidence to the report.
FILES_TYPE = "application/vnd.pedb.files+json"
CLAIMS_TYPE = "application/vnd.pedb.claims+json"
FINDING = "finding.json"  # the file in which an audit's report keeps its finding
_DOWNLOADS = {  # a link's label and media type, by its file's ending
    ".csv": ("CSV", "text/plain"),
    ".tex": ("LaTeX", "text/plain"),
    ".svg": ("SVG", "image/svg+xml"),
    ".pdf": ("PDF", "application/pdf"),
}


@dataclass(frozen=True)
class Shown:
    """A table, a figure or some text. Jupyter displays it if it is a cell's last expression.

    Attributes:
        html: What the page shows.
        files: The text of each file that the report saves, by its path within the report. A PDF is in base64.
        claims: The rows of an evidence table, which the report keeps in its manifest.
    """

    html: str
    files: dict[str, str] = field(default_factory=dict)
    claims: list[dict[str, object]] = field(default_factory=list)

    def _repr_mimebundle_(self, **_options: object) -> dict[str, object]:
        # Without these classes, Jupyter typesets whatever stands between two dollar signs.
        html = f'<div class="tex2jax_ignore mathjax_ignore">{self.html}</div>' if self.html else ""
        return {
            "text/html": html,
            "text/plain": "[pedb output]",
            FILES_TYPE: self.files,
            CLAIMS_TYPE: {"claims": self.claims},
        }


def data_uri(content: bytes, media_type: str) -> str:
    """Return an address that holds the content itself, so that a page needs no file beside it."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def file_content(path: str, text: str) -> bytes:
    """Return the bytes of one of the `files` of a `Shown`."""
    return base64.b64decode(text) if path.endswith(".pdf") else text.encode()


def download_links(files: Mapping[str, str]) -> str:
    """Return a link to each of the `files` of a `Shown`. A link holds its file, so that a page can be sent alone."""
    links = []
    for path, text in files.items():
        file = PurePath(path)
        label, media_type = _DOWNLOADS[file.suffix]
        address = data_uri(file_content(path, text), media_type)
        links.append(f'<a download="{file.name}" href="{address}">{label}</a>')
    return f'<span class="downloads">{" · ".join(links)}</span>'


def csv_text(data: pd.DataFrame, float_format: str | None = None) -> str:
    """Write a frame as CSV, without its index, so that a spreadsheet takes none of its text for a formula."""
    inert = data.map(_inert).rename(columns=_inert)
    return inert.to_csv(index=False, float_format=float_format, lineterminator="\n")


def _inert(value: object) -> object:
    """Put an apostrophe before any text that a spreadsheet would run as a formula."""
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return value


def file_stem(name: str) -> str:
    """Turn a name into lower-case letters, digits and hyphens, for a file to be named after it."""
    stem = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")
    if not stem:
        raise PedbError(f"The name {name!r} needs a letter or digit, because a file is named after it.")
    return stem
