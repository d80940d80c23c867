"""An objective: what a tuning method trains on, and its loss. This module does not import torch."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, cast

import numpy as np

from pedb_lib.errors import PedbError
from pedb_lib.training.batches import plan_batches
from pedb_lib.training.context import Context
from pedb_lib.training.plugins import Folder, Plugin

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class Lesson:
    """A training task: some examples, and the loss of a batch of them.

    Examples come in families, which are drawn whole. A batch is an array of (family, member) pairs.
    """

    sizes: np.ndarray  # the number of examples in each family
    tokens: Callable[[int], int]  # counts the tokens of the family of this number, for the budget
    loss: Callable[[np.ndarray, np.random.Generator], Iterable["Tensor"]]  # gives a batch's loss, in parts that add up
    rows_each: int = 1  # how many of a batch's rows one example takes
    dropout: bool = True  # whether dropout is on
    chance_loss: float = math.inf  # the loss of a uniform guess, by which to tell a collapse
    rate_factor: float = 1  # multiplies the run's learning rate

    def train(self, context: Context, checkpoints: Path, *, warm_up: float = 0) -> dict[str, object]:
        """Train whatever in the context's model requires a gradient, and return a summary of the work.

        It resumes from the folder `checkpoints`, if that has one. The learning rate rises over the share `warm_up` of
        the steps.
        """
        from pedb_lib.training import loop
        from pedb_lib.training.checkpoint import Progress

        settings = context.settings
        network = context.model.network
        batches = plan_batches(
            self.sizes,
            self.tokens,
            batch_size=max(1, settings.batch_size // self.rows_each),
            epochs=settings.epochs,
            seed=settings.seed,
            token_budget=context.setting_or("token_budget", None),
            share=context.setting_or("family_share", 1.0),
        )
        progress = loop.train(
            network,
            batches,
            self.loss,
            rate=settings.rate * self.rate_factor,
            seed=settings.seed,
            warm_up=warm_up,
            dropout=self.dropout,
            bfloat16=context.precision == "bfloat16",
            chance_loss=self.chance_loss,
            progress=Progress(counts=context.counts),
            checkpoints=checkpoints,
        )
        return {
            "parameters": sum(value.numel() for value in network.parameters() if value.requires_grad),
            "examples": len(batches.examples),
            "epochs": batches.epochs,
            **progress.summary(),
        }


class Objective(Plugin):
    """A file with `loss(model, families)`, or with `lesson(context)` to choose its own examples as well."""

    kind = "objective"
    rule = "An objective has `loss` or `lesson`."
    hooks: ClassVar[dict[str, int]] = {"loss": 2, "lesson": 0, "check": 1}

    def lesson(self, context: Context) -> Lesson:
        """Return the file's own training task, or else one that applies its `loss` to the context's families."""
        if self.has("lesson"):
            return cast(Lesson, self.call("lesson", context=context))
        families = context.families
        is_unswapped = context.setting_or("control", False) and not context.has_placebo

        def loss(batch: np.ndarray, generator: np.random.Generator) -> Iterator["Tensor"]:
            chosen = [families[number] for number, _ in batch]
            if is_unswapped:
                chosen = [[members[0]] * len(members) for members in chosen]
            texts = [text for members in chosen for text in members]
            context.count(texts, [context.model.encode_truncated(text) for text in texts])
            context.generator = generator
            yield from self._loss_in_parts(chosen, context)

        def tokens(number: int) -> int:
            return context.tokens(families[number])

        # Here one example is a whole family. The batch size counts texts, but for encoders, which have no token
        # budget, it counts pairs.
        rows_each = int(families.sizes.max()) if "token_budget" in vars(context.settings) else 1
        return Lesson(np.ones_like(families.sizes), tokens, loss, rows_each, self.DROPOUT)

    def _loss_in_parts(self, families: list[list[str]], context: Context) -> Iterator["Tensor"]:
        """The hook `loss` may return one tensor, or yield parts that add up."""
        result = self.call("loss", context.model, families, context=context)
        parts: Iterable[Tensor] = result if isinstance(result, Iterator) else [result]
        for part in parts:
            if not getattr(part, "requires_grad", False) or part.ndim:
                raise PedbError(f"`loss` of {self.name} must return one number, as a tensor with a gradient.")
            yield part


class OwnObjective(Objective):
    """The `loss` or `lesson` in a method's file. The file's other hooks, `check` included, are the method's."""

    hooks: ClassVar[dict[str, int]] = {"loss": 2, "lesson": 0}

    def key(self) -> dict[str, object]:
        """Return nothing, since the method's key covers the file."""
        return {}


objectives = Folder("objectives", Objective)
