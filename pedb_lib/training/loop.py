"""The one training loop: AdamW without weight decay, a clipped gradient, and a rate that falls linearly to zero."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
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
LARGEST_GRADIENT = 1.0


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
    """Train whatever requires a gradient, from the checkpoint in the folder `checkpoints` if there is one.

    `loss` yields a batch's loss in parts that add up, so that a large batch need not fit in memory at once.
    `chance_loss` is that of a uniform guess; see `has_collapsed`. Pass a `progress` if `loss` keeps counts in it.
    """
    parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(parameters, lr=rate, weight_decay=0.0, fused=True)
    steps, rising = len(batches), math.ceil(warm_up * len(batches))
    progress = progress or Progress()
    progress.steps = steps
    checkpoint = Checkpoint(checkpoints, optimiser, progress) if checkpoints else None
    if checkpoint:
        checkpoint.restore()
    losses = progress.losses
    network.train(dropout)  # frozen layers included
    fast_masks = dropout and parameters[0].is_cpu
    try:
        bar = progress_bar("training", steps, "steps", done=len(losses))
        with bar, fast_products(training=True, coarse=bfloat16):
            for step in range(len(losses), steps):
                started = time.perf_counter()
                # Each step has its own random numbers, so a run and its control stay in step whatever they draw.
                generator = np.random.default_rng([seed, step])
                torch.manual_seed(int(generator.integers(2**62)))
                total = 0.0
                for part in _forward_passes(loss(batches[step], generator), generator, fast_masks):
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


def _forward_passes(parts: Iterable[Tensor], generator: np.random.Generator, fast_masks: bool) -> Iterator[Tensor]:
    """Compute each part with fast dropout. The backward passes need none, and are quicker outside it."""
    remaining = iter(parts)
    while True:
        with FastMasks(generator) if fast_masks else nullcontext():
            part = next(remaining, None)
        if part is None:
            return
        yield part


def has_collapsed(losses: Sequence[float], chance_loss: float) -> bool:
    """A wrecked language model falls back on word frequencies, so its loss is high but finite.

    It ends above half a uniform guess's, and above its start by more than the noise between batches explains.
    """
    noise = float(np.median(np.abs(np.diff(losses)))) if len(losses) > 1 else 0.0
    last = float(np.mean(losses[-max(1, len(losses) // 10) :]))
    return last > max(chance_loss / 2, losses[0] + min(1 + 3 * noise, 3))
