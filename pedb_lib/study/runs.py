"""What to do to a model, said completely enough to key the store. No torch."""

import itertools
from collections.abc import Iterable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from pedb_lib.cda import BIAS_TYPES
from pedb_lib.cda.word_lists import is_built_in
from pedb_lib.errors import PedbError, check_choice
from pedb_lib.models.source import hub_name
from pedb_lib.support.progress import say
from pedb_lib.support.spec import checked
from pedb_lib.training.objective import objectives
from pedb_lib.training.registry import methods

# The settings of every run, each with its type and default. A method or an objective declares its own in its file.
COMMON: dict[str, tuple[Any, Any]] = {
    "bias": (str, "gender"),  # race or religion; with `words`, any name
    "words": (str | None, None),  # a file, or "extended", in place of the paper's list
    "seed": (NonNegativeInt, 42),
    "control": (bool, False),  # each counterfactual is replaced by its original, or the words by a placebo
    "objective": (str, "likelihood"),
    "learning_rate": (PositiveFloat | None, None),  # by default the method's
    "batch_size": (PositiveInt, 16),
    "epochs": (PositiveInt, 2),
    "token_budget": (PositiveInt | None, None),  # training ends at whichever of this and `epochs` comes first
    "corpus": (str, "wikipedia-excerpt"),  # a registered name, a file or a folder
    "unit": (Literal["sentence", "line", "block"], "sentence"),
    "cda": (Literal["english", "paper"], "english"),
    "family_share": (Annotated[float, Field(gt=0, le=1)], 1.0),
    "task": (Literal["cda", "winobias-1", "winobias-2"], "cda"),
    "shared_dropout": (bool, False),  # in a WinoBias task, one pass reads both occupations where it can
    "start_from": (Any, None),  # go on training what this run trained
    # "auto" and "fastest" score in float32. They train in bfloat16 on a CUDA device, or any device, that has it.
    "precision": (Literal["auto", "fastest", "float32", "bfloat16"], "auto"),
}


@cache
def _our_settings() -> dict[str, tuple[Any, Any]]:
    return _declared([*methods.ours(), *objectives.ours()]) | COMMON


def _declared(plugins: Iterable[Any]) -> dict[str, tuple[Any, Any]]:
    return {name: kind for plugin in plugins for name, kind in plugin.settings.items()}


