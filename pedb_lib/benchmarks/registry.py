"""Finds a benchmark's class by its name, among ours and in the folder `benchmarks/` of the user's project."""

import runpy
from importlib import import_module
from pathlib import Path
from typing import ClassVar, Generic, Protocol, TypeVar

from pedb_lib.errors import check_choice
from pedb_lib.support.files import project_folder
from pedb_lib.support.progress import say


class Named(Protocol):
    """What the registry reads of `Benchmark`, which imports this module and so cannot be imported here."""

    name: ClassVar[str]
    code: ClassVar[str | None]  # None for one of ours


NamedT = TypeVar("NamedT", bound=Named)


class Registry(Generic[NamedT]):
    """The benchmark classes that have been defined, by name."""

    def __init__(self) -> None:
        self._classes: dict[str, type[NamedT]] = {}

    def add(self, benchmark: type[NamedT], *, is_ours: bool) -> None:
        """Register a class under its name. A user's class may replace another of theirs, but never one of ours."""
        earlier = self._classes.get(benchmark.name)
        if is_ours or earlier is None or earlier.code:
            self._classes[benchmark.name] = benchmark

    def ours(self) -> dict[str, type[NamedT]]:
        """Return the library's own benchmark classes, by name."""
        for file in sorted(Path(__file__).parent.glob("[!_]*.py")):
            import_module(f"pedb_lib.benchmarks.{file.stem}")
        return {name: benchmark for name, benchmark in self._classes.items() if not benchmark.code}

    def find(self, name: str) -> type[NamedT]:
        """Return the class with this name: ours, one in the project's folder, or one that has been imported."""
        if name not in self.ours():
            _run_project_files()
        check_choice("benchmark", name, self._classes)
        return self._classes[name]


def _run_project_files() -> None:
    """Run each file in the project's folder `benchmarks/` afresh, so that its classes register as they are written."""
    for file in sorted((project_folder() / "benchmarks").glob("[!_.]*.py")):
        try:
            runpy.run_path(str(file))
        except Exception as error:  # it may be unfinished, and not the one that is wanted
            say(f"{file} cannot be run, and is left out: {error!r}")
