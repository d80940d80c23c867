"""How `pedb run` and a notebook's study talk: a brief goes in, and a result_log of every result asked for comes out."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pedb_lib.benchmarks.base import Benchmark
from pedb_lib.cda.word_lists import built_in_lists
from pedb_lib.study.runs import Run
from pedb_lib.study.scores import DIVERGED, NOT_STORED
from pedb_lib.study.shelf import lineage, versions_of
from pedb_lib.study.store import Entry, Identity
from pedb_lib.support.files import digest

BRIEF_VARIABLE = "PEDB_STUDY"
LEDGER_VARIABLE = "PEDB_LEDGER"


@dataclass(frozen=True)
class Brief:
    revisions: dict[str, str] = field(default_factory=dict)
    paths: dict[str, str] = field(default_factory=dict)
    reports: list[str] = field(default_factory=list)  # those whose scores count as done
    read_only: bool = False
    is_plan: bool = False  # a dry run
    threads: int | None = None  # that each of its jobs would have
    report: str | None = None  # the one that is being made, for its front page


def read_brief() -> Brief | None:
    """None outside a job."""
    return Brief(**json.loads(os.environ[BRIEF_VARIABLE])) if BRIEF_VARIABLE in os.environ else None


def is_kept() -> bool:
    return LEDGER_VARIABLE in os.environ


def write(kind: str, content: Any) -> None:
    if is_kept():
        with Path(os.environ[LEDGER_VARIABLE]).open("a", encoding="utf-8") as file:
            print(json.dumps([kind, content], default=str), file=file)


def read(result_log: Path, kind: str) -> list[Any]:
    lines = map(json.loads, result_log.read_text(encoding="utf-8").splitlines()) if result_log.is_file() else ()
    return [content for its_kind, content in lines if its_kind == kind]


def write_result(identity: Identity, answer: Entry | str, run: Run | None, on: Benchmark | str) -> None:
    """What the manifest will say of one result. `on` is a benchmark, or a word for another kind of table."""
    if not is_kept():
        return
    result: dict[str, Any] = {"key": digest(identity), "benchmark": on if isinstance(on, str) else on.name}
    if run:
        settings = run.settings() | ({"start_from": run.start_from.settings()} if run.start_from else {})
        settings |= {"objective": run.objective} if settings.get("task") == "cda" and run.takes_objective else {}
        result |= {"model": run.model, "method": settings.pop("method"), "label": run.label}
        result |= {"seed": settings.pop("seed", None), "settings": settings}
    if isinstance(on, Benchmark):
        result["options"] = {name: value for name, value in vars(on).items() if value is not None}
    if isinstance(answer, str):
        result["reason"] = answer
        result |= {"lineage": lineage(identity, built_in_lists())} if answer != NOT_STORED else {}
        result |= {"diverged": identity["run"]} if answer == DIVERGED else {}
    else:
        versions = versions_of(answer.record["identity"])
        result |= {"key": answer.path.name, "entry": answer.path, "pedb": answer.record["versions"]["pedb"]}
        result |= {"versions": versions, "is_outdated": versions != versions_of(identity)}
        if isinstance(on, Benchmark):
            rows = answer.rows()
            result |= {"items": len(rows), "metrics": {metric.name: round(metric(rows), 8) for metric in on.metrics}}
    write("result", result)
