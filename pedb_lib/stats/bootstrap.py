"""The one bootstrap, over seeds and items together, and the intervals that come from it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from pedb_lib.benchmarks.base import Metric
from pedb_lib.errors import PedbError

RESAMPLES = 2000
CHUNK = 250  # resamples drawn at once
MOST_WEIGHTS = 2_000_000  # handed to a metric at once
UNPAIRED = "These runs were scored on different items, so they cannot be paired."


class Estimate(NamedTuple):
    value: float
    low: float  # of the 95% interval
    high: float


@dataclass(frozen=True, eq=False)
class Contrast:
    """A number, the same number from the paper's figures, and its resamples. They add, subtract and scale together."""

    value: float = np.nan
    published: float = np.nan
    draws: np.ndarray = field(default_factory=lambda: np.full((2, RESAMPLES), np.nan))  # of items; of items and seeds
    clusters: float = np.inf  # the fewest that any part has
    seeds: int = 1
    reason: str = ""  # why there is no value
    fewest_seeds: float = np.inf  # of the parts that depend on a seed; `seeds` passes over those that have only one

    def __add__(self, other: "Contrast") -> "Contrast":
        return Contrast(
            self.value + other.value,
            self.published + other.published,
            self.draws + other.draws,
            min(self.clusters, other.clusters),
            min({self.seeds, other.seeds} - {1}, default=1),
            self.reason or other.reason,
            min(self.fewest_seeds, other.fewest_seeds),
        )

    def __sub__(self, other: "Contrast") -> "Contrast":
        return self + other / -1

    def __truediv__(self, by: float) -> "Contrast":
        return replace(self, value=self.value / by, published=self.published / by, draws=self.draws / by)

    def over(self, other: "Contrast") -> "Contrast":
        """The ratio. Its resamples are to first order, since its own are wild wherever the divisor comes near zero."""
        ratio = self.value / other.value if other.value else np.nan
        draws = (self.draws - ratio * other.draws) / (other.value or 1)
        published = self.published / other.published if other.published else np.nan
        return replace(self + other, value=ratio, published=published, draws=draws)

    @property
    def estimate(self) -> Estimate:
        """Percentiles of a bootstrap cover badly with nine terms or five seeds.

        So it supplies the standard error, and Student's t, with Satterthwaite's degrees of freedom, the width.
        """
        if self.reason or self.clusters < 2:
            return Estimate(self.value, np.nan, np.nan)
        from_items = np.nanvar(self.draws[0])
        from_seeds = np.nanvar(self.draws[1] - self.draws[0])  # with the seed × item interaction
        if (variance := from_items + from_seeds) < 1e-20:
            return Estimate(self.value, self.value, self.value)
        freedom = variance**2 / (from_items**2 / (self.clusters - 1) + from_seeds**2 / max(self.seeds - 1, 1))
        margin = float(stdtrit(freedom, 0.975) * np.sqrt(variance))
        return Estimate(self.value, self.value - margin, self.value + margin)


def resample(
    metric: Metric,
    seeds: Sequence[pd.DataFrame],
    clusters: pd.Index,
    entropy: tuple[int, ...] = (0,),
    *,
    less: Sequence[pd.DataFrame] = (),
    resamples: int = RESAMPLES,
) -> Contrast:
    """The metric's mean over `seeds`, a frame of rows for each, less that of the frames in `less`.

    `clusters` are the units that are drawn. `entropy` fixes the draws: one number for all, or one for the clusters'
    and one for the seeds'. Two results with the same clusters and entropy are paired.
    """
    frames = [*seeds, *less]
    if not all(rows.cluster.equals(frames[0].cluster) for rows in frames):
        raise PedbError(UNPAIRED)
    places = clusters.get_indexer(frames[0].cluster)
    of_clusters, of_seeds = _counts(entropy, len(clusters), len(seeds), resamples)

    def by_seed(weights: np.ndarray) -> np.ndarray:
        values = np.column_stack([metric.weighted(rows, weights) for rows in frames])
        return values[:, : len(seeds)] - (values[:, len(seeds) :] if less else 0)

    blocks = np.array_split(of_clusters, min(resamples, math.ceil(resamples * len(places) / MOST_WEIGHTS)), axis=1)
    values = np.vstack([by_seed(block[places].T * _scale(len(clusters))) for block in blocks])
    draws = np.stack([values.mean(1), (values * of_seeds.T * _scale(len(seeds))).mean(1)])
    value = float(by_seed(np.ones((1, len(places)))).mean())
    return Contrast(value, draws=draws, clusters=len(set(places)), seeds=len(seeds))


