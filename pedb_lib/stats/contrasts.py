"""Sums and differences of scores across methods, models and benchmarks, with one joint interval."""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from pedb_lib.benchmarks.base import Metric
from pedb_lib.errors import PedbError
from pedb_lib.stats.arms import BySeed, by_arm
from pedb_lib.stats.bootstrap import Contrast, resample
from pedb_lib.stats.papers import published_figure
from pedb_lib.study.runs import Run
from pedb_lib.study.scores import NOT_STORED, Score
from pedb_lib.support.files import digest
from pedb_lib.support.names import short_names


def average(parts: Iterable[Contrast]) -> Contrast:
    """Return the mean of the contrasts. The mean of none has a `reason` and no value."""
    parts = list(parts)
    if not parts:
        return Contrast(reason="this profile lacks its runs")
    return sum(parts[1:], parts[0]) / len(parts)


class _Measured(NamedTuple):
    """An arm's scores on the benchmark that gives a metric."""

    arm: Run
    metric: Metric
    by_seed: BySeed


class Means:
    """Means over methods, models and seeds, as `Contrast`s that can be added and subtracted.

    Of the `scores`, it keeps the runs that the paper also made: no controls, not our objective, and none that starts
    from another. With `every_run` it keeps those too. With a `published` table, from `pedb_lib.published`, each mean is
    also taken of the paper's figures.

    `score`, `bias` and `percent_change` each take a metric's name, the name of one method or of several, and the models
    as the runs name them. By default they take every model. A mean that lacks any of its runs has no value.

    Resamples depend only on the metric and on the names of the clusters and seeds. So one metric's means from different
    lists of scores are paired if they have all the same clusters.
    """

    def __init__(
        self, scores: Iterable[Score], published: pd.DataFrame | None = None, *, every_run: bool = False
    ) -> None:
        self._arms = by_arm(score for score in scores if every_run or score.run.is_plain)
        self._published = published
        self._resampled: dict[tuple[Run, str], Contrast] = {}

    def score(self, metric: str, methods: str | Sequence[str], models: Collection[str] | None = None) -> Contrast:
        """Return the metric's mean."""
        return self._average(metric, methods, models, from_ideal=False)

    def bias(self, metric: str, methods: str | Sequence[str], models: Collection[str] | None = None) -> Contrast:
        """Return the mean distance from the ideal. It is taken for each model and method, after averaging its seeds."""
        return self._average(metric, methods, models, from_ideal=True)

    def percent_change(
        self, metric: str, methods: str | Sequence[str], models: Collection[str] | None = None
    ) -> Contrast:
        """Return the mean change in percent of each original's score, so that models on any scale count alike."""
        changes = []
        for model in self._short_names(models):
            before = self.score(metric, "original", [model])
            after = self.score(metric, methods, [model])
            changes.append((after - before).over(before) / 0.01)
        return average(changes)

    def _short_names(self, models: Collection[str] | None) -> dict[str, str]:
        if models is None:
            models = [arm.model for arm, _ in self._arms]
        return short_names(models)

    def _average(
        self, name: str, methods: str | Sequence[str], models: Collection[str] | None, from_ideal: bool
    ) -> Contrast:
        if isinstance(methods, str):
            methods = [methods]
        measured = self._measured(name)
        clusters = _clusters(measured.values())
        parts = []
        for model, short_name in self._short_names(models).items():
            for method in methods:
                if (model, method) not in measured:
                    return Contrast(reason=f"this profile has no {name} for {method} on {short_name}")
                arm, metric, by_seed = measured[model, method]
                if (arm, name) not in self._resampled:
                    self._resampled[arm, name] = replace(
                        _mean(metric, by_seed, clusters),
                        published=published_figure(arm, metric, self._published).get("published", math.nan),
                        fewest_seeds=len(by_seed) if arm.objective_plugin else math.inf,
                    )
                part = self._resampled[arm, name]
                parts.append(_distance(part, metric) if from_ideal else part)
        return average(parts)

    def _measured(self, name: str) -> dict[tuple[str, str], _Measured]:
        """Find the arms that give the metric of this name, by model and method."""
        found = {}
        for (arm, benchmark), by_seed in self._arms.items():
            for metric in benchmark.metrics:
                if metric.name != name:
                    continue
                if (arm.model, arm.method) in found:
                    raise PedbError(f"Two runs of {arm.method} on {arm.model} give {name}. Pass only one.")
                found[arm.model, arm.method] = _Measured(arm, metric, by_seed)
        return found


def _clusters(measured: Iterable[_Measured]) -> pd.Index:
    """Return every cluster that any of the arms was scored on, in order."""
    names = set()
    for _, metric, by_seed in measured:
        for score in by_seed.values():
            if score.rows is not None:
                names.update(metric.select(score.rows).cluster.tolist())
    return pd.Index(sorted(names))


def _mean(metric: Metric, by_seed: BySeed, clusters: pd.Index) -> Contrast:
    """Bootstrap one arm's mean over seeds, with draws that depend only on the names of what is drawn."""
    frames = []
    for _, score in sorted(by_seed.items()):
        if score.rows is None:
            reason = score.reason if score.reason == NOT_STORED else f"{score.run}: {score.reason}"
            return Contrast(reason=reason)
        frames.append(metric.select(score.rows))
    for_clusters = int(digest([metric.name, clusters.tolist()]), 16)
    for_seeds = int(digest([sorted(by_seed)]), 16)
    return resample(metric, frames, clusters, (for_clusters, for_seeds))


def _distance(part: Contrast, metric: Metric) -> Contrast:
    """Return the distance from the metric's ideal.

    Resamples keep the side of the ideal that the value has. Folding them over would narrow the interval.
    """
    if metric.ideal is None:
        raise PedbError(f"{metric.name} has no ideal, so it is no measure of bias.")
    side = 1 if part.value >= metric.ideal else -1
    return replace(
        part,
        value=abs(part.value - metric.ideal),
        published=abs(part.published - metric.ideal),
        draws=side * (part.draws - metric.ideal),
    )
