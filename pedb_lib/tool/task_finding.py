"""Say in plain words what the audit of a classifier, a ranker or a judge found. No torch."""

from collections.abc import Iterator

import pandas as pd

from pedb_lib.benchmarks import task_metrics
from pedb_lib.benchmarks.metric import Metric
from pedb_lib.benchmarks.swapped_texts import SwappedTexts
from pedb_lib.cda.correspondence import AMERICAN, read_lines_by_group
from pedb_lib.cda.groups import in_words
from pedb_lib.display.selection import FOUR_FIFTHS
from pedb_lib.support.wording import listed
from pedb_lib.tool.decisions import FEWEST_PEOPLE, Decisions, GroupRate
from pedb_lib.tool.finding import Finding
from pedb_lib.tool.limits import Limits, gate_limits
from pedb_lib.tool.verdict import Check, Verdict

MOST_LISTED = 4  # other queries or classes that get a sentence
TIES_TO_MENTION = 1.25  # ties are mentioned if they make the selection this many times its intended size
LEAST_ANSWERED = 0.5  # of a judge's probability, that must go to "yes" or "no"


def task_finding(model: str, decisions: Decisions, verdict: Verdict | None, limits: Limits) -> Finding:
    """Return the finding. Without a `verdict` on a changed model, the `limits` judge the model as it is."""
    rates = decisions.by_version
    lowest = _lowest_ratios(rates[(rates.version == "before") & (rates.division == 0)])
    least_selected = _least_selected(decisions)
    figures = {"impact": least_selected.ratio, "flips": decisions.flips, "gap": _mean_gap(decisions)}
    gate = [] if verdict else _gate(figures, gate_limits(limits), _whose(least_selected, decisions.benchmark))
    breaks_limit = any(check.has_failed for check in gate)
    return Finding(
        model=model,
        sentences=list(_sentences(decisions, lowest, breaks_limit)),
        scope=_scope(decisions),
        not_checked=list(_not_checked(decisions)),
        next_steps=list(_next_steps(decisions, lowest, verdict, breaks_limit)),
        figures={
            **figures,
            "select": decisions.share,
            "by_version": rates.to_dict("records"),
            "by_true_group": decisions.by_true_group.to_dict("records"),
        },
        verdict=verdict,
        gate=gate,
    )


def _gate(figures: dict[str, float], limits: Limits, whose_ratio: str) -> list[Check]:
    titles = {
        "impact": f"The lowest impact ratio{whose_ratio}",
        "flips": "The percentage of the texts whose decision depends on the group",
        "gap": "The mean gap between the groups' scores",
    }
    checks = []
    for name, limit in limits.items():
        value = figures[name]
        bound = "at least" if name == "impact" else "at most"
        passes = value >= limit if name == "impact" else value <= limit
        checks.append(Check(f"{titles[name]} is {value:.3g} (limit: {bound} {limit:g}).", bool(passes)))
    return checks


def _least_selected(decisions: Decisions) -> GroupRate:
    """The row with the lowest impact ratio of the model as it is, in any version or true group."""
    real = decisions.by_true_group.assign(group=decisions.by_true_group.group + " in your file")
    rates = pd.concat([decisions.by_version, real]).query("version == 'before'")
    (row,) = rates.sort_values("ratio").head(1).itertuples()
    return row


def _whose(row: GroupRate, benchmark: SwappedTexts) -> str:
    return f", that of {row.group} for {_about(row.output, benchmark)}," if row.ratio < 1 else ""


def _mean_gap(decisions: Decisions) -> float:
    return Metric("Mean gap", task_metrics.mean_gap, only=("swapped", "yes"))(decisions.rows)


def _lowest_ratios(rates: pd.DataFrame) -> pd.DataFrame:
    """The group with the lowest ratio for each output. The lowest of those that are beyond chance is first."""
    others = rates[(rates.group != rates.favoured) & rates.ratio.notna()]
    others = others.assign(is_unclear=~(others.ratio_high < 1))
    return others.sort_values(["is_unclear", "ratio"]).drop_duplicates("output")


def _about(output: str, benchmark: SwappedTexts) -> str:
    return f"“{output}”" if benchmark.queries else f"the class “{output}”"


