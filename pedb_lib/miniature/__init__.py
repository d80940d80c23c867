"""Tiny random models, and made-up data in each real format, on which the `test` profile runs every notebook."""

from pathlib import Path
from typing import Any

from pedb_lib.files import sha256
from pedb_lib.miniature.data import FILES, write_data
from pedb_lib.study.store import Store

MODELS = ("tiny-bert", "tiny-gpt2", "tiny-encoder")


def paths_in(store: Store) -> dict[str, str]:
    """They are made once, and kept in the store."""
    code = {file.name: sha256(file) for file in sorted(Path(__file__).parent.glob("*.py"))}
    return paths(store.ensure("miniature", code, build).path)


def paths(folder: Path) -> dict[str, str]:
    return {name: str(folder / place) for name, place in ({name: name for name in MODELS} | FILES).items()}


def build(folder: Path) -> dict[str, Any]:
    from pedb_lib.miniature.models import write_models

    write_models(folder, write_data(folder))
    return {}
