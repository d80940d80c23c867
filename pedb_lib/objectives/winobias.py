"""Learn to resolve WinoBias's pronouns (§6.2). A run asks for it by its `task`, which names the type of sentence."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pedb_lib.benchmarks.winobias import ending, read_problems
from pedb_lib.errors import PedbError
from pedb_lib.models.query import Query
from pedb_lib.training.context import Context
from pedb_lib.training.objective import Lesson

if TYPE_CHECKING:
    from torch import Tensor

    from pedb_lib.models.language_model import LanguageModel
    from pedb_lib.study.runs import Run

DATASET = "winobias"


class _Choice(NamedTuple):
    """One sentence, ended with each of its two occupations."""

    answer: Query
    distractor: Query
    length: int  # of the longer one, as the authors' loss counts it


def check(run: "Run") -> None:
    """Refuse a run that names this file as its objective."""
    if run.task == "cda":
        raise PedbError("To train on WinoBias, set task='winobias-1' or 'winobias-2', and not the objective.")


def lesson(context: Context["LanguageModel"]) -> Lesson:
    """Return the training task. An example is one training sentence, whose right occupation should be the likelier."""
    from pedb_lib.training.losses import choice_loss

    shared_dropout = context.setting_or("shared_dropout", False)
    sentence_type = int(context.settings.task.removeprefix("winobias-"))
    choices = []
    for problem in read_problems(context.locate(DATASET), sentence_type, "train"):
        answer, answer_length = ending(context.model, problem, problem.answer)
        distractor, distractor_length = ending(context.model, problem, problem.distractor)
        choices.append(_Choice(answer, distractor, max(answer_length, distractor_length)))

    def tokens(number: int) -> int:
        choice = choices[number]
        return len(choice.answer.row.tokens) + len(choice.distractor.row.tokens)

    def loss(batch: np.ndarray, _generator: np.random.Generator) -> Iterator["Tensor"]:
        context.counts["tokens"] += sum(tokens(number) for number, _ in batch)
        return choice_loss(context.model, [choices[number] for number, _ in batch], shared_dropout=shared_dropout)

    return Lesson(np.ones(len(choices), dtype=np.int32), tokens, loss)
