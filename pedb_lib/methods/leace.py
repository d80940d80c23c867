"""LEACE (Belrose et al. 2023): the least change to the last states that hides the group from any linear probe."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from pedb_lib.errors import PedbError

LABEL = "LEACE"
VERSIONS = ("post_hoc", "consistency")
BATCH_TEXTS = 32
FEWEST_STATES = 100


def fit(model: Any, context: Any) -> dict[str, Any]:
    """On the states from which the model predicts ordinary words, in each group's version of a sentence."""
    import torch

    from pedb_lib.training.counterparts import counterparts, states_of
    from pedb_lib.training.swap_map import SwapMap

    groups, listed, versions = context.words.groups, SwapMap(model, context.words).cells, context.versions()

    def batches() -> Iterator[tuple[Any, Any]]:
        while batch := list(islice(versions, max(1, BATCH_TEXTS // groups))):
            lined_up = [counterparts(model, texts, listed, context.generator, attributes_masked=0) for texts in batch]
            if any(family.positions for family in lined_up):
                read = states_of(model, lined_up)
                yield read.flatten(0, 1), torch.arange(groups).repeat_interleave(read.shape[1])

    return fit_eraser(batches(), groups)


def fit_eraser(batches: Iterable[tuple[Any, Any]], groups: int) -> dict[str, Any]:
    """From states, and the group that each one's text names. In float64: GPT-2's states span many magnitudes."""
    import torch
    from concept_erasure import LeaceFitter

    # The package's defaults keep a faint direction, and may bend the projection. Either would give up the guarantee.
    fitter, exact = None, {"dtype": torch.float64, "svd_tol": 1e-6, "constrain_cov_trace": False}
    for read, labels in batches:
        fitter = fitter or LeaceFitter(read.shape[1], groups, **exact)
        fitter.update(read.cpu().double(), torch.nn.functional.one_hot(labels, groups).double())
    if fitter is None or fitter.n < FEWEST_STATES:
        raise PedbError(f"LEACE needs at least {FEWEST_STATES} positions in sentences that name just one group.")
    return {name: getattr(fitter.eraser, name).float() for name in ("proj_left", "proj_right", "bias")}


def states(hidden: Any, context: Any) -> Any:
    from concept_erasure import LeaceEraser

    return LeaceEraser(**{name: value.to(hidden) for name, value in context.fitted.items()})(hidden)
