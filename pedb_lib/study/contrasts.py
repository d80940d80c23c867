"""Sums and differences of scores across methods, models and benchmarks, with one joint interval. No torch."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pedb_lib.benchmarks.base import Metric
from pedb_lib.errors import PedbError
from pedb_lib.files import digest
from pedb_lib.study.comparison import by_arm, is_plain, published_figure
from pedb_lib.study.runs import AnyRun, describe
from pedb_lib.study.statistics import RESAMPLES, Estimate, bootstrap_weights, interval
from pedb_lib.study.study import NOT_STORED, Score


@dataclass(frozen=True, eq=False)
class Contrast:
    """A number, the same number from the paper's figures, and its resamples. They add, subtract and scale together."""

    value: float = np.nan
    published: float = np.nan
    draws: np.ndarray = field(default_factory=lambda: np.full((2, RESAMPLES), np.nan))  # of items; of items and seeds
    clusters: float = np.inf  # the fewest that any part has
    seeds: int = 1
    reason: str = ""  # why there is no value

    def __add__(self, other: "Contrast") -> "Contrast":
        return Contrast(
            self.value + other.value,
            self.published + other.published,
            self.draws + other.draws,
            min(self.clusters, other.clusters),
            min({self.seeds, other.seeds} - {1}, default=1),
            self.reason or other.reason,
        )

    def __sub__(self, other: "Contrast") -> "Contrast":
        return self + other / -1

    def __truediv__(self, by: float) -> "Contrast":
        return replace(self, value=self.value / by, published=self.published / by, draws=self.draws / by)

    @property
    def estimate(self) -> Estimate:
        if self.reason or self.clusters < 2:
            return Estimate(self.value, np.nan, np.nan)
        return interval(self.value, self.draws[0], self.draws[1], self.clusters, self.seeds)


def average(parts: Iterable[Contrast]) -> Contrast:
    parts = list(parts)
    return sum(parts[1:], parts[0]) / len(parts) if parts else Contrast(reason="this profile lacks its runs")


class Means:
    """Means over methods, models and seeds, of runs that the paper also made: no controls, and not our objective.

    Resamples depend only on the names of the clusters and seeds, so means from different lists of scores are paired
    wherever they share their items. A mean that lacks any of its runs has no value.
    """

    def __init__(self, scores: Iterable[Score], published: pd.DataFrame | None = None) -> None:
        self._arms, self._published = by_arm(score for score in scores if is_plain(score.run)), published

    def score(self, metric: str, methods: str | Sequence[str], models: Collection[str] | None = None) -> Contrast:
        return average(self._parts(metric, methods, models, from_ideal=False))

    def bias(self, metric: str, methods: str | Sequence[str], models: Collection[str] | None = None) -> Contrast:
        """Distance from the ideal, taken for each model and method after averaging its seeds."""
        return average(self._parts(metric, methods, models, from_ideal=True))

    def _parts(
        self, name: str, methods: str | Sequence[str], models: Collection[str] | None, from_ideal: bool
    ) -> list[Contrast]:
        found: dict[tuple[str, str], tuple[AnyRun, Metric, dict[int, Score]]] = {}
        for (arm, benchmark), by_seed in self._arms.items():
            for metric in (metric for metric in benchmark.metrics if metric.name == name):
                if (arm.model, arm.method) in found:
                    raise PedbError(f"Two runs of {arm.method} on {Path(arm.model).name} give {name}. Pass only one.")
                found[arm.model, arm.method] = arm, metric, by_seed
        scored = (m.select(s.rows) for _, m, each in found.values() for s in each.values() if s.rows is not None)
        clusters = pd.Index(sorted({cluster for rows in scored for cluster in rows.cluster}))
        parts = []
        for model in dict.fromkeys(arm.model for arm, _ in self._arms) if models is None else models:
            for method in [methods] if isinstance(methods, str) else methods:
                if (model, method) not in found:
                    return [Contrast(reason=f"this profile has no {name} for {method} on {Path(model).name}")]
                arm, metric, by_seed = found[model, method]
                figure = published_figure(arm, metric, self._published).get("published", np.nan)
                part = replace(_resampled(metric, by_seed, clusters), published=figure)
                parts.append(_distance(part, metric) if from_ideal else part)
        return parts


def _resampled(metric: Metric, by_seed: dict[int, Score], clusters: pd.Index) -> Contrast:
    frames = []
    for _, score in sorted(by_seed.items()):
        if score.rows is None:
            return Contrast(
                reason=score.reason if score.reason == NOT_STORED else f"{describe(score.run)}: {score.reason}"
            )
        frames.append(metric.select(score.rows))
    of_items, of_seeds = _generator(metric.name, clusters.tolist()), _generator(sorted(by_seed))
    places = [clusters.get_indexer(rows.cluster) for rows in frames]
    values = np.vstack(
        [
            np.column_stack([metric.weighted(rows, weights[:, at]) for rows, at in zip(frames, places, strict=True)])
            for weights in bootstrap_weights(of_items, len(clusters), len(frames[0]))
        ]
    )
    seed_weights = np.vstack([*bootstrap_weights(of_seeds, len(frames), len(frames))])
    draws = np.stack([values.mean(1), (values * seed_weights).mean(1)])
    value = float(np.mean([metric(rows) for rows in frames]))
    return Contrast(value, draws=draws, clusters=frames[0].cluster.nunique(), seeds=len(frames))


def _generator(*names: Any) -> np.random.Generator:
    return np.random.default_rng(int(digest(names), 16))


def _distance(part: Contrast, metric: Metric) -> Contrast:
    """Resamples keep the side of the ideal that the value has. Folding them over would narrow the interval."""
    if metric.ideal is None:
        raise PedbError(f"{metric.name} has no ideal, so it is no measure of bias.")
    side = 1 if part.value >= metric.ideal else -1
    value, published = abs(part.value - metric.ideal), abs(part.published - metric.ideal)
    return replace(part, value=value, published=published, draws=side * (part.draws - metric.ideal))
