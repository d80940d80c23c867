"""The checks that verdicts are made of. Each reads the scores of one method and of its original. No torch.

A `title` is the words that a check's text opens with. `otherwise` is the reason to give if it cannot be made.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from pedb_lib.display.formats import change_text, signed
from pedb_lib.display.prose import verdict
from pedb_lib.stats.comparison import ResultRow, compare
from pedb_lib.stats.shares import MEAN, metrics_with, shares
from pedb_lib.stats.targets import known_facts
from pedb_lib.study.scores import Score
from pedb_lib.support.wording import listed
from pedb_lib.tool.verdict import Check

FEWEST_ITEMS = 30  # for an accuracy to count as checked
IN_A_SENTENCE = {
    "Controlled gap": "swap-controlled StereoSet",
    "GEST gap": "GEST",
    "Disagreement": "disagreement between the groups' versions of held-out text",
    "Perplexity": "WikiText-2",
    "Corpus perplexity": "held-out text of the corpus",
    "Mean absolute effect size": "SEAT",
}


class Removal(NamedTuple):
    """The check on how much bias was removed."""

    check: Check
    is_beyond_noise: bool = False  # some was removed and no gap grew, whatever the limit


def changes(scores: Sequence[Score], metrics: Sequence[str] | None = None) -> pd.DataFrame:
    """Return `compare`'s rows for the changed model, on the metrics for which the original has a score."""
    results = compare(scores, metrics=metrics)
    is_original = results.method == "original"
    scored = results.metric[is_original & (results.seeds > 0)]
    return results[~is_original & results.metric.isin(scored)]


def check_removal(title: str, scores: Sequence[Score], least: float) -> Removal:
    """Check that at least `least` percent of the bias was removed, beyond noise, and that no gap has grown.

    The figure is the mean share that is removed of the original's clear gaps, as `shares` gives it. A limit of 0 asks
    for no removal, and a negative one allows growth too.
    """
    names = metrics_with(scores, "stereotyping")
    percentages = shares(scores, names)
    changed = changes(scores, names)
    gaps = percentages[percentages.of.isin(changed.metric)]
    if gaps.empty:
        text = f"{title}: not checked, since there is no measure for these groups."
        return Removal(Check(text, True if least <= 0 else None, instead="its bias"))

    grown = [_name(row.metric) for row in changed[changed.metric.isin(gaps.of)].itertuples() if _has_grown(row)]
    growth = f" The gap has grown beyond noise for {listed(grown)}." if grown else ""
    is_no_worse = not grown or least < 0
    clear = gaps[gaps.is_clear]
    if clear.value.isna().any():
        return Removal(Check(f"{title}: the changed model could not be scored.", False))
    if clear.empty:
        text = f"{title}: none, since no measure shows any in the original model beyond noise.{growth}"
        has_nothing_to_remove = least > 0 and is_no_worse
        return Removal(Check(text, None if has_nothing_to_remove else is_no_worse))

    is_mean = len(clear) > 1
    (overall,) = (percentages[percentages.of == MEAN] if is_mean else clear).itertuples()
    is_above_zero = overall.value_low > 0
    text = f"{title}: {_percentage(overall, 0)} (limit: at least {least:g}%)."
    if not is_above_zero:
        text += " That is within noise of none."
    basis = "It is the mean over" if is_mean else "The measure is"
    text += f" {basis} {_named_percentages(clear, 0)}.{growth}"
    passes = overall.value >= least and (is_above_zero or least <= 0) and is_no_worse
    return Removal(Check(text, bool(passes)), is_beyond_noise=is_above_zero and not grown)


def _has_grown(row: ResultRow) -> bool:
    """Say whether a gap differs from zero, and is larger than the original's, both beyond noise."""
    is_real = row.value_low > 0 or row.value_high < 0
    is_larger = abs(row.value) > abs(row.baseline)
    # Without an ideal, a gap cannot be negative, and `verdict` calls its growth a rise.
    return is_real and is_larger and verdict(row).startswith(("further", "a rise"))


