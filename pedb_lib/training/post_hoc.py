"""A post-hoc method leaves a language model's weights alone, and steps in while the model predicts."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, cast

from pedb_lib.errors import PedbError
from pedb_lib.models.query import Position, Row
from pedb_lib.training.context import Context, is_tensor
from pedb_lib.training.method import Method, load_original
from pedb_lib.training.weights import FITTED, save_tensors

if TYPE_CHECKING:
    from torch import Tensor

    from pedb_lib.models.language_model import LanguageModel
    from pedb_lib.models.predictor import Predictor
    from pedb_lib.study.runs import Run


class PostHoc(Method):
    """A file with any of `states`, `adjust` and `wrap`. It may first `fit` some tensors on the corpus."""

    hooks: ClassVar[dict[str, int]] = {"fit": 1, "states": 1, "adjust": 2, "wrap": 1, "check": 1}

    def reads(self, run: "Run") -> list[str]:
        """Return the settings that the file declares, and those that fitting or a word list implies."""
        names = []
        if self.has("fit"):
            names += ["bias", "corpus", "token_budget"]
            if run.control:
                names.append("control")
            names.append("words")
        elif "words" in self.READS:
            names.append("bias")
        names += [*self.READS, *self.settings]
        if run.precision == "bfloat16":
            names.append("precision")
        return names

    def datasets(self, run: "Run") -> list[str]:
        """Return the run's corpus, if the method reads it."""
        return [run.corpus] if "corpus" in self.reads(run) else []

    def fit(
        self, run: "Run", context: Context["LanguageModel"], folder: Path, start: Path | None, checkpoints: Path
    ) -> dict[str, object]:
        """Save the tensors that the hook `fit` returns, and return how long that took."""
        import torch

        from pedb_lib.models.kernels import fast_products

        context.load_original = lambda: load_original(context)
        context.model = load_original(context)
        started = time.perf_counter()
        with torch.no_grad(), fast_products():
            tensors = self.call("fit", context.model, context=context)
            if not (isinstance(tensors, dict) and all(map(is_tensor, tensors.values()))):
                raise PedbError(f"`fit` of {self.name} must return a dictionary of tensors.")
            save_tensors(tensors, folder / FITTED)
        return {"seconds": round(time.perf_counter() - started, 1)}

    def load(self, context: Context["LanguageModel"], weights: Path | None) -> "Predictor":
        """Put any fitted tensors into the context, and return the base model with the hooks around it."""
        from safetensors.torch import load_file

        if weights:
            for file in weights.glob("*.safetensors"):
                context.fitted.update(load_file(file))
        return self.around(load_original(context), context)

    def around(self, model: "LanguageModel", context: Context["LanguageModel"]) -> "Predictor":
        """Return the model with `states` before its head and `adjust` after it, and with `wrap` around the whole."""
        from pedb_lib.models.predictor import Wrapper

        def states(rows: Sequence[Row], positions: Sequence[Position]) -> "Tensor":
            return self._tensor_from("states", model.states(rows, positions), context=context)

        def distributions(hidden: "Tensor") -> "Tensor":
            adjusted = self._tensor_from("adjust", model.distributions(hidden), model.tokenizer, context=context)
            return adjusted.log_softmax(-1)

        context.model = model
        edited: Predictor = model
        if self.has("states", "adjust"):
            new_states = states if self.has("states") else None
            new_distributions = distributions if self.has("adjust") else None
            edited = Wrapper(model, new_states, new_distributions)
        if self.has("wrap"):
            return cast("Predictor", self.call("wrap", edited, context=context))
        return edited

    def _tensor_from(self, hook: str, *arguments: object, context: Context) -> "Tensor":
        result = self.call(hook, *arguments, context=context)
        if not is_tensor(result):
            raise PedbError(f"`{hook}` of {self.name} must return a tensor.")
        return result
