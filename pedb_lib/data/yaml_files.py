"""Read YAML without its surprises."""

import re
from pathlib import Path
from typing import Any

import yaml

from pedb_lib.data.text import read_text
from pedb_lib.errors import PedbError

DEEPEST = 30


def read_yaml(path: Path, *, as_text: bool = False) -> Any:
    """With `as_text` every value is a string, so that "no" and "null" stay words."""
    try:
        return yaml.load(read_text(path), _TextLoader if as_text else _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise PedbError(f"{path}{line}: not valid YAML ({error.problem}).") from None
    except (yaml.YAMLError, ValueError) as error:
        raise PedbError(f"{path}: not valid YAML ({str(error).splitlines()[0]}).") from None


class _Strict(yaml.composer.Composer):
    """Refuses a key that comes twice, and nesting beyond any use."""

    _depth = 0

    def compose_node(self: Any, parent: Any, index: Any) -> Any:
        self._depth += 1
        if self._depth > DEEPEST:
            problem = f"it is nested more than {DEEPEST} deep"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=self.peek_event().start_mark)
        node = yaml.composer.Composer.compose_node(self, parent, index)
        self._depth -= 1
        seen = set()
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"the key {key.value} comes twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return node


class _TextLoader(_Strict, yaml.BaseLoader):
    pass


class _Loader(_Strict, yaml.SafeLoader):
    """Reads 5e-4 as a number."""


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?\d+\.?\d*[eE][-+]?\d+$"), list("-+0123456789")
)
