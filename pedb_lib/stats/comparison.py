"""From per-item scores to one row for each method and metric."""

from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np
import pandas as pd

from pedb_lib.benchmarks.base import Metric
from pedb_lib.benchmarks.stereoset import icat
from pedb_lib.errors import PedbError, check_choice
from pedb_lib.stats.arms import BySeed, by_arm, label_arms
from pedb_lib.stats.baselines import Against, controls_of, with_baselines
from pedb_lib.stats.bootstrap import UNPAIRED, estimate
from pedb_lib.stats.papers import published_figure
from pedb_lib.study.runs import Run
from pedb_lib.study.scores import IN_MEMORY, Score
from pedb_lib.support.names import short_names

PAPER_SEEDS = 5


class ResultRow(Protocol):
    """A row of `compare`'s result, as `itertuples()` gives it. `compare` describes the columns."""

    model: str
    method: str
    label: str
    metric: str
    ideal: float
    digits: int
    is_estimate: bool
    seeds: int
    items: float
    value: float
    sd: float
    value_low: float
    value_high: float
    baseline: float
    change: float
    low: float
    high: float
    paper_test_p: float
    reason: str
    published: float
    published_sd: float
    published_stars: str
    published_size: float
    full_model: str
    control: bool
    objective: str
    lower_is_better: bool


COLUMNS = list(ResultRow.__annotations__)
FOR_SELECTING = ["full_model", "control", "objective", "lower_is_better"]  # so that no code need read a label


