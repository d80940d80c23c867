"""What a notebook tells the command that executes it: every result that it asked for, its failures and its verdict.

The log is a file of JSON lines, each a kind of message and its content. Outside a job, nothing is written.
"""

import json
import os
from pathlib import Path
from typing import TypeVar

from pedb_lib.benchmarks.base import Benchmark
from pedb_lib.study.keys import Identity, key_of, versions_of
from pedb_lib.study.manifest import Result
from pedb_lib.study.runs import Run
from pedb_lib.study.store import Entry

VARIABLE = "PEDB_RESULT_LOG"

Content = TypeVar("Content")


def is_kept() -> bool:
    return VARIABLE in os.environ


def write(kind: str, content: object) -> None:
    if is_kept():
        with Path(os.environ[VARIABLE]).open("a", encoding="utf-8") as file:
            print(json.dumps([kind, content], default=str), file=file)


def read(log: Path, kind: str, _content: type[Content]) -> list[Content]:
    """The content of each message of that kind. The last argument only says what type it has."""
    if not log.is_file():
        return []
    messages = map(json.loads, log.read_text(encoding="utf-8").splitlines())
    return [content for its_kind, content in messages if its_kind == kind]


def write_result(identity: Identity, found: Entry | str, run: Run | None, on: Benchmark | str) -> None:
    """Log what the manifest will say of one result, and where its entry lies.

    `found` is its entry, or the reason why there is none. `on` is a benchmark, or a word for another kind of table.
    """
    if not is_kept():
        return
    result = Result(key=key_of(identity), benchmark=on if isinstance(on, str) else on.name)
    if run:
        _describe_run(result, run)
    if isinstance(on, Benchmark):
        result["options"] = {name: value for name, value in vars(on).items() if value is not None}
    if isinstance(found, str):
        result["reason"] = found
        result["versions"] = versions_of(identity)
    else:
        result["pedb"] = found.record["versions"]["pedb"]
        result["versions"] = versions_of(found.identity)
        result["is_outdated"] = found.is_outdated(identity)
        if isinstance(on, Benchmark):
            rows = found.rows()
            result["items"] = len(rows)
            result["metrics"] = {metric.name: round(metric(rows), 8) for metric in on.metrics}
        write("entry", found.path)
    write("result", result)


def _describe_run(result: Result, run: Run) -> None:
    settings: dict[str, object] = run.settings()
    if run.start_from:
        settings["start_from"] = run.start_from.settings()
    if settings.get("task") == "cda" and run.takes_objective:
        settings["objective"] = run.objective
    result["model"] = run.model
    result["method"] = run.method
    result["label"] = run.label
    result["seed"] = run.seed if "seed" in settings else None
    result["settings"] = {name: value for name, value in settings.items() if name not in ("method", "seed")}
