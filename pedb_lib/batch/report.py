"""The pages that a profile rendered, read back for its front page."""

import base64
import io
import json
import os
import re
from pathlib import Path

import pandas as pd

from pedb_lib.batch import html
from pedb_lib.display.shown import Shown
from pedb_lib.errors import PedbError
from pedb_lib.files import project_folder
from pedb_lib.study.store import SETTINGS_VARIABLE


class Report:
    def __init__(self, folder: str | Path = "reports") -> None:
        """`folder` is within the project. Under `pedb run` and `pedb report` it gives way to the report being made."""
        batch = json.loads(os.environ.get(SETTINGS_VARIABLE, "{}"))
        self.folder = project_folder() / batch.get("report", folder)
        if not self.folder.is_dir():
            raise PedbError(f"There is no report in {self.folder}. `pedb run` makes one.")
        sections = batch.get("pages", [page.stem for page in self.folder.glob("[0-9]*.html")])
        self._pages = {name: (self.folder / f"{name}.html").read_text(encoding="utf-8") for name in sorted(sections)}
        self.links = {name: f"{name}.html" for name in self._pages}
        self.about: str = batch.get("about", "")

    def table(self, name: str) -> pd.DataFrame | None:
        """From the page that shows it, because the folder of tables may also hold an earlier run's."""
        download = re.compile(rf'<a download="{re.escape(name)}\.csv" href="data:[^,]*,([^"]*)"')
        for found in filter(None, map(download.search, self._pages.values())):
            return pd.read_csv(io.BytesIO(base64.b64decode(found[1])))
        return None

    def headlines(self, section: str) -> Shown:
        return Shown(html.headlines(self._pages[section]) if section in self._pages else html.NOT_RUN)

    def contents(self) -> Shown:
        lines = (f"<li>{html.link(name, page)} {html.question(page)}</li>" for name, page in self._pages.items())
        return Shown(f"<ul>{''.join(lines)}</ul>")
