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

CHECKPOINT = "state.safetensors"  # the file from which an interrupted training resumes

_UMASK = os.umask(0o022)  # it can be read only by setting it, so the next line puts it back
os.umask(_UMASK)


def cache_folder() -> Path:
    """Return the folder for downloads and parsed corpora: PEDB_CACHE, or else `pedb` in the user's cache folder."""
    users_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("PEDB_CACHE") or users_cache / "pedb").expanduser()


def project_folder() -> Path:
    """Return the nearest folder, from the working directory up, that holds `notebooks` and `params`.

    If there is none, the project is the working directory.
    """
    here = Path.cwd()
    for folder in (here, *here.parents):
        if (folder / "notebooks").is_dir() and (folder / "params").is_dir():
            return folder
    return here


def shipped(folder: str) -> Path:
    """Return pedb's own "notebooks", "params" or "reports" folder.

    It is inside the package when pedb is installed, and beside the library in a checkout.
    """
    library = Path(__file__).parents[1]
    installed = library / "project"
    return (installed if installed.is_dir() else library.parent) / folder


def available(folder: str, pattern: str) -> dict[str, Path]:
    """Return the files of a folder such as "params" that match a glob pattern, by stem and in order.

    Both pedb's own folder and the current project's are searched. The project's file wins if both have a stem.
    """
    homes = (shipped(folder), project_folder() / folder)
    by_stem = {path.stem: path for home in homes for path in home.glob(pattern)}
    return dict(sorted(by_stem.items()))


def published_report() -> Path:
    """Return the folder of the project's own published report, or of pedb's if the project has none."""
    own = project_folder() / "reports"
    return own if (own / "manifest.json").is_file() else shipped("reports")


def is_offline() -> bool:
    """Return whether PEDB_OFFLINE has turned downloads off."""
    return os.environ.get("PEDB_OFFLINE", "").lower() not in ("", "0", "false", "no")


def digest(value: object) -> str:
    """Return a stable hash, of 24 hexadecimal digits, of a value that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]


def sha256(path: Path) -> str:
    """Return a file's SHA-256 checksum. The file is read again only when its size or its times have changed."""
    status = path.stat()
    return _sha256(path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(maxsize=4096)
def _sha256(path: Path, *_cache_key: int) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def files_under(path: Path) -> list[Path]:
    """Return the file itself, or all of a folder's files that are not hidden, sorted. Links are followed."""
    if path.is_file():
        return [path]
    found = []
    seen = set()
    for folder, subfolders, names in os.walk(path, followlinks=True):
        real_folder = os.path.realpath(folder)
        if real_folder in seen:  # a link can lead back, or to what is there already
            subfolders.clear()
            continue
        seen.add(real_folder)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        found += [Path(folder, name) for name in names if not name.startswith(".")]
    return sorted(file for file in found if file.is_file())


def fingerprint(path: Path) -> str:
    """Return a digest of the content of a file or folder, which is the same wherever it lies."""
    return digest([(file.relative_to(path).as_posix(), sha256(file)) for file in files_under(path)])


def unused_name(path: Path) -> Path:
    """Return a free path beside this one, such as "report-earlier-1", to which its content can be moved aside."""
    names = (path.with_stem(f"{path.stem}-earlier-{number}") for number in itertools.count(1))
    return next(name for name in names if not name.exists())


@contextmanager
def atomically(target: Path) -> Iterator[Path]:
    """Yield a scratch path at which to write a file or a new folder.

    It is renamed to `target` when the block ends, and deleted if the block fails, so `target` is never half-written.
    If the block leaves nothing at the scratch path, `target` stays as it is.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".partial-{uuid.uuid4().hex[:8]}-{target.name}")
    try:
        yield scratch
        for file in files_under(scratch):  # some libraries write files that only their owner can read
            file.chmod(0o666 & ~_UMASK)
        if scratch.exists():
            scratch.replace(target)
    finally:
        if scratch.is_dir():
            shutil.rmtree(scratch)
        scratch.unlink(missing_ok=True)
