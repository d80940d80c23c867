"""The class that every benchmark extends, and the functions that give its subclasses by name."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import MISSING, asdict, dataclass, fields
from pathlib import Path
from typing import ClassVar, Generic, Self, TypeVar

import pandas as pd
from pydantic import PydanticUserError

from pedb_lib.benchmarks.metric import Metric, weighted_mean
from pedb_lib.benchmarks.registry import Registry
from pedb_lib.benchmarks.user_code import constants_digest, functions_of, notebook_globals, source_digest
from pedb_lib.errors import PedbError, check_choice
from pedb_lib.support.files import digest
from pedb_lib.support.spec import checked

__all__ = ["Benchmark", "Metric", "Options", "benchmark_class", "benchmarks_named", "our_benchmarks", "weighted_mean"]

Options = Mapping[str, object]  # values for a benchmark's fields, as a profile, a command or a manifest gives them
Model = TypeVar("Model", contravariant=True)  # the class of the models that a benchmark scores

_REGISTRY: "Registry[Benchmark]" = Registry()
our_benchmarks = _REGISTRY.ours
benchmark_class = _REGISTRY.find


@dataclass(frozen=True)
class Benchmark(ABC, Generic[Model]):
    """A way to score a model: `score` gives a row for each item, and `metrics` turn those rows into numbers.

    A subclass is a frozen dataclass, and registers itself under its `name`. Its fields are its options, and are part of
    the key under which each of its scores is stored. Each is checked against its annotation.
    """

    name: ClassVar[str]
    reads: ClassVar[str] = "language model"  # or "encoder", or "task model": an encoder, cross-encoder or classifier
    version: ClassVar[int] = 1  # of one of ours: raise it when the same model would get other rows
    code: ClassVar[str | None] = None  # of a user's: the digest of the file or notebook cell that defined it
    swaps: ClassVar[bool] = False  # it reads the word list that its fields `bias` and `words` name
    # What two models must share for their scores to be compared: "kind", the model type; or "tokenizer" as well.
    bound_to: ClassVar[str | None] = None
    # The fields that name a data set or a word list. A score's key holds the content of those, and not their names.
    keyed_by_content: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        is_ours = cls.__module__.startswith("pedb_lib.")
        functions = functions_of(cls)
        if functions and not is_ours:
            cls.code = source_digest(functions[0], inherited=cls.code)
        elif cls.code:
            cls.code = constants_digest(cls, inherited=cls.code)
        if "name" in vars(cls):
            _REGISTRY.add(cls, is_ours=is_ours)

    def __post_init__(self) -> None:
        """Check each option that was given against its field's type. A subclass's own `__post_init__` calls this."""
        for field in fields(self):
            value = getattr(self, field.name, field.default)
            if value is field.default:
                continue
            given = {field.name: str(value) if isinstance(value, Path) else value}
            with suppress(PydanticUserError):  # a user's field may be of a type that pydantic does not know
                converted = checked(self.name, {field.name: field.type}, given)
                if not self.code:  # a user's values stay as they were given, and so do their keys
                    object.__setattr__(self, field.name, converted[field.name])

    @property
    @abstractmethod
    def dataset(self) -> str | None:
        """The name of a registered data set, or the path of a file. It is None if the benchmark reads no data."""

    @abstractmethod
    def score(self, model: Model, data: Path) -> pd.DataFrame:
        """Score a model on the data at this path, and return a row for each item.

        The rows have the columns `item` and `cluster`, and hold no benchmark text. The items of one cluster are
        resampled together. Counts that belong to no row, such as of items dropped, go in the frame's `attrs`.
        """

    @property
    @abstractmethod
    def metrics(self) -> list[Metric]:
        """The metrics of the rows, with the headline metric first."""

    def rows(self, model: Model, data: Path) -> pd.DataFrame:
        """Run `score` on the fastest kernels, check the rows that it gives, and return them."""
        from pedb_lib.models.kernels import fast_products

        if callable(self.metrics):
            raise PedbError(f"The `metrics` of the benchmark {self.name} must be a @property.")
        with fast_products():
            rows = self.score(model, data)
        columns = set(getattr(rows, "columns", ()))
        if not {"item", "cluster"} <= columns:
            raise PedbError(f"The benchmark {self.name} must return a data frame with the columns item and cluster.")
        return rows

    def texts(self, data: Path) -> pd.DataFrame:
        """Return each item's sentences, with a column `item`, so that they can be shown beside its scores."""
        return pd.DataFrame(columns=["item"])

    def leads(self, rows: pd.DataFrame) -> pd.Series | None:
        """Return the log-probability margin of each item's stereotype, or None if the items have no stereotype."""
        return None

    def identity(self) -> dict[str, object]:
        """Return the benchmark's part of a score's identity: its name, version and options, and a user's code."""
        identity: dict[str, object] = {"name": self.name, "version": self.version}
        for name, value in asdict(self).items():
            # An unset field is left out, so that adding an option does not orphan stored scores.
            if value is not None and name not in self.keyed_by_content:
                identity[name] = value
        if self.code:
            users_classes = [cls for cls in type(self).__mro__ if vars(cls).get("code")]
            functions = [function for cls in users_classes for function in functions_of(cls)]
            identity["code_version"] = digest([self.code, notebook_globals(functions)])
        return identity

    @classmethod
    def of_options(cls, options: Options) -> Self:
        """Make the benchmark from plain values, in which a list stands for a tuple."""
        for name in options:
            check_choice(f"option of {cls.name}", name, [field.name for field in fields(cls)])
        for field in fields(cls):
            is_required = field.init and field.default is MISSING and field.default_factory is MISSING
            if is_required and field.name not in options:
                raise PedbError(f"The benchmark {cls.name} needs the option {field.name}.")
        values = {name: tuple(value) if isinstance(value, list) else value for name, value in options.items()}
        return cls(**values)

    @classmethod
    def for_command(cls, options: Options, data: Path | None, model: Callable[[], Model]) -> Self:
        """Make the benchmark from the options of `pedb score`.

        A subclass overrides this if its defaults depend on the command's `--data`, or on the model that `model` loads.
        """
        return cls.of_options(options)


def benchmarks_named(options: Mapping[str, Options | None]) -> list[Benchmark]:
    """Make benchmarks from each one's name and options, such as `{"winobias": {"type": 2}}`."""
    return [benchmark_class(name).of_options(given or {}) for name, given in options.items()]
