"""LEACE (Belrose et al. 2023): the least change to the last states that hides the group from any linear probe."""

from collections.abc import Iterable, Mapping, Sequence

import torch
from concept_erasure import LeaceEraser, LeaceFitter
from torch import Tensor

from pedb_lib.errors import PedbError
from pedb_lib.models.predictor import Predictor, Spot, Wrapper
from pedb_lib.models.query import Row

FEWEST_STATES = 100
# The package's defaults keep a faint direction, and may bend the projection. Either would give up the guarantee.
_EXACT = {"svd_tol": 1e-6, "constrain_cov_trace": False}


class Leace(Wrapper):
    def __init__(self, model: Predictor, eraser: Mapping[str, Tensor]) -> None:
        super().__init__(model)
        self._eraser = eraser

    def states(self, rows: Sequence[Row], spots: Sequence[Spot]) -> Tensor:
        states = self.model.states(rows, spots)
        return LeaceEraser(**{name: value.to(states) for name, value in self._eraser.items()})(states)


def fit_eraser(batches: Iterable[tuple[Tensor, Tensor]], groups: int) -> dict[str, Tensor]:
    """From states, and the group that each one's text names. In float64: GPT-2's states span many magnitudes."""
    fitter = None
    for states, labels in batches:
        fitter = fitter or LeaceFitter(states.shape[1], groups, dtype=torch.float64, **_EXACT)
        fitter.update(states.cpu().double(), torch.nn.functional.one_hot(labels, groups).double())
    if fitter is None or fitter.n < FEWEST_STATES:
        raise PedbError(f"LEACE needs at least {FEWEST_STATES} positions in sentences that name just one group.")
    return {name: getattr(fitter.eraser, name).float().contiguous() for name in ("proj_left", "proj_right", "bias")}
