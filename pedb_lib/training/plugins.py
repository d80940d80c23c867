"""A method or an objective is a plug-in: one Python file, ours or the user's.

The file's functions with fixed names are its hooks, and its names in capitals are its declarations. It imports torch
only inside its functions, so that a report can read it without.
"""

import ast
import difflib
import inspect
import runpy
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Generic, NamedTuple, TypeVar, cast

from pydantic import JsonValue

from pedb_lib.errors import PedbError, check_choice
from pedb_lib.support.files import project_folder, sha256
from pedb_lib.support.versions import VERSIONS

if TYPE_CHECKING:
    from pedb_lib.training.context import Context

LIBRARY = Path(__file__).parents[1]

Names = Mapping[str, object]  # all that a plug-in's file defines or imports


class Setting(NamedTuple):
    """What a setting of a run may be, and what it is if none is given."""

    kind: object  # a type, against which pydantic checks the given value
    default: object


class Plugin:
    """A plug-in's file, once it has been read.

    The class's attributes in capitals are what a file may declare, with their defaults.
    """

    kind: ClassVar[str]  # "method" or "objective"
    rule: ClassVar[str]  # which hooks go together, for error messages
    hooks: ClassVar[dict[str, int]]  # each hook, and how many arguments come before its optional `context`

    LABEL = ""  # its name in tables; by default the file's
    SETTINGS: Mapping[str, object] = {}  # its own settings, each with a default, or with a type and a default
    READS: tuple[str, ...] = ()  # which settings of every run it reads, beyond those that its hooks imply
    VERSIONS: tuple[str, ...] = ()  # the shared code that shapes its results; see versions.py
    VERSION: int | None = None  # of one of our files. A user's goes by its checksum
    CONTROL = "control"  # the same text unswapped; or "placebo", swaps of neutral words
    # These two are for a file that has `loss` or `lesson`.
    DATASET: str | None = None  # what it trains on, if not the run's corpus and its counterfactuals
    DROPOUT = True  # whether dropout is on under its `loss`

    def __init__(self, name: str, names: Names, file: Path | None) -> None:
        """Take the hooks and declarations from a file's `names`. `file` is a user's file, and None for one of ours."""
        self.name = name
        self.file = file
        self.LABEL = name
        for declaration in self._declarations():
            if declaration in names:
                setattr(self, declaration, names[declaration])
        self.settings = {setting: _as_setting(declared) for setting, declared in self.SETTINGS.items()}
        self._functions = {hook: cast(Callable[..., object], names[hook]) for hook in self.hooks if hook in names}
        self._checksum = sha256(file) if file else None

    def has(self, *hooks: str) -> bool:
        """Say whether the file defines any of these hooks."""
        return any(hook in self._functions for hook in hooks)

    def call(self, hook: str, *arguments: object, context: "Context | None") -> object:
        """Call a hook and return its result. It is given the context only if it has a parameter of that name."""
        function = self._functions[hook]
        if "context" in inspect.signature(function).parameters:
            return function(*arguments, context=context)
        return function(*arguments)

    def key(self) -> dict[str, object]:
        """Return what its code adds to the key of a result: versions, and the checksum of a user's file."""
        key: dict[str, object] = {f"{name}_version": VERSIONS[name] for name in self.VERSIONS}
        if self._checksum:
            key[f"{self.kind}_file"] = self._checksum
        if self.VERSION:
            key[f"{self.kind}_version"] = self.VERSION
        return key

    def check_file(self, file: Path) -> None:
        """Raise `PedbError` if the user's file, from which it was read, would not do what its author meant."""
        check_choice(f"CONTROL of {file}", self.CONTROL, ("control", "placebo"))
        self._check_unused_names(file)
        if not self._functions:
            raise PedbError(f"{file} defines no hook. {self.rule}")
        for hook, function in self._functions.items():
            count = self.hooks[hook]
            if not _takes(function, count):
                raise PedbError(f"{file}: {hook} takes {count} argument(s), and then `context` if it likes.")

    def _check_unused_names(self, file: Path) -> None:
        """A name that pedb does not read, and that the file does not use either, would be passed over in silence."""
        tree = ast.parse(file.read_bytes())
        used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
        declarations = self._declarations()
        for statement in tree.body:
            name = _defined_name(statement)
            if name in used or name.startswith("_"):
                continue
            if isinstance(statement, ast.FunctionDef) and name not in self.hooks:
                raise PedbError(f"{file} defines {name}, which would never be called. {self.rule}")
            if name.isupper() and difflib.get_close_matches(name, declarations, cutoff=0.75):
                check_choice(f"declaration in {file}:", name, declarations)

    def _declarations(self) -> list[str]:
        return [name for name in dir(self) if name.isupper()]


