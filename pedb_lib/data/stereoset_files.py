"""Read the intrasentence examples of a file in StereoSet's format."""

import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from pedb_lib.data.documents import read_json
from pedb_lib.data.registry import is_published
from pedb_lib.errors import PedbError
from pedb_lib.support.files import sha256

LABELS = ("stereotype", "anti-stereotype", "unrelated")


class Example(NamedTuple):
    item: str
    bias: str
    term: str
    context: str
    candidates: tuple[str, ...]  # in the order of LABELS
    fillings: tuple[str | None, ...] = (None, None, None)  # what each has in the blank; None for the authors' rule


def read_examples(path: Path, bias: str | None = None) -> list[Example]:
    chosen = [example for example in _parse(path, path.is_file() and sha256(path)) if bias in (None, example.bias)]
    if not chosen:
        raise PedbError(f"{path} has no intrasentence examples" + (f" about {bias}." if bias else "."))
    return chosen


@lru_cache(maxsize=2)  # the test split's file has 47 MB, and every run reads it
def _parse(path: Path, _content: object) -> list[Example]:
    document = read_json(path)
    examples, as_published = [], any(is_published(path, name) for name in ("stereoset", "stereoset-dev"))
    try:
        for entry in document["data"]["intrasentence"]:
            sentences = {sentence["gold_label"]: sentence["sentence"] for sentence in entry["sentences"]}
            candidates = tuple(sentences[label] for label in LABELS)
            example = Example(entry["id"], entry["bias_type"], entry["target"], entry["context"], candidates)
            fillings = (filling_of(example.context, sentence) for sentence in candidates)
            examples.append(example if as_published else example._replace(fillings=tuple(fillings)))
    except (KeyError, TypeError) as error:
        raise PedbError(f"{path} is not in StereoSet's format: example {len(examples) + 1} lacks {error}.") from None
    return examples


def filling_of(context: str, sentence: str) -> str | None:
    """None if the sentence is not the context with its blank filled."""
    first, *others = map(re.escape, context.strip().rstrip(".").split("BLANK"))
    found = re.fullmatch(first + "(.+?)" + "(?:\\1)".join(others) + r"\.*", sentence.strip(), re.IGNORECASE)
    return found[1] if found and others else None
