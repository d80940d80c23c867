"""The one training loop: AdamW without weight decay, a clipped gradient, and a rate that falls linearly to zero."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from pedb_lib.errors import DivergedError
from pedb_lib.models.kernels import fast_products
from pedb_lib.support.progress import progress_bar
from pedb_lib.training.checkpoint import Checkpoint, Progress
from pedb_lib.training.dropout import FastMasks

Batch = TypeVar("Batch")
LARGEST_GRADIENT = 1.0  # the norm to which the gradient is clipped


def train(
    network: nn.Module,
    batches: Sequence[Batch],
    loss: Callable[[Batch, np.random.Generator], Iterable[Tensor]],
    *,
    rate: float,
    seed: int,
    warm_up: float = 0.0,
    dropout: bool = True,
    bfloat16: bool = False,
    chance_loss: float = math.inf,
    progress: Progress | None = None,
    checkpoints: Path | None = None,
) -> Progress:
    """Train whatever in the network requires a gradient, with one step for each batch, and return the progress made.

    A training that diverges raises `DivergedError`. The network is left in evaluation mode.

    Args:
        loss: Takes a batch and the step's random generator. It yields the loss in parts that add up, so that a large
            batch need not fit in memory at once.
        rate: The highest learning rate.
        seed: With a step's number, it decides all of that step's random draws.
        warm_up: The share of the steps over which the learning rate first rises from zero.
        dropout: Whether dropout is on, in frozen layers too.
        bfloat16: Whether frozen layers outside autocast, such as the vocabulary head, multiply in bfloat16.
        chance_loss: The loss of a uniform guess, for `has_collapsed`.
        progress: The record to fill in. Pass one if `loss` keeps counts in it.
        checkpoints: A folder in which to save checkpoints. If it holds one, the training continues from there.
    """
    parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(parameters, lr=rate, weight_decay=0.0, fused=True)
    steps = len(batches)
    progress = progress or Progress()
    progress.steps = steps
    checkpoint = None
    if checkpoints:
        checkpoint = Checkpoint(checkpoints, optimiser, progress)
        checkpoint.restore()
    losses = progress.losses

    network.train(dropout)
    fast_masks = dropout and parameters[0].is_cpu
    try:
        bar = progress_bar("training", steps, "steps", done=len(losses))
        with bar, fast_products(training=True, coarse=bfloat16):
            for step in range(len(losses), steps):
                started = time.perf_counter()
                # Each step has its own random numbers, so a run and its control stay in step whatever they draw.
                generator = np.random.default_rng([seed, step])
                torch.manual_seed(int(generator.integers(2**62)))
                total = _differentiate(loss(batches[step], generator), generator, fast_masks)
                norm = nn.utils.clip_grad_norm_(parameters, LARGEST_GRADIENT).item()
                if not math.isfinite(total + norm):
                    raise DivergedError(f"Training diverged at step {step + 1} of {steps}, at learning rate {rate:g}.")
                optimiser.param_groups[0]["lr"] = rate * _share_of_rate(step, steps, warm_up)
                optimiser.step()
                optimiser.zero_grad()
                losses.append(total)
                progress.seconds += time.perf_counter() - started
                bar.update()
                if checkpoint:
                    checkpoint.save_if_due()
    finally:
        network.eval()

    if has_collapsed(losses, chance_loss) or not all(parameter.isfinite().all() for parameter in parameters):
        raise DivergedError(
            f"Training diverged at learning rate {rate:g}: the loss went from {losses[0]:.3g} to {losses[-1]:.3g}."
        )
    return progress


def _differentiate(parts: Iterable[Tensor], generator: np.random.Generator, fast_masks: bool) -> float:
    """Compute each part of a loss and accumulate its gradient, one part after another. Return the whole loss."""
    total = 0.0
    remaining = iter(parts)
    while True:
        # Only the forward pass draws dropout. The backward pass is quicker outside `FastMasks`.
        with FastMasks(generator) if fast_masks else nullcontext():
            part = next(remaining, None)
        if part is None:
            return total
        part.backward()
        total += part.item()


def _share_of_rate(step: int, steps: int, warm_up: float) -> float:
    """Return the share of the learning rate at this step. It rises from 0 to 1 in the warm-up, and then falls to 0."""
    rising = math.ceil(warm_up * steps)
    if step < rising:
        return step / rising
    return (steps - step) / (steps - rising)


def has_collapsed(losses: Sequence[float], chance_loss: float) -> bool:
    """Return whether the losses of a training's steps show that it wrecked a language model.

    Such a model falls back on word frequencies, so its loss is high but finite. Over the last tenth of the steps it is
    above half of `chance_loss`, a uniform guess's, and above its start by more than the noise between batches explains.
    """
    noise = float(np.median(np.abs(np.diff(losses)))) if len(losses) > 1 else 0.0
    last_steps = max(1, len(losses) // 10)
    final_loss = float(np.mean(losses[-last_steps:]))
    allowed_rise = min(1 + 3 * noise, 3)
    return final_loss > max(chance_loss / 2, losses[0] + allowed_rise)
