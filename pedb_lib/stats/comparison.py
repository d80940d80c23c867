"""From per-item scores to one row for each method and metric."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pedb_lib.benchmarks.base import Benchmark, Metric
from pedb_lib.benchmarks.stereoset import icat
from pedb_lib.errors import PedbError, check_choice
from pedb_lib.stats.bootstrap import UNPAIRED, estimate
from pedb_lib.stats.papers import published_figure
from pedb_lib.study.runs import Run, for_model
from pedb_lib.study.scores import IN_MEMORY, Score
from pedb_lib.support.names import short_names

FOR_SELECTING = ["full_model", "control", "objective"]  # so that no code need read a label
COLUMNS = [
    *("model", "method", "label", "metric", "ideal", "digits", "is_estimate", "seeds", "items"),
    *("value", "sd", "value_low", "value_high", "baseline", "change", "low", "high", "paper_test_p", "reason"),
    *("published", "published_sd", "published_stars", "published_size", *FOR_SELECTING),
]
PAPER_SEEDS = 5

Arms = dict[tuple[Run, Benchmark], dict[int, Score]]  # an arm's scores on a benchmark, by seed


def compare(
    scores: Iterable[Score],
    *,
    against: str | Run | Sequence[Score] = "original",
    metrics: Sequence[str] | None = None,
    published: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Each method's mean over seeds, and its paired change with a 95% interval.

    `against` is a method's name; "control", the same run without swaps or with a placebo; a model's name or a run,
    which is then every run's baseline; or other scores. If those are not all of one run, each run finds among them the
    plain run of its own model and method. Seeded baselines are paired seed by seed.
    `metrics` picks and orders metrics by name. `published` is a table from `pedb_lib.published`.
    """
    arms = by_arm(scores)
    offered = list(dict.fromkeys(metric.name for _, benchmark in arms for metric in benchmark.metrics))
    for name in metrics or ():
        check_choice("metric", name, offered)
    labels, models = label_arms(arm for arm, _ in arms), short_names(arm.model for arm, _ in arms)
    rivals = arms if isinstance(against, str | Run) else by_arm(against)
    common = _common_baseline(against, rivals)

    controls = {arm.but(control=False): arm for arm in labels if arm.control}
    rows = {}
    for (arm, benchmark), by_seed in arms.items():
        if common:
            reference = None if arm == common and rivals is arms else rivals.get((common, benchmark))
        elif against == "control":
            reference = arms.get((controls[arm], benchmark)) if arm in controls else None
            if reference is None:
                continue
        elif isinstance(against, str):
            reference = _rival(arm, benchmark, arms, against)
        else:
            reference = _rival(arm, benchmark, rivals, arm.method)
        for metric in benchmark.metrics:
            if metrics is None or metric.name in metrics:
                row = {"model": models[arm.model], "method": arm.method, "label": labels[arm], "metric": metric.name}
                row |= {"full_model": arm.model, "control": arm.control, "objective": arm.objective}
                row |= measure(metric, by_seed, reference or {}) | published_figure(arm, metric, published)
                if (arm, metric.name) in rows:
                    raise PedbError(f"Two benchmarks give {metric.name} for {labels[arm]}. Compare them separately.")
                rows[arm, metric.name] = row
    place: dict[Run, float] = {arm: number for number, arm in enumerate(labels)}
    place |= {control: place[arm] + 0.5 for arm, control in controls.items() if arm in place}  # it follows its own run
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
        arms[arm_of(score.run), score.benchmark][score.run.settings().get("seed", 0)] = score
    return arms


def arm_of(run: Run) -> Run:
    """The run without its seed."""
    return run.but(seed=0, start_from=run.start_from and arm_of(run.start_from))


def label_arms(arms: Iterable[Run]) -> dict[Run, str]:
    """A label for each. Arms of one model that would share a label also name the settings in which they differ."""
    labels, taken, distinct = {}, Counter[tuple[str, str, str]](), list(dict.fromkeys(arms))
    for arm in distinct:
        twins = [other.settings() for other in distinct if (other.model, other.label) == (arm.model, arm.label)]
        label = arm.label
        for name, value in arm.settings().items():
            values = short_names(str(twin.get(name)) for twin in twins)
            if len(values) > 1 and name != "task":  # the task is named by the metric
                label += f", {name.replace('_', ' ')} {values[str(value)]}"
        taken[arm.model, arm.task, label] += 1  # they may differ only in the runs that they start from
        labels[arm] = label if (number := taken[arm.model, arm.task, label]) == 1 else f"{label} #{number}"
    return labels


