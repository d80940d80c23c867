"""A run says what to do to a model, completely enough to key the store. This module does not import torch."""

import inspect
import itertools
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, cast

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from pedb_lib.cda import BIAS_TYPES
from pedb_lib.cda.word_lists import is_built_in
from pedb_lib.errors import PedbError, check_choice
from pedb_lib.models.source import hub_name
from pedb_lib.support.progress import say
from pedb_lib.support.spec import checked
from pedb_lib.training.method import Method
from pedb_lib.training.objective import Objective, objectives
from pedb_lib.training.plugins import Plugin, Setting
from pedb_lib.training.registry import methods

Entry = TypeVar("Entry")


class CommonSettings:
    """The settings of every run, each with its type and default. A method or an objective declares more in its file.

    A family is a counterfactual set: a text and its counterfactuals.
    """

    # Whose words are swapped: "gender", "race" or "religion". With `words`, it may be any name.
    bias: str = "gender"
    # A word list's file, or "extended", in place of the paper's list. A method may have another default.
    words: str | None = None
    # It decides the initial values, the order of examples, the masks, the dropout and the draw of counterfactuals.
    seed: NonNegativeInt = 42
    # In a control, each counterfactual is replaced by its original, or the words by a placebo of neutral ones.
    control: bool = False
    # The name of the objective by which a tuning method trains.
    objective: str = "likelihood"
    # If it is None, the method's own rate is used.
    learning_rate: PositiveFloat | None = None
    # The number of texts in a step or, for a sentence encoder, of pairs.
    batch_size: PositiveInt = 16
    # Training ends after so many passes over the text, or after so many tokens, whichever comes first.
    epochs: PositiveInt = 2
    token_budget: PositiveInt | None = None
    # The text to learn from: a registered name, a file or a folder.
    corpus: str = "wikipedia-excerpt"
    # What one training text is. A block is running text, cut at the model's length.
    unit: Literal["sentence", "line", "block"] = "sentence"
    # How counterfactuals are made: with regard to English grammar, or as the paper's code makes them.
    cda: Literal["english", "paper"] = "english"
    # The share of the training families that is kept. It is the same share for every seed.
    family_share: Annotated[float, Field(gt=0, le=1)] = 1.0
    # What is trained on: the augmented corpus, or WinoBias's sentences of type 1 or 2.
    task: Literal["cda", "winobias-1", "winobias-2"] = "cda"
    # In a WinoBias task, one pass reads both occupations where it can.
    shared_dropout: bool = False
    # A run of the same model, whose weights this one begins with. The method says which runs it can follow.
    start_from: "Run | None" = None
    # "auto" and "fastest" score in float32. "auto" trains in bfloat16 on a CUDA device that has it, "fastest" on any.
    precision: Literal["auto", "fastest", "float32", "bfloat16"] = "auto"


COMMON = {
    name: Setting(kind, getattr(CommonSettings, name)) for name, kind in inspect.get_annotations(CommonSettings).items()
}
COMMON["start_from"] = Setting(object, None)  # pydantic cannot check a run, so `Run._check` does

# A plug-in's setting may not have one of these names, which a run or its key uses, nor that of a method of `Run`.
_RESERVED = ("model", "method", "method_plugin", "objective_plugin", "data", "dtype")


@cache
def _our_settings() -> dict[str, Setting]:
    """The common settings, and those of pedb's own methods and objectives."""
    return _declared_by([*methods.ours(), *objectives.ours()]) | COMMON


def _declared_by(plugins: Iterable[Plugin]) -> dict[str, Setting]:
    return {name: setting for plugin in plugins for name, setting in plugin.settings.items()}


def _known_settings(method: Method, objective: Objective, given: Iterable[str]) -> dict[str, Setting]:
    """The settings that a run may be given. Where two files declare one name, the run's own method decides."""
    known = _our_settings() | objective.settings | method.settings
    if any(name not in known for name in given):  # one grid may give every method a setting that only some read
        known = _declared_by([*methods.users(), *objectives.users()]) | known
    for name in method.settings | objective.settings:
        if name in _RESERVED or (hasattr(Run, name) and name not in COMMON):
            raise PedbError(f"{method.name} or its objective has a setting named {name}, which pedb uses. Rename it.")
    return known


