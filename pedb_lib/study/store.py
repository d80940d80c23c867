"""Results on disk. No torch.

An entry is a folder, `<kind>/<key>/`, that appears whole or not at all. Its kind is "tables" or "weights". Its
`record.json` says what it is, how it was made, and the checksum of every other file in it.
"""

import json
import os
import platform
import shutil
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple, NotRequired, TypedDict

import pandas as pd
from filelock import FileLock, Timeout

from pedb_lib import __version__
from pedb_lib.errors import ChangedError, PedbError
from pedb_lib.study.keys import Identity, key_of, versions_of
from pedb_lib.study.migration import upgrade_identity
from pedb_lib.support.files import atomically, digest, files_under, project_folder, sha256
from pedb_lib.support.machine import cores, peak_memory_mb
from pedb_lib.support.packages import installed_version
from pedb_lib.support.progress import say

FORMAT = 2
RECORD = "record.json"
ROWS = "rows.parquet"
UNREADABLE = (OSError, ValueError, KeyError, TypeError)  # what a damaged record raises

Builder = Callable[[Path], Mapping[str, object]]  # fills a folder, and returns a summary of what it did


class Record(TypedDict):
    """The content of `record.json`."""

    format: int
    identity: Identity
    summary: dict[str, object]
    files: dict[str, str]  # each one's SHA-256
    training: NotRequired[str | None]
    seconds: float
    process_peak_memory_mb: int
    hardware: dict[str, object]
    versions: dict[str, str]  # of Python, pedb and other packages


class Entry(NamedTuple):
    """A stored result: its folder, and its record."""

    path: Path
    record: Record

    @property
    def identity(self) -> Identity:
        return self.record["identity"]

    @property
    def training(self) -> str | None:
        """A digest of the weights that the entry holds or was made with, if its record has one."""
        return self.record.get("training")

    def is_current(self, identity: Identity) -> bool:
        """Whether it is the result that would be computed for this identity here and now. If not, it is stale."""
        return digest(self.identity) == digest(identity)

    def is_outdated(self, identity: Identity) -> bool:
        """Whether it is stale because the code has changed, and not only because another machine loaded the model."""
        return versions_of(self.identity) != versions_of(identity)

    def rows(self) -> pd.DataFrame:
        """A table's rows, with its summary in `attrs`."""
        rows = pd.read_parquet(self.path / ROWS)
        if sha256(self.path / ROWS) != self.record["files"][ROWS]:
            cause = "Two versions of one benchmark or method were scored at once, and share a place"
            raise ChangedError(f"The result in {self.path} was replaced while it was in use. {cause}.")
        rows.attrs = self.record["summary"]
        return rows


def default_store() -> Path:
    """The folder that PEDB_STORE names, or else the project's `runs/store`."""
    folder = os.environ.get("PEDB_STORE") or project_folder() / "runs" / "store"
    return Path(folder).expanduser().resolve()


