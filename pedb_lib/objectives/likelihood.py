"""Plain CDA: the model's own language-modelling loss, on texts and their counterfactuals shuffled together."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from pedb_lib.training.context import Context
from pedb_lib.training.objective import Lesson

if TYPE_CHECKING:
    from torch import Tensor

    from pedb_lib.models.language_model import LanguageModel


def lesson(context: Context["LanguageModel"]) -> Lesson:
    """Return the training task. Each text is an example, and so is each counterfactual or, in a control, its text."""
    from pedb_lib.training import losses

    model = context.model
    families = context.families

    def loss(batch: np.ndarray, generator: np.random.Generator) -> Iterator["Tensor"]:
        if context.settings.control:
            texts = [families[number][0] for number, _ in batch]
        else:
            texts = [families[number][member] for number, member in batch]
        examples = [model.encode_truncated(text) for text in texts]
        context.count(texts, examples)
        return losses.language_modelling_loss(model, examples, generator)

    def tokens(number: int) -> int:
        """The budget is counted on the counterfactuals in a control too, so that it takes the same steps."""
        return context.tokens(families[number])

    return Lesson(families.sizes, tokens, loss, chance_loss=math.log(len(model.tokenizer)))
