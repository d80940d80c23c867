"""Intervals from a bootstrap over seeds and items together, and the paper's permutation test. No torch."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from pedb_lib.benchmarks.base import Metric
from pedb_lib.errors import PedbError

RESAMPLES = 2000
CHUNK = 250  # resamples drawn at once
MOST_WEIGHTS = 4_000_000  # handed to a metric at once, unless one chunk has more


class Estimate(NamedTuple):
    value: float
    low: float  # of the 95% interval
    high: float


def estimate(
    metric: Metric,
    seeds: Sequence[pd.DataFrame],
    baseline: Sequence[pd.DataFrame] = (),
    *,
    resamples: int = RESAMPLES,
) -> Estimate:
    """The metric's mean over seeds, less the baseline's if there is one: a single frame, or one for each seed."""
    if len(baseline) not in (0, 1, len(seeds)):
        raise PedbError(f"{len(seeds)} seeds cannot be paired with {len(baseline)} baseline runs.")
    if metric.is_exponential and not baseline:
        logarithm = replace(metric, weighted=lambda *read: np.log(metric.weighted(*read)), is_exponential=False)
        centre, low, high = estimate(logarithm, seeds, resamples=resamples)
        value = float(np.mean([metric(rows) for rows in seeds]))
        return Estimate(value, value * math.exp(low - centre), value * math.exp(high - centre))
    frames = _aligned([metric.select(rows) for rows in (*seeds, *baseline)])
    cluster, names = pd.factorize(frames[0].cluster)

    def by_seed(weights: np.ndarray) -> np.ndarray:
        values = np.column_stack([metric.weighted(rows, weights) for rows in frames])
        return values[:, : len(seeds)] - (values[:, len(seeds) :] if baseline else 0)

    value = float(by_seed(np.ones((1, len(cluster)))).mean())
    if len(names) < 2:
        return Estimate(value, np.nan, np.nan)
    generator = np.random.default_rng(0)
    blocks = bootstrap_weights(generator, len(names), len(cluster), resamples)
    draws = np.vstack([by_seed(weights[:, cluster]) for weights in blocks])
    seed_weights = np.vstack([*bootstrap_weights(generator, len(seeds), len(seeds), resamples)])
    return interval(value, draws.mean(1), (draws * seed_weights).mean(1), len(names), len(seeds))


def interval(value: float, of_items: np.ndarray, of_both: np.ndarray, clusters: float, seeds: int) -> Estimate:
    """From resamples of the items, and the same resamples with the seeds drawn too.

    Percentiles of a bootstrap cover badly with nine terms or five seeds. So the bootstrap supplies the standard
    error, and Student's t, with Satterthwaite's degrees of freedom, supplies the width.
    """
    from_items = np.nanvar(of_items)
    from_seeds = np.nanvar(of_both - of_items)  # with the seed × item interaction
    variance = from_items + from_seeds
    if variance < 1e-20:
        return Estimate(value, value, value)
    freedom = variance**2 / (from_items**2 / (clusters - 1) + from_seeds**2 / max(seeds - 1, 1))
    margin = float(stdtrit(freedom, 0.975) * np.sqrt(variance))
    return Estimate(value, value - margin, value + margin)


def bootstrap_weights(
    generator: np.random.Generator, units: int, items: int, resamples: int = RESAMPLES
) -> Iterator[np.ndarray]:
    """Blocks of (resamples × units), as tall as memory allows for so many items: a metric costs mostly by the call."""
    chunks = (_chunk(generator, units) for _ in range(0, resamples, CHUNK))
    while block := list(itertools.islice(chunks, max(1, MOST_WEIGHTS // (CHUNK * items)))):
        yield np.vstack(block)


def _chunk(generator: np.random.Generator, units: int) -> np.ndarray:
    """Rao and Wu's bootstrap: drawing n − 1 of n units, and rescaling, leaves the variance of a mean unbiased."""
    if units == 1:
        return np.ones((CHUNK, 1))
    drawn = generator.integers(units, size=(CHUNK, units - 1)) + units * np.arange(CHUNK)[:, None]
    return np.bincount(drawn.ravel(), minlength=CHUNK * units).reshape(CHUNK, units) * (units / (units - 1))


def _aligned(frames: Sequence[pd.DataFrame]) -> list[pd.DataFrame]:
    ordered = [rows.sort_values("item", ignore_index=True) for rows in frames]
    if not all(rows.item.equals(ordered[0].item) for rows in ordered):
        raise PedbError("These runs were scored on different items, so they cannot be paired.")
    return ordered


def permutation_p(ours: Sequence[float], theirs: Sequence[float]) -> float:
    """The paper's test that `ours` is lower: exact, one-sided and unpaired, on the difference of means.

    Against an original model, the paper passes that model's one score five times.
    """
    pooled = [*ours, *theirs]
    observed = sum(ours) + 1e-9  # equal sums of floats must count as equal
    return float(np.mean([sum(part) <= observed for part in itertools.combinations(pooled, len(ours))]))
