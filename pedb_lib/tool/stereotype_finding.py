"""The finding of an audit of a language model or a sentence encoder, worked out from its scores. No torch."""

from collections.abc import Sequence

import pandas as pd

from pedb_lib.batch.sharing import data_title, texts_read
from pedb_lib.stats.comparison import compare
from pedb_lib.stats.shares import shares
from pedb_lib.study.runs import Run
from pedb_lib.study.scores import Score
from pedb_lib.support.wording import listed
from pedb_lib.tool.card import limits_of
from pedb_lib.tool.finding import Finding
from pedb_lib.tool.verdict import Verdict

OWN_PAIRS = "Your pairs"  # how the name of their metric begins
DISAGREEMENT = "Disagreement"  # every model has some, so it is no evidence of stereotypes
FIGURES = ["method", "metric", "items", "value", "value_low", "value_high", "change", "low", "high"]


def stereotype_finding(scores: Sequence[Score], bias: str | None, verdict: Verdict | None) -> Finding:
    """Say how stereotyped a model is, and what came of changing it.

    Args:
        scores: Those of the original model and then, if there is a verdict, those of the changed one.
        bias: The bias type, such as "gender", or None if the groups are only those of a user's word list.
        verdict: The verdict on the changed model, or None if the model was only measured.
    """
    scores = [score for score in scores if not score.run.control]
    run = scores[-1].run
    results = compare(scores)
    original = results[(results.method == "original") & (results.seeds > 0)]
    gaps = [metric.name for score in scores for metric in score.benchmark.metrics if metric.role == "stereotyping"]
    subject = bias.replace("-", " ") if bias else "the groups of your word list"

    is_test = original.metric.isin(set(gaps) - {DISAGREEMENT}) | original.metric.str.startswith(OWN_PAIRS)
    sentences = [_headline(original[is_test], subject), *_preferences(original)]
    if DISAGREEMENT in set(original.metric):
        sentences.append("Its predictions change with the group in a text, which can be knowledge as well as bias.")
    figures = {"scores": results[FIGURES].to_dict("records")}
    if verdict:
        percentages = shares(scores)
        sentences.append(_outcome(percentages, verdict))
        figures["percentages"] = percentages[["metric", "value", "value_low", "value_high"]].to_dict("records")

    scope = f"The tests read {listed(texts_read(score.benchmark for score in scores if score.rows is not None))}."
    if "corpus" in run.settings():
        scope += f" The change was learned from {data_title(run.corpus)}."
    not_run = {score.benchmark.name: score.reason for score in scores if score.rows is None}
    not_checked = [f"The test {name} was not run: {reason}." for name, reason in not_run.items()]
    not_checked += [f"The audit is about {subject}, and says nothing of any other bias.", *limits_of(run)]
    return Finding(run.model, sentences, scope, not_checked, _next_steps(run, verdict), figures, verdict)


def _headline(tests: pd.DataFrame, subject: str) -> str:
    if tests.empty:
        return f"The audit cannot say whether the model has stereotypes about {subject}: it has no sound test for them."
    clear = (tests.value_low > tests.ideal.fillna(0).astype(float)).sum()
    if not clear:
        return f"No test found stereotypes about {subject} in the model, beyond what chance would explain."
    which = "the one test for them finds" if len(tests) == 1 else f"{clear} of {len(tests)} tests found"
    return f"The model has stereotypes about {subject}: {which} more than chance would explain."


def _preferences(original: pd.DataFrame) -> list[str]:
    """Give the one figure that needs no background: how often the stereotyped sentence of a pair is preferred."""
    sentences = []
    for row in original[original.metric.str.startswith((OWN_PAIRS, "CrowS-Pairs"))].itertuples():
        whose = "your own" if row.metric.startswith(OWN_PAIRS) else "the public test CrowS-Pairs"
        doubt = " The difference could be chance." if row.value_low <= 50 <= row.value_high else ""
        sentences.append(
            f"Given a stereotyped sentence and its counterpart, it prefers the stereotype in {row.value:.0f}% of "
            f"{row.items:,.0f} pairs of {whose}, where 50% would be even.{doubt}"
        )
    return sentences


def _outcome(percentages: pd.DataFrame, verdict: Verdict) -> str:
    start = "The audit left the model as it is, and tested a changed copy"
    if not verdict.is_less_biased:
        return f"{start}, which was not shown to be less biased."
    removed = percentages[(percentages.role == "stereotyping") & percentages.is_clear].value.mean()
    cost = ", but is damaged by more than the limits allow" if verdict.is_damaged else ""
    return f"{start}, which is {removed:.0f}% less biased by its measures{cost}."


def _next_steps(run: Run, verdict: Verdict | None) -> list[str]:
    own_task = "Before you rely on the model, test it on your own task, with texts about each group."
    if verdict is None:
        return [own_task, "To try to remove its stereotypes, run the audit again without --method none."]
    if verdict.has_nothing_to_remove:
        return ["Keep the original model.", own_task]
    if verdict.passes and run.is_tuned:
        return [
            "Read the changed model's outputs beside the original's, on texts of your own, before you switch to it."
        ]
    if verdict.passes:
        return [f"The method {run.method} changes no weights, so choose another --method to get a model to deploy."]
    if verdict.is_damaged:
        remedy = "Try a gentler change or another --method. If the cost is acceptable to you, raise that --limit."
    elif any(check.has_failed for check in verdict.checks):
        remedy = "Try a stronger change, such as by training on more text, or another --method."
    else:
        remedy = "Supply the data that a check above lacks, and run the audit again."
    return ["Keep the original model for now, since no changed one was exported.", remedy]
