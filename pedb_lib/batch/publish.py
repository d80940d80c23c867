"""Write a report: its pages, their tables, figures and scores, and the manifest that lists them all.

New files are first written whole into a folder of their own, and only then moved in, so a failure leaves the earlier
report as it was. The report's folder itself stays, since it may also hold an exported model or the user's own files.
Its scores are a store, which only grows.
"""

import json
import shutil
import tempfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pedb_lib import __version__
from pedb_lib.batch import html
from pedb_lib.batch.job import Job
from pedb_lib.batch.sharing import shared_record, shared_result
from pedb_lib.display.shown import FINDING, file_content, file_stem
from pedb_lib.errors import PedbError
from pedb_lib.study import result_log
from pedb_lib.study.manifest import FORMAT, MANIFEST, Manifest, Result, Section, read_manifest
from pedb_lib.study.store import Store, default_store, open_entry
from pedb_lib.support.files import digest, sha256, unused_name
from pedb_lib.support.names import without_paths
from pedb_lib.support.progress import say

INDEX = "index"  # the name of the front page
PARTS = ("index.html", FINDING, "tables", "figures", "excerpts", "scores")


@dataclass
class Rendered:
    """One section of a report, ready to be written."""

    files: dict[str, str]  # as in `Shown`
    title: str = ""
    question: str = ""
    made_with: str = ""
    inputs: dict[str, str] = field(default_factory=dict)
    claims: list[dict[str, object]] = field(default_factory=list)
    results: dict[str, Result] = field(default_factory=dict)
    entries: list[Path] = field(default_factory=list)  # the folders of those results
    is_shared: bool = False  # it holds only what sharing.py allows

    def listing(self) -> Section:
        """What the manifest says of it."""
        return Section(
            title=self.title,
            question=self.question,
            made_with=self.made_with,
            inputs=self.inputs,
            files=sorted(self.files),
            claims=self.claims,
            results=list(self.results),
        )


def render(
    job: Job,
    name: str,
    navigation: html.Navigation | None = None,
    behind: Sequence[Result] = (),
    *,
    is_shared: bool = False,
) -> Rendered:
    """Make the page NAME.html from a finished job.

    `behind` is for a front page, which rests on the others' results. `is_shared` is for an audit or a comparison, whose
    report holds only what sharing.py allows, and cannot be rendered again.
    """
    page = html.read_page(job.executed, is_shared=is_shared)
    page.title = page.title or name
    logged = result_log.read(job.result_log, "result", Result)
    if is_shared:
        logged = [shared_result(result) for result in logged]
    results = json.loads(without_paths(json.dumps({result["key"]: result for result in logged})))
    files = page.files | {f"{name}.html": html.document(page, list(results.values()) or behind, navigation)}
    if name != INDEX:
        files |= {f"excerpts/{name}-{file_stem(tag)}.html": text for tag, text in page.excerpts.items()}
    inputs: dict[str, str] = {}
    if not is_shared:  # these name the files that were read
        for seen in result_log.read(job.result_log, "inputs", dict):
            inputs |= seen
    entries = [Path(entry) for entry in dict.fromkeys(result_log.read(job.result_log, "entry", str))]
    return Rendered(files, page.title, page.question, "", inputs, page.claims, results, entries, is_shared)


def check_folder(out: Path) -> None:
    """A report may go where nothing is in its way, or where there is an earlier one."""
    needed = [out / name for name in PARTS] + list(out.glob("[0-9]*_*.html"))
    in_the_way = [path.name for path in needed if path.exists()]
    is_report = read_manifest(out)["format"] or any(out.glob("scores/tables/*/record.json"))
    if in_the_way and not is_report:
        names = ", ".join(in_the_way)
        raise PedbError(f"{out} already has {names}, and is not a report of pedb's. Give another --out.")


