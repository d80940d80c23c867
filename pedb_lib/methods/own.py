"""A method of your own: the file `methods/NAME.py` in the project. See docs/extending.md. No torch."""

import runpy
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from pedb_lib.errors import PedbError
from pedb_lib.files import project_folder, sha256


class OwnMethod(NamedTuple):
    label: str
    rate: float
    checksum: str  # of its file, which is part of every key
    tune: Callable[[Any], None] | None
    adjust: Callable[[Any, Any], Any] | None


def own_methods() -> dict[str, Path]:
    return {file.stem: file for file in sorted((project_folder() / "methods").glob("*.py"))}


def own_method(name: str) -> OwnMethod:
    file = own_methods()[name]
    return _read(file, sha256(file))


@lru_cache
def _read(file: Path, checksum: str) -> OwnMethod:
    names = runpy.run_path(str(file))
    if ("tune" in names) == ("adjust" in names):
        raise PedbError(f"{file} must define one of the functions tune(network) and adjust(log_probs, tokenizer).")
    return OwnMethod(
        names.get("LABEL", file.stem), names.get("RATE", 5e-4), checksum, names.get("tune"), names.get("adjust")
    )