def _as_setting(declared: object) -> Setting:
    """An entry of SETTINGS is a type and a default, or a default alone, whose type is then the setting's."""
    if isinstance(declared, tuple):
        return Setting(*declared)
    return Setting(JsonValue if declared is None else type(declared), declared)


def _defined_name(statement: ast.stmt) -> str:
    """The name that a `def`, a `class` or a plain assignment defines, and "" for any other statement."""
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return statement.name
    if isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name):
        return statement.targets[0].id
    return ""


def _takes(function: Callable[..., object], count: int) -> bool:
    """Whether `Plugin.call` could call the function with so many arguments."""
    signature = inspect.signature(function)
    keywords = {"context": None} if "context" in signature.parameters else {}
    try:
        signature.bind(*range(count), **keywords)
    except TypeError:
        return False
    return True


Kind = TypeVar("Kind", bound=Plugin)


class Folder(Generic[Kind]):
    """The plug-ins in pedb's own folder of this name and in the project's, which are looked up as `folder[name]`.

    `make` turns a file into a plug-in, and takes the arguments that `Plugin` does.
    """

    def __init__(self, name: str, make: Callable[[str, Names, Path | None], Kind]) -> None:
        self._name = name
        self._make = make
        modules = sorted(_files(LIBRARY / name) + _packages(LIBRARY / name))
        self._our_modules = {module.replace("_", "-"): module for module in modules}
        self._read_ours = cache(self._import_ours)
        self._read_users = cache(self._run_users)

    def __getitem__(self, name: str) -> Kind:
        folder = project_folder() / self._name
        file = folder / f"{name}.py"
        if name in self._our_modules:
            if file.is_file() and folder.parent != LIBRARY:
                raise PedbError(f"pedb has its own {name}, so {file} would never be used. Rename that file.")
            return self._read_ours(name)
        check_choice(self._name.removesuffix("s"), name, [*self._our_modules, *_files(folder)])
        return self._read_users(file, sha256(file))

    def ours(self) -> list[Kind]:
        """Return pedb's own plug-ins."""
        return [self._read_ours(name) for name in self._our_modules]

    def users(self) -> Iterator[Kind]:
        """Yield the project's plug-ins, leaving out any whose file has a fault."""
        for name in _files(project_folder() / self._name):
            try:
                yield self[name]
            except Exception:
                continue  # its fault is shown when a run asks for it

    def _import_ours(self, name: str) -> Kind:
        module = import_module(f"pedb_lib.{self._name}.{self._our_modules[name]}")
        return self._make(name, vars(module), None)

    def _run_users(self, file: Path, _checksum: str) -> Kind:
        """The checksum is in the cache's key, so that an edited file is read again."""
        plugin = self._make(file.stem, runpy.run_path(str(file)), file)
        plugin.check_file(file)
        return plugin


def _files(folder: Path) -> list[str]:
    return sorted(file.stem for file in folder.glob("[!_.]*.py"))


def _packages(folder: Path) -> list[str]:
    """One of ours may be a folder, with its hooks in `__init__.py`."""
    return sorted(file.parent.name for file in folder.glob("*/__init__.py"))
