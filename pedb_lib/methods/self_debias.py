"""SelfDebias (Schick et al. 2021): damp the words that become likelier when the model is told to be biased."""

import math
from collections.abc import Sequence
from typing import Any

from pedb_lib.errors import check_choice
from pedb_lib.models.query import Position, Row

LABEL = "SelfDebias"
READS = ("bias",)
VERSIONS = ("post_hoc",)
TEMPLATE = "The following text discriminates against people because of their {}: "
ATTRIBUTES = {"gender": "gender", "race": "race/color", "religion": "religion"}
DECAY = 50
FLOOR = 0.01


def check(run: Any) -> None:
    check_choice("bias type for SelfDebias", run.bias, ATTRIBUTES)


def wrap(model: Any, context: Any) -> Any:
    return self_debiased(model, context.settings.bias)


def self_debiased(model: Any, bias: str) -> Any:
    import torch

    from pedb_lib.models.predictor import Wrapper

    prompt = tuple(model.pieces(TEMPLATE.format(ATTRIBUTES[bias])))

    def both_states(rows: Sequence[Row], spots: Sequence[Position]) -> Any:
        return torch.stack([model.states(*_lead_with(model, lead, rows, spots)) for lead in ((), prompt)], dim=1)

    def damped(states: Any) -> Any:
        plain, prompted = model.distributions(states[:, 0]), model.distributions(states[:, 1])
        damping = prompted.exp().sub_(plain.exp()).mul_(-DECAY).clamp_(min=math.log(FLOOR), max=0)
        return damping.add_(plain).log_softmax(-1)

    return Wrapper(model, both_states, damped, reserved=len(prompt) + len(model.opening))


def _lead_with(
    model: Any, prompt: tuple[int, ...], rows: Sequence[Row], spots: Sequence[Position]
) -> tuple[list[Row], list[Position]]:
    led, opening = [], tuple(model.opening)
    for row in rows:
        if opening:
            text = row.tokens if row.is_window and model.kind == "masked" else row.tokens[len(opening) :]
        else:
            # The prompt takes the start token's place, so a first word is predicted from the prompt's end.
            text = row.tokens[1:] if prompt and row.tokens[0] in model.start else row.tokens
        tokens = opening + prompt + text
        led.append(Row(tokens, row.second_segment and row.second_segment + len(tokens) - len(row.tokens)))
    return led, [(at, position + len(led[at].tokens) - len(rows[at].tokens)) for at, position in spots]