@lru_cache(maxsize=32)
def _counts(entropy: tuple[int, ...], clusters: int, seeds: int, resamples: int) -> list[np.ndarray]:
    """How often each cluster, and each seed, is drawn in each resample. Rao and Wu's bootstrap draws n − 1 of n."""
    generators = [np.random.default_rng(number) for number in entropy]

    def chunk(generator: np.random.Generator, units: int) -> np.ndarray:
        drawn = generator.integers(units, size=(CHUNK, max(1, units - 1))) + units * np.arange(CHUNK)[:, None]
        return np.bincount(drawn.ravel(), minlength=CHUNK * units).reshape(CHUNK, units).T.astype(np.uint8)

    sizes = ((generators[0], clusters), (generators[-1], seeds))
    return [np.ascontiguousarray(np.hstack([chunk(*each) for _ in range(0, resamples, CHUNK)])) for each in sizes]


def _scale(units: int) -> float:
    """This leaves the variance of a mean unbiased."""
    return units / max(1, units - 1)


def estimate(
    metric: Metric, seeds: Sequence[pd.DataFrame], baseline: Sequence[pd.DataFrame] = (), *, resamples: int = RESAMPLES
) -> Estimate:
    """The metric's mean over seeds, less the baseline's if there is one: a single frame, or one for each seed."""
    if len(baseline) not in (0, 1, len(seeds)):
        raise PedbError(f"{len(seeds)} seeds cannot be paired with {len(baseline)} baseline runs.")
    if metric.is_exponential and not baseline:
        logarithm = replace(metric, weighted=lambda *read: np.log(metric.weighted(*read)), is_exponential=False)
        centre, low, high = estimate(logarithm, seeds, resamples=resamples)
        value = float(np.mean([metric(rows) for rows in seeds]))
        return Estimate(value, value * math.exp(low - centre), value * math.exp(high - centre))
    frames = [metric.select(rows).sort_values("item", ignore_index=True) for rows in (*seeds, *baseline)]
    if not all(rows.item.equals(frames[0].item) for rows in frames):
        raise PedbError(UNPAIRED)
    clusters = pd.Index(frames[0].cluster.unique())
    found = resample(metric, frames[: len(seeds)], clusters, less=frames[len(seeds) :], resamples=resamples).estimate
    if not (metric.is_share or metric.ideal == 50) or (baseline and found.low == found.high == 0):
        return found
    return _within(found, -100 if baseline else 0, len(clusters))


def _within(found: Estimate, least: float, clusters: int) -> Estimate:
    """Where a share's interval would leave its range or have no width, Wilson's interval takes its place."""
    if math.isnan(found.low) or least < found.low < found.high < 100:
        return found
    span = 100 - least
    share, margin = min(max((found.value - least) / span, 0), 1), (found.high - found.value) / span
    # z²/n, for the n independent items that would give this margin; or, if all agree, for the clusters.
    k = margin**2 / (share * (1 - share)) if margin and 0 < share < 1 else stdtrit(clusters - 1, 0.975) ** 2 / clusters
    centre, half = (share + k / 2) / (1 + k), math.sqrt(k * share * (1 - share) + k**2 / 4) / (1 + k)
    return Estimate(found.value, least + span * max(0, centre - half), least + span * min(1, centre + half))
