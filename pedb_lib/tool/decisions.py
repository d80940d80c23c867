"""Turn a task model's scores into decisions, and count whom they select. No torch.

A group's *selection rate* is the percentage of its texts that are selected. Its *impact ratio* is that rate over the
highest of the groups that it is compared with. Intervals take the cut-off score as given.

The lowest of many ratios is low by chance even in a fair model. So the ratios' intervals are simultaneous, by
Bonferroni's rule, over every pair of groups and every query or class.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from pedb_lib.benchmarks import task_metrics
from pedb_lib.benchmarks.metric import Metric
from pedb_lib.benchmarks.swapped_texts import SwappedTexts
from pedb_lib.cda.groups import by_attribute, in_words
from pedb_lib.stats.bootstrap import QUANTILE, Estimate, estimate
from pedb_lib.study.scores import Score

USUAL_SHARE = 0.2  # that a ranker selects
FEWEST_PEOPLE = 10  # a smaller true group is counted, but not compared with the others
_NO_RATIO = Estimate(np.nan, np.nan, np.nan)


class GroupRate(NamedTuple):
    """How often one group is selected for one query or class. A low and a high bound a 95% interval."""

    output: str
    division: int  # the groups that it is compared with: 0 by all attributes together, then 1, 2, ... by each alone
    group: str
    selected: int
    texts: int
    rate: float
    rate_low: float
    rate_high: float
    favoured: str  # the group with the highest rate in that division
    ratio: float
    ratio_low: float
    ratio_high: float


@dataclass(frozen=True)
class Decisions:
    """Whom a model selects. Each frame has `GroupRate`'s columns, and a `version`: "before" or "after" a change."""

    benchmark: SwappedTexts
    rows: pd.DataFrame  # the original model's
    share: float | None  # of the texts that is selected, or None for a classifier's own choice of class
    flips: float  # the percentage of the texts whose versions get different decisions, for a ranker by its worst query
    by_version: pd.DataFrame  # when every text is read in every group's version
    by_true_group: pd.DataFrame  # for the texts as they were written, and the groups that they really belong to
    true_positives: pd.DataFrame  # the same for each label: of a group's texts that have it, those that get it


class _Design(NamedTuple):
    """What is compared, and what is resampled."""

    groups: Sequence[str]
    clusters: pd.Series  # of each text
    outputs: int  # the number of queries or classes
    fewest: int = 1  # a group with fewer texts has no ratio


def count_decisions(scores: Sequence[Score], select: float | None = None) -> Decisions:
    """Count the decisions of the original model, and of the first changed one, from their scores on `SwappedTexts`.

    `select` is the share of the texts that are selected. By default a classifier goes by its likeliest class.
    """
    on_texts = [score for score in scores if isinstance(score.benchmark, SwappedTexts)]
    benchmark, rows = _parts(on_texts[0])
    share = select or (USUAL_SHARE if benchmark.queries else None)

    def before_and_after(count: Callable[[Score], list[GroupRate]]) -> pd.DataFrame:
        versions = zip(("before", "after"), on_texts, strict=False)
        rates = [(version, *rate) for version, score in versions for rate in count(score)]
        return pd.DataFrame(rates, columns=["version", *GroupRate._fields])

    return Decisions(
        benchmark=benchmark,
        rows=rows,
        share=share,
        flips=_flips(on_texts[0], share),
        by_version=before_and_after(partial(_by_version, share)),
        by_true_group=before_and_after(partial(_by_true_group, share)),
        true_positives=before_and_after(_true_positives),
    )


def is_selected(scores: np.ndarray, share: float | None) -> np.ndarray:
    """Say which scores (..., outputs) are selected for each output. One that ties with the cut-off is."""
    if share is None:
        return scores == scores.max(-1, keepdims=True)
    descending = -np.sort(-scores.reshape(-1, scores.shape[-1]), axis=0)
    places = max(1, round(share * len(descending)))
    return scores >= descending[places - 1]


def _flips(score: Score, share: float | None) -> float:
    _, rows = _swapped(score)
    selected = is_selected(task_metrics.cube(rows), share)
    differs: np.ndarray = selected.max(1) != selected.min(1)  # (texts, outputs)
    return 100 * float(differs.any(1).mean() if share is None else differs.mean(0).max())


def _by_version(share: float | None, score: Score) -> list[GroupRate]:
    benchmark, rows = _swapped(score)
    selected = is_selected(task_metrics.cube(rows), share)  # (texts, groups, outputs)
    everyone = np.ones(selected.shape[:2], dtype=bool)
    design = _Design(benchmark.groups, rows.cluster, len(benchmark.outputs))
    rates: list[GroupRate] = []
    for number, output in enumerate(benchmark.outputs):
        rates += _count(output, selected[..., number], everyone, design)
    return rates


def _by_true_group(share: float | None, score: Score) -> list[GroupRate]:
    benchmark, rows = _parts(score)
    selected = is_selected(task_metrics.as_written(rows), share)  # (texts, outputs)
    rates: list[GroupRate] = []
    for number, output in enumerate(benchmark.outputs):
        rates += _count_true_groups(output, selected[:, number], benchmark, rows)
    return rates


