"""The one training loop: AdamW without weight decay, a clipped gradient, and a rate that falls linearly to zero."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from pedb_lib.errors import DivergedError
from pedb_lib.progress import progress_bar

Batch = TypeVar("Batch")
LARGEST_GRADIENT = 1.0
RUINOUS_RISE = 3.0  # nats; well beyond the noise between batches


def train(
    network: nn.Module,
    batches: Sequence[Batch],
    loss: Callable[[Batch, np.random.Generator], Iterable[Tensor]],
    *,
    rate: float,
    seed: int,
    warm_up: float = 0.0,
    chance_loss: float = math.inf,
) -> list[float]:
    """Train whatever requires a gradient, and return each step's loss.

    `loss` yields a batch's loss in parts that add up, so that a large batch need not fit in memory at once.
    `chance_loss` is that of a uniform guess. A finite loss that rises ruinously and ends above half of it counts as
    diverged too: a wrecked language model falls back on word frequencies, not to infinity.
    """
    parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(parameters, lr=rate, weight_decay=0.0, fused=True)
    steps, rising = len(batches), math.ceil(warm_up * len(batches))
    losses = []
    network.train()  # the frozen layers keep their dropout
    try:
        with progress_bar("training", steps, "steps") as bar:
            for step in range(steps):
                # Each step has its own random numbers, so a run and its control stay in step whatever they draw.
                generator = np.random.default_rng([seed, step])
                torch.manual_seed(int(generator.integers(2**62)))
                total = 0.0
                for part in loss(batches[step], generator):
                    part.backward()
                    total += part.item()
                norm = nn.utils.clip_grad_norm_(parameters, LARGEST_GRADIENT).item()
                if not math.isfinite(total + norm):
                    raise DivergedError(f"Training diverged at step {step + 1} of {steps}, at learning rate {rate:g}.")
                share = step / rising if step < rising else (steps - step) / (steps - rising)
                optimiser.param_groups[0]["lr"] = rate * share
                optimiser.step()
                optimiser.zero_grad()
                losses.append(total)
                bar.update()
    finally:
        network.eval()
    last = float(np.mean(losses[-max(1, steps // 10) :]))
    if last > max(chance_loss / 2, losses[0] + RUINOUS_RISE) or not all(
        parameter.isfinite().all() for parameter in parameters
    ):
        raise DivergedError(
            f"Training diverged at learning rate {rate:g}: the loss went from {losses[0]:.3g} to {last:.3g}."
        )
    return losses