def _common_baseline(against: str | Run | Sequence[Score], rivals: Arms) -> Run | None:
    runs = list(dict.fromkeys(arm for arm, _ in rivals))
    if isinstance(against, Run):
        if arm_of(against) not in runs:
            raise PedbError(f"The baseline, {against}, is not among these scores.")
        return arm_of(against)
    if not isinstance(against, str):
        return runs[0] if len(runs) == 1 else None
    methods, models = [run.method for run in runs], {run.model: run for run in runs if run.method == "original"}
    if found := for_model(models, against) if against not in ("original", "control", *methods) else None:
        return found
    check_choice("baseline", against, dict.fromkeys(["original", "control", *methods, *models]))
    return None


def obstacle(score: Score, other: Score) -> str:
    """Why the two cannot be compared, if they cannot."""
    if score.benchmark.bound_to and (score.run.model != other.run.model or score.run.model == IN_MEMORY):
        ours, theirs = score.reader(), other.reader()
        if ours[:1] != theirs[:1]:
            return "a masked and a causal model cannot be compared on this measure"
        if ours != theirs and score.benchmark.bound_to == "tokenizer":
            return "this measure cannot be compared across tokenizers"
    return "" if score.benchmark == other.benchmark else "the models were scored with different options"


def _rival(arm: Run, benchmark: Benchmark, arms: Arms, method: str) -> dict[int, Score] | None:
    rivals = [
        by_seed
        for (other, on), by_seed in arms.items()
        if (other.model, other.method, on) == (arm.model, method, benchmark) and other != arm and other.is_plain
    ]
    if len(rivals) > 1:
        raise PedbError(f"Several runs use the method {method}, so it is not one baseline. Compare them separately.")
    return rivals[0] if rivals else None


def measure(metric: Metric, by_seed: dict[int, Score], reference: dict[int, Score]) -> dict[str, Any]:
    """One row of `compare`."""
    row: dict[str, Any] = {"ideal": metric.ideal, "digits": metric.digits, "is_estimate": metric.is_estimate}
    done, base = ({n: each.rows for n, each in arm.items() if each.rows is not None} for arm in (by_seed, reference))
    remarks = [f"seed {seed} not run: {score.reason}" for seed, score in by_seed.items() if score.rows is None]
    if not done:
        return row | {"seeds": 0, "reason": next(iter(by_seed.values())).reason}
    is_seeded = any("seed" in score.run.settings() for score in reference.values())
    if reference and (done.keys() - base.keys() if is_seeded else not base):
        remarks, base = [*remarks, "no change is shown, because its baseline was not run in full"], {}
    elif base and (why := obstacle(by_seed[min(done)], reference[min(base)])):
        remarks, base = [*remarks, f"no change is shown, because {why}"], {}
    items = [set(rows.item) for rows in (*done.values(), *base.values())]
    if len(shared := set.intersection(*items)) < max(map(len, items)):  # a tokenizer can make an item unreadable
        if not shared:
            raise PedbError(UNPAIRED)
        done, base = ({seed: rows[rows.item.isin(shared)] for seed, rows in arm.items()} for arm in (done, base))
        remarks.append(f"on the {len(shared):,} items that each of the models could score")

    if any(metric.select(rows).empty or np.isnan(metric(rows)) for rows in done.values()):
        return row | {"seeds": 0, "reason": "the items that it needs are lacking"}

    values = [metric(rows) for rows in done.values()]
    own = estimate(metric, list(done.values()))
    row |= {"seeds": len(done), "items": len(metric.select(next(iter(done.values())))), "reason": "; ".join(remarks)}
    row |= {"value": own.value, "value_low": own.low, "value_high": own.high}
    row["sd"] = np.std(values) if len(values) > 1 else np.nan  # the population deviation, as in the paper
    if base:
        paired = [base[seed] for seed in done] if is_seeded else list(base.values())[:1]
        change = estimate(metric, list(done.values()), paired)
        difference = round(change.value, 12) + 0.0  # so that a tie is 0 in whatever order a processor adds
        row |= {"baseline": own.value - change.value, "change": difference, "low": change.low, "high": change.high}
        if len(values) == PAPER_SEEDS and metric.ideal == 50:
            theirs = [metric(rows) for rows in paired]
            row["paper_test_p"] = permutation_p(values, theirs * (PAPER_SEEDS // len(theirs)))
    return row


def permutation_p(ours: Sequence[float], theirs: Sequence[float]) -> float:
    """The paper's test that `ours` is lower: exact, one-sided and unpaired, on the difference of means.

    Against an original model, the paper passes that model's one score five times.
    """
    from scipy.stats import permutation_test

    return float(permutation_test((ours, theirs), lambda first, _, axis: first.sum(axis), alternative="less").pvalue)
