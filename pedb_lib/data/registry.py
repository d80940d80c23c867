"""The data sets by name: where each comes from, its licence, and how to tell that a copy is whole."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from ruamel.yaml import YAML

from pedb_lib.errors import check_choice
from pedb_lib.support.files import digest, sha256
from pedb_lib.support.spec import Spec


class DataFile(NamedTuple):
    """One file of a data set. `suffix` is empty when the data set is that file, else "/its/name"."""

    suffix: str
    sha256: str | None = None
    lines: int | None = None

    def fault(self, path: Path) -> str | None:
        """Why this copy cannot be used, if it cannot."""
        if not path.is_file():
            return "missing"
        if self.sha256:
            return None if sha256(path) == self.sha256 else "corrupt (wrong checksum)"
        if self.lines:
            lines = path.read_bytes().splitlines()
            if len(lines) != self.lines:
                return f"corrupt ({len(lines):,} lines, not {self.lines:,})"
            return None if lines[-1].rstrip().endswith(b"}") else "corrupt (the last line is cut short)"
        import pyarrow.parquet

        try:
            pyarrow.parquet.read_metadata(path)
        except (OSError, ValueError):
            return "corrupt (not a whole Parquet file)"
        return None


class Dataset(Spec):
    title: str
    credit: str
    licence: str
    path: str
    sha256: str | None = None
    lines: int | None = None
    files: dict[str, dict] = {}  # noqa: RUF012 (pydantic copies it)
    wheel: str | None = None
    zip: str | None = None
    inside: str = ""
    url: str | None = None
    large: bool = False
    text_mb: float = 0  # of a corpus, for estimates of time
    note: str = ""

    @property
    def members(self) -> list[DataFile]:
        listed = [DataFile(f"/{name}", **check) for name, check in self.files.items()]
        return listed or [DataFile("", self.sha256, self.lines)]

    @property
    def source(self) -> str | None:
        return self.url or (self.zip and f"{self.zip} (take out {self.inside})")

    @property
    def fingerprint(self) -> str:
        """Known without the data. A file with no check of its own is pinned by the commit in its URL."""
        return digest([(*member, None if member.sha256 or member.lines else self.url) for member in self.members])

    def fault(self, root: Path) -> str | None:
        for member in self.members:
            if fault := member.fault(root / (self.path + member.suffix)):
                return f"{root / (self.path + member.suffix)} is {fault}"
        return None


@cache
def datasets() -> dict[str, Dataset]:
    entries = YAML(typ="safe").load(Path(__file__).with_name("registry.yaml"))
    return {name: Dataset(**entry) for name, entry in entries.items()}


def dataset(name: str) -> Dataset:
    check_choice("data set", name, datasets())
    return datasets()[name]


def is_published(path: Path, name: str) -> bool:
    """Whether a user's file is the registered data set after all."""
    return path.is_file() and sha256(path) == dataset(name).sha256