def check_holds_only(out: Path, name: str) -> None:
    """Files that are written without a page must not end up beside another report's."""
    check_folder(out)
    if read_manifest(out)["sections"].keys() - {name}:
        raise PedbError(f"{out} holds another report. Give another folder.")


def publish(
    out: Path,
    sections: Mapping[str, Rendered],
    *,
    drop: Collection[str] = (),
    title: str = "",
    about: str = "",
    subject: str = "",
    revisions: Mapping[str, str] | None = None,
) -> None:
    """Put these sections into the report, take out those named in `drop`, and keep its others.

    The remaining arguments go into the manifest. Several commands may write to one report.
    """
    out.mkdir(parents=True, exist_ok=True)
    with Store(default_store()).lock(f"report-{digest(str(out.resolve()))}"):
        for leftover in out.glob(".partial-report-*"):  # of a command that was killed
            shutil.rmtree(leftover)
        earlier = read_manifest(out)
        manifest = Manifest(
            format=FORMAT,
            pedb=__version__,
            title=title,
            about=about,
            subject=subject,
            revisions=dict(revisions or {}),
            inputs=earlier["inputs"].copy(),
            sections={name: kept for name, kept in earlier["sections"].items() if name not in drop},
            results=earlier["results"].copy(),
            written=earlier["written"].copy(),
        )
        with tempfile.TemporaryDirectory(prefix=".partial-report-", dir=out) as staging:
            for name, section in sections.items():
                _stage(name, section, manifest, Path(staging))
                _add_scores(section, Store(out / "scores"))
            _keep_only_what_is_shown(manifest)
            text = json.dumps(manifest, indent=1, ensure_ascii=False)
            Path(staging, MANIFEST).write_text(f"{text}\n", encoding="utf-8")
            _move_in(Path(staging), out, earlier, manifest)


def _stage(name: str, section: Rendered, manifest: Manifest, staging: Path) -> None:
    for path, text in section.files.items():
        (staging / path).parent.mkdir(parents=True, exist_ok=True)
        (staging / path).write_bytes(file_content(path, text))
        manifest["written"][path] = _checksum(staging / path)
    manifest["sections"][name] = section.listing()
    manifest["results"] |= section.results
    manifest["inputs"] |= section.inputs


def _add_scores(section: Rendered, scores: Store) -> None:
    for entry in filter(None, map(open_entry, section.entries)):
        scores.add_table(entry, shared_record(entry.record) if section.is_shared else None)


def _keep_only_what_is_shown(manifest: Manifest) -> None:
    """Everything is sorted too, so that the same report always has the same manifest."""
    sections = dict(sorted(manifest["sections"].items()))
    keys = {key for section in sections.values() for key in section["results"]}
    files = {path for section in sections.values() for path in section["files"]}
    manifest["sections"] = sections
    manifest["results"] = {key: result for key, result in sorted(manifest["results"].items()) if key in keys}
    manifest["written"] = {path: checksum for path, checksum in sorted(manifest["written"].items()) if path in files}


def _move_in(staging: Path, out: Path, earlier: Manifest, manifest: Manifest) -> None:
    """A file that pedb did not write, or that has been edited since, is never deleted."""

    def is_ours(path: str) -> bool:
        is_inside = (out / path).resolve().is_relative_to(out.resolve())
        return is_inside and (out / path).is_file() and _checksum(out / path) == earlier["written"].get(path)

    for path in manifest["written"]:
        if not (staging / path).exists():
            continue
        if (out / path).exists() and not is_ours(path):
            say(f"pedb did not write {out / path}, so that is now {(out / path).rename(unused_name(out / path))}")
        (out / path).parent.mkdir(parents=True, exist_ok=True)
        (staging / path).replace(out / path)
    (staging / MANIFEST).replace(out / MANIFEST)
    for path in filter(is_ours, earlier["written"].keys() - manifest["written"].keys()):
        (out / path).unlink()


def _checksum(file: Path) -> str:
    return sha256(file)[:16]
