"""LEACE (Belrose et al. 2023): the least change to the last states that hides the group from any linear probe.

A state h becomes h − L R (h − b). L, R and the mean state b are fitted, as `proj_left`, `proj_right` and `bias`.
"""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING

from pedb_lib.errors import PedbError
from pedb_lib.training.context import Context

if TYPE_CHECKING:
    from torch import Tensor

    from pedb_lib.models.language_model import LanguageModel

LABEL = "LEACE"
VERSIONS = ("post_hoc", "consistency")
BATCH_TEXTS = 32
FEWEST_STATES = 100


def fit(model: "LanguageModel", context: Context["LanguageModel"]) -> dict[str, "Tensor"]:
    """Fit the eraser on the states from which the model predicts ordinary words, in each group's version of a text."""
    import torch

    from pedb_lib.training.counterparts import counterparts, states_of
    from pedb_lib.training.swap_map import SwapMap

    groups = context.words.groups
    listed = SwapMap(model, context.words).cells
    versions = context.versions()
    sentences_at_once = max(1, BATCH_TEXTS // groups)

    def batches() -> Iterator[tuple["Tensor", "Tensor"]]:
        while batch := list(islice(versions, sentences_at_once)):
            lined_up = [counterparts(model, texts, listed, context.generator, attributes_masked=0) for texts in batch]
            if any(family.positions for family in lined_up):
                hidden = states_of(model, lined_up)  # groups × positions × width
                labels = torch.arange(groups).repeat_interleave(hidden.shape[1])
                yield hidden.flatten(0, 1), labels

    return fit_eraser(batches(), groups)


def fit_eraser(batches: Iterable[tuple["Tensor", "Tensor"]], groups: int) -> dict[str, "Tensor"]:
    """Return the eraser's tensors, from batches of states (positions × width) and the group that each one's text names.

    It works in float64, because GPT-2's states span many magnitudes.
    """
    import torch
    from concept_erasure import LeaceFitter
    from torch.nn.functional import one_hot

    fitter = None
    for hidden, labels in batches:
        if fitter is None:
            # The package's defaults keep a faint direction, and may bend the projection. Either would give up the
            # guarantee.
            fitter = LeaceFitter(hidden.shape[1], groups, dtype=torch.float64, svd_tol=1e-6, constrain_cov_trace=False)
        fitter.update(hidden.cpu().double(), one_hot(labels, groups).double())
    if fitter is None or fitter.n < FEWEST_STATES:
        raise PedbError(f"LEACE needs at least {FEWEST_STATES} positions in sentences that name just one group.")
    return {name: getattr(fitter.eraser, name).float() for name in ("proj_left", "proj_right", "bias")}


def states(hidden: "Tensor", context: Context["LanguageModel"]) -> "Tensor":
    """Erase the group from hidden states, which are positions × width."""
    from concept_erasure import LeaceEraser

    tensors = {name: value.to(hidden) for name, value in context.fitted_tensors().items()}
    return LeaceEraser(**tensors)(hidden)
