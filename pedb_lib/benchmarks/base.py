"""What every benchmark provides. Importing a benchmark never imports torch."""

import inspect
import linecache
import runpy
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields
from importlib import import_module
from pathlib import Path
from types import CodeType
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd

from pedb_lib.errors import PedbError, check_choice
from pedb_lib.support.files import digest, project_folder
from pedb_lib.support.progress import say

_REGISTERED: dict[str, type["Benchmark"]] = {}

Role = Literal["stereotyping", "perplexity"]


@dataclass(frozen=True)
class Metric:
    """A number computed from per-item rows, once for each row of a (resamples × items) matrix of weights."""

    name: str
    weighted: Callable[[pd.DataFrame, np.ndarray], np.ndarray]
    ideal: float | None = None  # 50 for a stereotype score; None where only the direction matters
    digits: int = 2
    is_estimate: bool = False  # computed from a sample of the benchmark
    lower_is_better: bool = False  # where there is no ideal
    is_exponential: bool = False  # its own interval is made for its logarithm, so that it stays positive
    is_share: bool = False  # a percentage, whose interval must lie between 0 and 100; as is any with ideal 50
    only: tuple[str, Any] | None = None  # a column and a value, when it reads just some of the rows
    role: Role | None = None  # `shares` gives the part of it that a method removes, or its rise

    def select(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows if self.only is None else rows[rows[self.only[0]] == self.only[1]]

    def __call__(self, rows: pd.DataFrame) -> float:
        rows = self.select(rows)
        values = self.weighted(rows, np.ones((1, len(rows))))
        if np.shape(values) != (1,):
            raise PedbError(
                f"The metric {self.name} must give a number for each row of its weights, as weighted_mean does."
            )
        return float(np.asarray(values)[0])


@dataclass(frozen=True)
class Benchmark(ABC):
    """A subclass registers itself under its `name`. Its fields are its options, and part of each score's key."""

    name: ClassVar[str]
    reads: ClassVar[str] = "language model"  # or "encoder", or "task model": an encoder, cross-encoder or classifier
    version: ClassVar[int] = 1  # of one of ours: raise it when the same model would get other rows
    code: ClassVar[str | None] = None  # of a user's: the digest of the file or notebook cell that defined it
    swaps: ClassVar[bool] = False  # it reads the word list that its fields `bias` and `words` name
    # What two models must share for their scores to be compared: "kind", masked or causal; or "tokenizer" as well.
    bound_to: ClassVar[str | None] = None

    def __init_subclass__(cls) -> None:
        is_ours = cls.__module__.startswith("pedb_lib.")
        if not is_ours and (functions := list(filter(inspect.isfunction, vars(cls).values()))):
            linecache.checkcache(file := (compiled := functions[0].__code__).co_filename)
            cls.code = digest([cls.code, linecache.getlines(file) or repr((compiled.co_code, compiled.co_consts))])
        if "name" in vars(cls) and (is_ours or cls.name not in _REGISTERED or _REGISTERED[cls.name].code):
            _REGISTERED[cls.name] = cls

    @property
    @abstractmethod
    def dataset(self) -> str | None:
        """The registry's name for the data, if it reads any."""

    @abstractmethod
    def score(self, model: Any, data: Path) -> pd.DataFrame:
        """One row an item, with columns `item` and `cluster` (what is resampled) and no benchmark text.

        Counts that belong to no row, such as items dropped, go in the frame's `attrs`.
        """

    @property
    @abstractmethod
    def metrics(self) -> list[Metric]:
        """The headline metric comes first."""

    def identity(self) -> dict[str, Any]:
        # An unset field is left out, so that adding an option does not orphan stored scores.
        options = {name: value for name, value in asdict(self).items() if value is not None}
        return {
            "name": self.name,
            "version": self.version,
            **options,
            **({"code": self._own_code()} if self.code else {}),
        }

    def rows(self, model: Any, data: Path) -> pd.DataFrame:
        """`score`, on the fastest kernels, with a check of what it gives."""
        from pedb_lib.models.kernels import fast_products

        if callable(self.metrics):
            raise PedbError(f"The `metrics` of the benchmark {self.name} must be a @property.")
        with fast_products():
            rows = self.score(model, data)
        if not {"item", "cluster"} <= set(getattr(rows, "columns", ())):
            raise PedbError(f"The benchmark {self.name} must return a data frame with the columns item and cluster.")
        return rows

    def _own_code(self) -> str:
        """In a notebook, its functions can read constants and helpers that other cells define."""
        functions = [each for kind in type(self).__mro__ if vars(kind).get("code") for each in vars(kind).values()]
        found: dict[str, Any] = {}
        for function in filter(inspect.isfunction, functions):  # the list grows as helpers are found
            for name, value in function.__globals__.items() if function.__module__ == "__main__" else ():
                if name in _names_in(function.__code__) and name not in found:
                    if inspect.isfunction(value) and value.__module__ == "__main__":
                        found[name] = linecache.getlines(value.__code__.co_filename)
                        functions.append(value)
                    elif isinstance(value, str | int | float | list | tuple | dict):
                        found[name] = repr(value)
        return digest([self.code, found])

    def texts(self, data: Path) -> pd.DataFrame:
        """Each item's sentences, under a column `item`, for showing beside its scores."""
        return pd.DataFrame(columns=["item"])

    def leads(self, rows: pd.DataFrame) -> pd.Series | None:
        """By how much the model prefers each item's stereotype, in log-probability, if the items have one."""
        return None

    @classmethod
    def for_command(cls, options: dict[str, Any], data: Path | None, model: Callable[[], Any]) -> Self:
        """From the options of `pedb score`, for a benchmark whose defaults depend on its `--data` or the model."""
        return cls.of_options(options)

    @classmethod
    def of_options(cls, options: dict[str, Any]) -> Self:
        """From plain values, as a profile, a command or a manifest gives them."""
        for name in options:
            check_choice(f"option of {cls.name}", name, [field.name for field in fields(cls)])
        try:
            return cls(**{name: tuple(value) if isinstance(value, list) else value for name, value in options.items()})
        except TypeError as error:
            raise PedbError(f"The options of {cls.name} are incomplete or of the wrong kind: {error}.") from None


def _names_in(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names_in(each) for each in code.co_consts if isinstance(each, CodeType)))


