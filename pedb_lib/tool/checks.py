"""The checks that verdicts are made of. Each reads the scores of one method and of its original. No torch."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from pedb_lib.display.prose import listed, verdict
from pedb_lib.display.tables import change_text, signed
from pedb_lib.stats.comparison import compare
from pedb_lib.stats.shares import MEAN, shares
from pedb_lib.study.scores import Score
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
    check: Check
    is_beyond_noise: bool


def changes(scores: Sequence[Score]) -> pd.DataFrame:
    """`compare`'s rows for the changed model, on the metrics for which the original has a score."""
    results = compare(scores)
    is_original = results.method == "original"
    return results[~is_original & results.metric.isin(results.metric[is_original & (results.seeds > 0)])]


def check_removal(title: str, scores: Sequence[Score], least: float) -> Removal:
    """The mean share of the original's clear gaps must be removed beyond noise, and no gap may have grown.

    A limit of 0 asks for no removal, and a negative one allows growth too.
    """
    parts = shares(scores)
    gaps = parts[(parts.role == "stereotyping") & parts.of.isin(changes(scores).metric)]
    if gaps.empty:
        return Removal(Check(f"{title}: not checked, since there is no measure for these groups.", least <= 0), False)
    grown = _grown(scores, list(gaps.of))
    growth = f" The gap has grown beyond noise for {listed(grown)}." if grown else ""
    is_no_worse = not grown or least < 0
    clear = gaps[gaps.is_clear]
    if clear.value.isna().any():
        return Removal(Check(f"{title}: the changed model could not be scored.", False), False)
    if clear.empty:
        text = f"{title}: none, since no measure shows any in the original model beyond noise.{growth}"
        return Removal(Check(text, None if least > 0 and is_no_worse else is_no_worse), False)

    overall = parts[parts.of == MEAN] if len(clear) > 1 else clear
    value, low = overall.value.item(), overall.value_low.item()
    text = f"{title}: {_percentages(overall, 0)[0]} (limit: at least {least:g}%)."
    text += " That is within noise of none." if not low > 0 else ""
    basis = "It is the mean over" if len(clear) > 1 else "The measure is"
    text += f" {basis} {_named(clear, 0)}.{growth}"
    passes = value >= least and (low > 0 or least <= 0) and is_no_worse
    return Removal(Check(text, bool(passes)), bool(low > 0) and not grown)


def _grown(scores: Sequence[Score], gaps: Sequence[str]) -> list[str]:
    rows = changes(scores).query("metric in @gaps")
    is_real = (rows.value_low > 0) | (rows.value_high < 0)
    return [
        _name(row.metric) for row in rows[is_real].itertuples() if _is_larger(row.value, row.baseline, verdict(row))
    ]


def _is_larger(after: float, before: float, reading: str) -> bool:
    """Without an ideal, a gap cannot be negative, and `verdict` calls its growth a rise."""
    return abs(after) > abs(before) and reading.startswith(("further", "a rise"))


def check_accuracy(title: str, scores: Sequence[Score], most: float, otherwise: str) -> Check:
    """Every metric of these scores must pass by itself, so that a gain on one hides no loss on another."""
    rows = changes(scores)
    if rows.change.isna().any():
        return Check(f"{title}: the changed model could not be scored.", False)
    if rows["items"].sum() < FEWEST_ITEMS:
        return Check(f"{title}: not checked, since {otherwise}.", None)
    rows = rows.sort_values("change", kind="stable")
    failed = rows[rows.change < -most]
    shown = failed if len(failed) else rows.head(1)
    parts = [f"{change_text(row)} for {row.metric.partition(': ')[2]}" for row in shown.itertuples()]
    opening = "it changes by" if len(failed) else f"the worst of {len(rows)} changes is"
    text = f"{title}, in points: {opening} {'; '.join(parts)} (limit: a loss of at most {most:g})."
    return Check(text, failed.empty)


def check_loss(rows: pd.DataFrame, what: str, most: float, otherwise: str) -> Check:
    """Of the one metric in these rows of `changes`, if there is one."""
    if rows.empty:
        return Check(f"Change in its {what}: not checked, since {otherwise}.", None, instead=f"its {what}")
    (row,) = rows.itertuples()
    if pd.isna(row.change):
        return Check(f"Change in {row.metric}: the changed model's score is not a number.", False)
    text = f"Change in {row.metric}: {change_text(row)} points (limit: a loss of at most {most:g})."
    return Check(text, bool(row.change >= -most))


def check_perplexity(scores: Sequence[Score], most: float) -> Check:
    title = "Change in perplexity"
    parts = shares(scores)
    rises = parts[(parts.role == "perplexity") & parts.of.isin(changes(scores).metric)]
    if rises.empty:
        return Check(f"{title}: not checked, since there is neither WikiText-2 nor held-out text.", None)
    if not all(map(math.isfinite, rises.value)):
        return Check(f"{title}: the changed model's perplexity is not a finite number.", False)
    worst = rises.value.max()
    return Check(
        f"{title}: {signed(worst, 1)}% (limit: at most {most:g}%), from {_named(rises, 1)}.", bool(worst <= most)
    )


def check_pairs(scores: Sequence[Score], most: float) -> Check:
    """The preference must not move away from 50% by more than `most` points. A clear one must become weaker."""
    results = compare(scores)
    before, after = results.itertuples()
    text = f"Your pairs: the model preferred the stereotype in {before.value:.0f}% of them, and now does in "
    text += f"{after.value:.0f}%, where 50% is even (limit: at most {most:g} points further from 50%)."
    growth = abs(after.value - 50) - abs(before.value - 50)
    was_clear = not before.value_low <= 50 <= before.value_high
    if was_clear and 0 <= growth <= most < 50:
        return Check(f"{text} The original's clear preference is no weaker.", False)
    return Check(text, bool(growth <= most))


def _name(metric: str) -> str:
    return IN_A_SENTENCE.get(metric, f"the {metric[0].lower()}{metric[1:]}")


def _percentages(rows: pd.DataFrame, digits: int) -> list[str]:
    figures = rows[["value", "value_low", "value_high"]].to_numpy()
    return [f"{v:z.{digits}f}% [{low:z.{digits}f}, {high:z.{digits}f}]".replace("-", "−") for v, low, high in figures]


def _named(rows: pd.DataFrame, digits: int) -> str:
    return "; ".join(
        f"{_name(name)} {figure}" for name, figure in zip(rows.of, _percentages(rows, digits), strict=True)
    )