class Run(CommonSettings):
    """A model and one way of debiasing it, as in `Run("gpt2", "adapter", seed=1)`. It cannot be changed.

    Its settings are its attributes: those of `CommonSettings`, and those that methods and objectives declare. A method
    ignores the settings that it does not read, and two runs are equal if they agree in those that it does.
    """

    model: str  # a name on the hub, or a folder
    method: str  # the method's name
    method_plugin: Method  # the method itself, as its file was when the run was made
    objective_plugin: Objective | None  # the objective that trains it, if it tunes a language model
    strength: float  # the share of the trained change that is kept, for the methods that declare this setting
    _given: dict[str, object]  # the settings that were passed, each converted to its type
    _read: dict[str, object]  # the method's name, and the settings that the method reads

    def __init__(self, model: str, method: str = "original", **settings: object) -> None:
        method_plugin = methods[method]
        named_objective = objectives[cast(str, settings.get("objective", CommonSettings.objective))]
        known = _known_settings(method_plugin, named_objective, settings)
        if settings.get("words") == "paper" and is_built_in("paper"):
            settings["words"] = None
        given = checked("Run", {name: setting.kind for name, setting in known.items()}, settings)

        attributes = vars(self)  # assigning to an attribute is refused
        attributes.update({name: setting.default for name, setting in known.items()})
        attributes.update(words=method_plugin.default_words)
        attributes.update(given)
        attributes.update(checked("Run", {"model": str}, {"model": model}))
        attributes.update(method=method, method_plugin=method_plugin, _given=given)
        # The method works these two out from the settings above.
        attributes["objective_plugin"] = method_plugin.objective(self)
        read = {name: getattr(self, name) for name in method_plugin.reads(self) if name != "words" or self.words}
        attributes["_read"] = {"method": method, **read}
        self._check()

    def _check(self) -> None:
        """Refuse settings that are each valid, but do not go together."""
        for plugin in (self.method_plugin, self.objective_plugin):
            if plugin and plugin.has("check"):
                plugin.call("check", self, context=None)
        if is_built_in(self.words):
            check_choice("bias type (any other needs `words`, a list of your own)", self.bias, BIAS_TYPES)
        if self.control and "control" not in self._read:
            raise PedbError("Only a run that trains or is fitted on counterfactuals has a control.")
        if self.start_from is not None:
            if not isinstance(self.start_from, Run) or self.start_from.model != self.model:
                raise PedbError("start_from must be a run of the same model.")
            self.method_plugin.check_start(self, self.start_from)

    def but(self, **changes: object) -> "Run":
        """Return a checked copy with some settings changed. The model and the method may be among them."""
        arguments: dict[str, Any] = {"model": self.model, "method": self.method, **self._given, **changes}
        return Run(**arguments)

    def settings(self) -> dict[str, object]:
        """Return the settings that its method reads. `size` and `rate` are the method's size and the learning rate."""
        return dict(self._read)

    def own_settings(self) -> dict[str, object]:
        """Return the settings that the method's file declares."""
        return {name: getattr(self, name) for name in self.method_plugin.settings}

    @property
    def is_tuned(self) -> bool:
        """Whether its method trains by gradient descent."""
        return self.method_plugin.is_tuned

    @property
    def has_weights(self) -> bool:
        """Whether its method trains or fits something, which the store keeps."""
        return self.method_plugin.has_weights

    @property
    def is_plain(self) -> bool:
        """Whether it is its method as the papers ran it: no control, no other objective, and no earlier training."""
        return not (self.control or self.start_from or "objective" in self._read)

    @property
    def takes_objective(self) -> bool:
        """Whether it tunes a language model, and not by a loss of its method's own."""
        return self.objective_plugin is not None and self.method_plugin.own_objective is None

    @property
    def has_placebo(self) -> bool:
        """Whether its control swaps neutral words, rather than none."""
        plugin = self.objective_plugin or self.method_plugin
        return plugin.CONTROL == "placebo"

    @property
    def size(self) -> int | None:
        """A prefix's or prompt's length, an adapter's reduction factor or LoRA's rank. Other methods have None."""
        setting = self.method_plugin.size_setting
        return getattr(self, setting) if setting else None

    @property
    def tuning(self) -> tuple[str, str, int | None]:
        """Its model, method and size. Runs that agree in these train tensors of the same names and shapes."""
        return self.model, self.method, self.size

    @property
    def rate(self) -> float:
        """The learning rate that it trains at: the given one, or else the method's."""
        return self.learning_rate or self.method_plugin.RATE

    @property
    def label(self) -> str:
        """Its name in tables, such as "Adapter (r=48), control"."""
        name = self.method_plugin.LABEL
        if self.method_plugin.SIZE:
            letter = self.method_plugin.SIZE[1]
            name = f"{name} ({letter}={self.size})"
        parts = [name]
        if self.objective_plugin and "objective" in self._read:
            parts.append(self.objective_plugin.LABEL)
        if self.control:
            parts.append("placebo" if self.has_placebo else "control")
        if self.start_from:
            parts.append("after CDA" if self.start_from.method == self.method else f"after {self.start_from.label}")
        return ", ".join(parts)

    def __str__(self) -> str:
        parts = [Path(self.model).name, self.label]
        for name in ("bias", "task"):
            if self._read.get(name) not in (None, "gender", "cda"):
                parts.append(str(self._read[name]))
        for name in ("strength", "seed"):
            if name in self._read:
                parts.append(f"{name} {self._read[name]}")
        return ", ".join(parts)

    def __repr__(self) -> str:
        given = "".join(f", {name}={value!r}" for name, value in self._given.items())
        return f"Run({self.model!r}, {self.method!r}{given})"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Run):
            return False
        return (self.model, self._read, self.start_from) == (other.model, other._read, other.start_from)

    def __hash__(self) -> int:
        return hash((self.model, self.method, self._read.get("seed"), self._read.get("rate")))

    def __getattr__(self, name: str) -> object:
        raise AttributeError(f"A run has no setting {name}.")

    def __setattr__(self, name: str, value: object) -> None:
        raise PedbError(f"A run cannot be changed. run.but({name}=...) makes a changed copy.")

    def __reduce__(self) -> tuple[Callable[..., "Run"], tuple[object, ...]]:
        """A run is copied or pickled as the call that made it, since its plug-ins cannot be."""
        return _remake, (self.model, self.method, self._given)


