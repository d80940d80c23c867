"""What to do to a model, said completely enough to key the store. No torch."""

import itertools
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from pedb_lib.cda import BIAS_TYPES
from pedb_lib.errors import PedbError, check_choice
from pedb_lib.methods.own import OwnMethod, own_method, own_methods
from pedb_lib.spec import Spec

Share = Annotated[float, Field(gt=0, le=1)]
Chance = Annotated[float, Field(ge=0, le=1)]

TUNING_METHODS = ("full", "prefix", "prompt", "adapter", "lora")
RESERVED = ("original", *TUNING_METHODS, "sentence-debias", "self-debias")  # a file of your own replaces any other
METHODS = (*RESERVED, "leace")
DEFAULT_RATES = {"full": 5e-5, "prefix": 5e-3, "prompt": 5e-2, "adapter": 5e-4, "lora": 5e-4}  # Table 5, GPT-2, gender
SIZE_NAMES = {"prefix": "l", "prompt": "l", "adapter": "r", "lora": "rank"}
LABELS = {
    "original": "Original",
    "full": "Full fine-tuning",
    "prefix": "Prefix",
    "prompt": "Prompt",
    "adapter": "Adapter",
    "lora": "LoRA",
    "sentence-debias": "SentenceDebias",
    "self-debias": "SelfDebias",
    "leace": "LEACE",
    "dolci": "Dolci's fine-tuning",
    "anchored": "Anchored adapter",
}


def check_method(name: str) -> None:
    if name not in METHODS:
        check_choice("method", name, [*METHODS, *own_methods()])


class Run(Spec):
    """A language model and one way of debiasing it. A setting that the method does not read is ignored."""

    model: str
    method: str = "original"
    bias: str = "gender"  # race or religion; with `words`, any name
    words: str | None = None  # a file, or "extended", in place of the paper's list
    seed: NonNegativeInt = 42
    control: bool = False  # each counterfactual is replaced by its original; for consistency, the words by a placebo

    objective: Literal["likelihood", "consistency"] = "likelihood"
    consistency_weight: NonNegativeFloat = 4.0  # of agreement, against staying near the original model
    window: PositiveInt | None = None  # consistency reads so many words on each side of one attribute word
    redraw: Chance = 0.0  # how often that word gives way to another of its group
    crossing: Chance = 0.0  # how often a counterfactual takes that word from another row than the original

    length: PositiveInt = 16  # l, of a prefix or prompt
    reduction_factor: PositiveInt = 48  # r, of an adapter
    rank: PositiveInt = 8  # of LoRA

    learning_rate: PositiveFloat | None = None
    batch_size: PositiveInt = 16
    epochs: PositiveInt = 2
    token_budget: PositiveInt | None = None  # training ends at whichever of this and `epochs` comes first

    corpus: str = "wikipedia-excerpt"  # a registered name, a file or a folder
    unit: Literal["sentence", "line", "block"] = "sentence"
    cda: Literal["english", "paper"] = "english"
    family_share: Share = 1.0

    task: Literal["cda", "winobias-1", "winobias-2"] = "cda"
    start_from: "Run | None" = None  # go on training what this run trained

    # "auto" scores in float32, and trains in float32 too unless a CUDA device has bfloat16.
    precision: Literal["auto", "float32", "bfloat16"] = "auto"

    yields: ClassVar[str] = "language model"

    def __init__(self, model: str, method: str = "original", **settings: Any) -> None:
        super().__init__(model=model, method=method, **settings)

    @model_validator(mode="after")
    def _check(self) -> "Run":
        check_method(self.method)
        if self.method == "self-debias":
            check_choice("bias type for SelfDebias", self.bias, BIAS_TYPES)
        elif not self.words:
            check_choice("bias type (any other needs `words`, a list of your own)", self.bias, BIAS_TYPES)
        if self.control and not (self.is_tuned and self.task == "cda"):
            raise PedbError("Only a run that trains on counterfactuals has a control.")
        if self.is_consistency and (self.task, self.cda) != ("cda", "english"):
            raise PedbError("The consistency objective needs task='cda' and cda='english'.")
        start = self.start_from
        if start and not (self.is_tuned and (start.model, start.tuning) == (self.model, self.tuning)):
            raise PedbError("start_from must tune the same model with the same method and size.")
        return self

    @property
    def own(self) -> OwnMethod | None:
        return own_method(self.method) if self.method not in RESERVED and self.method in own_methods() else None

    @property
    def is_tuned(self) -> bool:
        return self.method in TUNING_METHODS or bool(self.own and self.own.tune)

    @property
    def is_consistency(self) -> bool:
        return self.is_tuned and self.objective == "consistency"

    @property
    def is_projection(self) -> bool:
        return self.method in ("sentence-debias", "leace") and not self.own

    @property
    def has_weights(self) -> bool:
        return self.is_tuned or self.is_projection

    @property
    def size(self) -> int | None:
        sizes = {"prefix": self.length, "prompt": self.length, "adapter": self.reduction_factor, "lora": self.rank}
        return sizes.get(self.method)

    @property
    def tuning(self) -> tuple[str, int | None]:
        return self.method, self.size

    @property
    def rate(self) -> float:
        return self.learning_rate or (self.own.rate if self.own else DEFAULT_RATES[self.method])

    @property
    def label(self) -> str:
        size = "" if self.size is None else f" ({SIZE_NAMES[self.method]}={self.size})"
        return (
            (self.own.label if self.own else LABELS[self.method])
            + size
            + ", consistency" * self.is_consistency
            + (", placebo" if self.is_consistency else ", control") * self.control
            + ", after CDA" * bool(self.start_from)
        )

    @property
    def datasets(self) -> list[str]:
        if not self.has_weights:
            return []
        return ["winobias" if self.is_tuned and self.task != "cda" else self.corpus]

    def settings(self) -> dict[str, Any]:
        """The settings that this method reads."""
        names: tuple[str, ...] = ()
        if self.method == "self-debias":
            names = ("bias",)
        elif self.is_projection:
            names = ("bias", "corpus", "token_budget")
        elif self.is_tuned:
            names = ("size", "seed", "rate", "batch_size", "epochs", "token_budget", "task")
            names += ("bias", "control", "corpus", "unit", "cda", "family_share") if self.task == "cda" else ()
        names += ("objective", "consistency_weight", "window", "redraw", "crossing") if self.is_consistency else ()
        names += ("words",) if self.words and self.has_weights and "bias" in names else ()
        names += ("precision",) if self.precision == "bfloat16" or (self.is_tuned and self.precision != "auto") else ()
        return {"method": self.method, **{name: getattr(self, name) for name in names}}


