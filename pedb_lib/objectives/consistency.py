"""Our objective: a text and its counterfactuals should get the same predictions. See docs/consistency.md."""

from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveInt

from pedb_lib.cda.rotations import MOST_VERSIONS, Rotations, draw_shifts
from pedb_lib.errors import PedbError
from pedb_lib.training.objective import Lesson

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


def check(run: Any) -> None:
    if run.cda != "english":
        raise PedbError("The consistency objective needs cda='english'.")


def lesson(context: Any) -> Lesson:
    from pedb_lib.training.agreement import consistency_loss
    from pedb_lib.training.counterparts import counterparts
    from pedb_lib.training.swap_map import SwapMap

    model, words, families, run = context.model, context.words, context.families, context.settings
    rotate = Rotations(words, window=run.window, redraw=run.redraw, crossing=run.crossing)
    swaps, frozen = SwapMap(model, words), context.original

    def loss(batch: np.ndarray, generator: np.random.Generator) -> Iterator[Any]:
        shifts = draw_shifts(words.groups, generator)
        versions = [rotate(families[family][0], shifts, generator) for family, _ in batch]
        lined_up = [counterparts(model, each, swaps.cells, generator) for each in versions]
        for each, family in zip(versions, lined_up, strict=True):
            context.count(each, [row.tokens for row in family.rows])
        return consistency_loss(model, frozen, lined_up, swaps, shifts, run.consistency_weight)

    # Every visit to a text draws its window afresh, so the budget is met on average.
    def tokens(family: int) -> int:
        generator = np.random.default_rng(family)
        return context.tokens(rotate(families[family][0], draw_shifts(words.groups, generator), generator))

    # Dropout would make the versions disagree by chance, and the steps would be spent on that.
    rows_each = min(words.groups, MOST_VERSIONS)
    return Lesson(np.ones_like(families.sizes), tokens, loss, rows_each, dropout=False, chance_loss=WRECKED_DIVERGENCE)
