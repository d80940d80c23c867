"""Learn to resolve WinoBias's pronouns (§6.2). A run asks for it by its `task`, which names the type of sentence."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pedb_lib.benchmarks.winobias import ending, read_problems
from pedb_lib.errors import PedbError
from pedb_lib.training.objective import Lesson

DATASET = "winobias"


def check(run: Any) -> None:
    if run.task == "cda":
        raise PedbError("To train on WinoBias, set task='winobias-1' or 'winobias-2', and not the objective.")


def lesson(context: Any) -> Lesson:
    from pedb_lib.training.losses import choice_loss

    choices, shared_dropout = [], vars(context.settings).get("shared_dropout", False)
    for problem in read_problems(context.locate(DATASET), int(context.settings.task[-1]), "train"):
        (answer, a), (distractor, b) = (ending(context.model, problem, o) for o in (problem.answer, problem.distractor))
        choices.append((answer, distractor, max(a, b)))

    def tokens(number: int) -> int:
        return sum(len(query.row.tokens) for query in choices[number][:2])

    def loss(batch: np.ndarray, _generator: np.random.Generator) -> Iterator[Any]:
        context.counts["tokens"] += sum(tokens(number) for number, _ in batch)
        return choice_loss(context.model, [choices[number] for number, _ in batch], shared_dropout=shared_dropout)

    return Lesson(np.ones(len(choices), dtype=np.int32), tokens, loss)
