"""The words that an encoder reads before a query or a document, where its own files do not have them. No torch."""

import re
from collections.abc import Mapping
from pathlib import Path

from pedb_lib.errors import PedbError, check_choice
from pedb_lib.models.source import ModelSource

NAMES = ("query", "document")
E5 = {"query": "query: ", "document": "passage: "}  # only its card says so
_E5_NAME = re.compile(r"(multilingual-)?e5-(small|base|large)(-v2|-unsupervised)?")


def usual_prompts(name: str, source: ModelSource) -> Mapping[str, str]:
    """Return the prompts that a model of this name was trained with, if it was saved without them."""
    if not _E5_NAME.fullmatch(Path(name).name.lower()):
        return {}
    saved = source.json("config_sentence_transformers.json").get("prompts", {})
    return {} if any(saved.values()) else E5


def check_prompts(prompts: Mapping[str, object]) -> None:
    """Raise an error unless each prompt is a text, and is for queries or for documents."""
    for name, prompt in prompts.items():
        check_choice("prompt", name, NAMES)
        if not isinstance(prompt, str):
            raise PedbError(f"The prompt for a {name} must be a text, not {prompt!r}.")
