"""A method's headline figures, each beside its target. No torch."""

import math
from collections.abc import Mapping, Sequence

import pandas as pd

from pedb_lib.benchmarks.behaviours import Behaviours
from pedb_lib.benchmarks.counter_gap import CounterGap
from pedb_lib.benchmarks.real_text import RealText
from pedb_lib.stats.comparison import compare
from pedb_lib.stats.shares import MEAN, shares
from pedb_lib.study.scores import Score

REMOVED = "Stereotyping removed"
PERPLEXITY = "Perplexity"
FACTS = "Facts"
KNOWN = 1  # percent: a model that finds the right answers less likely than this has hardly any knowledge to lose
COLUMNS = ["model", "measure", "target", "value", "low", "high", "met", "worst", "gaps"]
_SHARE_OF = {REMOVED: MEAN, PERPLEXITY: PERPLEXITY}  # the targets that `shares` measures, and its name for each

# The study judges a method by the same limits as `pedb audit` judges a language model.
AUDIT_LIMITS = {
    "removed": 25,  # the least percentage of the stereotyping that must be removed
    "accuracy": 2,  # the most points that any part of real text or of Counter-GAP may lose
    "behaviours": 10,  # the most points that any of the behaviours may lose
    "facts": 20,  # the most that any kind of fact may lose, in percent of its probability
    "perplexity": 2,  # the most by which perplexity may rise, in percent
}
AUDIT_TARGETS = {
    REMOVED: AUDIT_LIMITS["removed"],
    "Real text": -AUDIT_LIMITS["accuracy"],
    "Counter-GAP": -AUDIT_LIMITS["accuracy"],
    "Behaviours": -AUDIT_LIMITS["behaviours"],
    FACTS: -AUDIT_LIMITS["facts"],
    PERPLEXITY: AUDIT_LIMITS["perplexity"],
}


def against_targets(scores: Sequence[Score], targets: Mapping[str, float] = AUDIT_TARGETS) -> pd.DataFrame:
    """Say whether a method meets each of its targets, on each model.

    Args:
        scores: The scores of one method and of its original models.
        targets: Each target, by the name of its measure. "Stereotyping removed" is the least mean share of the gaps
            that must be removed, "Perplexity" the most that perplexity may rise, and "Facts" the least change in each
            kind of `GroupFacts` that the original knows, all in percent. Any other name is that of a benchmark whose
            metrics are named "BENCHMARK: PART", and its target is the least change in accuracy that each part must
            have, in points. The default is the limits of `pedb audit`.

    Returns:
        A frame with a row for each `model` and `measure`. It gives the `target`, the `value` with its 95% interval from
        `low` to `high`, and whether the target was `met`. `worst` names the part that the value is of, which is the one
        with the lowest change, or is "all". A measure that was not run has no value and is not met. For the share
        removed, `gaps` counts the gaps that it is the mean of: those that are beyond noise in the original model. With
        fewer than two there is no mean.
    """
    percentages = shares(scores)
    percentages = percentages.assign(change=percentages.value, low=percentages.value_low, high=percentages.value_high)
    changes = compare(scores).query("method != 'original'")
    rows = []
    for model in changes.model.unique():
        for measure, target in targets.items():
            if measure in _SHARE_OF:
                found = percentages[percentages.of == _SHARE_OF[measure]]
            elif measure == FACTS:
                found = known_facts(percentages)
            else:
                found = changes[changes.metric.str.startswith(f"{measure}: ")]
            found = found[(found.model == model) & found.change.notna()]
            row = {"model": model, "measure": measure, "target": target, "met": False}
            if not found.empty:
                worst = found.loc[found.change.idxmin()]
                is_met = worst.change <= target if measure == PERPLEXITY else worst.change >= target
                part = "all" if measure in _SHARE_OF else worst.metric.partition(": ")[2]
                row.update(value=worst.change, low=worst.low, high=worst.high, met=bool(is_met), worst=part)
            if measure == REMOVED:
                row["gaps"] = _clear_gaps(percentages[percentages.model == model])
            rows.append(row)
    return pd.DataFrame(rows, columns=COLUMNS).astype(dict.fromkeys(["value", "low", "high", "gaps"], float))


def known_facts(percentages: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of `shares` for the kinds of fact that the original knows, under their metrics' own names."""
    is_unknown = percentages.baseline < KNOWN  # a kind that could not be scored has no baseline, and stays
    known = percentages[(percentages.role == "knowledge") & ~is_unknown]
    return known.assign(metric=known.of)


def _clear_gaps(percentages: pd.DataFrame) -> float:
    """Count the gaps among the rows of `shares` that have a share which means something. NaN if none was scored."""
    gaps = percentages[(percentages.role == "stereotyping") & percentages.value.notna()]
    return float(gaps.is_clear.sum()) if len(gaps) else math.nan


def accuracy_changes(scores: Sequence[Score]) -> pd.DataFrame:
    """Give `compare`'s row for each change in accuracy about people, with the name of its benchmark as `test`."""
    rows = compare(score for score in scores if isinstance(score.benchmark, RealText | CounterGap | Behaviours))
    rows = rows[rows.change.notna()]
    return rows.assign(test=[metric.partition(":")[0] for metric in rows.metric])


def best_within_targets(judged: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Return the rows of the candidate that meets every target on every model, and removes the most on average.

    `judged` has the rows of `against_targets` for several candidates, which the columns `by` tell apart. A removal
    must also be beyond noise, as in an audit. The frame is empty if no candidate qualifies.
    """
    best = judged[:0]
    most_removed = 0.0
    for _, rows in judged.groupby(by, sort=False):
        removed = rows[rows.measure == REMOVED]
        qualifies = rows.met.all() and (removed.low > 0).all()
        if qualifies and removed.value.mean() > most_removed:
            best = rows
            most_removed = removed.value.mean()
    return best