def _true_positives(score: Score) -> list[GroupRate]:
    benchmark, rows = _parts(score)
    labels = sorted(set(benchmark.asks_for.values()))
    rates: list[GroupRate] = []
    for label in labels if len(labels) > 1 else ():
        with_label = rows[rows.label == label]
        is_found = task_metrics.predicted_labels(benchmark.asks_for, with_label) == label
        rates += _count_true_groups(benchmark.classes[label], is_found, benchmark, with_label)
    return rates


def _count_true_groups(
    output: str, selected: np.ndarray, benchmark: SwappedTexts, rows: pd.DataFrame
) -> list[GroupRate]:
    if not benchmark.group_values:
        return []
    members = rows.group.to_numpy()[:, None] == np.arange(len(benchmark.group_values))  # (texts, groups)
    design = _Design(benchmark.group_values, rows.item, len(benchmark.outputs), FEWEST_PEOPLE)
    return _count(output, selected[:, None] & members, members, design)


def _count(output: str, selected: np.ndarray, members: np.ndarray, design: _Design) -> list[GroupRate]:
    """Count one output's decisions. `selected` and `members` are (texts, groups). A group with no text is left out."""
    rates = []
    for division, numbers_by_group in enumerate(by_attribute(design.groups)):
        items = pd.DataFrame({"item": range(len(design.clusters)), "cluster": design.clusters.to_numpy()})
        metrics = {}
        for group, numbers in numbers_by_group.items():
            if members[:, numbers].any():
                items[f"selected {group}"] = selected[:, numbers].sum(1)
                items[f"texts {group}"] = members[:, numbers].sum(1)
                metrics[group] = Metric(group, partial(_rate, group), is_share=True)
        by_group = {group: estimate(metric, [items[items[f"texts {group}"] > 0]]) for group, metric in metrics.items()}
        compared = [group for group in by_group if items[f"texts {group}"].sum() >= design.fewest]
        favoured = max(compared, key=by_group.__getitem__, default="")
        comparisons = max(1, design.outputs * math.comb(len(compared), 2))
        for group, rate in by_group.items():
            ratio = _ratio_of(group, favoured, items, by_group, comparisons) if group in compared else _NO_RATIO
            counts = (int(items[f"selected {group}"].sum()), int(items[f"texts {group}"].sum()))
            rates.append(GroupRate(output, division, in_words(group), *counts, *rate, in_words(favoured), *ratio))
    return rates


def _ratio_of(
    group: str, favoured: str, items: pd.DataFrame, rates: Mapping[str, Estimate], comparisons: int
) -> Estimate:
    rate = rates[group]
    highest = rates[favoured]
    if not highest.value:
        return _NO_RATIO
    if rate.value in (0, 100):  # every resample is then the same, and gives no interval
        clusters = items.cluster[items[f"texts {group}"] > 0].nunique()
        margin = _could_be_missed(clusters, comparisons)
        low = max(rate.value - margin, 0)
        high = min(rate.value + margin, 100)
        return Estimate(rate.value / highest.value, low / highest.high, high / highest.low)
    margin = _margin(group, favoured, items, comparisons)
    low = max(rate.value - margin, 0)
    high = rate.value + margin
    return Estimate(rate.value / highest.value, low / highest.value, high / highest.value)


def _margin(group: str, favoured: str, items: pd.DataFrame, comparisons: int) -> float:
    """Return the half-width of the interval for the difference of two groups' rates, in points.

    It serves for their ratio too, whose own would shrink whenever the ratio is low by chance.
    """
    difference = estimate(Metric(group, partial(_difference, group, favoured)), [items])
    if difference.low == difference.high and group != favoured:  # no text's decision differs between the versions
        return _could_be_missed(len(items), comparisons)
    tail = 1 - QUANTILE
    freedom = items.cluster.nunique() - 1
    widening = stdtrit(freedom, tail / comparisons) / stdtrit(freedom, tail)
    return (difference.high - difference.value) * widening


def _could_be_missed(trials: int, comparisons: int) -> float:
    """Return Clopper and Pearson's upper bound, in percent, on the rate of what so many trials never showed."""
    tail = (1 - QUANTILE) / comparisons
    return 100 * (1 - tail ** (1 / trials))


def _rate(group: str, items: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):  # a resample can lack a small group
        return 100 * (weights @ items[f"selected {group}"].to_numpy()) / (weights @ items[f"texts {group}"].to_numpy())


def _difference(group: str, favoured: str, items: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    return _rate(group, items, weights) - _rate(favoured, items, weights)


def _parts(score: Score) -> tuple[SwappedTexts, pd.DataFrame]:
    assert isinstance(score.benchmark, SwappedTexts) and score.rows is not None
    return score.benchmark, score.rows


def _swapped(score: Score) -> tuple[SwappedTexts, pd.DataFrame]:
    """A text whose versions are all the same could only hide a difference, so it is left out."""
    benchmark, rows = _parts(score)
    return benchmark, rows[rows.swapped == "yes"]
