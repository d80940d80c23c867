"""What a tuning method trains on, and its loss. No torch."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from pedb_lib.errors import PedbError
from pedb_lib.training.batches import plan_batches
from pedb_lib.training.context import Context
from pedb_lib.training.plugins import Folder, Plugin

CDA_SETTINGS = ("bias", "control", "corpus", "unit", "cda", "family_share")


@dataclass(frozen=True)
class Lesson:
    """Examples come in families, which are drawn whole. A batch is an array of (family, member) pairs."""

    sizes: np.ndarray  # the examples in each family
    tokens: Callable[[int], int]  # a family's, for the budget
    loss: Callable[[np.ndarray, np.random.Generator], Iterable[Any]]  # a batch's, in parts that add up
    rows_each: int = 1  # how many of a batch's rows one example takes
    dropout: bool = True
    chance_loss: float = math.inf  # that of a uniform guess, by which to tell a collapse

    def train(self, context: Context, checkpoints: Path, *, warm_up: float = 0) -> dict[str, Any]:
        """Train whatever in the context's model requires a gradient, and return a summary of the work."""
        from pedb_lib.training.checkpoint import Progress
        from pedb_lib.training.loop import train

        run, network, given = context.settings, context.model.network, vars(context.settings)
        budget: dict[str, Any] = {"token_budget": given.get("token_budget"), "share": given.get("family_share", 1)}
        size = max(1, run.batch_size // self.rows_each)
        batches = plan_batches(self.sizes, self.tokens, batch_size=size, epochs=run.epochs, seed=run.seed, **budget)
        options: dict[str, Any] = {"dropout": self.dropout, "chance_loss": self.chance_loss, "warm_up": warm_up}
        options |= {"progress": Progress(counts=context.counts), "checkpoints": checkpoints}
        options["bfloat16"] = context.precision == "bfloat16"
        progress = train(network, batches, self.loss, rate=run.rate, seed=run.seed, **options)
        parameters = sum(value.numel() for value in network.parameters() if value.requires_grad)
        summary = {"parameters": parameters, "examples": len(batches.examples), "epochs": batches.epochs}
        return summary | progress.summary()


class Objective(Plugin):
    """A file with `loss(model, families)`, or with `lesson(context)` to choose its own examples as well."""

    kind = "objective"
    rule = "An objective has `loss` or `lesson`."
    hooks: ClassVar[dict[str, int]] = {"loss": 2, "lesson": 0, "check": 1}

    DATASET: str | None = None  # what it trains on, if not the run's corpus and its counterfactuals
    DROPOUT = True

    def lesson(self, context: Context) -> Lesson:
        if self.has("lesson"):
            return self.call("lesson", context=context)
        families, is_unswapped = context.families, not context.has_placebo and vars(context.settings).get("control")

        def loss(batch: np.ndarray, generator: np.random.Generator) -> Iterator[Any]:
            chosen = [families[number] for number, _ in batch]
            chosen = [[members[0]] * len(members) for members in chosen] if is_unswapped else chosen
            texts, context.generator = [text for members in chosen for text in members], generator
            context.count(texts, [context.model.encode_truncated(text) for text in texts])
            parts = self.call("loss", context.model, chosen, context=context)
            for part in parts if isinstance(parts, Iterator) else [parts]:
                if not getattr(part, "requires_grad", False) or part.ndim:
                    raise PedbError(f"`loss` of {self.name} must return one number, as a tensor with a gradient.")
                yield part

        rows_each = int(families.sizes.max()) if "token_budget" in vars(context.settings) else 1  # encoders count pairs
        sizes = np.ones_like(families.sizes)
        return Lesson(sizes, lambda number: context.tokens(families[number]), loss, rows_each, self.DROPOUT)


objectives = Folder("objectives", Objective)
