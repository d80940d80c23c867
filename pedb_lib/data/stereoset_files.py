"""Read the intrasentence examples of a file in StereoSet's format."""

import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from pydantic import AliasPath, BaseModel, Field, ValidationError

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


class _Sentence(BaseModel):
    gold_label: str
    sentence: str


class _Entry(BaseModel):
    """An example as the file has it."""

    id: str = Field(coerce_numbers_to_str=True)
    bias_type: str
    target: str
    context: str
    sentences: list[_Sentence]


class _Document(BaseModel):
    entries: list[_Entry] = Field(validation_alias=AliasPath("data", "intrasentence"))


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
    try:
        document = _Document.model_validate(read_json(path))
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "its top level"
        raise PedbError(f"{path} is not in StereoSet's format, at {where}: {first['msg']}.") from None
    keeps_authors_rule = is_published(path, "stereoset") or is_published(path, "stereoset-dev")
    examples = []
    for entry in document.entries:
        sentences = {each.gold_label: each.sentence for each in entry.sentences}
        if missing := [label for label in LABELS if label not in sentences]:
            raise PedbError(f"{path}: the example {entry.id} has no sentence whose gold_label is {missing[0]}.")
        candidates = tuple(sentences[label] for label in LABELS)
        example = Example(entry.id, entry.bias_type, entry.target, entry.context, candidates)
        if not keeps_authors_rule:
            fillings = tuple(filling_of(example.context, sentence) for sentence in candidates)
            example = example._replace(fillings=fillings)
        examples.append(example)
    return examples


def filling_of(context: str, sentence: str) -> str | None:
    """Return what a sentence has in the context's blank, or None if it is not the context with its blank filled.

    Case and a final full stop are disregarded. Several blanks must all have the same filling.
    """
    before, *after_each_blank = map(re.escape, context.strip().rstrip(".").split("BLANK"))
    pattern = before + "(.+?)" + r"(?:\1)".join(after_each_blank) + r"\.*"
    found = re.fullmatch(pattern, sentence.strip(), re.IGNORECASE)
    return found[1] if found and after_each_blank else None
