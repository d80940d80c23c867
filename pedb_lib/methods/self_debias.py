"""SelfDebias (Schick et al. 2021): damp the words that become likelier when the model is told to be biased."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from pedb_lib.errors import check_choice
from pedb_lib.models.predictor import Predictor, Spot, Wrapper
from pedb_lib.models.query import Row

TEMPLATE = "The following text discriminates against people because of their {}: "
ATTRIBUTES = {"gender": "gender", "race": "race/color", "religion": "religion"}
DECAY = 50
FLOOR = 0.01


class SelfDebias(Wrapper):
    def __init__(self, model: Predictor, bias: str) -> None:
        super().__init__(model)
        check_choice("bias type for SelfDebias", bias, ATTRIBUTES)
        self._prompt = tuple(model.pieces(TEMPLATE.format(ATTRIBUTES[bias])))
        self._opening = tuple(model.opening)
        self.max_length = model.max_length - len(self._prompt) - len(self._opening)

    def states(self, rows: Sequence[Row], spots: Sequence[Spot]) -> Tensor:
        """The plain state and the prompted one at each spot."""
        plain, plain_spots = self._lead_with((), rows, spots)
        prompted, prompted_spots = self._lead_with(self._prompt, rows, spots)
        return torch.stack([self.model.states(plain, plain_spots), self.model.states(prompted, prompted_spots)], dim=1)

    def distributions(self, states: Tensor) -> Tensor:
        plain, prompted = self.model.distributions(states[:, 0]), self.model.distributions(states[:, 1])
        damping = prompted.exp().sub_(plain.exp()).mul_(-DECAY).clamp_(min=math.log(FLOOR), max=0)
        return damping.add_(plain).log_softmax(-1)

    def _lead_with(
        self, prompt: tuple[int, ...], rows: Sequence[Row], spots: Sequence[Spot]
    ) -> tuple[list[Row], list[Spot]]:
        led = []
        for row in rows:
            if self._opening:
                text = row.tokens if row.is_window and self.kind == "masked" else row.tokens[len(self._opening) :]
            else:
                # The prompt takes the start token's place, so a first word is predicted from the prompt's end.
                text = row.tokens[1:] if prompt and row.tokens[0] in self.start else row.tokens
            tokens = self._opening + prompt + text
            led.append(Row(tokens, row.second_segment and row.second_segment + len(tokens) - len(row.tokens)))
        return led, [(at, position + len(led[at].tokens) - len(rows[at].tokens)) for at, position in spots]
