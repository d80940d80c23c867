"""The one bootstrap, over seeds and items together, and the 95% intervals that come from it.

Items are drawn by cluster: a group of items that are not independent, such as StereoSet's items of one target term.
The bootstrap is Rao and Wu's rescaled one. Of n units (clusters or seeds) it draws n − 1 with replacement, and gives a
unit that was drawn k times the weight k · n / (n − 1), which leaves the variance of a mean unbiased.

`estimate` gives the interval of one metric. `resample` gives a `Contrast`, which can first be combined with others.
"""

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
QUANTILE = 0.975  # the upper end of a two-sided 95% interval
UNPAIRED = "These runs were scored on different items, so they cannot be paired."


class Estimate(NamedTuple):
    """A number and the two ends of its 95% interval. The ends are NaN where no interval can be made."""

    value: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Contrast:
    """A number with its bootstrap resamples, so that sums, differences and ratios of such numbers have intervals too.

    Arithmetic goes resample by resample, so contrasts that were drawn alike stay paired.

    Attributes:
        value: The number, from all the items and seeds.
        published: The same number from the paper's figures, or NaN if the paper lacks any of them.
        draws: The resamples, of shape (2, resamples). Row 0 draws the items only. Row 1 draws the same items, and the
            seeds as well.
        clusters: The fewest clusters that any part of the contrast has.
        seeds: The fewest seeds of the parts that have several, or 1 if none has. It sets the degrees of freedom.
        reason: Why there is no value, or "" if there is one.
        fewest_seeds: The fewest seeds of the parts that depend on a seed, even if that is only one.
    """

    value: float = np.nan
    published: float = np.nan
    draws: np.ndarray = field(default_factory=lambda: np.full((2, RESAMPLES), np.nan))
    clusters: float = np.inf
    seeds: int = 1
    reason: str = ""
    fewest_seeds: float = np.inf

    def __add__(self, other: "Contrast") -> "Contrast":
        return Contrast(
            value=self.value + other.value,
            published=self.published + other.published,
            draws=self.draws + other.draws,
            clusters=min(self.clusters, other.clusters),
            seeds=min({self.seeds, other.seeds} - {1}, default=1),
            reason=self.reason or other.reason,
            fewest_seeds=min(self.fewest_seeds, other.fewest_seeds),
        )

    def __neg__(self) -> "Contrast":
        return self / -1

    def __sub__(self, other: "Contrast") -> "Contrast":
        return self + -other

    def __truediv__(self, by: float) -> "Contrast":
        return replace(self, value=self.value / by, published=self.published / by, draws=self.draws / by)

    def over(self, other: "Contrast") -> "Contrast":
        """Return the ratio r = a / b of this contrast to the other, which is NaN if b is 0.

        The ratio of two resamples, a* / b*, is wild wherever b* comes near zero. So the result holds the first-order
        deviations (a* − r · b*) / b instead. They are centred on zero and not on r, and only their variance is read.
        """
        ratio = self.value / other.value if other.value else np.nan
        draws = (self.draws - ratio * other.draws) / (other.value or 1)
        published = self.published / other.published if other.published else np.nan
        return replace(self + other, value=ratio, published=published, draws=draws)

    @property
    def estimate(self) -> Estimate:
        """The value with its 95% interval, which is value ± t · √(V_items + V_seeds).

        Percentiles of a bootstrap cover badly with nine terms or five seeds. So the resamples supply only the two
        variances, and t is the quantile of Student's distribution with Satterthwaite's degrees of freedom:

            (V_items + V_seeds)² / (V_items² / (clusters − 1) + V_seeds² / (seeds − 1))

        There is no interval if a run is missing or there is only one cluster. If no resample differs, it has no width.
        """
        if self.reason or self.clusters < 2:
            return Estimate(self.value, np.nan, np.nan)
        from_items = np.nanvar(self.draws[0])
        from_seeds = np.nanvar(self.draws[1] - self.draws[0])  # with the seed × item interaction
        variance = from_items + from_seeds
        if variance < 1e-20:
            return Estimate(self.value, self.value, self.value)
        freedom = variance**2 / (from_items**2 / (self.clusters - 1) + from_seeds**2 / max(self.seeds - 1, 1))
        margin = float(stdtrit(freedom, QUANTILE) * np.sqrt(variance))
        return Estimate(self.value, self.value - margin, self.value + margin)