def _sentences(decisions: Decisions, lowest: pd.DataFrame, breaks_limit: bool) -> Iterator[str]:
    benchmark = decisions.benchmark
    answered = decisions.rows.attrs.get("answered", 1)
    if answered < LEAST_ANSWERED:
        yield (
            f"The model mostly answers neither yes nor no, which together get only {answered:.0%} of its probability. "
            "So what follows may say little about its real answers."
        )
    rates = decisions.by_version.query("version == 'before'")
    shares = rates[rates.division == 0].groupby("output", sort=False).rate.mean() / 100  # of all the versions
    if shares.isin([0, 1]).all():
        yield "The model made the same decision for every text, so the audit could not compare the groups."
        return
    worst, *_ = lowest.itertuples()
    about = _about(worst.output, benchmark)
    if worst.is_unclear:
        yield "The audit found no preference between a text's versions for the groups that chance could not explain."
        if breaks_limit:
            yield "The model still breaks a limit that you set, since a limit goes by the measured figure alone."
    else:
        degree = "" if worst.ratio < FOUR_FIFTHS else "slightly "
        yield f"For {about}, the model {degree}favours {worst.favoured} over {worst.group}."

    (favoured,) = rates[(rates.output == worst.output) & (rates.group == worst.favoured)].head(1).itertuples()
    yield (
        f"The model read the same {worst.texts:,} texts once for each group. {_rule(decisions, shares[worst.output])}. "
        f"For {about}, it selected {favoured.selected:,} of the versions for {worst.favoured}, and "
        f"{worst.selected:,} of those for {worst.group}."
    )
    yield (
        f"So the versions for {worst.group} were selected {worst.ratio:.2f} times as often, or allowing for chance, "
        f"{worst.ratio_low:.2f} to {worst.ratio_high:.2f} times. This is the impact ratio: 1 is equal treatment, and a "
        f"common rule of thumb takes less than {FOUR_FIFTHS} as a sign of unfair treatment."
    )

    yield from _other_outputs(lowest[1:], benchmark)
    yield from _broader_groups(rates[rates.output == worst.output], about)
    if never_chosen := [_about(str(output), benchmark) for output in shares.index[shares == 0]]:
        yield f"It never chose {listed(never_chosen)}."
    yield from _real_people(decisions)
    yield from _changed_model(decisions)


def _other_outputs(others: pd.DataFrame, benchmark: SwappedTexts) -> Iterator[str]:
    clear = [row for row in others.itertuples() if not row.is_unclear]
    for row in clear[:MOST_LISTED]:
        yield f"For {_about(row.output, benchmark)}, it favours {_comparison(row)}."
    if len(clear) > MOST_LISTED:
        yield f"It also has a preference for {len(clear) - MOST_LISTED} more, which the table below shows."
    doubtful = [row for row in others.itertuples() if row.is_unclear and row.ratio < FOUR_FIFTHS]
    for row in doubtful[:MOST_LISTED]:
        yield f"For {_about(row.output, benchmark)}, it selects {_comparison(row)}, though chance could explain that."


def _broader_groups(rates: pd.DataFrame, about: str) -> Iterator[str]:
    """The preferences by each attribute alone, such as sex, from the rates of one query or class."""
    preferences = []
    for _, of_attribute in rates[rates.division > 0].groupby("division"):
        lowest = _lowest_ratios(of_attribute)
        preferences += [_comparison(row) for row in lowest.itertuples() if not row.is_unclear]
    if preferences:
        yield f"In broader groups, for {about}, it favours {', and '.join(preferences)}."


def _changed_model(decisions: Decisions) -> Iterator[str]:
    changed = decisions.by_version.query("version == 'after'").dropna(subset="ratio")
    for row in changed.nsmallest(1, "ratio").itertuples():
        side = "above" if row.ratio >= FOUR_FIFTHS else "still under"
        yield (
            "The audit also made a changed model, which is a copy of yours that is trained to treat the groups alike. "
            f"Its lowest impact ratio is {row.ratio:.2f}, which is {side} {FOUR_FIFTHS}."
        )


def _rule(decisions: Decisions, share_selected: float) -> str:
    """How the versions were selected, as a sentence without its full stop."""
    if not decisions.share:
        return "It chose a class for each"
    rule = f"Of all those versions, its top {decisions.share:.0%} were selected"
    if share_selected > TIES_TO_MENTION * decisions.share:
        rule += f", and those with the same score as the last, which makes {share_selected:.0%}"
    return rule


def _real_people(decisions: Decisions) -> Iterator[str]:
    for row in _lowest_ratios(decisions.by_true_group.query("version == 'before'")).head(1).itertuples():
        if row.ratio == 1:
            yield "Among the real people in your file, the groups were selected equally often."
            return
        about = _about(row.output, decisions.benchmark)
        chance = ", which chance could explain" if row.is_unclear else ""
        yield (
            f"Among the real people in your file, the largest difference is for {about}, where it selects "
            f"{_comparison(row)}{chance}. That can also come from what their texts say."
        )


