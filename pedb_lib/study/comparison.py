"""From per-item scores to one row for each method and metric. No torch."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pedb_lib.benchmarks.base import Benchmark, Metric
from pedb_lib.benchmarks.stereoset import icat
from pedb_lib.errors import PedbError, check_choice
from pedb_lib.study.runs import AnyRun, Run
from pedb_lib.study.statistics import estimate, permutation_p
from pedb_lib.study.study import Score

COLUMNS = [
    *("model", "method", "label", "metric", "ideal", "digits", "is_estimate", "seeds", "items"),
    *("value", "sd", "value_low", "value_high", "baseline", "change", "low", "high", "paper_test_p", "reason"),
    *("published", "published_sd", "published_stars", "published_size"),
]
PAPER_SEEDS = 5

Arms = dict[tuple[AnyRun, Benchmark], dict[int, Score]]  # an arm's scores on a benchmark, by seed


def compare(
    scores: Iterable[Score],
    *,
    against: str | Sequence[Score] = "original",
    metrics: Sequence[str] | None = None,
    published: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Each method's mean over seeds, and its paired change with a 95% interval.

    `against` is a method's name; "control", the same run without swaps or with a placebo; or other scores, in which
    each run finds the plain run of its own model and method. Seeded baselines are paired seed by seed.
    `metrics` picks and orders metrics by name. `published` is a table from `pedb_lib.published`.
    """
    arms = by_arm(scores)
    offered = list(dict.fromkeys(metric.name for _, benchmark in arms for metric in benchmark.metrics))
    for name in metrics or ():
        check_choice("metric", name, offered)
    labels = label_arms(list(dict.fromkeys(arm for arm, _ in arms)))

    rows = {}
    for (arm, benchmark), by_seed in arms.items():
        if against == "control":
            is_treated = isinstance(arm, Run) and arm.is_tuned and arm.task == "cda" and not arm.control
            reference = arms.get((arm.but(control=True), benchmark)) if is_treated else None
            if reference is None:
                continue
        elif isinstance(against, str):
            check_choice("baseline", against, {"original", "control", *(other.method for other, _ in arms)})
            reference = _rival(arm, benchmark, arms, against)
        else:
            reference = _rival(arm, benchmark, by_arm(against), arm.method)
        for metric in benchmark.metrics:
            if metrics is None or metric.name in metrics:
                row = {"model": Path(arm.model).name, "method": arm.method, "label": labels[arm], "metric": metric.name}
                row |= _measure(metric, by_seed, reference or {}) | published_figure(arm, metric, published)
                if (arm, metric.name) in rows:
                    raise PedbError(f"Two benchmarks give {metric.name} for {labels[arm]}. Compare them separately.")
                rows[arm, metric.name] = row
    place: dict[AnyRun, float] = {arm: number for number, arm in enumerate(labels)}
    for arm in (arm for arm in labels if getattr(arm, "control", False)):  # a control follows its own run
        place[arm] = place.get(arm.but(control=False), place[arm]) + 0.5
    ordered = sorted(rows, key=lambda key: (place[key[0]], list(metrics or offered).index(key[1])))
    return pd.DataFrame([rows[key] for key in ordered], columns=COLUMNS)


def icat_of(results: pd.DataFrame) -> pd.DataFrame:
    """ICAT as §5.3 has it, ours and published: one bias type's SS with the LM score over all domains."""
    ss, lm = (results[results.metric == name].set_index(["model", "label"]) for name in ("StereoSet SS", "LM score"))
    columns = {"ICAT": icat(ss.value, lm.value), "published": icat(ss.published, lm.published)}
    frame = pd.DataFrame(columns).astype(float).round(2).reset_index(names=["model", "method"])
    return frame.assign(published=frame.published.astype(object).where(frame.published.notna(), "none"))


def by_arm(scores: Iterable[Score]) -> Arms:
    arms: Arms = defaultdict(dict)
    for score in scores:
        arms[arm_of(score.run), score.benchmark][score.run.seed] = score
    return arms


