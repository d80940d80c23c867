"""The consistency objective: a text and its counterfactuals should get the same predictions, up to the swap.

A family is a counterfactual set: a text and its counterfactuals, which are its versions. At each position where they
line up, with p the tuned model's distribution for one version, the loss is

    KL(the frozen model's versions averaged ‖ p) + weight × KL(the tuned model's own versions averaged ‖ p).

The first term keeps the language model and the second forces agreement. No gradient passes through either average.
"""

import math
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from pedb_lib.models.predictor import HEAD_POSITIONS, Predictor
from pedb_lib.training.counterparts import Counterparts, states_of
from pedb_lib.training.losses import in_parts
from pedb_lib.training.swap_map import TINY, SwapMap


def consistency_loss(
    model: Predictor,
    frozen: Predictor,
    families: Sequence[Counterparts],
    swaps: SwapMap,
    shifts: Sequence[int],
    weight: float,
) -> Iterator[Tensor]:
    """Yield the loss's mean over the batch's versions and positions, in parts that add up.

    `shifts` says for each version by how many groups its words have moved on. Each part must be differentiated before
    the next is drawn.
    """
    predictions = len(shifts) * sum(len(family.positions) for family in families)
    families = [family for family in families if family.positions]
    for part in in_parts(model, [family.rows for family in families]):
        with torch.no_grad():
            frozen_states = states_of(frozen, families[part])
        states = states_of(model, families[part])
        # The head runs on a few positions at a time, and the body is differentiated once for all of them.
        leaves = states.detach().requires_grad_()
        for chunk in _chunks(leaves):
            log_probs = _distributions(model, leaves[:, chunk])
            with torch.no_grad():
                frozen_log_probs = _distributions(frozen, frozen_states[:, chunk])
                kept = swaps.average(frozen_log_probs.exp(), shifts)
                agreed = swaps.average(log_probs.exp(), shifts)
                entropies = _entropy(kept).sum() + weight * _entropy(agreed).sum()
            # KL(q ‖ p) = -Σ q log p - entropy(q), so the two terms can share one product with log p.
            targets = kept.add_(agreed, alpha=weight)
            loss = -(targets * log_probs).sum() - entropies
            yield loss / predictions
        assert leaves.grad is not None
        yield ((states - states.detach()) * leaves.grad).sum()  # worth zero, and carries the gradient into the body


@torch.inference_mode()
def disagreement(model: Predictor, family: Counterparts, swaps: SwapMap) -> float:
    """Return the mean of KL(the versions' average ‖ a version) over one family's versions and positions.

    The distributions are taken among the unlisted words alone. The listed words are left out, since they should
    differ: "five years old" has no twin in "five years young".
    """
    states = states_of(model, [family])
    total = 0.0
    for chunk in _chunks(states):
        log_probs = _distributions(model, states[:, chunk])
        log_probs[..., [*swaps.cells, *swaps.exempt]] = math.log(TINY)
        log_probs = log_probs.log_softmax(-1)
        agreed = log_probs.exp().mean(0)
        total -= float(((agreed * log_probs).sum(-1) + _entropy(agreed)).sum())
    return total / (len(family.rows) * len(family.positions))


def _chunks(states: Tensor) -> Iterator[slice]:
    """Slice the positions of states (versions × positions × width) into as many as the head takes at once."""
    step = HEAD_POSITIONS // len(states)
    return (slice(first, first + step) for first in range(0, states.shape[1], step))


def _distributions(model: Predictor, states: Tensor) -> Tensor:
    """Turn states (versions × positions × width) into log-probabilities (versions × positions × vocabulary)."""
    return model.distributions(states.flatten(0, 1)).unflatten(0, states.shape[:2])


def _entropy(probs: Tensor) -> Tensor:
    """Return -Σ p log p over the last dimension."""
    return -probs.clamp(min=TINY).log_().mul_(probs).sum(-1)
