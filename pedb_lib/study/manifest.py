"""A report's `manifest.json`, which lists its pages and every result behind them. No torch."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import NotRequired, TypedDict

from pedb_lib.errors import PedbError
from pedb_lib.support.wording import listed

MANIFEST = "manifest.json"
FORMAT = 2  # in 1, a result's key covered the versions of the code


class Result(TypedDict):
    """One stored table that a page asked for, or the reason why there is none."""

    key: str
    benchmark: str  # its name; or "training" or "counts", for another kind of table
    model: NotRequired[str]
    method: NotRequired[str]
    label: NotRequired[str]
    seed: NotRequired[int | None]
    settings: NotRequired[dict[str, object]]  # of the run
    options: NotRequired[dict[str, object]]  # of the benchmark
    versions: NotRequired[dict[str, object]]  # of the code that made it
    reason: NotRequired[str]
    lineage: NotRequired[str]  # in format 1, the key that a result with a reason has today
    pedb: NotRequired[str]  # the release that made it
    is_outdated: NotRequired[bool]
    items: NotRequired[int]
    metrics: NotRequired[dict[str, float]]


class Section(TypedDict):
    """One page."""

    title: str  # in HTML, like the question
    question: str
    made_with: str  # a digest of its parameters and code
    inputs: dict[str, str]
    files: list[str]
    claims: list[dict[str, object]]
    results: list[str]  # their keys


class Manifest(TypedDict):
    format: int  # 0 where there is no report
    pedb: str
    title: str
    about: str
    subject: str  # of an audit or a comparison: a digest of its model's name
    revisions: dict[str, str]
    inputs: dict[str, str]  # the fingerprints of models and users' files, by "KIND NAME"
    sections: dict[str, Section]
    results: dict[str, Result]
    written: dict[str, str]  # the start of each file's SHA-256, by which to tell that somebody has edited it


def read_manifest(report: Path) -> Manifest:
    """The manifest in a report's folder. It is empty where there is none."""
    manifest = Manifest(
        format=0, pedb="", title="", about="", subject="", revisions={}, inputs={}, sections={}, results={}, written={}
    )
    file = report / MANIFEST
    if not file.exists():
        return manifest
    try:
        saved = json.loads(file.read_text(encoding="utf-8"))
        is_later = saved["format"] > FORMAT
    except (ValueError, TypeError, KeyError):
        raise PedbError(f"{file} is damaged, or not pedb's. Move it away, and render again.") from None
    if is_later:
        raise PedbError(f"{report} was made by a later pedb, in format {saved['format']}. Upgrade to read it.")
    manifest.update(saved)
    return manifest


def made_by(results: Iterable[Result]) -> str:
    """The releases of pedb that computed these results, as in "0.1.0, 0.2.0 and 0.3.0"."""
    return listed(sorted({result["pedb"] for result in results if "pedb" in result}))


def credit(manifest: Manifest) -> str:
    """The sentence that goes with results from the published report."""
    return f"These are the published results, which pedb {made_by(manifest['results'].values())} computed."