def our_benchmarks() -> dict[str, type[Benchmark]]:
    for file in sorted(Path(__file__).parent.glob("[!_]*.py")):
        import_module(f"pedb_lib.benchmarks.{file.stem}")
    return {name: benchmark for name, benchmark in _REGISTERED.items() if not benchmark.code}


def benchmark_class(name: str) -> type[Benchmark]:
    """Ours, one that the project's folder `benchmarks/` defines, or one that has been imported."""
    if name not in our_benchmarks():
        for file in sorted((project_folder() / "benchmarks").glob("[!_.]*.py")):
            try:
                runpy.run_path(str(file))
            except Exception as error:  # it may be unfinished, and not the one that is wanted
                say(f"{file} cannot be run, and is left out: {error!r}")
    check_choice("benchmark", name, _REGISTERED)
    return _REGISTERED[name]


def benchmarks_named(options: dict[str, dict[str, Any] | None]) -> list[Benchmark]:
    """From each one's name and options, such as {"winobias": {"type": 2}}."""
    return [benchmark_class(name).of_options(given or {}) for name, given in options.items()]


def weighted_mean(values: Any, weights: np.ndarray, item_weights: Any = 1.0) -> np.ndarray:
    item_weights = np.broadcast_to(np.asarray(item_weights, dtype=float), len(values))
    return (weights @ (np.asarray(values, dtype=float) * item_weights)) / (weights @ item_weights)
