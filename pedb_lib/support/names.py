"""Names for people to read. They tell things apart on a page, and nothing is ever looked up by them."""

import json
import re
from collections.abc import Iterable
from pathlib import Path, PurePath

_QUOTED_PATH = re.compile(r'(?<=[ \[])"/(?:[^"\\]|\\["\\nu])*"')


def short_names(names: Iterable[str]) -> dict[str, str]:
    """For each model or file, the shortest end of its path that no other has: "gpt2", but "a/final" and "b/final"."""
    parts = {name: PurePath(name).parts for name in names}

    def shortest(name: str) -> str:
        ends = (parts[name][-count:] for count in range(1, len(parts[name]) + 1))
        others = [other for each, other in parts.items() if each != name]
        return next((str(PurePath(*end)) for end in ends if all(other[-len(end) :] != end for other in others)), name)

    return {name: shortest(name) for name in parts}


def public_name(model: str) -> str:
    """A name on the hub as it is, and a folder without the way to it."""
    return Path(model).expanduser().resolve().name if Path(model).expanduser().is_dir() else model


def absolute_paths(text: str) -> list[str]:
    """Those that are whole strings in JSON, or in the Python that papermill writes."""
    return [json.loads(found) for found in _QUOTED_PATH.findall(text)]


def without_paths(text: str) -> str:
    """What is shared keeps only as much of an absolute path as tells it from the others."""
    names = short_names(absolute_paths(text))
    return _QUOTED_PATH.sub(lambda found: json.dumps(names[json.loads(found[0])], ensure_ascii=False), text)
