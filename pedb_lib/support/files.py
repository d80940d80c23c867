"""Fingerprints, atomic writes and the places where pedb keeps things."""

import hashlib
import itertools
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

CHECKPOINT = "state.safetensors"
os.umask(_UMASK := os.umask(0o022))  # it can be read only by setting it


def cache_folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pedb"
    return Path(os.environ.get("PEDB_CACHE") or default).expanduser()


def project_folder() -> Path:
    """The nearest folder, from the working directory up, that holds the notebooks and profiles."""
    here = Path.cwd()
    holders = (path for path in (here, *here.parents) if (path / "notebooks").is_dir() and (path / "params").is_dir())
    return next(holders, here)


def shipped(folder: str) -> Path:
    """pedb's own notebooks, params or reports: inside an installed package, or beside the library in a checkout."""
    library = Path(__file__).parents[1]
    return library / "project" / folder if (library / "project").is_dir() else library.parent / folder


def available(folder: str, pattern: str) -> dict[str, Path]:
    """Files by stem. The current project's take the place of pedb's own."""
    homes = (shipped(folder), project_folder() / folder)
    return dict(sorted({path.stem: path for home in homes for path in home.glob(pattern)}.items()))


def published_report() -> Path:
    """The project's own, or else pedb's."""
    own = project_folder() / "reports"
    return own if (own / "manifest.json").is_file() else shipped("reports")


def is_offline() -> bool:
    return os.environ.get("PEDB_OFFLINE", "").lower() not in ("", "0", "false", "no")


def digest(value: object) -> str:
    """A short, stable name for a JSON value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]


def sha256(path: Path) -> str:
    status = path.stat()
    return _sha256(path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(maxsize=4096)
def _sha256(path: Path, *_changed_when: int) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def files_under(path: Path) -> list[Path]:
    """The file itself, or a folder's visible files in a fixed order."""
    if path.is_file():
        return [path]
    found, seen = [], set()
    for folder, folders, names in os.walk(path, followlinks=True):
        is_new = os.path.realpath(folder) not in seen  # a link can lead back, or to what is there already
        seen.add(os.path.realpath(folder))
        folders[:] = sorted(name for name in folders if is_new and not name.startswith("."))
        found += [Path(folder, name) for name in names if is_new and not name.startswith(".")]
    return sorted(file for file in found if file.is_file())


def fingerprint(path: Path) -> str:
    """Names the content of a file or folder, wherever it lies."""
    return digest([(file.relative_to(path).as_posix(), sha256(file)) for file in files_under(path)])


def unused_name(path: Path) -> Path:
    """Where to keep what is at a path that something else needs."""
    names = (path.with_stem(f"{path.stem}-earlier-{number}") for number in itertools.count(1))
    return next(name for name in names if not name.exists())


@contextmanager
def atomically(target: Path) -> Iterator[Path]:
    """Yield a scratch path for a file or a new folder. It takes the target's name only once it is whole."""
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".partial-{uuid.uuid4().hex[:8]}-{target.name}")
    try:
        yield scratch
        for file in files_under(scratch):  # some libraries write files that only their owner can read
            file.chmod(0o666 & ~_UMASK)
        scratch.replace(target)
    finally:
        if scratch.is_dir():
            shutil.rmtree(scratch)
        scratch.unlink(missing_ok=True)
