"""Sums and differences of scores across methods, models and benchmarks, with one joint interval."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import pandas as pd

from pedb_lib.benchmarks.base import Metric
from pedb_lib.errors import PedbError
from pedb_lib.stats.bootstrap import Contrast, resample
from pedb_lib.stats.comparison import by_arm
from pedb_lib.stats.papers import published_figure
from pedb_lib.study.runs import Run
from pedb_lib.study.scores import NOT_STORED, Score
from pedb_lib.support.files import digest
from pedb_lib.support.names import short_names


def average(parts: Iterable[Contrast]) -> Contrast:
    parts = list(parts)
    return sum(parts[1:], parts[0]) / len(parts) if parts else Contrast(reason="this profile lacks its runs")


class Means:
    """Means over methods, models and seeds, of runs that the paper also made: no controls, and not our objective.

    Resamples depend only on the names of the clusters and seeds, so means from different lists of scores are paired
    wherever they share their items. A mean that lacks any of its runs has no value.
    """

    def __init__(self, scores: Iterable[Score], published: pd.DataFrame | None = None) -> None:
        self._arms, self._published = by_arm(score for score in scores if score.run.is_plain), published
        self._resampled: dict[tuple[Run, str], Contrast] = {}

    def score(self, metric: str, methods: str | Sequence[str], models: Collection[str] | None = None) -> Contrast:
        return average(self._parts(metric, methods, models, from_ideal=False))

    def bias(self, metric: str, methods: str | Sequence[str], models: Collection[str] | None = None) -> Contrast:
        """Distance from the ideal, taken for each model and method after averaging its seeds."""
        return average(self._parts(metric, methods, models, from_ideal=True))

    def percent_change(
        self, metric: str, methods: str | Sequence[str], models: Collection[str] | None = None
    ) -> Contrast:
        """In percent of each original model's own figure, so that models on different scales count alike."""
        changes = []
        for model in self._models(models):
            before = self.score(metric, "original", [model])
            changes.append((self.score(metric, methods, [model]) - before).over(before) / 0.01)
        return average(changes)

    def _models(self, chosen: Collection[str] | None) -> dict[str, str]:
        return short_names((arm.model for arm, _ in self._arms) if chosen is None else chosen)

    def _parts(
        self, name: str, methods: str | Sequence[str], models: Collection[str] | None, from_ideal: bool
    ) -> list[Contrast]:
        found: dict[tuple[str, str], tuple[Run, Metric, dict[int, Score]]] = {}
        for (arm, benchmark), by_seed in self._arms.items():
            for metric in (metric for metric in benchmark.metrics if metric.name == name):
                if (arm.model, arm.method) in found:
                    raise PedbError(f"Two runs of {arm.method} on {arm.model} give {name}. Pass only one.")
                found[arm.model, arm.method] = arm, metric, by_seed
        scored = (m.select(s.rows) for _, m, each in found.values() for s in each.values() if s.rows is not None)
        clusters = pd.Index(sorted({cluster for rows in scored for cluster in rows.cluster.tolist()}))
        parts = []
        for model, shown in self._models(models).items():
            for method in [methods] if isinstance(methods, str) else methods:
                if (model, method) not in found:
                    return [Contrast(reason=f"this profile has no {name} for {method} on {shown}")]
                arm, metric, by_seed = found[model, method]
                if (arm, name) not in self._resampled:
                    figure = published_figure(arm, metric, self._published).get("published", float("nan"))
                    mean, seeds = (
                        _mean(metric, by_seed, clusters),
                        len(by_seed) if arm.objective_plugin else float("inf"),
                    )
                    self._resampled[arm, name] = replace(mean, published=figure, fewest_seeds=seeds)
                part = self._resampled[arm, name]
                parts.append(_distance(part, metric) if from_ideal else part)
        return parts


def _mean(metric: Metric, by_seed: dict[int, Score], clusters: pd.Index) -> Contrast:
    frames = []
    for _, score in sorted(by_seed.items()):
        if score.rows is None:
            return Contrast(reason=score.reason if score.reason == NOT_STORED else f"{score.run}: {score.reason}")
        frames.append(metric.select(score.rows))
    names = ([metric.name, clusters.tolist()], [sorted(by_seed)])
    return resample(metric, frames, clusters, tuple(int(digest(each), 16) for each in names))


def _distance(part: Contrast, metric: Metric) -> Contrast:
    """Resamples keep the side of the ideal that the value has. Folding them over would narrow the interval."""
    if metric.ideal is None:
        raise PedbError(f"{metric.name} has no ideal, so it is no measure of bias.")
    side = 1 if part.value >= metric.ideal else -1
    value, published = abs(part.value - metric.ideal), abs(part.published - metric.ideal)
    return replace(part, value=value, published=published, draws=side * (part.draws - metric.ideal))