class Store:
    """The entries under one folder. Any number of processes may share it."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._under_earlier_keys = cache(self._index_earlier_keys)

    def find(self, kind: str, identity: Identity, *, accept_stale: bool = False) -> Entry | None:
        """The current entry for this identity. With `accept_stale`, another version's will do in its place."""
        stale = None
        for path in self._places(kind, identity):
            entry = open_entry(path)
            if entry and entry.is_current(identity):
                return entry
            stale = stale or entry
        return stale if accept_stale else None

    def peek(self, kind: str, identity: Identity) -> Entry | None:
        """The current entry, without a look at its checksums, which takes long for weights."""
        for path in self._places(kind, identity):
            with suppress(*UNREADABLE):
                entry = _read_entry(path)
                if entry.is_current(identity):
                    return entry
        return None

    def entries(self, kind: str) -> list[Entry]:
        """Every entry of that kind, the oldest first, without a look at its checksums."""
        dated = []
        for path in self.root.glob(f"{kind}/[!.]*"):
            with suppress(*UNREADABLE, PedbError):
                dated.append((path.stat().st_mtime, _read_entry(path)))
        return [entry for _, entry in sorted(dated)]

    def holds(self, entry: Entry) -> bool:
        return self.root in entry.path.parents

    def _places(self, kind: str, identity: Identity) -> Iterator[Path]:
        key = key_of(identity)
        yield self.root / kind / key
        yield from self._under_earlier_keys(kind)[key]

    def _index_earlier_keys(self, kind: str) -> dict[str, list[Path]]:
        """The folders of format 1, by today's key. The latest release's come first."""
        entries = sorted(self.entries(kind), key=lambda entry: entry.record["versions"]["pedb"])
        folders = defaultdict(list)
        for entry in reversed(entries):
            key = key_of(entry.identity)
            if entry.path.name != key:
                folders[key].append(entry.path)
        return folders

    def ensure(self, kind: str, identity: Identity, build: Builder, weights: Entry | None = None) -> Entry:
        """The current entry, built first if no process has built it.

        One that is stale or damaged, or that was made with other `weights` than these, is set aside.
        """

        def usable() -> Entry | None:
            entry = self.find(kind, identity)
            is_of_other_weights = entry and weights and entry.training != weights.training
            return None if is_of_other_weights else entry

        if entry := usable():
            return entry
        with self.lock(key_of(identity)):
            return usable() or self._build(kind, identity, build, weights)

    def _build(self, kind: str, identity: Identity, build: Builder, weights: Entry | None) -> Entry:
        path = self.root / kind / key_of(identity)
        # Under the lock, these can only be what a killed process left.
        for leftover in path.parent.glob(f".partial-*-{path.name}"):
            shutil.rmtree(leftover)
        with atomically(path) as folder:
            folder.mkdir()
            started = time.perf_counter()
            summary = build(folder)
            files = {file.relative_to(folder).as_posix(): sha256(file) for file in files_under(folder)}
            training = weights.training if weights else None
            record = Record(
                format=FORMAT,
                identity=identity,
                summary=dict(summary),
                files=files,
                training=digest(files) if kind == "weights" else training,
                seconds=round(time.perf_counter() - started, 2),
                process_peak_memory_mb=peak_memory_mb(),
                hardware=_hardware(),
                versions=_package_versions(),
            )
            (folder / RECORD).write_text(json.dumps(record, indent=1), encoding="utf-8")
            _set_aside(path)
        shutil.rmtree(self.checkpoints(identity), ignore_errors=True)
        return _read_entry(path)

    def ensure_table(
        self, identity: Identity, compute: Callable[[], pd.DataFrame], weights: Entry | None = None
    ) -> Entry:
        """`ensure` for a data frame. Its `attrs` become the entry's summary."""

        def build(folder: Path) -> Mapping[str, object]:
            rows = compute()
            summary = rows.attrs
            rows.attrs = {}
            rows.to_parquet(folder / ROWS, index=False, compression="zstd")
            return summary

        return self.ensure("tables", identity, build, weights)

    def add_table(self, entry: Entry, record: Record | None = None) -> None:
        """Copy in a table, with its own record or with this one. Whatever else was under its key is set aside."""
        path = self.root / "tables" / key_of(entry.identity)
        present = open_entry(path)
        if present and present.record == (record or entry.record):
            return
        with atomically(path) as copy:
            shutil.copytree(entry.path, copy)
            if record:
                (copy / RECORD).write_text(json.dumps(record, indent=1), encoding="utf-8")
            if present and present.record["files"] == entry.record["files"]:  # the same rows again
                shutil.rmtree(path)
            _set_aside(path)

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
        """What `note` remembers about a run's identity or a data set's name."""
        note = self.root / "notes" / digest(subject)
        return note.read_text(encoding="utf-8") if note.is_file() else None

    def lock(self, key: str) -> AbstractContextManager[object]:
        """Wait until no other process works on this key."""
        (self.root / "locks").mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.root / "locks" / key)
        try:
            return lock.acquire(timeout=0)
        except Timeout:
            say("  waiting for another process that is computing the same result")
            return lock.acquire()


def open_entry(path: Path) -> Entry | None:
    """The entry in that folder. None if there is none, or if it fails its checksums."""
    if not path.is_dir():
        return None
    with suppress(*UNREADABLE):
        entry = _read_entry(path)
        if all(sha256(path / name) == checksum for name, checksum in entry.record["files"].items()):
            return entry
    say(f"Not used: the stored result {path} is damaged.")
    return None


def _read_entry(path: Path) -> Entry:
    record: Record = json.loads((path / RECORD).read_text(encoding="utf-8"))
    if record["format"] > FORMAT:
        raise PedbError(f"{path} was stored by a later pedb, in format {record['format']}. Upgrade to read it.")
    if record["format"] == 1:
        record["identity"] = upgrade_identity(record["identity"])
    return Entry(path, record)


def _set_aside(path: Path) -> None:
    if path.is_dir():
        path.rename(path.with_name(f".replaced-{time.time_ns()}-{path.name}"))


def _hardware() -> dict[str, object]:
    torch = sys.modules.get("torch")
    has_gpu = torch and torch.cuda.is_available()
    return {
        "system": platform.system(),
        "processor": platform.machine(),
        "cores": os.cpu_count(),
        "gpu": torch.cuda.get_device_name() if torch and has_gpu else None,
        "threads": cores(),
    }


@cache
def _package_versions() -> dict[str, str]:
    packages = ("torch", "transformers", "adapters", "peft", "sentence-transformers")
    versions = {"python": platform.python_version(), "pedb": __version__}
    for name in packages:
        versions[name] = installed_version(name) or "not installed"
    return versions
