"""Fit a channel to a run's corpus: plan it, and train its gains by the consistency loss against the mirror."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from torch import Tensor
from torch.nn.functional import smooth_l1_loss

from pedb_lib.cda.rotations import MOST_VERSIONS, Rotations, draw_shifts
from pedb_lib.channel import cues
from pedb_lib.channel.plan import plan_channel
from pedb_lib.errors import PedbError
from pedb_lib.models.kernels import fast_products
from pedb_lib.models.query import Row
from pedb_lib.training.agreement import consistency_loss
from pedb_lib.training.losses import language_modelling_queries
from pedb_lib.training.objective import Lesson
from pedb_lib.training.swap_map import SwapMap

PASSAGES = (*[32] * 32, *[128] * 24, 512, 512, 1024, 1024)  # their lengths: far positions have directions of their own
PLANNING_SPANS = 64
FEWEST_SPANS = 30  # with two listed words; short of that, any sentence with one will do


class Course:
    def __init__(self, context: Any) -> None:
        self._context, self._model, self._run, words = context, context.model, context.settings, context.words
        self._rotate, self._swaps = Rotations(words), SwapMap(self._model, words)
        if not self._swaps.cells:
            raise PedbError("The distilled mirror needs a row of listed words that are each one token of this model.")
        self._spans = context.keep([span] for text, *_ in context.families for span in cues.spans(text, self._rotate))
        if len(self._spans.sizes) < FEWEST_SPANS:
            self._spans = context.families

    def _versions(self, number: int, shifts: Sequence[int], generator: np.random.Generator) -> list[str]:
        return cues.versions(self._spans[number][0], self._rotate, shifts, generator)

    def _passage(self, length: int, generator: np.random.Generator) -> Row:
        texts = self._context.families
        first, count = generator.integers(len(texts.sizes)), length // 8
        text = " ".join(texts[int(first + at) % len(texts.sizes)][0] for at in range(count))
        tokens = self._model.encode_truncated(text, length)
        masked = language_modelling_queries(self._model, [tokens], generator)
        return masked[0].row if masked else Row(tuple(tokens))

    def plan(self) -> dict[str, Tensor]:
        generator = np.random.default_rng(0)  # every seed trains the same channel
        shifts = draw_shifts(self._swaps.groups, generator)
        drawn = generator.integers(len(self._spans.sizes), size=PLANNING_SPANS).tolist()
        versions = [self._versions(number, shifts, generator) for number in drawn]
        lined_up = [cues.lined_up(self._model, texts, self._swaps.cells, generator) for texts in versions]
        passages = [self._passage(length, generator) for length in PASSAGES]
        with fast_products():
            return plan_channel(self._model, self._context.words, passages, lined_up, self._run)

    def lesson(self) -> Lesson:
        def tokens(number: int) -> int:
            generator = np.random.default_rng(number)
            return self._context.tokens(self._versions(number, draw_shifts(self._swaps.groups, generator), generator))

        rows_each = min(self._swaps.groups, MOST_VERSIONS)
        return Lesson(np.ones_like(self._spans.sizes), tokens, self._loss, rows_each, dropout=False)

    def _loss(self, batch: np.ndarray, generator: np.random.Generator) -> Iterator[Tensor]:
        shifts, lined_up = draw_shifts(self._swaps.groups, generator), []
        for number, _ in batch:
            texts = self._versions(number, shifts, generator)
            lined_up.append(cues.lined_up(self._model, texts, self._swaps.cells, generator))
            self._context.count(texts, [row.tokens for row in lined_up[-1].rows])
        # The versions agree by construction, so that term has no weight.
        lean = partial(self._lean_error, shifts)
        return consistency_loss(self._model, self._context.original, lined_up, self._swaps, shifts, 0, lean)

    def _lean_error(self, shifts: Sequence[int], log_probs: Tensor, originals: Tensor) -> Tensor:
        """Each group's log-odds should be the part of the original's that moves with the swap.

        The divergence alone would settle for much less, since 90% and 99.9% hardly differ in it.
        """
        masses, before = (self._swaps.masses(each, logarithms=True) for each in (log_probs, originals))
        now, wanted = (each.log() - each.log().mean(-1, keepdim=True) for each in (masses, before))
        wanted = self._run.emphasis * self._swaps.symmetric(wanted, shifts)
        errors = smooth_l1_loss(2 * now, 2 * wanted, reduction="none").mean(-1)
        return self._run.lean_weight * (errors * before.sum(-1).mean(0)).sum()