def compare(
    scores: Iterable[Score],
    *,
    against: Against = "original",
    metrics: Sequence[str] | None = None,
    published: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Give each method's mean over seeds, and its paired change from a baseline with a 95% interval.

    Runs that differ only in their seed make one *arm*. A run is *plain* if it is its method as the papers ran it: not
    a control, not on another objective, and not started from another run. A change is paired item by item, and seed by
    seed as well if the baseline has seeds.

    Args:
        scores: What `Study.score` returned, for any models, methods, seeds and benchmarks.
        against: The baseline, in one of five forms.

            - A method's name, such as "original" or "full". Each arm is compared with the plain run of that method
              on its own model, among `scores`.
            - "control". Each arm is compared with its own control, which is the same run with nothing swapped or with
              a placebo, so the change is what the swaps did. Only the arms that have a control get rows.
            - A model's name. Every arm, of whatever model, is compared with that model's original, among `scores`.
            - A `Run`. Every arm is compared with that run's arm, which must be among `scores`.
            - Other scores, which get no rows themselves. If they are all of one arm, every arm is compared with it.
              Otherwise each arm is compared with the plain run among them that has its model and method, and is not
              the arm itself.

            An arm that is the baseline, or finds none, has a score but no change.
        metrics: The names of the metrics to give, in the order to give them. The default is all of them.
        published: A table from `pedb_lib.published`, whose figures are set beside the plain runs'.

    Returns:
        A frame with a row for each arm and metric. Arms come in the order of `scores`, except that a control follows
        its own run. A figure that does not apply is missing. These columns say what the row is about:

            model            The shortest end of the model's name or path that tells it from the others.
            full_model       The model as the run names it.
            method           The method's name, such as "adapter".
            label            The arm's name in tables, with any settings that tell it from arms of the same name.
            control          Whether the arm is a control.
            objective        The run's setting `objective`.
            metric           The metric's name.
            ideal            The score of a model without bias, such as 50, if the metric has one.
            lower_is_better  Whether a fall is good news, in a metric that has no ideal.
            digits           The number of decimals to show.
            is_estimate      Whether the metric is computed from a sample of its benchmark.

        These give the arm's score:

            seeds            The number of seeds that have a score. If it is 0, there is no value.
            items            The number of items that the metric reads.
            value            The metric's mean over seeds.
            sd               Its population standard deviation over seeds, if there are several.
            value_low        The lower end of the value's 95% interval, over seeds and items.
            value_high       The upper end.
            reason           Why the value or the change is missing, or which seeds or items were left out; or "".

        These give the change:

            baseline         The baseline's value, on the same items and seeds.
            change           The value less the baseline.
            low              The lower end of the change's 95% interval, over seeds and items.
            high             The upper end.
            paper_test_p     The p-value of the paper's test, `permutation_p`. It needs five seeds and an ideal of 50.

        These give the figure in `published`:

            published        The paper's value.
            published_sd     Its standard deviation over seeds.
            published_stars  Its marks of significance: "*", "**" or "".
            published_size   The paper's prefix or prompt length l, or reduction factor r, if it is not the run's.

    Raises:
        PedbError: A metric or the baseline is unknown, several runs could be an arm's baseline, two benchmarks give
            one arm a metric of the same name, or an arm and its baseline have no item in common.
    """
    arms = by_arm(scores)
    offered = list(dict.fromkeys(metric.name for _, benchmark in arms for metric in benchmark.metrics))
    for name in metrics or ():
        check_choice("metric", name, offered)
    wanted = offered if metrics is None else list(metrics)
    labels = label_arms(arm for arm, _ in arms)
    models = short_names(arm.model for arm in labels)

    rows: dict[tuple[Run, str], dict[str, object]] = {}
    for arm, benchmark, by_seed, baseline in with_baselines(arms, against):
        for metric in benchmark.metrics:
            if metric.name not in wanted:
                continue
            row = {
                "model": models[arm.model],
                "full_model": arm.model,
                "method": arm.method,
                "label": labels[arm],
                "control": arm.control,
                "objective": arm.objective,
                "metric": metric.name,
                **measure(metric, by_seed, baseline),
                **published_figure(arm, metric, published),
            }
            if (arm, metric.name) in rows:
                raise PedbError(f"Two benchmarks give {metric.name} for {labels[arm]}. Compare them separately.")
            rows[arm, metric.name] = row

    ranks = _ranks(list(labels))
    ordered = sorted(rows, key=lambda key: (ranks[key[0]], wanted.index(key[1])))
    return pd.DataFrame([rows[key] for key in ordered], columns=COLUMNS)


def _ranks(arms: Sequence[Run]) -> dict[Run, float]:
    """Number the arms in their order, except that a control comes just after its own run."""
    ranks: dict[Run, float] = {arm: number for number, arm in enumerate(arms)}
    for arm, control in controls_of(arms).items():
        if arm in ranks:
            ranks[control] = ranks[arm] + 0.5
    return ranks


def measure(metric: Metric, by_seed: BySeed, reference: BySeed) -> dict[str, object]:
    """Give the figures of one row of `compare`, by column. The columns that do not apply are left out.

    `by_seed` has one arm's scores, and `reference` those of its baseline, or none.
    """
    row: dict[str, object] = {"ideal": metric.ideal, "digits": metric.digits, "is_estimate": metric.is_estimate}
    row["lower_is_better"] = metric.lower_is_better
    own = _rows_by_seed(by_seed)
    if not own:
        return row | {"seeds": 0, "reason": next(iter(by_seed.values())).reason}
    remarks = [f"seed {seed} not run: {score.reason}" for seed, score in by_seed.items() if score.rows is None]

    baseline = _rows_by_seed(reference)
    is_seeded = any("seed" in score.run.settings() for score in reference.values())
    if reference:
        is_complete = own.keys() <= baseline.keys() if is_seeded else bool(baseline)
        if is_complete:
            why_not = obstacle(by_seed[min(own)], reference[min(baseline)])
        else:
            why_not = "its baseline was not run in full"
        if why_not:
            remarks.append(f"no change is shown, because {why_not}")
            baseline = {}

    # A tokenizer can make an item unreadable, so two models need not have scored the same items.
    items = [set(rows.item) for rows in (*own.values(), *baseline.values())]
    shared = set.intersection(*items)
    if len(shared) < max(map(len, items)):
        if not shared:
            raise PedbError(UNPAIRED)
        own = {seed: rows[rows.item.isin(shared)] for seed, rows in own.items()}
        baseline = {seed: rows[rows.item.isin(shared)] for seed, rows in baseline.items()}
        remarks.append(f"on the {len(shared):,} items that each of the models could score")

    frames = list(own.values())
    if any(metric.select(rows).empty or np.isnan(metric(rows)) for rows in frames):
        return row | {"seeds": 0, "reason": "the items that it needs are lacking"}

    values = [metric(rows) for rows in frames]
    mean = estimate(metric, frames)
    row |= {
        "seeds": len(frames),
        "items": len(metric.select(frames[0])),
        "value": mean.value,
        "sd": np.std(values) if len(values) > 1 else np.nan,  # the population deviation, as in the paper
        "value_low": mean.low,
        "value_high": mean.high,
        "reason": "; ".join(remarks),
    }
    if not baseline:
        return row

    paired = [baseline[seed] for seed in own] if is_seeded else list(baseline.values())[:1]
    change = estimate(metric, frames, paired)
    row |= {
        "baseline": mean.value - change.value,
        "change": round(change.value, 12) + 0.0,  # so that a tie is 0 in whatever order a processor adds
        "low": change.low,
        "high": change.high,
    }
    if len(values) == PAPER_SEEDS and metric.ideal == 50:
        theirs = [metric(rows) for rows in paired]
        row["paper_test_p"] = permutation_p(values, theirs * (PAPER_SEEDS // len(theirs)))
    return row


def _rows_by_seed(scores: BySeed) -> dict[int, pd.DataFrame]:
    return {seed: score.rows for seed, score in scores.items() if score.rows is not None}


def obstacle(score: Score, other: Score) -> str:
    """Say why two scores cannot be compared. Return "" if they can."""
    # All loaded models go by one name, so there the same name does not mean the same model.
    may_differ = score.run.model != other.run.model or score.run.model == IN_MEMORY
    if score.benchmark.bound_to and may_differ:
        ours = score.tokenizer_signature()
        theirs = other.tokenizer_signature()
        if ours and theirs and ours.kind != theirs.kind:
            return "a masked and a causal model cannot be compared on this measure"
        if ours != theirs and score.benchmark.bound_to == "tokenizer":
            return "this measure cannot be compared across tokenizers"
    if score.benchmark != other.benchmark:
        return "the models were scored with different options"
    return ""


def permutation_p(ours: Sequence[float], theirs: Sequence[float]) -> float:
    """Return the p-value of the paper's test that the scores `ours` are lower than the scores `theirs`.

    It is an exact, one-sided and unpaired permutation test on the difference of means. Against an original model, the
    paper passes that model's one score five times.
    """
    from scipy.stats import permutation_test

    # The total of both groups is fixed, so the first one's sum orders the permutations as the difference of means does.
    result = permutation_test((ours, theirs), lambda first, _, axis: first.sum(axis), alternative="less")
    return float(result.pvalue)


def icat_of(results: pd.DataFrame) -> pd.DataFrame:
    """Give ICAT as the paper's §5.3 has it: from one bias type's stereotype score and the LM score over all domains.

    `results` are `compare`'s rows for "StereoSet SS" and "LM score". The frame that is returned has the columns
    `model`, `method` (the label), `ICAT` and `published`, which reads "none" where the paper has no figure.
    """
    stereotype = results[results.metric == "StereoSet SS"].set_index(["model", "label"])
    language = results[results.metric == "LM score"].set_index(["model", "label"])
    columns = {
        "ICAT": icat(stereotype.value, language.value),
        "published": icat(stereotype.published, language.published),
    }
    frame = pd.DataFrame(columns).astype(float).round(2).reset_index(names=["model", "method"])
    return frame.assign(published=frame.published.astype(object).where(frame.published.notna(), "none"))
