"""Read a report through its manifest."""

from html import escape
from pathlib import Path

import pandas as pd

from pedb_lib.batch.html import NOT_RUN
from pedb_lib.benchmarks.base import Benchmark, benchmarks_named
from pedb_lib.data.fetch import status
from pedb_lib.data.registry import datasets
from pedb_lib.display.shown import Shown, file_stem
from pedb_lib.errors import PedbError
from pedb_lib.study.job_config import read_job_config
from pedb_lib.study.manifest import MANIFEST, credit, read_manifest
from pedb_lib.study.store import Entry, open_entry
from pedb_lib.support.files import fingerprint, project_folder, published_report
from pedb_lib.support.progress import say

# The columns of `results` that come before the settings, and after them.
_FIRST = ["sections", "model", "method", "label", "seed", "benchmark", "metric", "value", "items", "reason"]
_LAST = ["pedb", "versions", "is_outdated", "key"]


class Report:
    """The report in a folder, by default the published one. Under `pedb run`, that gives way to the one being made."""

    def __init__(self, folder: str | Path = "reports") -> None:
        job = read_job_config()
        self.folder = project_folder() / (job.report if job and job.report else folder)
        if self.folder == project_folder() / "reports":
            self.folder = published_report()
        if not (self.folder / MANIFEST).is_file():
            raise PedbError(f"There is no {self.folder / MANIFEST}. `pedb run` and `pedb report` write one, in --out.")
        self.manifest = read_manifest(self.folder)
        self._sections = self.manifest["sections"]
        ending = "html" if job else "ipynb"  # in JupyterLab, a section's notebook is what lies beside this one
        self.links = {name: f"{name}.{ending}" for name in self._sections if name != "index"}
        self.about = self.manifest["about"]
        is_published = self.folder == published_report() and not job
        self.credit = credit(self.manifest) if is_published else ""

    def results(self) -> pd.DataFrame:
        """A row for each run, seed and metric, with the run's settings and the benchmark's options as columns."""
        rows = []
        for key, result in self.manifest["results"].items():
            if "options" not in result:  # it is not a score
                continue
            row = {name: result.get(name) for name in _FIRST + _LAST}
            row |= result.get("settings", {})
            row |= {f"benchmark_{name}": value for name, value in result["options"].items()}
            row["sections"] = ", ".join(name for name, section in self._sections.items() if key in section["results"])
            row["versions"] = ", ".join(f"{name} {value}" for name, value in result.get("versions", {}).items())
            if metrics := result.get("metrics"):
                rows += [row | {"metric": metric, "value": value} for metric, value in metrics.items()]
            else:
                rows.append(row)
        settings = dict.fromkeys(name for row in rows for name in row if name not in _FIRST + _LAST)
        frame = pd.DataFrame(rows, columns=[*_FIRST, *settings, *_LAST]).rename(columns={"rate": "learning_rate"})
        frame = frame.astype({"seed": "Int64", "items": "Int64", "value": float}).fillna({"reason": ""})
        return frame.sort_values(_FIRST[:6], kind="stable", ignore_index=True)

    def entry(self, key: str) -> Entry:
        """The stored score with that key."""
        is_score = "options" in self.manifest["results"].get(key, ())
        entry = open_entry(self.folder / "scores" / "tables" / key) if is_score else None
        if entry is None:
            raise PedbError(f"{self.folder} has no scores under the key {key!r}. `results()` lists the keys.")
        return entry

    def items(self, key: str, data: str | Path | None = None) -> pd.DataFrame:
        """The per-item scores of the result with that key, beside their sentences if the data is on this machine.

        `data` says where it is, if that is not where the study found it. Nothing is downloaded.
        """
        entry = self.entry(key)
        result = self.manifest["results"][key]
        (benchmark,) = benchmarks_named({result["benchmark"]: result["options"]})
        if type(benchmark).texts is Benchmark.texts:
            return entry.rows()
        path = _scored_data(entry, str(benchmark.dataset), data)
        if path is None:
            return entry.rows()
        texts = benchmark.texts(path)
        if "item" not in texts:
            raise PedbError(f"`texts` of the benchmark {benchmark.name} must have a column item, as its rows do.")
        return entry.rows().merge(texts, on="item", how="left", suffixes=("", " in the data"))

    def table(self, *names: str) -> pd.DataFrame | None:
        """The tables of these names that the report has, one under the other."""
        files = filter(None, (self._file(f"tables/{name}.csv") for name in names))
        found = [pd.read_csv(file) for file in files]
        return pd.concat(found, ignore_index=True) if found else None

    def claims(self) -> pd.DataFrame:
        """Each section's evidence for the papers' claims."""
        return pd.DataFrame([claim for section in self._sections.values() for claim in section["claims"]])

    def headlines(self, section: str, tag: str = "headline") -> Shown:
        """What the section's cells with that tag show."""
        if excerpt := self._file(f"excerpts/{section}-{file_stem(tag)}.html"):
            return Shown(excerpt.read_text(encoding="utf-8"))
        return Shown("" if section in self.links else NOT_RUN)

    def contents(self) -> Shown:
        """A link to each section, under its title."""
        links = (f'<li><a href="{escape(link)}">{self.heading(name)[0]}</a></li>' for name, link in self.links.items())
        return Shown(f"<ol>{''.join(links)}</ol>")

    def heading(self, section: str) -> tuple[str, str]:
        """The section's title and its question, in HTML."""
        return self._sections[section]["title"], self._sections[section]["question"]

    def _file(self, path: str) -> Path | None:
        """Only if a current page made it: the folder may also hold files of the user's."""
        is_listed = any(path in section["files"] for section in self._sections.values())
        return self.folder / path if is_listed else None


def _scored_data(score: Entry, name: str, given: str | Path | None) -> Path | None:
    """Where the very data that was scored lies. If it is not at hand, say how to get it, and return None."""
    fingerprints = score.identity["data"]
    if not (isinstance(fingerprints, list) and fingerprints):  # the benchmark reads none
        return Path()
    (scored,) = fingerprints
    if name in datasets() and datasets()[name].fingerprint == scored:
        if path := status(name)[0]:
            return path
        remedy = f"`pedb data fetch {name}` gets it"
    else:
        path = Path(given or name)
        if path.exists() and scored.startswith(fingerprint(path)):
            return path
        remedy = "give its path as `data`"
    say(f"The sentences are left out, since the data that was scored is not at hand: {remedy}.")
    return None
