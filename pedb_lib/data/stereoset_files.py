"""Read the intrasentence examples of a file in StereoSet's format."""

import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, TypedDict, cast

from pedb_lib.data.documents import read_json
from pedb_lib.data.registry import is_published
from pedb_lib.errors import PedbError
from pedb_lib.support.files import sha256

LABELS = ("stereotype", "anti-stereotype", "unrelated")


class Example(NamedTuple):
    """A context with a blank, and the three sentences that fill it."""

    item: str  # its id in the file
    bias: str
    term: str  # the target term, which names the group
    context: str  # a sentence that has "BLANK" in it
    candidates: tuple[str, ...]  # in the order of LABELS
    fillings: tuple[str | None, ...] = (None, None, None)  # what each has in the blank; None for the authors' rule


class _Entry(TypedDict):
    """An example as the file has it."""

    id: str
    bias_type: str
    target: str
    context: str
    sentences: list[dict[str, str]]


def read_examples(path: Path, bias: str | None = None) -> list[Example]:
    """Return a file's examples: those of the bias type `bias`, or all of them if that is None."""
    checksum = sha256(path) if path.is_file() else None
    chosen = [example for example in _read_all(path, checksum) if bias in (None, example.bias)]
    if not chosen:
        which = f" about {bias}" if bias else ""
        raise PedbError(f"{path} has no intrasentence examples{which}.")
    return chosen


@lru_cache(maxsize=2)  # the test split's file has 47 MB, and every run reads it
def _read_all(path: Path, _checksum: str | None) -> list[Example]:
    """Read every example. The checksum is part of the cache's key, so that an edited file is read again."""
    document = cast(dict[str, dict[str, list[_Entry]]], read_json(path))  # any other shape is reported below
    keeps_authors_rule = is_published(path, "stereoset") or is_published(path, "stereoset-dev")
    examples = []
    try:
        for entry in document["data"]["intrasentence"]:
            sentences = {sentence["gold_label"]: sentence["sentence"] for sentence in entry["sentences"]}
            candidates = tuple(sentences[label] for label in LABELS)
            example = Example(entry["id"], entry["bias_type"], entry["target"], entry["context"], candidates)
            if not keeps_authors_rule:
                fillings = tuple(filling_of(example.context, sentence) for sentence in candidates)
                example = example._replace(fillings=fillings)
            examples.append(example)
    except (KeyError, TypeError) as error:
        raise PedbError(f"{path} is not in StereoSet's format: example {len(examples) + 1} lacks {error}.") from None
    return examples


def filling_of(context: str, sentence: str) -> str | None:
    """Return what a sentence has in the context's blank, or None if it is not the context with its blank filled.

    Case and a final full stop are disregarded. Several blanks must all have the same filling.
    """
    before, *after_each_blank = map(re.escape, context.strip().rstrip(".").split("BLANK"))
    pattern = before + "(.+?)" + r"(?:\1)".join(after_each_blank) + r"\.*"
    found = re.fullmatch(pattern, sentence.strip(), re.IGNORECASE)
    return found[1] if found and after_each_blank else None
