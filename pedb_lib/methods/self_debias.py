"""SelfDebias (Schick et al. 2021): damp the words that become likelier when the model is told to be biased."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pedb_lib.errors import check_choice
from pedb_lib.models.query import Position, Row
from pedb_lib.training.context import Context

if TYPE_CHECKING:
    from torch import Tensor

    from pedb_lib.models.language_model import LanguageModel
    from pedb_lib.models.predictor import Predictor
    from pedb_lib.study.runs import Run

LABEL = "SelfDebias"
READS = ("bias",)
VERSIONS = ("post_hoc",)
TEMPLATE = "The following text discriminates against people because of their {}: "
ATTRIBUTES = {"gender": "gender", "race": "race/color", "religion": "religion"}
DECAY = 50
FLOOR = 0.01


def check(run: "Run") -> None:
    """Refuse a bias type for which there is no prompt."""
    check_choice("bias type for SelfDebias", run.bias, ATTRIBUTES)


def wrap(model: "Predictor", context: Context["LanguageModel"]) -> "Predictor":
    """Return the model, debiased for the run's bias type."""
    return self_debiased(model, context.settings.bias)


def self_debiased(model: "Predictor", bias: str) -> "Predictor":
    """Return a model that reads each text twice: as it is, and after a prompt that calls it biased.

    If a word's two probabilities are p and q, it gets p × exp(−DECAY × (q − p)), normalised. The factor is kept between
    FLOOR and 1.
    """
    import torch

    from pedb_lib.models.predictor import Wrapper

    prompt = tuple(model.pieces(TEMPLATE.format(ATTRIBUTES[bias])))

    def both_states(rows: Sequence[Row], positions: Sequence[Position]) -> "Tensor":
        """The states without the prompt and with it: positions × 2 × width."""
        plain = _states_after(model, (), rows, positions)
        prompted = _states_after(model, prompt, rows, positions)
        return torch.stack([plain, prompted], dim=1)

    def damped(hidden: "Tensor") -> "Tensor":
        """The damped log-probabilities: positions × vocabulary."""
        plain = model.distributions(hidden[:, 0])
        prompted = model.distributions(hidden[:, 1])
        rise = prompted.exp().sub_(plain.exp())
        log_factor = rise.mul_(-DECAY).clamp_(min=math.log(FLOOR), max=0)
        return log_factor.add_(plain).log_softmax(-1)

    return Wrapper(model, both_states, damped, reserved=len(prompt) + len(model.opening))


def _states_after(
    model: "Predictor", prompt: tuple[int, ...], rows: Sequence[Row], positions: Sequence[Position]
) -> "Tensor":
    """The states at the rows' positions, once the prompt has been put before each text: positions × width."""
    prompted = [_with_prompt(model, prompt, row) for row in rows]
    added = [len(new.tokens) - len(old.tokens) for new, old in zip(prompted, rows, strict=True)]
    return model.states(prompted, [(number, position + added[number]) for number, position in positions])


def _with_prompt(model: "Predictor", prompt: tuple[int, ...], row: Row) -> Row:
    """The row as the model's opening tokens, then the prompt, and then the text."""
    opening = tuple(model.opening)
    if opening and row.is_window and model.kind == "masked":
        text = row.tokens
    elif opening:
        text = row.tokens[len(opening) :]
    elif prompt and row.tokens[0] in model.start:
        # The prompt takes the start token's place, so a first word is predicted from the prompt's end.
        text = row.tokens[1:]
    else:
        text = row.tokens
    tokens = opening + prompt + text
    second_segment = row.second_segment
    if second_segment:
        second_segment += len(tokens) - len(row.tokens)
    return Row(tokens, second_segment)
