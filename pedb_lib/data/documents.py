"""Read JSON and YAML, with errors that name the file and the line."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from pedb_lib.data.text import read_lines, read_text
from pedb_lib.errors import PedbError

DEEPEST = 30
_PLAINLY = {"DuplicateKeyError": "a key comes twice", "MaxDepthExceededError": f"nested more than {DEEPEST} deep"}


def read_yaml(path: Path, *, as_text: bool = False) -> Any:
    """YAML 1.2. With `as_text` every value is a string, so that "true" and "null" stay words."""
    yaml = YAML(typ="base" if as_text else "safe", pure=True)
    yaml.max_depth = DEEPEST
    try:
        return yaml.load(read_text(path))
    except (YAMLError, ValueError, TypeError) as error:
        line = f", line {mark.line + 1}" if (mark := getattr(error, "problem_mark", None)) else ""
        problem = str(getattr(error, "problem", None) or error).splitlines()[0]
        raise PedbError(f"{path}{line}: not valid YAML ({_PLAINLY.get(type(error).__name__, problem)}).") from None


def read_json(path: Path) -> Any:
    def unique(entries: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(mapping := dict(entries)) < len(entries):
            raise PedbError(f"{path}: the key {Counter(key for key, _ in entries).most_common(1)[0][0]!r} comes twice.")
        return mapping

    return parse_json(read_text(path), path, 1, object_pairs_hook=unique)


def read_json_lines(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(read_lines(path), 1):
        if line.strip():
            record = parse_json(line, path, number)
            if not isinstance(record, dict):
                raise PedbError(f"{path}, line {number}: expected one JSON object a line.")
            yield number, record


def parse_json(text: str, path: Path, first_line: int, **options: Any) -> Any:
    try:
        return json.loads(text, **options)
    except json.JSONDecodeError as error:
        raise PedbError(f"{path}, line {first_line + error.lineno - 1}: not valid JSON ({error.msg}).") from None
    except RecursionError:
        raise PedbError(f"{path}, line {first_line}: the JSON is nested too deeply.") from None
