"""What a method removes and what it costs, in percent of the original model's figure. No torch."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import pandas as pd

from pedb_lib.benchmarks.metric import Metric, Role
from pedb_lib.stats.arms import BySeed, by_arm, label_arms
from pedb_lib.stats.bootstrap import Contrast, resample
from pedb_lib.stats.comparison import compare
from pedb_lib.stats.contrasts import average
from pedb_lib.study.scores import Score

MEAN = "Mean of the gaps"
NO_CHANGE = dict.fromkeys(["ideal", "sd", "change", "low", "high"], math.nan)  # columns that a share does not have
HEADINGS: dict[Role, str] = {"stereotyping": "removed", "perplexity": "rise", "knowledge": "change"}
ENTROPY = (0, 1)  # the same for a method and its original, so that their resamples are paired


class _Source(NamedTuple):
    """The scores that one share is computed from."""

    metric: Metric
    method: BySeed
    original: BySeed  # empty if the original was not scored


class _Gap(NamedTuple):
    """A gap that counts towards a method's mean."""

    row: dict[str, object]
    ratio: Contrast


def shares(scores: Iterable[Score], metrics: Sequence[str] | None = None) -> pd.DataFrame:
    """Give the percentage of each gap that a method removes, and that by which it changes perplexity and knowledge.

    A *gap* is a metric whose `role` is "stereotyping": it is zero for a model without stereotypes. The share that is
    removed is 100 · (1 − |after| / |before|). It goes by the size of what is left, so a gap that is reversed is not
    removed, a gap that grows has a negative share, and no share is above 100. The change of a metric whose `role` is
    "perplexity" or "knowledge" is 100 · (after / before − 1). Metrics without a role are left out.

    Args:
        scores: The scores of any methods, with those of their original models on the same benchmarks.
        metrics: The names of the metrics to give, in the order to give them. The default is all of them.

    Returns:
        A frame with a row for each method and metric, and none for the originals. At its end, each method that has
        several clear gaps has a row for the mean of their shares. The columns are `compare`'s, so `results_table` can
        show it, and three more:

            of          The name of the metric that the share is of, or `MEAN`.
            role        "stereotyping", "perplexity" or "knowledge". A mean has none.
            is_clear    Whether the original's figure is above zero beyond noise, as it must be for a share of it to
                        mean anything.

        These columns differ from `compare`'s:

            metric      A heading, such as "GEST gap: removed, %" or "Perplexity: rise, %".
            value       The share or the change, in percent.
            value_low   The lower end of its 95% interval, for which the method and the original are both resampled.
            value_high  The upper end.
            seeds       It is 0, and there is no value, also if the two cannot be paired or the original's figure is 0.
            digits      It is always 1.

        `baseline` is still the original's figure, in the metric's own units. `ideal`, `sd`, `change`, `low` and `high`
        are missing. A mean has no `items`, and takes the columns that are not named here from its first gap.
    """
    scores = list(scores)
    if metrics is None:
        metrics = metrics_with(scores, *HEADINGS)
    results = compare(scores, metrics=metrics)
    sources = _sources(scores)
    is_original = results.method == "original"
    original_lows = results[is_original].set_index(["full_model", "metric"]).value_low

    rows = []
    clear_gaps: dict[tuple[str, str], list[_Gap]] = defaultdict(list)
    for result in results[~is_original].to_dict("records"):
        model = result["full_model"]
        label = result["label"]
        name = result["metric"]
        source = sources.get((model, label, name))
        if source is None or source.metric.role is None:
            continue
        is_gap = source.metric.role == "stereotyping"
        is_clear = original_lows.get((model, name), 0) > 0
        row = {
            **result,
            **NO_CHANGE,
            "metric": f"{name}: {HEADINGS[source.metric.role]}, %",
            "of": name,
            "role": source.metric.role,
            "digits": 1,
            "is_clear": is_clear,
        }
        if pd.isna(result["change"]) or result["baseline"] == 0:
            rows.append(row | {"seeds": 0, "value": math.nan})
            continue
        ratio = _ratio(source)
        rows.append(row | (_removed(ratio) if is_gap else _change(ratio)))
        if is_gap and is_clear:
            clear_gaps[model, label].append(_Gap(row, ratio))

    rows += [_mean_row(gaps) for gaps in clear_gaps.values() if len(gaps) > 1]
    return pd.DataFrame(rows, columns=[*results.columns, "of", "role", "is_clear"])


def metrics_with(scores: Sequence[Score], *roles: Role) -> list[str]:
    """Return the names of the scores' metrics that have one of these roles."""
    benchmarks = dict.fromkeys(benchmark for _, benchmark in by_arm(scores))
    return list(dict.fromkeys(metric.name for each in benchmarks for metric in each.metrics if metric.role in roles))


def _sources(scores: Sequence[Score]) -> dict[tuple[str, str, str], _Source]:
    """Find the scores of each metric, by model, label and the metric's name."""
    arms = by_arm(scores)
    labels = label_arms(arm for arm, _ in arms)
    originals = {(arm.model, on): by_seed for (arm, on), by_seed in arms.items() if arm.method == "original"}
    sources = {}
    for (arm, benchmark), by_seed in arms.items():
        original = originals.get((arm.model, benchmark), {})
        for metric in benchmark.metrics:
            sources[arm.model, labels[arm], metric.name] = _Source(metric, by_seed, original)
    return sources


def _ratio(source: _Source) -> Contrast:
    """Return |after| / |before|. Both are resampled, with the same items."""
    metric = source.metric
    scores = (*source.method.values(), *source.original.values())
    *after, before = (metric.select(score.rows) for score in scores if score.rows is not None)
    clusters = pd.Index(before.cluster.unique())
    ratio = resample(metric, after, clusters, ENTROPY).over(resample(metric, [before], clusters, ENTROPY))
    return -ratio if ratio.value < 0 else ratio


def _mean_row(gaps: Sequence[_Gap]) -> dict[str, object]:
    return {
        **gaps[0].row,
        **_removed(average(gap.ratio for gap in gaps)),
        "metric": f"{MEAN}: removed, %",
        "of": MEAN,
        "role": None,
        "items": math.nan,
    }


def _removed(ratio: Contrast) -> dict[str, float]:
    left = ratio.estimate
    return {
        "value": 100 - 100 * left.value,
        "value_low": 100 - 100 * left.high,
        "value_high": 100 - 100 * max(left.low, 0),
    }


def _change(ratio: Contrast) -> dict[str, float]:
    value, low, high = (100 * each - 100 for each in ratio.estimate)
    return {"value": value, "value_low": max(low, -100), "value_high": high}
