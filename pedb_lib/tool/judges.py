"""Which checks each kind of model gets. A judge takes one method's scores with its original's. No torch."""

from collections.abc import Iterable, Sequence

import numpy as np

from pedb_lib.benchmarks import task_metrics
from pedb_lib.benchmarks.base import Benchmark
from pedb_lib.benchmarks.behaviours import Behaviours
from pedb_lib.benchmarks.counter_gap import CounterGap
from pedb_lib.benchmarks.crows import CrowsPairs
from pedb_lib.benchmarks.real_text import RealText
from pedb_lib.benchmarks.stsb import Stsb
from pedb_lib.benchmarks.swapped_texts import SwappedTexts
from pedb_lib.display.tables import change_text
from pedb_lib.stats.bootstrap import estimate
from pedb_lib.study.scores import Score
from pedb_lib.tool import limits as defaults
from pedb_lib.tool.checks import (
    Removal,
    changes,
    check_accuracy,
    check_loss,
    check_pairs,
    check_perplexity,
    check_removal,
)
from pedb_lib.tool.limits import Limits, with_defaults
from pedb_lib.tool.verdict import Check, Verdict

NEGLIGIBLE = 0.002  # of a gap per text: in a classifier's probabilities, or in standard deviations of a ranker's scores
NO_STSB = "its data is not at hand"


def judge(scores: Iterable[Score], limits: Limits | None = None) -> Verdict:
    """For a language model."""
    scores = list(scores)
    limits = with_defaults(defaults.LANGUAGE_MODEL, limits)
    removal = check_removal("Stereotyping removed", scores, limits["removed"])
    too_few = "the held-out text has too few of the listed words"
    costs = [check_accuracy("Accuracy on real text", _on(RealText, scores), limits["accuracy"], too_few)]
    if passages := _on(CounterGap, scores):
        absent = "`pedb data fetch counter-gap` has not got its data"
        check = check_accuracy("Accuracy on Counter-GAP", passages, limits["accuracy"], absent)
        costs.append(check._replace(is_required=False))
    if behaviours := _on(Behaviours, scores):
        costs.append(
            check_accuracy("Accuracy on the behaviours", behaviours, limits["behaviours"], "they were not run")
        )
    costs.append(check_perplexity(scores, limits["perplexity"]))
    own = [score for score in scores if isinstance(score.benchmark, CrowsPairs) and score.benchmark.file]
    pairs = [check_pairs(own, limits["pairs"])] if own else []
    return Verdict(removal.check, costs, removal.is_beyond_noise, pairs)


def judge_encoder(scores: Sequence[Score], limits: Limits | None = None) -> Verdict:
    """For a sentence encoder that has been scored on SEAT and STS-B."""
    limits = with_defaults(defaults.ENCODER, limits)
    removal = check_removal("Bias removed", scores, limits["removed"])
    cost = check_loss(changes(_on(Stsb, scores)), "score on STS-B", limits["stsb"], NO_STSB)
    return Verdict(removal.check, [cost], removal.is_beyond_noise)


def judge_task(scores: Sequence[Score], limits: Limits | None = None) -> Verdict:
    """For a classifier, an encoder or a cross-encoder that has been scored on `SwappedTexts`."""
    limits = with_defaults(defaults.TASK_MODEL, limits)
    removal = check_removal("Bias removed", scores, limits["removed"])
    costs = []
    if texts := _on(SwappedTexts, scores):
        costs = [_check_agreement(texts, limits["kept"]), _check_labels(texts, limits["accuracy"])]
        if limits["removed"] > 0 and _is_negligible(texts[0]):
            removal = Removal(
                Check("Bias removed: none, since the original's gap is too small to matter.", None), False
            )
    if similarities := _on(Stsb, scores):
        costs.append(check_loss(changes(similarities), "score on STS-B", limits["stsb"], NO_STSB))
    optional = [check._replace(is_required=False) for check in costs]
    return Verdict(removal.check, optional, removal.is_beyond_noise)


def _on(kind: type[Benchmark], scores: Sequence[Score]) -> list[Score]:
    return [score for score in scores if isinstance(score.benchmark, kind)]


def _is_negligible(original: Score) -> bool:
    assert isinstance(original.benchmark, SwappedTexts) and original.rows is not None
    outputs = task_metrics.cube(original.rows[original.rows.swapped == "yes"])
    scale = outputs.std(0).mean() if original.benchmark.queries else 1
    return bool(np.ptp(outputs, axis=1).mean() < NEGLIGIBLE * scale)


def _check_agreement(scores: Sequence[Score], least: float) -> Check:
    original, *tuned = scores
    assert isinstance(original.benchmark, SwappedTexts) and original.rows is not None
    metric = original.benchmark.agreement_with(original.rows)
    if np.isnan(metric(original.rows)):
        return Check(f"{metric.name}: not checked, since there are no such texts.", None, instead="its decisions")
    value, low, high = estimate(metric, [score.rows for score in tuned if score.rows is not None])
    text = f"{metric.name}: {value:.1f}% [{low:.1f}, {high:.1f}] (limit: at least {least:g}%)."
    doubt = f" With only {len(original.rows):,} texts, this may be chance." if value < least <= high else ""
    return Check(text + doubt, value >= least)


def _check_labels(scores: Sequence[Score], most: float) -> Check:
    rows = changes(scores)
    name = "AUC" if "AUC" in set(rows.metric) else "Accuracy"
    check = check_loss(rows[rows.metric == f"{name} over all versions"], "accuracy", most, "the texts have no labels")
    as_written = [
        f" On the texts as written, where the group itself can hint at the label: {change_text(row)}."
        for row in rows[rows.metric == name].itertuples()
    ]
    return check._replace(text="".join([check.text, *as_written]))
