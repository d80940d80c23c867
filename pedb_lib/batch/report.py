"""Read a report through its manifest."""

from html import escape
from pathlib import Path
from typing import Any

import pandas as pd

from pedb_lib.batch.html import NOT_RUN
from pedb_lib.benchmarks.base import Benchmark, benchmarks_named
from pedb_lib.data.fetch import status
from pedb_lib.data.registry import datasets
from pedb_lib.display.shown import Shown, file_stem
from pedb_lib.errors import PedbError
from pedb_lib.study.result_log import read_brief
from pedb_lib.study.shelf import MANIFEST, PUBLISHED, made_by, read_manifest
from pedb_lib.study.store import open_entry
from pedb_lib.support.files import fingerprint, project_folder, published_report
from pedb_lib.support.progress import say

_FIRST = ["sections", "model", "method", "label", "seed", "benchmark", "metric", "value", "items", "reason"]
_LAST = ["pedb", "versions", "is_outdated", "key"]


class Report:
    def __init__(self, folder: str | Path = "reports") -> None:
        """By default the published one. Under `pedb run` and `pedb report`, that gives way to the one being made."""
        brief = read_brief()
        self.folder = project_folder() / ((brief and brief.report) or folder)
        if self.folder == project_folder() / "reports":
            self.folder = published_report()
        if not (self.folder / MANIFEST).is_file():
            raise PedbError(f"There is no {self.folder / MANIFEST}. `pedb run` and `pedb report` write one, in --out.")
        self._manifest = read_manifest(self.folder)
        self._sections = self._manifest["sections"]
        ending = "html" if brief else "ipynb"  # in JupyterLab, a section's notebook is what lies beside this one
        self.links = {name: f"{name}.{ending}" for name in self._sections if name != "index"}
        self.about: str = self._manifest.get("about", "")
        is_published = self.folder == published_report() and not brief
        self.credit = PUBLISHED.format(made_by(self._manifest["results"].values())) if is_published else ""

    def results(self) -> pd.DataFrame:
        """A row for each run, seed and metric, with the run's settings and the benchmark's options as columns."""
        rows = []
        for key, result in self._manifest["results"].items():
            row = {name: result.get(name) for name in _FIRST + _LAST} | result.get("settings", {})
            row |= {f"benchmark_{name}": value for name, value in result.get("options", {}).items()}
            row["sections"] = ", ".join(name for name, section in self._sections.items() if key in section["results"])
            row["versions"] = ", ".join(f"{name} {value}" for name, value in result.get("versions", {}).items())
            metrics = (result.get("metrics") or {None: None}) if "options" in result else {}  # scores alone
            rows += [row | {"metric": metric, "value": value} for metric, value in metrics.items()]
        settings = dict.fromkeys(name for row in rows for name in row if name not in _FIRST + _LAST)
        frame = pd.DataFrame(rows, columns=[*_FIRST, *settings, *_LAST]).rename(columns={"rate": "learning_rate"})
        frame = frame.astype({"seed": "Int64", "items": "Int64", "value": float}).fillna({"reason": ""})
        return frame.sort_values(_FIRST[:6], kind="stable", ignore_index=True)

    def items(self, key: str, data: str | Path | None = None) -> pd.DataFrame:
        """The per-item scores of the result with that key, beside their sentences if the data is on this machine.

        `data` says where it is, if that is not where the study found it. Nothing is downloaded.
        """
        result = self._manifest["results"].get(key, {})
        if "options" not in result or not (entry := open_entry(self.folder / "scores" / "tables" / key)):
            raise PedbError(f"{self.folder} has no scores under the key {key!r}. `results()` lists the keys.")
        (benchmark,) = benchmarks_named({result["benchmark"]: result["options"]})
        if type(benchmark).texts is Benchmark.texts:
            return entry.rows()
        name, scored = str(benchmark.dataset), "".join(entry.record["identity"]["data"])
        is_registered = name in datasets() and datasets()[name].fingerprint == scored
        path = status(name)[0] if is_registered else Path(data or name)
        if scored and not (path and path.exists() and (is_registered or scored.startswith(fingerprint(path)))):
            remedy = f"`pedb data fetch {name}` gets it" if is_registered else "give its path as `data`"
            say(f"The sentences are left out, since the data that was scored is not at hand: {remedy}.")
        elif "item" not in (texts := benchmark.texts(path or Path())):
            raise PedbError(f"`texts` of the benchmark {benchmark.name} must have a column item, as its rows do.")
        else:
            return entry.rows().merge(texts, on="item", how="left", suffixes=("", " in the data"))
        return entry.rows()

    def table(self, *names: str) -> pd.DataFrame | None:
        """The tables of these names that the report has, one under the other."""
        found = [pd.read_csv(file) for name in names if (file := self._file(f"tables/{name}.csv"))]
        return pd.concat(found, ignore_index=True) if found else None

    def claims(self) -> pd.DataFrame:
        """Each section's evidence for the papers' claims."""
        return pd.DataFrame([claim for section in self._sections.values() for claim in section["claims"]])

    def headlines(self, section: str, tag: str = "headline") -> Shown:
        """What the section's cells with that tag show."""
        excerpt = self._file(f"excerpts/{section}-{file_stem(tag)}.html")
        return Shown(excerpt.read_text(encoding="utf-8") if excerpt else "" if section in self.links else NOT_RUN)

    def contents(self) -> Shown:
        """A link to each section, under its title."""
        links = (f'<li><a href="{escape(link)}">{self.heading(name)[0]}</a></li>' for name, link in self.links.items())
        return Shown(f"<ol>{''.join(links)}</ol>")

    def heading(self, section: str) -> tuple[str, str]:
        """The section's title and its question, in HTML."""
        found: dict[str, Any] = self._sections[section]
        return found["title"], found["question"]

    def _file(self, path: str) -> Path | None:
        """Only if a current page made it: the folder may also hold an earlier run's."""
        return self.folder / path if any(path in section["files"] for section in self._sections.values()) else None
