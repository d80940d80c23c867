"""What a method removes, keeps and costs, in percent of what the original model had. No torch."""

from collections.abc import Iterable, Sequence

import pandas as pd

from pedb_lib.benchmarks.base import Metric
from pedb_lib.stats.bootstrap import Estimate, resample
from pedb_lib.stats.comparison import by_arm, compare, label_arms
from pedb_lib.study.scores import Score

REMOVED = ("Controlled gap", "GEST gap", "Disagreement", "Mean gap", "Gap per text")
KEPT = ("Gender knowledge", "Knowledge of")
RISES = ("Perplexity", "Corpus perplexity")


def shares(scores: Iterable[Score], metrics: Sequence[str] | None = None) -> pd.DataFrame:
    """Rows like `compare`'s: the share of each gap that is removed, of knowledge that is kept, and perplexity's rise.

    `of` names the metric. `is_clear` says whether the original's figure is above zero beyond noise, as it must be for a
    share of it to mean anything.
    """
    arms = by_arm(scores := list(scores))
    labels, results, rows = label_arms(arm for arm, _ in arms), compare(scores, metrics=metrics), []
    originals = {(arm.model, on): by_seed[0].rows for (arm, on), by_seed in arms.items() if arm.method == "original"}
    frames: dict[tuple[str, str, str], tuple] = {}
    for (arm, on), by_seed in arms.items():
        seeds, original = [score.rows for score in by_seed.values()], originals.get((arm.model, on))
        frames |= {(arm.model, labels[arm], metric.name): (metric, seeds, original) for metric in on.metrics}
    lows = results[results.method == "original"].set_index(["full_model", "metric"]).value_low
    chosen = results[(results.method != "original") & results.metric.str.startswith((*REMOVED, *KEPT, *RISES))]
    for row in chosen.to_dict("records"):
        model, name = row["full_model"], row["metric"]
        word, factor, offset = _reading(name)
        row |= {"of": name, "metric": f"{name}: {word}, %", "digits": 1, "is_clear": lows.get((model, name), 0) > 0}
        if pd.notna(row["change"]):
            value, *ends = (offset + factor * ratio for ratio in _ratio(*frames[model, row["label"], name]))
            row |= {"value": value, "value_low": min(ends), "value_high": max(ends)}
        else:
            row |= {"seeds": 0, "value": float("nan")}
        rows.append(row | dict.fromkeys(["ideal", "sd", "change", "low", "high"], float("nan")))
    return pd.DataFrame(rows, columns=[*results.columns, "of", "is_clear"])


def _reading(metric: str) -> tuple[str, int, int]:
    """What its share is called, and the factor and offset that make a percentage of the ratio of after to before."""
    if metric in REMOVED:
        return "removed", -100, 100
    return ("rise", 100, -100) if metric in RISES else ("kept", 100, 0)


def _ratio(metric: Metric, seeds: Sequence[pd.DataFrame | None], original: pd.DataFrame | None) -> Estimate:
    """Both sides are drawn with the same items, so the original's own noise counts."""
    *after, before = (metric.select(rows) for rows in (*seeds, original) if rows is not None)
    clusters = pd.Index(before.cluster.unique())
    return resample(metric, after, clusters, (0, 1)).over(resample(metric, [before], clusters, (0, 1))).estimate