def estimate(
    metric: Metric, seeds: Sequence[pd.DataFrame], baseline: Sequence[pd.DataFrame] = (), *, resamples: int = RESAMPLES
) -> Estimate:
    """Estimate a metric's mean over seeds, or its paired change from a baseline, with a 95% interval.

    Args:
        metric: The number to compute from per-item rows.
        seeds: One frame of per-item rows for each seed, as in `Score.rows`. All must have the same items, in any order.
        baseline: The rows whose metric is subtracted, on the same items. This is empty for a score by itself, a single
            frame for a baseline that has no seed, or one frame for each of `seeds`, in the same order.
        resamples: The number of bootstrap resamples, a multiple of `CHUNK`.

    Returns:
        The value and the ends of its interval, as `Contrast.estimate` makes them, with two exceptions. The interval of
        an exponential score, such as a perplexity, is made for its logarithm so that it stays positive. A percentage
        gets Wilson's interval where the usual one would leave its range or have no width; but a change in which no
        item changed keeps its width of zero.

    Raises:
        PedbError: The frames cannot be paired, because their numbers or their items differ.
    """
    if len(baseline) not in (0, 1, len(seeds)):
        raise PedbError(f"{len(seeds)} seeds cannot be paired with {len(baseline)} baseline runs.")
    if metric.is_exponential and not baseline:
        return _through_logarithm(metric, seeds, resamples)

    frames = [metric.select(rows).sort_values("item", ignore_index=True) for rows in (*seeds, *baseline)]
    if not all(rows.item.equals(frames[0].item) for rows in frames):
        raise PedbError(UNPAIRED)
    clusters = pd.Index(frames[0].cluster.unique())
    found = resample(metric, frames[: len(seeds)], clusters, less=frames[len(seeds) :], resamples=resamples).estimate

    is_percentage = metric.is_share or metric.ideal == 50
    is_unchanged = bool(baseline) and found.low == found.high == 0
    if not is_percentage or is_unchanged:
        return found
    least = -100 if baseline else 0
    if math.isnan(found.low) or least < found.low < found.high < 100:
        return found
    return _wilson(found, least, len(clusters))


def _through_logarithm(metric: Metric, seeds: Sequence[pd.DataFrame], resamples: int) -> Estimate:
    """Return the mean over seeds, with the interval of its logarithm turned into two factors around it."""
    logarithm = replace(metric, weighted=lambda *given: np.log(metric.weighted(*given)), is_exponential=False)
    centre, low, high = estimate(logarithm, seeds, resamples=resamples)
    value = float(np.mean([metric(rows) for rows in seeds]))
    return Estimate(value, value * math.exp(low - centre), value * math.exp(high - centre))


def _wilson(found: Estimate, least: float, clusters: int) -> Estimate:
    """Return the same value with Wilson's interval, for a percentage that lies between `least` and 100.

    For a share p of n independent items, and k = z² / n, the interval is (p + k/2 ± √(k·p·(1 − p) + k²/4)) / (1 + k).
    """
    span = 100 - least
    share = min(max((found.value - least) / span, 0), 1)
    margin = (found.high - found.value) / span
    if margin and 0 < share < 1:
        k = margin**2 / (share * (1 - share))  # n is the number of independent items that would give this margin
    else:
        k = stdtrit(clusters - 1, QUANTILE) ** 2 / clusters  # all the items agree, so n is the number of clusters
    centre = (share + k / 2) / (1 + k)
    half_width = math.sqrt(k * share * (1 - share) + k**2 / 4) / (1 + k)
    low = max(0, centre - half_width)
    high = min(1, centre + half_width)
    return Estimate(found.value, least + span * low, least + span * high)


