"""Read JSON and YAML, with errors that name the file and the line."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from pydantic import JsonValue
from ruamel.yaml import YAML, YAMLError

from pedb_lib.data.text import read_lines, read_text
from pedb_lib.errors import PedbError

DEEPEST = 30  # levels of nesting in YAML
_IN_PLAIN_WORDS = {
    "DuplicateKeyError": "a key comes twice",
    "MaxDepthExceededError": f"nested more than {DEEPEST} deep",
}

JsonObject = dict[str, JsonValue]


def read_yaml(path: Path, *, as_text: bool = False) -> object:
    """Return the content of a YAML 1.2 file. With `as_text` every scalar is a string, so "true" stays a word."""
    yaml = YAML(typ="base" if as_text else "safe", pure=True)
    yaml.max_depth = DEEPEST
    try:
        return yaml.load(read_text(path))
    except (YAMLError, ValueError, TypeError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{path}, line {mark.line + 1}" if mark else path
        parsers_words = str(getattr(error, "problem", None) or error).splitlines()[0]
        problem = _IN_PLAIN_WORDS.get(type(error).__name__, parsers_words)
        raise PedbError(f"{where}: not valid YAML ({problem}).") from None


def read_json(path: Path) -> JsonValue:
    """Return the content of a JSON file. A key that comes twice in one object raises a PedbError."""

    def with_unique_keys(entries: list[tuple[str, JsonValue]]) -> JsonObject:
        mapping = dict(entries)
        if len(mapping) < len(entries):
            repeated, _ = Counter(key for key, _ in entries).most_common(1)[0]
            raise PedbError(f"{path}: the key {repeated!r} comes twice.")
        return mapping

    return parse_json(read_text(path), path, 1, object_pairs_hook=with_unique_keys)


def read_json_lines(path: Path) -> Iterator[tuple[int, JsonObject]]:
    """Yield the number, from 1, and the JSON object of each non-blank line of a file."""
    for number, line in enumerate(read_lines(path), 1):
        if line.strip():
            record = parse_json(line, path, number)
            if not isinstance(record, dict):
                raise PedbError(f"{path}, line {number}: expected one JSON object a line.")
            yield number, record


def parse_json(
    text: str,
    path: Path,
    first_line: int,
    object_pairs_hook: Callable[[list[tuple[str, JsonValue]]], JsonObject] | None = None,
) -> JsonValue:
    """Parse JSON that starts on the line `first_line` of the file `path`. The hook is that of `json.loads`."""
    try:
        return json.loads(text, object_pairs_hook=object_pairs_hook)
    except json.JSONDecodeError as error:
        raise PedbError(f"{path}, line {first_line + error.lineno - 1}: not valid JSON ({error.msg}).") from None
    except RecursionError:
        raise PedbError(f"{path}, line {first_line}: the JSON is nested too deeply.") from None
