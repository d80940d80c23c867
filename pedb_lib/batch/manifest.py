"""Write a report: its pages, their tables, figures and scores, and the manifest that lists them all."""

import json
import re
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pedb_lib import __version__
from pedb_lib.batch import html
from pedb_lib.batch.job import Job
from pedb_lib.display.shown import file_stem
from pedb_lib.files import atomically, digest
from pedb_lib.names import short_names
from pedb_lib.study import ledger
from pedb_lib.study.shelf import MANIFEST, MANIFEST_FORMAT, read_manifest
from pedb_lib.study.store import Store, default_store, open_entry
from pedb_lib.word_lists import built_in_lists


@contextmanager
def editing(out: Path) -> Iterator[dict[str, Any]]:
    """Yield the manifest, and save it afterwards. Several commands may write to one report."""
    with Store(default_store()).lock(f"report-{digest(str(out.resolve()))}"):
        manifest: dict[str, Any] = {"format": MANIFEST_FORMAT} | read_manifest(out)
        yield manifest
        shown = (key for section in manifest["sections"].values() for key in section["results"])
        manifest |= {"pedb": __version__, "results": {key: manifest["results"][key] for key in sorted(set(shown))}}
        manifest["sections"] = dict(sorted(manifest["sections"].items()))
        manifest["word_lists"] |= built_in_lists()
        write(out / MANIFEST, json.dumps(manifest, indent=1, ensure_ascii=False) + "\n")


def publish(job: Job, out: Path, name: str, made_with: str, navigation: str = "", *, miniature: bool = False) -> None:
    """Make the page NAME.html from a finished job, in place of that page's earlier files."""
    page, results = html.read_page(job.executed), {each["key"]: each for each in ledger.read(job.ledger, "result")}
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
        manifest["results"] |= _without_paths(results)
        behind = manifest["results"] if name == "index" and not results else results  # a front page rests on them all
        files[f"{name}.html"] = html.document(page, list(behind.values()), navigation, miniature=miniature)
        for path, text in files.items():
            write(out / path, text)
        forget(out, manifest, name, keep=files)
        inputs = {entry: value for each in ledger.read(job.ledger, "inputs") for entry, value in each.items()}
        manifest["inputs"] |= inputs
        section = {"title": page.title, "question": page.question, "made_with": made_with, "inputs": inputs}
        manifest["sections"][name] = section | {"files": sorted(files), "claims": page.claims, "results": list(results)}


def forget(out: Path, manifest: dict[str, Any], name: str, keep: Collection[str] = ()) -> None:
    """Take a page out of the manifest, and delete the files that it alone made."""
    earlier = manifest["sections"].pop(name, {"files": []})["files"]
    for path in set(earlier).difference(keep, *(section["files"] for section in manifest["sections"].values())):
        if (out / path).resolve().is_relative_to(out.resolve()):
            (out / path).unlink(missing_ok=True)


def _without_paths(results: dict[str, Any]) -> dict[str, Any]:
    """A report is shared, so it keeps only as much of an absolute path as tells it from the others."""
    paths = re.findall(r': "(/(?:[^"\\]|\\.)*)"', text := json.dumps(results))
    for path, short in short_names(paths).items():
        text = text.replace(f'"{path}"', f'"{short}"')
    return json.loads(text)


def _copy(entry: Path, target: Path) -> None:
    theirs, ours = open_entry(entry), open_entry(target)
    if theirs and not (ours and (ours.record["files"], ours.training) == (theirs.record["files"], theirs.training)):
        with atomically(target) as scratch:
            shutil.copytree(entry, scratch)
            shutil.rmtree(target, ignore_errors=True)


def write(path: Path, text: str) -> None:
    with atomically(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
