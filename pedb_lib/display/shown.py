"""What a notebook cell shows: HTML, and the files that the report saves beside it."""

import base64
import re
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from pedb_lib.errors import PedbError

FILES_TYPE = "application/vnd.pedb.files+json"
CLAIMS_TYPE = "application/vnd.pedb.claims+json"


@dataclass(frozen=True)
class Shown:
    html: str
    files: dict[str, str] = field(default_factory=dict)  # path within the report -> text
    claims: list[dict[str, Any]] = field(default_factory=list)  # evidence, for the manifest

    def _repr_mimebundle_(self, **_options: Any) -> dict[str, Any]:
        html = self.html and f'<div class="tex2jax_ignore mathjax_ignore">{self.html}</div>'  # or Jupyter typesets $x$
        saved = {FILES_TYPE: self.files, CLAIMS_TYPE: {"claims": self.claims}}
        return {"text/html": html, "text/plain": "[pedb output]", **saved}


def data_uri(text: str, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(text.encode()).decode()}"


def csv_text(data: pd.DataFrame, float_format: str | None = None) -> str:
    def inert(value: Any) -> Any:  # a spreadsheet would run it as a formula
        return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value

    return data.map(inert).rename(columns=inert).to_csv(index=False, float_format=float_format, lineterminator="\n")


def file_stem(name: str) -> str:
    stem = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")
    if not stem:
        raise PedbError(f"The name {name!r} needs a letter or digit, because a file is named after it.")
    return stem