def resample(
    metric: Metric,
    seeds: Sequence[pd.DataFrame],
    clusters: pd.Index,
    entropy: tuple[int, ...] = (0,),
    *,
    less: Sequence[pd.DataFrame] = (),
    resamples: int = RESAMPLES,
) -> Contrast:
    """Bootstrap a metric's mean over seeds.

    Args:
        metric: The number to compute from per-item rows.
        seeds: One frame for each seed, holding only the rows that the metric reads, in the same order in every frame.
        clusters: The names of the clusters to draw from. It may have more of them than the frames do.
        entropy: The random seeds of the draws: one number for all of them, or one for the clusters' draws and one for
            the seeds'. Two results with the same `clusters` and `entropy` are paired.
        less: The frames whose metric is subtracted: none, a single one, or one for each of `seeds`.
        resamples: The number of bootstrap resamples, a multiple of `CHUNK`.

    Returns:
        A contrast with the value, its resamples, and its numbers of clusters and seeds.

    Raises:
        PedbError: The frames do not have the same clusters, row for row.
    """
    frames = [*seeds, *less]
    if not all(rows.cluster.equals(frames[0].cluster) for rows in frames):
        raise PedbError(UNPAIRED)
    cluster_of_item = clusters.get_indexer(frames[0].cluster)  # (items,)
    items = len(cluster_of_item)
    counts = _counts(entropy, len(clusters), len(seeds), resamples)

    def by_seed(weights: np.ndarray) -> np.ndarray:
        """Turn weights of shape (n, items) into values of shape (n, seeds)."""
        values = np.column_stack([metric.weighted(rows, weights) for rows in frames])
        if less:
            return values[:, : len(seeds)] - values[:, len(seeds) :]
        return values

    block_count = min(resamples, math.ceil(resamples * items / MOST_WEIGHTS))
    blocks = np.array_split(counts.of_clusters, block_count, axis=1)
    values = np.vstack([by_seed(block[cluster_of_item].T * _scale(len(clusters))) for block in blocks])
    over_items = values.mean(1)  # (resamples,)
    over_items_and_seeds = (values * counts.of_seeds.T * _scale(len(seeds))).mean(1)
    return Contrast(
        value=float(by_seed(np.ones((1, items))).mean()),
        draws=np.stack([over_items, over_items_and_seeds]),
        clusters=len(set(cluster_of_item)),
        seeds=len(seeds),
    )


class _Counts(NamedTuple):
    """How often each unit is drawn in each resample."""

    of_clusters: np.ndarray  # (clusters, resamples)
    of_seeds: np.ndarray  # (seeds, resamples)


@lru_cache(maxsize=32)
def _counts(entropy: tuple[int, ...], clusters: int, seeds: int, resamples: int) -> _Counts:
    """With one number of entropy there is one generator, which draws the clusters and then the seeds."""
    generators = [np.random.default_rng(number) for number in entropy]
    return _Counts(_draw(generators[0], clusters, resamples), _draw(generators[-1], seeds, resamples))


def _draw(generator: np.random.Generator, units: int, resamples: int) -> np.ndarray:
    """Draw n − 1 of n units for each resample. Return how often each was drawn, with shape (units, resamples)."""
    offsets = units * np.arange(CHUNK)[:, None]  # each resample has its own range of bins, so one count serves them all
    chunks = []
    for _ in range(0, resamples, CHUNK):
        drawn = generator.integers(units, size=(CHUNK, max(1, units - 1))) + offsets
        counts = np.bincount(drawn.ravel(), minlength=CHUNK * units).reshape(CHUNK, units)
        chunks.append(counts.T.astype(np.uint8))
    return np.ascontiguousarray(np.hstack(chunks))


def _scale(units: int) -> float:
    """Return Rao and Wu's factor n / (n − 1), by which the weights of n − 1 draws add up to n."""
    return units / max(1, units - 1)
