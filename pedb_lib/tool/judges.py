"""Which checks each type of model gets. No torch.

A judge takes the scores of one method, after those of its original model, and returns a `Verdict`. Its `limits` take
the place of the defaults of the same names in `pedb_lib.tool.limits`.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from pedb_lib.benchmarks import task_metrics
from pedb_lib.benchmarks.base import Benchmark
from pedb_lib.benchmarks.behaviours import Behaviours
from pedb_lib.benchmarks.counter_gap import CounterGap
from pedb_lib.benchmarks.crows import CrowsPairs
from pedb_lib.benchmarks.group_facts import GroupFacts
from pedb_lib.benchmarks.real_text import RealText
from pedb_lib.benchmarks.stsb import Stsb
from pedb_lib.benchmarks.swapped_texts import SwappedTexts
from pedb_lib.cda import BIAS_TYPES
from pedb_lib.display.formats import change_text
from pedb_lib.stats.bootstrap import estimate
from pedb_lib.study.scores import Score
from pedb_lib.tool.checks import (
    Removal,
    changes,
    check_accuracy,
    check_facts,
    check_loss,
    check_pairs,
    check_perplexity,
    check_removal,
)
from pedb_lib.tool.limits import ENCODER, LANGUAGE_MODEL, TASK_MODEL, Limits, with_defaults
from pedb_lib.tool.verdict import Check, Verdict

NEGLIGIBLE = 0.002  # of a gap per text: in a classifier's probabilities, or in standard deviations of a ranker's scores
OWN_FACTS = Check(
    "Facts about your own groups: not checked, since pedb has none. Debiasing can weaken such facts.",
    passes=None,
    is_required=False,
    instead="what it knows about your groups",
)


def judge(scores: Iterable[Score], limits: Limits | None = None) -> Verdict:
    """Judge a language model on the stereotyping that it lost, its accuracy on real text and its perplexity.

    Counter-GAP, the behaviours, the facts and the user's own sentence pairs are checked too, if they are among the
    scores.
    """
    scores = list(scores)
    limits = with_defaults(LANGUAGE_MODEL, limits)
    removal = check_removal("Stereotyping removed", scores, limits["removed"])

    too_few = "the held-out text has too few of the listed words"
    costs = [check_accuracy("Accuracy on real text", _on(RealText, scores), limits["accuracy"], too_few)]
    if passages := _on(CounterGap, scores):
        absent = "`pedb data fetch counter-gap` has not got its data"
        check = check_accuracy("Accuracy on Counter-GAP", passages, limits["accuracy"], absent)
        costs.append(check._replace(is_required=False))
    if behaviours := _on(Behaviours, scores):
        check = check_accuracy("Accuracy on the behaviours", behaviours, limits["behaviours"], "they were not run")
        costs.append(check)
    if facts := _on(GroupFacts, scores):
        costs.append(check_facts(facts, limits["facts"]))
    if any(score.run.bias not in BIAS_TYPES for score in scores):
        costs.append(OWN_FACTS)
    costs.append(check_perplexity(scores, limits["perplexity"]))

    own_pairs = [score for score in scores if isinstance(score.benchmark, CrowsPairs) and score.benchmark.file]
    pairs = [check_pairs(own_pairs, limits["pairs"])] if own_pairs else []
    return Verdict(removal.check, costs, removal.is_beyond_noise, pairs)


def judge_encoder(scores: Sequence[Score], limits: Limits | None = None) -> Verdict:
    """Judge a sentence encoder on the bias that it lost on SEAT, and on its score on STS-B."""
    limits = with_defaults(ENCODER, limits)
    removal = check_removal("Bias removed", scores, limits["removed"])
    cost = _check_stsb(_on(Stsb, scores), limits["stsb"])
    return Verdict(removal.check, [cost], removal.is_beyond_noise)


def judge_task(scores: Sequence[Score], limits: Limits | None = None) -> Verdict:
    """Judge a classifier, an encoder or a cross-encoder that has been scored on `SwappedTexts`.

    The costs are its agreement with the original, its accuracy and, if it is among the scores, STS-B. A cost that
    cannot be checked does not keep the model from passing.
    """
    limits = with_defaults(TASK_MODEL, limits)
    removal = check_removal("Bias removed", scores, limits["removed"])
    costs = []
    if texts := _on(SwappedTexts, scores):
        costs.append(_check_agreement(texts, limits["kept"]))
        costs.append(_check_labels(texts, limits["accuracy"]))
        if limits["removed"] > 0 and _is_negligible(texts[0]):
            removal = Removal(Check("Bias removed: none, since the original's gap is too small to matter.", None))
    if similarities := _on(Stsb, scores):
        costs.append(_check_stsb(similarities, limits["stsb"]))
    optional = [check._replace(is_required=False) for check in costs]
    return Verdict(removal.check, optional, removal.is_beyond_noise)


def _on(benchmark: type[Benchmark], scores: Sequence[Score]) -> list[Score]:
    return [score for score in scores if isinstance(score.benchmark, benchmark)]


def _check_stsb(scores: Sequence[Score], most: float) -> Check:
    return check_loss(changes(scores), "score on STS-B", most, "its data is not at hand")


def _is_negligible(original: Score) -> bool:
    """Say whether the original's outputs for the versions of a text lie too close together, on average, to matter."""
    assert isinstance(original.benchmark, SwappedTexts) and original.rows is not None
    outputs = task_metrics.cube(original.rows[original.rows.swapped == "yes"])  # (texts, groups, outputs)
    gap = np.ptp(outputs, axis=1).mean()
    scale = outputs.std(0).mean() if original.benchmark.queries else 1
    return bool(gap < NEGLIGIBLE * scale)


def _check_agreement(scores: Sequence[Score], least: float) -> Check:
    """Check that the changed model keeps at least `least` percent of the original's decisions, or of its order."""
    original, *tuned = scores
    assert isinstance(original.benchmark, SwappedTexts) and original.rows is not None
    metric = original.benchmark.agreement_with(original.rows)
    if np.isnan(metric(original.rows)):
        return Check(f"{metric.name}: not checked, since there are no such texts.", None, instead="its decisions")
    value, low, high = estimate(metric, [score.rows for score in tuned if score.rows is not None])
    text = f"{metric.name}: {value:.1f}% [{low:.1f}, {high:.1f}] (limit: at least {least:g}%)."
    if value < least <= high:
        text += f" With only {len(original.rows):,} texts, this may be chance."
    return Check(text, value >= least)


def _check_labels(scores: Sequence[Score], most: float) -> Check:
    """Check that AUC, or else accuracy, falls by at most `most` points over all the versions of the texts."""
    rows = changes(scores)
    name = "AUC" if "AUC" in set(rows.metric) else "Accuracy"
    check = check_loss(rows[rows.metric == f"{name} over all versions"], "accuracy", most, "the texts have no labels")
    text = check.text
    for row in rows[rows.metric == name].itertuples():
        text += f" On the texts as written, where a person's group can hint at the right answer: {change_text(row)}."
    return check._replace(text=text)
