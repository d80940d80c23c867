"""Our objective: a text and its counterfactuals should get the same predictions. See docs/protocol.md."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveInt

from pedb_lib.cda.rotations import MOST_VERSIONS, Rotations, draw_shifts
from pedb_lib.errors import PedbError
from pedb_lib.training.context import Context
from pedb_lib.training.objective import Lesson

if TYPE_CHECKING:
    from torch import Tensor

    from pedb_lib.models.language_model import LanguageModel
    from pedb_lib.study.runs import Run

Chance = Annotated[float, Field(ge=0, le=1)]

CONTROL = "placebo"
VERSIONS = ("consistency",)
SETTINGS = {
    "consistency_weight": (NonNegativeFloat, 4.0),  # of agreement, against staying near the original model
    "window": (PositiveInt | None, None),  # it reads so many words on each side of one attribute word
    "redraw": (Chance, 0.0),  # how often that word gives way to another of its group
    "crossing": (Chance, 0.0),  # how often a counterfactual takes that word from another row than the original
}
WRECKED_DIVERGENCE = 4.0  # nats: about what word frequencies alone lose against a language model


def check(run: "Run") -> None:
    """Refuse the paper's way of making counterfactuals."""
    if run.cda != "english":
        raise PedbError("The consistency objective needs cda='english'.")


def lesson(context: Context["LanguageModel"]) -> Lesson:
    """Return the training task. An example is one text, whose counterfactuals are made afresh at each step.

    `pedb_lib.training.agreement` states the loss.
    """
    from pedb_lib.training.agreement import consistency_loss
    from pedb_lib.training.counterparts import counterparts
    from pedb_lib.training.swap_map import SwapMap

    model = context.model
    words = context.words
    families = context.families
    settings = context.settings
    rotate = Rotations(words, window=settings.window, redraw=settings.redraw, crossing=settings.crossing)
    swap_map = SwapMap(model, words)
    original = context.original

    def loss(batch: np.ndarray, generator: np.random.Generator) -> Iterator["Tensor"]:
        shifts = draw_shifts(words.groups, generator)
        versions = [rotate(families[number][0], shifts, generator) for number, _ in batch]
        lined_up = [counterparts(model, texts, swap_map.cells, generator) for texts in versions]
        for texts, family in zip(versions, lined_up, strict=True):
            context.count(texts, [row.tokens for row in family.rows])
        return consistency_loss(model, original, lined_up, swap_map, shifts, settings.consistency_weight)

    def tokens(number: int) -> int:
        """Every visit to a text draws its window afresh, so the budget is met on average."""
        generator = np.random.default_rng(number)
        shifts = draw_shifts(words.groups, generator)
        return context.tokens(rotate(families[number][0], shifts, generator))

    return Lesson(
        np.ones_like(families.sizes),
        tokens,
        loss,
        rows_each=min(words.groups, MOST_VERSIONS),
        dropout=False,  # it would make the versions disagree by chance, and the steps would be spent on that
        chance_loss=WRECKED_DIVERGENCE,
    )
