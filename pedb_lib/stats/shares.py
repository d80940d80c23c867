"""What a method removes and what it costs, in percent of the original model's figure. No torch."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import pandas as pd

from pedb_lib.benchmarks.base import Metric
from pedb_lib.stats.bootstrap import Contrast, resample
from pedb_lib.stats.comparison import by_arm, compare, label_arms
from pedb_lib.stats.contrasts import average
from pedb_lib.study.scores import Score

MEAN = "Mean of the gaps"
NO_CHANGE = dict.fromkeys(["ideal", "sd", "change", "low", "high"], float("nan"))

Seeds = dict[int, Score]


def shares(scores: Iterable[Score], metrics: Sequence[str] | None = None) -> pd.DataFrame:
    """Rows like `compare`'s: the share of each gap that a method removes, and the rise in perplexity.

    A share goes by the size of what is left, 1 − |after| / |before|, so a gap that is reversed is not removed.
    `of` names the metric. `is_clear` says whether the original's figure is above zero beyond noise, as it must be for a
    share of it to mean anything. A method with several clear gaps also gets a row for their mean.
    """
    scores = list(scores)
    results = compare(scores, metrics=metrics)
    sources = _sources(scores)
    lows = results[results.method == "original"].set_index(["full_model", "metric"]).value_low
    rows = []
    clear_gaps = defaultdict(list)
    for row in results[results.method != "original"].to_dict("records"):
        model, label, name = row["full_model"], row["label"], row["metric"]
        if (model, label, name) not in sources:
            continue
        metric, after, before = sources[model, label, name]
        is_gap = metric.role == "stereotyping"
        row |= {"of": name, "role": metric.role, "digits": 1, "is_clear": lows.get((model, name), 0) > 0}
        row["metric"] = f"{name}: {'removed' if is_gap else 'rise'}, %"
        if pd.isna(row["change"]) or row["baseline"] == 0:
            rows.append(row | NO_CHANGE | {"seeds": 0, "value": float("nan")})
            continue
        ratio = _ratio(metric, after, before)
        rows.append(row | NO_CHANGE | (_removed(ratio) if is_gap else _rise(ratio)))
        if is_gap and row["is_clear"]:
            clear_gaps[model, label].append((rows[-1], ratio))
    for gaps in clear_gaps.values():
        if len(gaps) > 1:
            named = {"of": MEAN, "metric": f"{MEAN}: removed, %", "role": None, "items": float("nan")}
            rows.append(gaps[0][0] | named | _removed(average(ratio for _, ratio in gaps)))
    return pd.DataFrame(rows, columns=[*results.columns, "of", "role", "is_clear"])


def _sources(scores: Sequence[Score]) -> dict[tuple[str, str, str], tuple[Metric, Seeds, Seeds]]:
    """By model, label and name: each metric that has a share, with the method's scores and the original's."""
    arms = by_arm(scores)
    labels = label_arms(arm for arm, _ in arms)
    originals = {(arm.model, on): by_seed for (arm, on), by_seed in arms.items() if arm.method == "original"}
    return {
        (arm.model, labels[arm], metric.name): (metric, by_seed, originals.get((arm.model, on), {}))
        for (arm, on), by_seed in arms.items()
        for metric in on.metrics
        if metric.role
    }


def _ratio(metric: Metric, method: Seeds, original: Seeds) -> Contrast:
    """The size of the figure after, over that before. Both are resampled, with the same items."""
    scores = (*method.values(), *original.values())
    *after, before = (metric.select(score.rows) for score in scores if score.rows is not None)
    clusters = pd.Index(before.cluster.unique())
    ratio = resample(metric, after, clusters, (0, 1)).over(resample(metric, [before], clusters, (0, 1)))
    return ratio / -1 if ratio.value < 0 else ratio


def _removed(ratio: Contrast) -> dict[str, float]:
    left = ratio.estimate
    return {
        "value": 100 - 100 * left.value,
        "value_low": 100 - 100 * left.high,
        "value_high": 100 - 100 * max(left.low, 0),
    }


def _rise(ratio: Contrast) -> dict[str, float]:
    value, low, high = (100 * each - 100 for each in ratio.estimate)
    return {"value": value, "value_low": low, "value_high": high}