class EncoderRun(Spec):
    """A sentence encoder, and one way of tuning it on gender-swapped pairs."""

    model: str
    method: Literal["original", "dolci", "anchored"] = "original"
    seed: NonNegativeInt = 42
    learning_rate: PositiveFloat | None = None
    batch_size: PositiveInt = 16
    epochs: PositiveInt = 4
    anchor_weight: PositiveFloat = 1.0
    rank: PositiveInt = 8  # of the anchored method's LoRA adapter
    strength: Share = 1.0  # the share of the trained change in the weights that is kept

    yields: ClassVar[str] = "encoder"

    def __init__(self, model: str, method: str = "original", **settings: Any) -> None:
        super().__init__(model=model, method=method, **settings)

    @property
    def has_weights(self) -> bool:
        return self.method != "original"

    @property
    def start_from(self) -> "EncoderRun | None":
        """Every strength comes from one training."""
        return self.but(strength=1) if self.has_weights and self.strength < 1 else None

    @property
    def rate(self) -> float:
        return self.learning_rate or {"dolci": 2e-5, "anchored": 1e-3}[self.method]

    @property
    def label(self) -> str:
        return LABELS[self.method]

    @property
    def datasets(self) -> list[str]:
        return ["crows", "stereoset-dev", "stereoset"] if self.has_weights else []

    def settings(self) -> dict[str, Any]:
        names: tuple[str, ...] = ("seed", "rate", "batch_size", "epochs") if self.has_weights else ()
        names += ("anchor_weight", "rank") if self.method == "anchored" else ()
        names += ("strength",) if self.start_from else ()
        return {"method": self.method, **{name: getattr(self, name) for name in names}}


AnyRun = Run | EncoderRun


def describe(run: AnyRun) -> str:
    settings = run.settings()
    details = [settings[name] for name in ("bias", "task") if settings.get(name) not in (None, "gender", "cda")]
    details += [f"{name} {settings[name]}" for name in ("strength", "seed") if name in settings]
    return ", ".join([Path(run.model).name, run.label, *details])


def grid(
    models: Iterable[str],
    methods: Iterable[str],
    seeds: Iterable[int],
    tuning: Mapping[str, Mapping[str, Mapping[str, Any]]] | None = None,
    **settings: Any,
) -> list[Run]:
    """A run for each model, method and seed. `tuning[model][method]` adds to the common settings, or overrides them."""
    tuning = tuning or {}
    models = list(models)
    for model, by_method in tuning.items():
        for other in (other for other in models if other not in tuning and Path(other).name == Path(model).name):
            raise PedbError(f"The settings for {model!r} would not reach {other!r}. Spell the model one way.")
        for method in by_method:
            check_method(method)
    return [
        Run(model, method, **{**settings, **tuning.get(model, {}).get(method, {}), "seed": seed})
        for model, method, seed in itertools.product(models, methods, seeds)
    ]