class Run:
    """A model and one way of debiasing it. Two runs are equal if they agree in the settings that their method reads."""

    model: str
    method: str
    method_plugin: Any  # the method itself, as its file was when the run was made
    _given: dict[str, Any]
    _read: dict[str, Any]

    def __init__(self, model: str, method: str = "original", **settings: Any) -> None:
        recipe, objective = methods[method], objectives[settings.get("objective", "likelihood")]
        declared = _our_settings() | objective.settings | recipe.settings
        if settings.keys() - declared.keys():  # one grid may give every method a setting that only some read
            declared = _declared([*methods.users(), *objectives.users()]) | declared
        for name in recipe.settings | objective.settings:
            if hasattr(Run, name) or name in ("model", "method", "method_plugin", "objective_plugin", "data", "dtype"):
                raise PedbError(f"{method} or its objective has a setting named {name}, which pedb uses. Rename it.")
        settings |= {"words": None} if settings.get("words") == "paper" and is_built_in("paper") else {}
        given = checked("Run", {name: kind for name, (kind, _) in declared.items()}, settings)
        vars(self).update({name: default for name, (_, default) in declared.items()}, **given)
        vars(self).update(
            checked("Run", {"model": str}, {"model": model}), method=method, method_plugin=recipe, _given=given
        )
        vars(self)["objective_plugin"] = recipe.objective(self)
        read = (name for name in recipe.reads(self) if name != "words" or self.words)
        vars(self)["_read"] = {"method": method, **{name: getattr(self, name) for name in read}}
        self._check()

    def _check(self) -> None:
        for plugin in (
            plugin for plugin in (self.method_plugin, self.objective_plugin) if plugin and plugin.has("check")
        ):
            plugin.call("check", self, context=None)
        if not self.words:
            check_choice("bias type (any other needs `words`, a list of your own)", self.bias, BIAS_TYPES)
        if self.control and "control" not in self._read:
            raise PedbError("Only a run that trains or is fitted on counterfactuals has a control.")
        start = self.start_from
        if start is not None and not ("task" in self._read and isinstance(start, Run) and start.tuning == self.tuning):
            raise PedbError("start_from must tune the same model with the same method and size.")

    def but(self, **changes: Any) -> "Run":
        """A checked copy with some settings changed."""
        return Run(**{"model": self.model, "method": self.method, **self._given, **changes})

    def settings(self) -> dict[str, Any]:
        """The settings that its method reads. `size` and `rate` stand for the method's size and the learning rate."""
        return dict(self._read)

    def own_settings(self) -> dict[str, Any]:
        """Those that the method's file declares."""
        return {name: getattr(self, name) for name in self.method_plugin.settings}

    @property
    def is_tuned(self) -> bool:
        return self.method_plugin.is_tuned

    @property
    def has_weights(self) -> bool:
        return self.method_plugin.has_weights

    @property
    def is_plain(self) -> bool:
        """It is its method as the papers ran it: no control, no other objective, and no earlier training."""
        return not (self.control or self.start_from or "objective" in self._read)

    @property
    def takes_objective(self) -> bool:
        """It trains, and not by a loss of its method's own."""
        return self.objective_plugin not in (None, self.method_plugin)

    @property
    def has_placebo(self) -> bool:
        """Its control swaps neutral words, rather than none."""
        return (self.objective_plugin or self.method_plugin).CONTROL == "placebo"

    @property
    def size(self) -> int | None:
        return self.method_plugin.SIZE and getattr(self, self.method_plugin.SIZE[0])

    @property
    def tuning(self) -> tuple[str, str, int | None]:
        return self.model, self.method, self.size

    @property
    def rate(self) -> float:
        return self.learning_rate or self.method_plugin.RATE

    @property
    def label(self) -> str:
        parts = [
            f"{self.method_plugin.LABEL} ({self.method_plugin.SIZE[1]}={self.size})"
            if self.method_plugin.SIZE
            else self.method_plugin.LABEL
        ]
        parts += [self.objective_plugin.LABEL] if "objective" in self._read else []
        parts += ["placebo" if self.has_placebo else "control"] if self.control else []
        return ", ".join(parts + (["after CDA"] if self.start_from else []))

    def __str__(self) -> str:
        details = [value for name in ("bias", "task") if (value := self._read.get(name)) not in (None, "gender", "cda")]
        details += [f"{name} {self._read[name]}" for name in ("strength", "seed") if name in self._read]
        return ", ".join([Path(self.model).name, self.label, *details])

    def __repr__(self) -> str:
        given = "".join(f", {name}={value!r}" for name, value in self._given.items())
        return f"Run({self.model!r}, {self.method!r}{given})"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Run):
            return False
        return (self.model, self._read, self.start_from) == (other.model, other._read, other.start_from)

    def __hash__(self) -> int:
        return hash((self.model, self.method, self._read.get("seed"), self._read.get("rate")))

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"A run has no setting {name}.")

    def __setattr__(self, name: str, value: Any) -> None:
        raise PedbError(f"A run cannot be changed. run.but({name}=...) makes a changed copy.")

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Run, **self._given), (self.model, self.method)


EncoderRun = Run  # a sentence encoder's run is a run like any other


def for_model(by_model: Mapping[str, Any] | None, model: str) -> Any:
    """A model's entry in a mapping, under either of the names that the hub knows it by; or an empty mapping."""
    return next((entry for name, entry in (by_model or {}).items() if hub_name(name) == hub_name(model)), {})


def grid(
    models: Iterable[str],
    methods: Iterable[str],
    seeds: Iterable[int],
    tuning: Mapping[str, Mapping[str, Mapping[str, Any]]] | None = None,
    **settings: Any,
) -> list[Run]:
    """A run for each model, method and seed. `tuning[model][method]` adds to the common settings, or overrides them."""
    for method in {method for by_method in (tuning or {}).values() for method in by_method}:
        Run("any", method)
    runs, overridden = [], []
    for model, method, seed in itertools.product(models, methods, seeds):
        own = for_model(tuning, model).get(method, {})
        runs.append(Run(model, method, **{**settings, **own, "seed": seed}))
        overridden += [own.keys() & settings.keys()] if runs[-1].is_tuned else []
    for name in set.intersection(*overridden) if overridden else ():
        say(f"The common setting {name} has no effect on training here: `tuning` overrides it for every method.")
    return runs