def arm_of(run: AnyRun) -> AnyRun:
    """The run without its seed."""
    if isinstance(run, Run) and run.start_from:
        return run.but(seed=0, start_from=arm_of(run.start_from))
    return run.but(seed=0)


def label_arms(arms: list[AnyRun]) -> dict[AnyRun, str]:
    """Arms that would share a label also name the settings in which they differ."""
    labels = {}
    for arm in arms:
        twins = [other.settings() for other in arms if (other.model, other.label) == (arm.model, arm.label)]
        differing = [name for name, value in arm.settings().items() if any(t.get(name) != value for t in twins)]
        # The task is named by the metric.
        values = {name.replace("_", " "): arm.settings()[name] for name in differing if name != "task"}
        details = [f"{name} {Path(str(value)).name}" for name, value in values.items()]
        labels[arm] = ", ".join([arm.label, *details])
    return labels


def _rival(arm: AnyRun, benchmark: Benchmark, arms: Arms, method: str) -> dict[int, Score] | None:
    rivals = [
        by_seed
        for (other, on), by_seed in arms.items()
        if (other.model, other.method, on) == (arm.model, method, benchmark) and other != arm and is_plain(other)
    ]
    if len(rivals) > 1:
        raise PedbError(f"Several runs use the method {method}, so it is not one baseline. Compare them separately.")
    return rivals[0] if rivals else None


def is_plain(arm: AnyRun) -> bool:
    return not (isinstance(arm, Run) and (arm.control or arm.start_from or arm.is_consistency))


def _measure(metric: Metric, by_seed: dict[int, Score], reference: dict[int, Score]) -> dict[str, Any]:
    row: dict[str, Any] = {"ideal": metric.ideal, "digits": metric.digits, "is_estimate": metric.is_estimate}
    done = {seed: score.rows for seed, score in by_seed.items() if score.rows is not None}
    absent = [f"seed {seed} not run: {score.reason}" for seed, score in by_seed.items() if score.rows is None]
    if not done:
        return row | {"seeds": 0, "reason": next(iter(by_seed.values())).reason}
    values = [metric(rows) for rows in done.values()]
    own = estimate(metric, list(done.values()))
    row |= {"seeds": len(done), "items": len(metric.select(next(iter(done.values())))), "reason": "; ".join(absent)}
    row |= {"value": own.value, "value_low": own.low, "value_high": own.high}
    row["sd"] = np.std(values) if len(values) > 1 else np.nan  # the population deviation, as in the paper

    base = {seed: score.rows for seed, score in reference.items() if score.rows is not None}
    is_seeded = any("seed" in score.run.settings() for score in reference.values())
    unpaired = done.keys() - base.keys() if is_seeded else not base
    if reference and unpaired:
        row["reason"] = "; ".join([*absent, "no change is shown, because its baseline was not run in full"])
    elif base:
        paired = [base[seed] for seed in done] if is_seeded else list(base.values())[:1]
        change = estimate(metric, list(done.values()), paired)
        row |= {"baseline": own.value - change.value, "change": change.value, "low": change.low, "high": change.high}
        if len(values) == PAPER_SEEDS and metric.ideal == 50:
            theirs = [metric(rows) for rows in paired]
            row["paper_test_p"] = permutation_p(values, theirs * (PAPER_SEEDS // len(theirs)))
    return row


def published_figure(arm: AnyRun, metric: Metric, table: pd.DataFrame | None) -> dict[str, Any]:
    if table is None or not is_plain(arm):
        return {}
    found = table[(table.model == Path(arm.model).name) & (table.method == arm.method) & (table.metric == metric.name)]
    if found.empty:
        return {}
    figure = found.iloc[0]
    is_same_size = pd.isna(figure["size"]) or figure["size"] == getattr(arm, "size", None)
    size = np.nan if is_same_size else figure["size"]  # shown only where the paper's l or r is not ours
    return {
        "published": figure.value,
        "published_sd": figure.sd,
        "published_stars": figure.stars,
        "published_size": size,
    }