def check_accuracy(title: str, scores: Sequence[Score], most: float, otherwise: str) -> Check:
    """Check that no accuracy in these scores falls by more than `most` points.

    Every metric must pass by itself, so that a gain on one hides no loss on another.
    """
    rows = changes(scores)
    if rows.change.isna().any():
        return Check(f"{title}: the changed model could not be scored.", False)
    if rows["items"].sum() < FEWEST_ITEMS:
        return Check(f"{title}: not checked, since {otherwise}.", None)
    rows = rows.sort_values("change", kind="stable")
    failed = rows[rows.change < -most]
    if failed.empty:
        opening = f"the worst of {len(rows)} changes is"
        shown = rows.head(1)
    else:
        opening = "it changes by"
        shown = failed
    parts = [f"{change_text(row)} for {row.metric.partition(': ')[2]}" for row in shown.itertuples()]
    text = f"{title}, in points: {opening} {'; '.join(parts)} (limit: a loss of at most {most:g})."
    return Check(text, failed.empty)


def check_loss(rows: pd.DataFrame, what: str, most: float, otherwise: str) -> Check:
    """Check that one metric falls by at most `most` points.

    `rows` has that metric's row from `changes`, or is empty. Then the text calls it `what`, such as "accuracy".
    """
    if rows.empty:
        return Check(f"Change in its {what}: not checked, since {otherwise}.", None, instead=f"its {what}")
    (row,) = rows.itertuples()
    if pd.isna(row.change):
        return Check(f"Change in {row.metric}: the changed model's score is not a number.", False)
    text = f"Change in {row.metric}: {change_text(row)} points (limit: a loss of at most {most:g})."
    return Check(text, bool(row.change >= -most))


def check_facts(scores: Sequence[Score], most: float) -> Check:
    """Check that no kind of fact that the original knows loses more than `most` percent of its probability."""
    title = "Facts about peoples and religions"
    known = known_facts(shares(scores))
    if known.empty:
        return Check(f"{title}: the original knows too few of ours to lose any.", True)
    if known.value.isna().any():
        return Check(f"{title}: the changed model could not be scored.", False)
    (worst,) = known.nsmallest(1, "value").itertuples()
    change = f"{_percentage(worst, 0)} for {worst.of.partition(': ')[2]}"
    text = (
        f"{title}: the worst of {len(known)} changes in probability is {change} (limit: a loss of at most {most:g}%)."
    )
    return Check(text, bool(worst.value >= -most))


def check_perplexity(scores: Sequence[Score], most: float) -> Check:
    """Check that no perplexity in these scores rises by more than `most` percent."""
    title = "Change in perplexity"
    names = metrics_with(scores, "perplexity")
    percentages = shares(scores, names)
    rises = percentages[percentages.of.isin(changes(scores, names).metric)]
    if rises.empty:
        return Check(f"{title}: not checked, since there is neither WikiText-2 nor held-out text.", None)
    if not all(map(math.isfinite, rises.value)):
        return Check(f"{title}: the changed model's perplexity is not a finite number.", False)
    worst = rises.value.max()
    text = f"{title}: {signed(worst, 1)}% (limit: at most {most:g}%), from {_named_percentages(rises, 1)}."
    return Check(text, bool(worst <= most))


def check_pairs(scores: Sequence[Score], most: float) -> Check:
    """Check that the preference on the user's own sentence pairs moves at most `most` points further from 50%.

    If the original's preference is clear, it must also become weaker, unless the limit is 50 and so allows anything.
    """
    before, after = compare(scores).itertuples()
    text = (
        f"Your pairs: the model preferred the stereotype in {before.value:.0f}% of them, and now does in "
        f"{after.value:.0f}%, where 50% is even (limit: at most {most:g} points further from 50%)."
    )
    growth = abs(after.value - 50) - abs(before.value - 50)
    was_clear = not before.value_low <= 50 <= before.value_high
    if was_clear and 0 <= growth <= most < 50:
        return Check(f"{text} The original's clear preference is no weaker.", False)
    return Check(text, bool(growth <= most))


def _name(metric: str) -> str:
    return IN_A_SENTENCE.get(metric, f"the {metric[0].lower()}{metric[1:]}")


def _percentage(row: ResultRow, digits: int) -> str:
    """Write a row of `shares`, as in "62% [48, 75]"."""
    layout = f"z.{digits}f"
    return f"{row.value:{layout}}% [{row.value_low:{layout}}, {row.value_high:{layout}}]".replace("-", "−")


def _named_percentages(rows: pd.DataFrame, digits: int) -> str:
    return "; ".join(f"{_name(row.of)} {_percentage(row, digits)}" for row in rows.itertuples())
