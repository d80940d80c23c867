"""Plain CDA: the model's own language-modelling loss, on texts and their counterfactuals shuffled together."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from pedb_lib.training.objective import Lesson


def lesson(context: Any) -> Lesson:
    from pedb_lib.training import losses

    model, families = context.model, context.families

    def loss(batch: np.ndarray, generator: np.random.Generator) -> Iterator[Any]:
        texts = [families[family][0 if context.settings.control else member] for family, member in batch]
        examples = [model.encode_truncated(text) for text in texts]
        context.count(texts, examples)
        return losses.language_modelling_loss(model, examples, generator)

    # The budget is counted on the counterfactuals in a control too, so that it takes the same steps.
    chance_loss = math.log(len(model.tokenizer))
    return Lesson(families.sizes, lambda number: context.tokens(families[number]), loss, chance_loss=chance_loss)
