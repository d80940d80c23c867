"""Results on disk, keyed by everything that changes them. No torch.

An entry is a folder, `<kind>/<key>/`, that appears whole or not at all. Its `record.json` says what it is, how it
was made, and the checksum of every other file in it.
"""

import json
import os
import platform
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from filelock import FileLock, Timeout

from pedb_lib import __version__
from pedb_lib.errors import PedbError
from pedb_lib.support.files import atomically, digest, files_under, project_folder, sha256
from pedb_lib.support.machine import cores, peak_memory_mb
from pedb_lib.support.progress import say

FORMAT = 1
RECORD = "record.json"
ROWS = "rows.parquet"

Identity = dict[str, Any]
Builder = Callable[[Path], dict[str, Any]]  # fills a folder, and returns a summary of what it did


class Entry(NamedTuple):
    path: Path
    record: dict[str, Any]

    @property
    def training(self) -> str | None:
        """Names the weights that the entry holds or was made with. None in what was stored before pedb 0.2."""
        return self.record.get("training")

    def rows(self) -> pd.DataFrame:
        rows = pd.read_parquet(self.path / ROWS)
        rows.attrs = self.record["summary"]
        return rows


def default_store() -> Path:
    return Path(os.environ.get("PEDB_STORE") or project_folder() / "runs" / "store").expanduser().resolve()


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root

    def find(self, kind: str, identity: Identity) -> Entry | None:
        return open_entry(self.root / kind / digest(identity))

    def holds(self, entry: Entry) -> bool:
        return self.root in entry.path.parents

    def records(self, kind: str) -> Iterator[Entry]:
        """Every entry of that kind, without a look at its checksums."""
        for file in sorted(self.root.glob(f"{kind}/[!.]*/{RECORD}")):
            with suppress(OSError, ValueError):
                yield Entry(file.parent, json.loads(file.read_text(encoding="utf-8")))

    def ensure(self, kind: str, identity: Identity, build: Builder, weights: Entry | None = None) -> Entry:
        """The entry, built first if no process has. One that was made with other `weights` than these is set aside."""
        path = self.root / kind / digest(identity)

        def usable() -> Entry | None:
            entry = open_entry(path)
            return entry if entry and (not weights or entry.training == weights.training) else None

        if entry := usable():
            return entry
        with self.lock(path.name):
            if entry := usable():
                return entry
            # Under the lock, these can only be what a killed process left.
            for leftover in path.parent.glob(f".partial-*-{path.name}"):
                shutil.rmtree(leftover)
            with atomically(path) as folder:
                folder.mkdir()
                started = time.perf_counter()
                record = {"format": FORMAT, "identity": identity, "summary": build(folder)}
                record["files"] = {file.relative_to(folder).as_posix(): sha256(file) for file in files_under(folder)}
                record["training"] = digest(record["files"]) if kind == "weights" else weights and weights.training
                record |= {"seconds": round(time.perf_counter() - started, 2), **_circumstances()}
                (folder / RECORD).write_text(text := json.dumps(record, indent=1), encoding="utf-8")
                if path.is_dir():
                    path.rename(path.with_name(f".replaced-{time.time_ns()}-{path.name}"))
            shutil.rmtree(self.checkpoints(identity), ignore_errors=True)
        return Entry(path, json.loads(text))

    def ensure_table(
        self, identity: Identity, compute: Callable[[], pd.DataFrame], weights: Entry | None = None
    ) -> Entry:
        def build(folder: Path) -> dict[str, Any]:
            rows = compute()
            summary, rows.attrs = rows.attrs, {}
            rows.to_parquet(folder / ROWS, index=False, compression="zstd")
            return summary

        return self.ensure("tables", identity, build, weights)

    def checkpoints(self, identity: Identity) -> Path:
        """The folder in which a build may keep its progress. It is removed when the entry is whole."""
        return self.root / "checkpoints" / digest(identity)

    def note(self, subject: object, text: str | None) -> None:
        """Remember why a result is absent, so that a report can say so; or, with None, forget it."""
        note = self.root / "notes" / digest(subject)
        if text is None:
            note.unlink(missing_ok=True)
        else:
            with atomically(note) as scratch:
                scratch.write_text(text, encoding="utf-8")

    def noted(self, subject: object) -> str | None:
        note = self.root / "notes" / digest(subject)
        return note.read_text(encoding="utf-8") if note.is_file() else None

    def lock(self, key: str) -> Any:
        (self.root / "locks").mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.root / "locks" / key)
        try:
            return lock.acquire(timeout=0)
        except Timeout:
            say("  waiting for another process that is computing the same result")
            return lock.acquire()


def open_entry(path: Path) -> Entry | None:
    """None if there is none, or if it fails its checksums."""
    if not path.is_dir():
        return None
    with suppress(OSError, ValueError, KeyError, TypeError):
        record = json.loads((path / RECORD).read_text(encoding="utf-8"))
        if record["format"] > FORMAT:
            raise PedbError(f"{path} was stored by a later pedb, in format {record['format']}. Upgrade to read it.")
        if all(sha256(path / name) == checksum for name, checksum in record["files"].items()):
            return Entry(path, record)
    say(f"Not used: the stored result {path} is damaged.")
    return None


def _circumstances() -> dict[str, Any]:
    torch = sys.modules.get("torch")
    gpu = torch.cuda.get_device_name() if torch and torch.cuda.is_available() else None
    hardware = {"system": platform.system(), "processor": platform.machine(), "cores": os.cpu_count(), "gpu": gpu}
    return {
        "process_peak_memory_mb": peak_memory_mb(),
        "hardware": hardware | {"threads": cores()},
        "versions": _versions(),
    }


@cache
def _versions() -> dict[str, str]:
    packages = ("torch", "transformers", "adapters", "peft", "sentence-transformers")
    return {"python": platform.python_version(), "pedb": __version__, **{name: version(name) for name in packages}}
