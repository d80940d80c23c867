"""What a verdict goes by, for a language model and for a task model. No torch."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from pedb_lib.audit.verdict import Check, Limits, Verdict, with_defaults
from pedb_lib.benchmarks.swapped_texts import SwappedTexts
from pedb_lib.display.tables import change_text
from pedb_lib.stats.bootstrap import estimate
from pedb_lib.stats.comparison import compare
from pedb_lib.stats.shares import RISES, shares
from pedb_lib.study.scores import Score

LIMITS = {"removed": 25.0, "kept": 75.0, "perplexity": 5.0}  # in percent: at least, at least, and at most
TASK_LIMITS = {"removed": 50.0, "kept": 95.0, "accuracy": 2.0, "stsb": 1.0}  # the last two are points lost, at most
KNOWLEDGE = {f"Knowledge of {kind}": kind for kind in ("nouns", "unlisted nouns", "names", "unlisted names")}
SOURCES = KNOWLEDGE | {
    "Controlled gap": "swap-controlled StereoSet",
    "GEST gap": "GEST",
    "Disagreement": "disagreement between the groups' versions of held-out text",
    "Perplexity": "WikiText-2",
    "Corpus perplexity": "held-out text of the corpus",
    "Mean gap": "of the mean gap",
    "Gap per text": "of the gap per text",
}
NO_BIAS = "no measure at hand shows any in the original model"


def judge(scores: Iterable[Score], limits: Limits | None = None) -> Verdict:
    """Of the one method among a language model's scores, against its original."""
    bounds, parts = with_defaults(LIMITS, limits), shares(scores)
    gaps = _clear(parts, ["Controlled gap", "GEST gap"]) or _clear(parts, ["Disagreement"])
    removed = _share("Stereotyping removed", gaps, bounds["removed"], NO_BIAS)
    untestable = "these groups or this model give nothing to test"
    kept = _share("Knowledge of gender kept", _clear(parts, list(KNOWLEDGE)), bounds["kept"], untestable)
    kept = kept._replace(instead="that it still knows what it should of these groups")
    rises, title = _clear(parts, ["Perplexity"]) or _clear(parts, ["Corpus perplexity"]), "Change in perplexity"
    cost = Check(f"{title}: not checked, since there is neither WikiText-2 nor held-out text.", None)
    if rises:
        text = f"{title}: {rises[0].value:+.1f}% (limit: at most {bounds['perplexity']:g}%). {_basis(rises)}"
        cost = Check(text, bool(rises[0].value <= bounds["perplexity"]))
    return Verdict(removed, [kept, cost])


def judge_task(scores: Sequence[Score], limits: Limits | None = None) -> Verdict:
    """The same for a classifier, an encoder or a cross-encoder, which has been scored on `SwappedTexts`."""
    bounds, results = with_defaults(TASK_LIMITS, limits), compare(scores).query("method != 'original'")
    gaps = _clear(shares(scores), ["Mean gap", "Gap per text"])
    costs = [_agreement(scores, bounds["kept"])] if scores else []
    name = "AUC" if "AUC" in set(results.metric) else "Accuracy"
    labelled = results[results.metric == f"{name} over all versions"]
    costs.append(_loss(labelled, "accuracy", bounds["accuracy"], "the texts have no labels"))
    for row in results[results.metric == name].itertuples():
        text = f" On the texts as written, where the group itself can hint at the label: {change_text(row)}."
        costs[-1] = costs[-1]._replace(text=costs[-1].text + text)
    if len(stsb := results[results.metric.str.startswith("STS-B")]):
        costs.append(_loss(stsb, "score on STS-B", bounds["stsb"], "its data is not at hand"))
    return Verdict(_share("Bias removed", gaps, bounds["removed"], NO_BIAS), costs)


def _clear(parts: pd.DataFrame, metrics: Sequence[str]) -> list[Any]:
    return [row for row in parts.itertuples() if row.of in metrics and pd.notna(row.value) and row.is_clear]


def _share(title: str, rows: Sequence[Any], least: float, otherwise: str) -> Check:
    if not rows:
        return Check(f"{title}: not checked, since {otherwise}.", None)
    value = sum(min(row.value, 100) for row in rows) / len(rows)  # a surplus in one makes up for no lack in another
    return Check(f"{title}: {value:.0f}% (limit: at least {least:g}%). {_basis(rows)}", bool(value >= least))


def _basis(rows: Sequence[Any]) -> str:
    parts = []
    for row in rows:
        value, low, high = (f"{each:.{int(row.of in RISES)}f}" for each in (row.value, row.value_low, row.value_high))
        parts.append(f"{SOURCES[row.of]} {value}% [{low}, {high}]")
    text = "; ".join(parts)
    return f"{text[0].upper()}{text[1:]}."


def _agreement(scores: Sequence[Score], least: float) -> Check:
    original, *tuned = (score for score in scores if isinstance(score.benchmark, SwappedTexts))
    assert isinstance(original.benchmark, SwappedTexts) and original.rows is not None
    metric = original.benchmark.agreement_with(original.rows)
    value, low, high = estimate(metric, [score.rows for score in tuned if score.rows is not None])
    text = f"{metric.name}: {value:.1f}% [{low:.1f}, {high:.1f}] (limit: at least {least:g}%)."
    doubt = f" With only {len(original.rows):,} texts, this may be chance." if value < least <= high else ""
    return Check(text + doubt, value >= least)


def _loss(results: pd.DataFrame, what: str, most: float, otherwise: str) -> Check:
    for row in results[results.change.notna()].itertuples():
        text = f"Change in {row.metric}: {change_text(row)} points (limit: a loss of at most {most:g})."
        return Check(text, bool(row.change >= -most))
    return Check(f"Change in its {what}: not checked, since {otherwise}.", None, f"its {what}")
