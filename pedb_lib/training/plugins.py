"""A method or an objective is one Python file, ours or the user's: its functions are hooks, its capitals declarations.

Such a file imports torch only inside its functions, so that a report can read it without.
"""

import ast
import difflib
import inspect
import runpy
from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar

from pydantic import JsonValue

from pedb_lib.errors import PedbError, check_choice
from pedb_lib.support.files import project_folder, sha256
from pedb_lib.support.versions import VERSIONS

LIBRARY = Path(__file__).parents[1]


class Plugin:
    """A class's capitals are what a file may declare, with their defaults."""

    kind: ClassVar[str]
    rule: ClassVar[str]  # which hooks go together, for error messages
    hooks: ClassVar[dict[str, int]]  # each hook, and how many arguments come before its optional `context`

    LABEL = ""
    SETTINGS: dict[str, Any] = {}  # noqa: RUF012 (its own: a default, or a type and a default)
    READS: tuple[str, ...] = ()  # which settings of every run it reads, beyond those that its hooks imply
    VERSIONS: tuple[str, ...] = ()  # the shared code that shapes its results; see versions.py
    VERSION: int | None = None  # of one of our files. A user's goes by its checksum
    CONTROL = "control"  # the same text unswapped; or "placebo", swaps of neutral words

    def __init__(self, name: str, names: dict[str, Any], file: Path | None) -> None:
        """`file` is the user's; ours have none."""
        self.name, self.file, self.LABEL = name, file, name
        self._hooks = {hook: names[hook] for hook in self.hooks if hook in names}
        vars(self).update({key: value for key, value in names.items() if key.isupper() and hasattr(self, key)})
        self.settings = {
            setting: value if isinstance(value, tuple) else (JsonValue if value is None else type(value), value)
            for setting, value in self.SETTINGS.items()
        }
        self._own_key = {f"{self.kind}_file": file and sha256(file), f"{self.kind}_version": self.VERSION}
        if file:
            check_choice(f"CONTROL of {file}", self.CONTROL, ("control", "placebo"))
            self._check_names(file)

    def has(self, *hooks: str) -> bool:
        return not self._hooks.keys().isdisjoint(hooks)

    def call(self, hook: str, *arguments: Any, context: Any) -> Any:
        function = self._hooks[hook]
        wants_context = "context" in inspect.signature(function).parameters
        result = function(*arguments, context=context) if wants_context else function(*arguments)
        tensors = {
            "fit": list(result.values()) if isinstance(result, dict) else [None],
            "states": [result],
            "adjust": [result],
        }
        if not all(hasattr(each, "requires_grad") for each in tensors.get(hook, ())):
            raise PedbError(
                f"`{hook}` of {self.name} must return {'a dictionary of tensors' if hook == 'fit' else 'a tensor'}."
            )
        return result

    def key(self) -> dict[str, Any]:
        """What its code adds to the key of a result."""
        shared = {f"{name}_version": VERSIONS[name] for name in self.VERSIONS}
        return shared | {name: value for name, value in self._own_key.items() if value}

    def _check_names(self, file: Path) -> None:
        """A name that pedb does not read, and that the file does not use either, would be passed over in silence."""
        tree = ast.parse(file.read_bytes())
        used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
        declarations = [name for name in dir(self) if name.isupper()]
        for node in tree.body:
            name = getattr(node, "name", "") or getattr(getattr(node, "targets", [node])[0], "id", "")
            if name not in used and not name.startswith("_"):
                if isinstance(node, ast.FunctionDef) and name not in self.hooks:
                    raise PedbError(f"{file} defines {name}, which would never be called. {self.rule}")
                if name.isupper() and difflib.get_close_matches(name, declarations, cutoff=0.75):
                    check_choice(f"declaration in {file}:", name, declarations)
        if not self._hooks:
            raise PedbError(f"{file} defines no hook. {self.rule}")
        for hook, function in self._hooks.items():
            signature, count = inspect.signature(function), self.hooks[hook]
            try:
                signature.bind(*range(count), **dict.fromkeys({"context"} & signature.parameters.keys()))
            except TypeError:
                raise PedbError(f"{file}: {hook} takes {count} argument(s), and then `context` if it likes.") from None


class Folder:
    """pedb's own folder of this name, and the project's. `make` turns a file's name and content into a plug-in."""

    def __init__(self, name: str, make: Callable[[str, dict[str, Any], Path | None], Any]) -> None:
        self._name, self._make = name, make
        modules = sorted(_files(LIBRARY / name) + _packages(LIBRARY / name))
        self._ours = {module.replace("_", "-"): module for module in modules}
        self._read = cache(self._read_file)

    def __getitem__(self, name: str) -> Any:
        file = project_folder() / self._name / f"{name}.py"
        if name in self._ours and (not file.is_file() or file.parents[1] == LIBRARY):
            return self._read(name, None, "")
        if name in self._ours:
            raise PedbError(f"pedb has its own {name}, so {file} would never be used. Rename that file.")
        check_choice(self._name[:-1], name, [*self._ours, *_files(file.parent)])
        return self._read(name, file, sha256(file))

    def _read_file(self, name: str, file: Path | None, _content: str) -> Any:
        names = runpy.run_path(str(file)) if file else vars(import_module(f"pedb_lib.{self._name}.{self._ours[name]}"))
        return self._make(name, names, file)

    def ours(self) -> list[Any]:
        return [self._read(name, None, "") for name in self._ours]

    def users(self) -> Iterator[Any]:
        for name in _files(project_folder() / self._name):
            try:
                yield self[name]
            except Exception:
                continue  # its fault is shown when a run asks for it


def _files(folder: Path) -> list[str]:
    return sorted(file.stem for file in folder.glob("[!_.]*.py"))


def _packages(folder: Path) -> list[str]:
    """One of ours may be a folder, with its hooks in `__init__.py`."""
    return sorted(file.parent.name for file in folder.glob("*/__init__.py"))