def _remake(model: str, method: str, settings: Mapping[str, object]) -> Run:
    return Run(model, method, **settings)


EncoderRun = Run  # a sentence encoder's run is a run like any other


def entry_for(by_model: Mapping[str, Entry], model: str) -> Entry | None:
    """Return a model's entry in a mapping, under either of the names that the hub knows it by."""
    for name, entry in by_model.items():
        if hub_name(name) == hub_name(model):
            return entry
    return None


def for_model(by_model: Mapping[str, Mapping[str, Entry]] | None, model: str) -> Mapping[str, Entry]:
    """Return a model's settings in a mapping such as `tuning` or `perplexity`. They are empty if it has none."""
    return entry_for(by_model or {}, model) or {}


def grid(
    models: Iterable[str],
    methods: Iterable[str],
    seeds: Iterable[int],
    tuning: Mapping[str, Mapping[str, Mapping[str, object]]] | None = None,
    **settings: object,
) -> list[Run]:
    """Return a run for each model, method and seed, with the common `settings`.

    `tuning[model][method]` adds to the common settings of that model and method, or overrides them.
    """
    for by_method in (tuning or {}).values():
        for method in by_method:
            Run("any", method)  # this refuses a misspelt method, whose settings would be passed over in silence
    runs = []
    overridden = []  # for each run that trains, the common settings that `tuning` overrides
    for model, method, seed in itertools.product(models, methods, seeds):
        own = for_model(tuning, model).get(method, {})
        run = Run(model, method, **{**settings, **own, "seed": seed})
        runs.append(run)
        if run.is_tuned:
            overridden.append(own.keys() & settings.keys())
    if overridden:
        for name in set.intersection(*overridden):
            say(f"The common setting {name} has no effect on training here: `tuning` overrides it for every method.")
    return runs


def control_runs(runs: Iterable[Run], method: str) -> list[Run]:
    """Return the control of each run of that method, and of each run of a user's own method that learns from text."""
    learners = [run for run in runs if run.has_weights and "corpus" in run.settings()]
    return [run.but(control=True) for run in learners if run.method == method or run.method_plugin.file]
