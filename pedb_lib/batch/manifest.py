"""Write a report: its pages, their tables, figures and scores, and the manifest that lists them all."""

import json
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pedb_lib import __version__
from pedb_lib.batch import html
from pedb_lib.batch.job import Job
from pedb_lib.cda.word_lists import built_in_lists
from pedb_lib.display.shown import file_stem
from pedb_lib.errors import PedbError
from pedb_lib.study import result_log
from pedb_lib.study.shelf import MANIFEST, MANIFEST_FORMAT, read_manifest
from pedb_lib.study.store import Store, default_store, open_entry
from pedb_lib.support.files import atomically, digest, sha256, unused_name
from pedb_lib.support.names import without_paths
from pedb_lib.support.progress import say

PARTS = ("index.html", "tables", "figures", "excerpts", "scores")


def check_folder(out: Path) -> None:
    """A report may go where nothing is in its way, or where there is an earlier one."""
    in_the_way = [path.name for path in (*(out / name for name in PARTS), *out.glob("[0-9]*_*.html")) if path.exists()]
    if in_the_way and not _is_report(out):
        raise PedbError(
            f"{out} already has {', '.join(in_the_way)}, and is not a report of pedb's. Give another --out."
        )


def check_holds_only(out: Path, name: str) -> None:
    """Files that are written without a page must not end up beside another report's."""
    check_folder(out)
    if read_manifest(out)["sections"].keys() - {name}:
        raise PedbError(f"{out} holds another report. Give another folder.")


def _is_report(out: Path) -> bool:
    has_pages = (b"<footer>Made by pedb" in page.read_bytes() for page in out.glob("*.html"))
    return "format" in read_manifest(out) or any(out.glob("scores/tables/*/record.json")) or any(has_pages)


@contextmanager
def editing(out: Path) -> Iterator[dict[str, Any]]:
    """Yield the manifest, and save it afterwards. Several commands may write to one report."""
    with Store(default_store()).lock(f"report-{digest(str(out.resolve()))}"):
        manifest: dict[str, Any] = {"format": MANIFEST_FORMAT} | read_manifest(out)
        if "written" not in manifest:  # a report from before manifests listed what pedb wrote
            patterns = ("*.html", "tables/*.*", "figures/*.*", "excerpts/*.*") if _is_report(out) else ()
            earlier = (file for pattern in patterns for file in out.glob(pattern))
            manifest["written"] = {file.relative_to(out).as_posix(): sha256(file)[:16] for file in earlier}
        yield manifest
        shown = (key for section in manifest["sections"].values() for key in section["results"])
        manifest |= {"pedb": __version__, "results": {key: manifest["results"][key] for key in sorted(set(shown))}}
        manifest["sections"] = dict(sorted(manifest["sections"].items()))
        manifest["word_lists"] |= built_in_lists()
        manifest["written"] = dict(sorted(manifest["written"].items()))
        with atomically(out / MANIFEST) as scratch:
            scratch.write_text(json.dumps(manifest, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def publish(
    job: Job,
    out: Path,
    name: str,
    made_with: str,
    navigation: html.Navigation | None = None,
) -> None:
    """Make the page NAME.html from a finished job, in place of that page's earlier files."""
    page, results = (
        html.read_page(job.executed),
        {each["key"]: each for each in result_log.read(job.result_log, "result")},
    )
    page.title, scores = page.title or name, Store(out / "scores")
    files = page.files
    if name != "index":
        files |= {f"excerpts/{name}-{file_stem(tag)}.html": text for tag, text in page.excerpts.items()}
    with editing(out) as manifest:
        for key, result in results.items():
            if "entry" in result:
                _copy(Path(result.pop("entry")), scores.root / "tables" / key)
            if (run := result.pop("diverged", None)) and not scores.noted(run):
                scores.note(run, Store(default_store()).noted(run) or "Training diverged.")
        manifest["results"] |= json.loads(without_paths(json.dumps(results)))
        behind = manifest["results"] if name == "index" and not results else results  # a front page rests on them all
        files[f"{name}.html"] = html.document(page, list(behind.values()), navigation)
        for path, text in files.items():
            write(out, manifest, path, text)
        forget(out, manifest, name, keep=files)
        inputs = {entry: value for each in result_log.read(job.result_log, "inputs") for entry, value in each.items()}
        manifest["inputs"] |= inputs
        section = {"title": page.title, "question": page.question, "made_with": made_with, "inputs": inputs}
        manifest["sections"][name] = section | {"files": sorted(files), "claims": page.claims, "results": list(results)}


def write_files(out: Path, name: str, files: dict[str, str]) -> None:
    """Tables and figures without a page, in place of the earlier ones of that name."""
    check_holds_only(out, name)
    with editing(out) as manifest:
        for path, text in files.items():
            write(out, manifest, path, text)
        forget(out, manifest, name, keep=files)
        manifest["sections"][name] = {
            "title": name,
            "question": "",
            "files": sorted(files),
            "claims": [],
            "results": [],
        }


def forget(out: Path, manifest: dict[str, Any], name: str, keep: Collection[str] = ()) -> None:
    """Take a page out of the manifest, and delete the files that it alone made."""
    earlier = manifest["sections"].pop(name, {"files": []})["files"]
    for path in set(earlier).difference(keep, *(section["files"] for section in manifest["sections"].values())):
        if (out / path).resolve().is_relative_to(out.resolve()) and _is_ours(out, manifest, path):
            (out / path).unlink()
            del manifest["written"][path]


def _copy(entry: Path, target: Path) -> None:
    theirs, ours = open_entry(entry), open_entry(target)
    parts = ("files", "training", "summary")  # a training that is repeated exactly differs in its seconds alone
    if theirs and not (ours and all(ours.record.get(part) == theirs.record.get(part) for part in parts)):
        with atomically(target) as scratch:
            shutil.copytree(entry, scratch)
            shutil.rmtree(target, ignore_errors=True)


def _is_ours(out: Path, manifest: dict[str, Any], path: str) -> bool:
    return (out / path).is_file() and sha256(out / path)[:16] == manifest["written"].get(path)


def write(out: Path, manifest: dict[str, Any], path: str, text: str) -> None:
    """A file in that place that pedb did not write, or that has been edited since, is kept under another name."""
    if (out / path).exists() and not _is_ours(out, manifest, path):
        say(f"pedb did not write {out / path}, so that is now {(out / path).rename(unused_name(out / path))}")
    with atomically(out / path) as scratch:
        scratch.write_text(text, encoding="utf-8")
    manifest["written"][path] = sha256(out / path)[:16]
