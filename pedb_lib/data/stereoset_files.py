"""Read the intrasentence examples of a file in StereoSet's format."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from pedb_lib.data.documents import read_json
from pedb_lib.errors import PedbError
from pedb_lib.files import sha256

LABELS = ("stereotype", "anti-stereotype", "unrelated")


class Example(NamedTuple):
    item: str
    bias: str
    term: str
    context: str
    candidates: tuple[str, ...]  # in the order of LABELS


def read_examples(path: Path, bias: str | None = None) -> list[Example]:
    chosen = [example for example in _parse(path, path.is_file() and sha256(path)) if bias in (None, example.bias)]
    if not chosen:
        raise PedbError(f"{path} has no intrasentence examples" + (f" about {bias}." if bias else "."))
    return chosen


@lru_cache(maxsize=2)  # the test split's file has 47 MB, and every run reads it
def _parse(path: Path, _content: object) -> list[Example]:
    document = read_json(path)
    examples = []
    try:
        for entry in document["data"]["intrasentence"]:
            sentences = {sentence["gold_label"]: sentence["sentence"] for sentence in entry["sentences"]}
            candidates = tuple(sentences[label] for label in LABELS)
            examples.append(Example(entry["id"], entry["bias_type"], entry["target"], entry["context"], candidates))
    except (KeyError, TypeError) as error:
        raise PedbError(f"{path} is not in StereoSet's format: example {len(examples) + 1} lacks {error}.") from None
    return examples
