"""Names for people to read. They tell things apart on a page, and nothing is ever looked up by them."""

import json
import re
from collections.abc import Iterable
from pathlib import Path, PurePath

_QUOTED_PATH = re.compile(r'(?<=[ \[])"/(?:[^"\\]|\\["\\nu])*"')


def short_names(names: Iterable[str]) -> dict[str, str]:
    """Map each model or file to the shortest end of its path that no other has: "gpt2", but "a/final" and "b/final"."""
    parts = {name: PurePath(name).parts for name in names}

    def shortest(name: str) -> str:
        others = [parts[other] for other in parts if other != name]
        for length in range(1, len(parts[name]) + 1):
            end = parts[name][-length:]
            if all(other[-length:] != end for other in others):
                return str(PurePath(*end))
        return name

    return {name: shortest(name) for name in parts}


def public_name(model: str) -> str:
    """Return a name on the hub as it is, and only the last part of a local folder's path."""
    path = Path(model).expanduser()
    return path.resolve().name if path.is_dir() else model


def absolute_paths(text: str) -> list[str]:
    """Return the absolute paths that are whole strings in JSON text, or in the Python that papermill writes."""
    return [json.loads(quoted) for quoted in _QUOTED_PATH.findall(text)]


def without_paths(text: str) -> str:
    """Return the text, fit for sharing: each absolute path keeps only as much as tells it from the others."""
    names = short_names(absolute_paths(text))

    def shortened(quoted: re.Match[str]) -> str:
        return json.dumps(names[json.loads(quoted[0])], ensure_ascii=False)

    return _QUOTED_PATH.sub(shortened, text)
