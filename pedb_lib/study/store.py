"""Results on disk, keyed by everything that changes them. No torch.

An entry is a folder, `<kind>/<key>/`, that appears whole or not at all. Its `record.json` says what it is, how it
was made, and the checksum of every other file in it.
"""

import json
import os
import platform
import resource
import shutil
import sys
import time
from collections.abc import Callable, Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from pedb_lib.errors import PedbError
from pedb_lib.files import atomically, digest, files_under, project_folder, sha256
from pedb_lib.progress import say

FORMAT = 1
RECORD = "record.json"
SETTINGS_VARIABLE = "PEDB_STUDY"  # how the batch runner hands its settings to a notebook's Study()
FAILURES_VARIABLE = "PEDB_FAILURES"  # a file for failures that need not stop a job's notebook

Identity = dict[str, Any]
Builder = Callable[[Path], dict[str, Any]]  # fills a folder, and returns a summary of what it did


def default_store() -> Path:
    return Path(os.environ.get("PEDB_STORE") or project_folder() / "runs" / "store").expanduser().resolve()


class Store:
    def __init__(self, root: Path, fallbacks: Sequence[Path] = ()) -> None:
        """Writes go to `root`. The fallbacks are other stores, which are only read."""
        self.root = root
        self.fallbacks = list(fallbacks)

    def find(self, kind: str, identity: Identity) -> Path | None:
        for root in (self.root, *self.fallbacks):
            entry = root / kind / digest(identity)
            if entry.is_dir():
                if _is_whole(entry):
                    return entry
                say(f"Not used: the stored result {entry} is damaged.")
        return None

    def ensure(self, kind: str, identity: Identity, build: Builder) -> Path:
        """The entry, built first if no process has built it yet."""
        if entry := self.find(kind, identity):
            return entry
        entry = self.root / kind / digest(identity)
        with self._lock(entry.name):
            if entry.is_dir() and _is_whole(entry):
                return entry
            # Under the lock, these can only be what a killed process left.
            for leftover in entry.parent.glob(f".partial-*-{entry.name}"):
                shutil.rmtree(leftover)
            with atomically(entry) as folder:
                folder.mkdir()
                started = time.perf_counter()
                summary = build(folder)
                record = {
                    "format": FORMAT,
                    "identity": identity,
                    "summary": summary,
                    "files": {file.relative_to(folder).as_posix(): sha256(file) for file in files_under(folder)},
                    "seconds": round(time.perf_counter() - started, 2),
                    **_circumstances(),
                }
                (folder / RECORD).write_text(json.dumps(record, indent=1), encoding="utf-8")
                if entry.is_dir():
                    entry.rename(entry.with_name(f".damaged-{time.time_ns()}-{entry.name}"))
            shutil.rmtree(self.checkpoints(identity), ignore_errors=True)
        return entry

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
        notes = (root / "notes" / digest(subject) for root in (self.root, *self.fallbacks))
        return next((note.read_text(encoding="utf-8") for note in notes if note.is_file()), None)

    def _lock(self, key: str) -> Any:
        (self.root / "locks").mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.root / "locks" / key)
        try:
            return lock.acquire(timeout=0)
        except Timeout:
            say("  waiting for another process that is computing the same result")
            return lock.acquire()


def read_record(entry: Path) -> dict[str, Any]:
    record = json.loads((entry / RECORD).read_text(encoding="utf-8"))
    if record["format"] > FORMAT:
        raise PedbError(f"{entry} was stored by a later pedb, in format {record['format']}. Upgrade to read it.")
    return record


def copy_entry(entry: Path, root: Path) -> None:
    target = root / entry.parent.name / entry.name
    if target.is_dir():
        if _is_whole(target):
            return
        shutil.rmtree(target, ignore_errors=True)
    try:
        with atomically(target) as scratch:
            shutil.copytree(entry, scratch)
    except OSError:
        if not _is_whole(target):  # or else another job has just copied it
            raise


def _is_whole(entry: Path) -> bool:
    try:
        return all(sha256(entry / name) == checksum for name, checksum in read_record(entry)["files"].items())
    except (OSError, ValueError, KeyError, TypeError):
        return False


def peak_memory_mb() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10)


def _circumstances() -> dict[str, Any]:
    torch = sys.modules.get("torch")
    gpu = torch.cuda.get_device_name() if torch and torch.cuda.is_available() else None
    return {
        "process_peak_memory_mb": peak_memory_mb(),
        "hardware": {"system": platform.system(), "processor": platform.machine(), "cores": os.cpu_count(), "gpu": gpu},
        "versions": _versions(),
    }


@cache
def _versions() -> dict[str, str]:
    packages = ("pedb", "torch", "transformers", "adapters", "sentence-transformers")
    return {"python": platform.python_version(), **{name: version(name) for name in packages}}
