"""The base model's licence, which an export must carry with it."""

import shutil
from contextlib import suppress
from pathlib import Path

from huggingface_hub import metadata_load
from yaml import YAMLError

from pedb_lib.models.source import ModelSource

FILES = [stem + suffix for stem in ("LICENSE", "LICENCE", "NOTICE", "USE_POLICY") for suffix in ("", ".txt", ".md")]
CARD_KEYS = ("license", "license_name", "license_link", "language")


def copy_licence(source: ModelSource, folder: Path) -> None:
    """Copy the base model's licence and notices into the folder."""
    for name in FILES:
        try:
            file = source.file(name)
        except OSError:
            continue
        shutil.copyfile(file, folder / name)


def inherited_metadata(source: ModelSource) -> dict[str, object]:
    """Return the licence and the languages that the base model's card names. A model without a card has none."""
    with suppress(OSError, ValueError, YAMLError):
        metadata = metadata_load(source.file("README.md")) or {}
        return {key: metadata[key] for key in CARD_KEYS if metadata.get(key)}
    return {}