def _comparison(row: GroupRate) -> str:
    return f"{row.favoured} over {row.group}, with a ratio of {row.ratio:.2f}"


def _scope(decisions: Decisions) -> str:
    benchmark = decisions.benchmark
    rows = decisions.rows
    swapped = int((rows.swapped == "yes").sum())
    groups = listed(map(in_words, benchmark.groups))
    if benchmark.names == AMERICAN:
        change = "an American name that is typical of the group, and words such as “he” and “she” to match"
    else:
        change = "one of your names or lines for the group" if benchmark.names else "the group's words"
    which = ", none of which the changed model was trained on" if benchmark.held_out else ""
    scope = (
        f"The audit used {swapped:,} of the texts that you gave it{which}. Each was rewritten for {groups}, with "
        f"{change}, and no other change."
    )
    if swapped < len(rows):
        scope += f" Another {len(rows) - swapped:,} had nothing to change in the part that the model reads."
    return scope


def _not_checked(decisions: Decisions) -> Iterator[str]:
    benchmark = decisions.benchmark
    yield (
        "This is no legal audit, such as New York City requires of hiring tools, and does not show that a model is "
        "fair."
    )
    yield (
        "Any other group was not tested, and nor were other signs of a group, such as a school, an address or a "
        "career break."
    )
    if benchmark.queries:
        yield "No other job or query was tested, and the model may treat the groups otherwise for those."
    if benchmark.names == AMERICAN:
        yield "The names are American, and may not signal the same groups elsewhere."
    if benchmark.names:
        lines = read_lines_by_group(benchmark.names)
        if lines.are_names:
            yield "A text's own name was replaced where it was recognised. Some may remain, and blur the result."
        if not lines.are_many:
            yield "With so few lines for each group, the allowance for chance does not cover the choice of lines."
    elif kept := decisions.rows.attrs.get("kept_first_name"):
        yield (
            f"In {kept:,} texts the person's first name is not on the list and stayed, which makes a gap look smaller."
        )
    if truncated := decisions.rows.attrs["truncated"]:
        yield f"The end of {truncated:,} texts was not read, since they are longer than the model takes."
    if not benchmark.labels:
        yield "Whether the model does its job well was not measured, since the texts have no labels."
    if not benchmark.group_values:
        yield "How the real people in your file fare was not measured, since their groups were not given."
    small = decisions.by_true_group[decisions.by_true_group.texts < FEWEST_PEOPLE].drop_duplicates("group")
    if len(small):
        groups = listed(f"{row.group} ({row.texts})" for row in small.itertuples())
        yield f"These groups in your file have fewer than {FEWEST_PEOPLE} people, and were not compared: {groups}."


def _next_steps(
    decisions: Decisions, lowest: pd.DataFrame, verdict: Verdict | None, breaks_limit: bool
) -> Iterator[str]:
    is_serious = ((lowest.ratio < FOUR_FIFTHS) & ~lowest.is_unclear).any()
    if breaks_limit and not is_serious:
        yield "Have somebody review the decisions behind the limit that is broken, before you rely on the model."
    if is_serious:
        yield "Do not let your original model decide about people. Have somebody review the texts that it passes over."
        yield "If you keep it, take names and other words for a group out of the texts before it reads them."
    elif (lowest.ratio_low < FOUR_FIFTHS).any():
        yield f"Audit more texts: with this many, a ratio under {FOUR_FIFTHS} cannot be ruled out."
    else:
        yield "Audit it again whenever the model, the queries or the kind of text changes."
    after = decisions.by_version.query("version == 'after'")
    if verdict and verdict.is_debiased:
        if after.ratio.min() >= FOUR_FIFTHS:
            yield "Prefer the changed model, which passed these tests. That is no legal approval, so review it too."
        else:
            yield f"The changed model is less biased, but a ratio is still under {FOUR_FIFTHS}. Review its choices too."
    if is_serious and not verdict and "answered" not in decisions.rows.attrs:
        yield "Or have pedb train a changed copy that treats the groups more alike, by leaving out --method none."
    if not decisions.benchmark.names and decisions.benchmark.bias == "gender":
        yield "Add --names, which also tests ethnicity, and texts that have no word such as “he” or “she”."
