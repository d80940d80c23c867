"""One way to change a model: which settings it reads, and how it is fitted, loaded and exported. No torch."""

import time
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from pedb_lib.cda import WordList
from pedb_lib.cda.augment import VALIDATION_SHARE
from pedb_lib.training.context import Context
from pedb_lib.training.objective import Objective

FITTED = "fitted.safetensors"


class Expected(NamedTuple):
    """What a model makes of a text, by which its export is checked."""

    output: Any  # log-probabilities, or an embedding
    tokens: list[int]  # empty for an encoder
    is_causal: bool = False
    rounding: float = 2e-3  # by which the export may differ


class Method(Objective):
    """A method that leaves the weights alone, and steps in while the model predicts. It may first `fit` something.

    A method's file may also hold the hooks of an objective, and then trains by that one alone.
    """

    kind = "method"
    rule = "A method has either `tune`, perhaps with `loss`, or any of `fit`, `states`, `adjust` and `wrap`."
    hooks: ClassVar[dict[str, int]] = {"fit": 1, "states": 1, "adjust": 2, "wrap": 1, "check": 1}
    yields: str | None = "language model"
    is_tuned = False
    fixed_words: WordList | None = None  # a list that it swaps, whatever the run's

    RATE = 5e-4  # the default learning rate
    SIZE: tuple[str, str] | None = None  # the setting that sizes it, and that setting's letter in a label
    LOADS_WITH = "pedb"  # the library that reads its export
    CONTROL = "placebo"
    HELD_OUT = VALIDATION_SHARE  # of the corpus's sentences, which it never learns from

    @property
    def has_weights(self) -> bool:
        return self.is_tuned or self.has("fit")

    def objective(self, run: Any) -> Objective | None:
        return None

    def reads(self, run: Any) -> list[str]:
        fitting = ["bias", "corpus", "token_budget", *(["control"] if run.control else []), "words"]
        implied = fitting if self.has("fit") else ["bias"] if "words" in self.READS else []
        return [*implied, *self.READS, *self.settings, *(["precision"] if run.precision == "bfloat16" else [])]

    def datasets(self, run: Any) -> list[str]:
        return [run.corpus] if "corpus" in self.reads(run) else []

    def start(self, run: Any) -> Any:
        """The run whose weights this one begins with."""
        return run.start_from

    def fit(self, run: Any, context: Context, folder: Path, start: Path | None, checkpoints: Path) -> dict[str, Any]:
        """Write what is learned into the folder, and return a summary of the work."""
        import torch

        from pedb_lib.models.kernels import fast_products

        context.load_original = lambda: self._base(context).in_precision(context.precision)
        context.model, started = context.load_original(), time.perf_counter()
        with torch.no_grad(), fast_products():
            save_tensors(self.call("fit", context.model, context=context), folder / FITTED)
        return {"seconds": round(time.perf_counter() - started, 1)}

    def load(self, context: Context, weights: Path | None) -> Any:
        from safetensors.torch import load_file

        for file in weights.glob("*.safetensors") if weights else ():
            context.fitted |= load_file(file)
        return self.around(self._base(context).in_precision(context.precision), context)

    def around(self, model: Any, context: Context) -> Any:
        """The model with this method's hooks in the way of its predictions."""
        from pedb_lib.models.predictor import Wrapper

        def states(rows: Any, spots: Any) -> Any:
            return self.call("states", model.states(rows, spots), context=context)

        def distributions(states: Any) -> Any:
            return self.call("adjust", model.distributions(states), model.tokenizer, context=context).log_softmax(-1)

        context.model = model
        edited = Wrapper(model, states if self.has("states") else None, distributions if self.has("adjust") else None)
        wrapped = edited if self.has("states", "adjust") else model
        return self.call("wrap", wrapped, context=context) if self.has("wrap") else wrapped

    def _base(self, context: Context, *, eager: bool = False) -> Any:
        from pedb_lib.models.loading import load_language_model

        return load_language_model(context.source, eager_attention=eager)


def save_tensors(tensors: dict[str, Any], file: Path) -> None:
    from safetensors.torch import save_file

    save_file({name: value.detach().cpu().contiguous() for name, value in tensors.items()}, file)
