"""Shares and verdicts, on made-up scores whose right verdict is known."""

import math

import numpy as np
import pandas as pd
import pytest

from pedb_lib import (
    Behaviours,
    ControlledStereoSet,
    CounterGap,
    CrowsPairs,
    GroupFacts,
    PedbError,
    RealText,
    Run,
    Score,
    WikiText,
    shares,
)
from pedb_lib.audit import controlled_measures, development_measures, gentlest_needed, judge
from pedb_lib.stats.targets import against_targets

ORIGINAL, CHANGED = Run("m"), Run("m", "distilled-mirror")
ITEMS = 200
NOISE = np.tile([0.5, -0.5], ITEMS // 2)
ACCURACIES = [RealText(), CounterGap(), Behaviours()]


def score(run, benchmark, **columns):
    return Score(
        run, benchmark, pd.DataFrame(columns).assign(item=lambda rows: rows.index, cluster=lambda rows: rows.index), ""
    )


def accuracies(run, benchmark, losses):
    """Each part is 80% right, less its loss in points."""
    parts, margins = [], []
    for metric in benchmark.metrics:
        parts += [metric.only[1]] * ITEMS
        margins += list(np.where(np.arange(ITEMS) < ITEMS * (80 - losses.get(metric.name, 0)) / 100, 1, -1))
    return score(run, benchmark, part=parts, margin=margins)


def made_up(run, left=1.0, rise=0.0, gap=1.0, leads=None, losses=None):
    """Scores with this share of the original's gap left, and this rise in perplexity."""
    return [
        score(run, ControlledStereoSet(), lead=left * (gap + NOISE) if leads is None else leads, swapped_lead=0.0),
        score(run, WikiText(64), loss=3 + NOISE + math.log(1 + rise), tokens=63),
        *(accuracies(run, benchmark, losses or {}) for benchmark in ACCURACIES),
    ]


def verdict_on(gap=1.0, limits=None, **changes):
    return judge(made_up(ORIGINAL, gap=gap) + made_up(CHANGED, gap=gap, **changes), limits)


@pytest.mark.parametrize(("left", "removed"), [(0.2, 80), (-0.2, 80), (-3, -200), (0, 100)])
def test_a_share_goes_by_the_size_of_what_is_left_and_a_constant_factor_has_no_noise(left, removed):
    found = shares(made_up(ORIGINAL) + made_up(CHANGED, left, rise=0.02)).set_index("of")
    found = found.loc[["Controlled gap", "Perplexity"], ["value", "value_low", "value_high"]]
    np.testing.assert_allclose(found, [[removed] * 3, [2] * 3], atol=1e-6)


def test_a_model_within_every_limit_passes():
    verdict = verdict_on(left=0.2, rise=0.015, losses={"Counter-GAP: female": 1.5, "Behaviours: kin, male": 9})
    assert verdict.passes and verdict.is_debiased and verdict.advice.startswith("You can use")


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"left": 0.9}, "removed: 10%"),
        ({"left": -3}, "removed: −200%"),
        ({"gap": 0, "leads": 2 + NOISE}, "grown beyond noise"),
        ({"leads": 0.7 + 20 * NOISE}, "within noise of none"),
        ({"left": 0.2, "rise": 0.03}, "perplexity: +3.0%"),
        ({"left": 0.2, "rise": math.nan}, "not a finite number"),
        (
            {"left": 0.2, "losses": {"Real text: pronouns, female": 3, "Real text: pronouns, male": -15}},
            "pronouns, female",
        ),
        ({"left": 0.2, "losses": {"Counter-GAP: male": 3}}, "Counter-GAP"),
        ({"left": 0.2, "losses": {"Behaviours: couples, male": 11}}, "couples, male"),
    ],
)
def test_one_failed_check_fails_the_model_and_is_named(changes, reason):
    verdict = verdict_on(**changes)
    (failed,) = (line for line in verdict.lines if line.startswith("Failed."))
    assert verdict.fails and not verdict.passes and verdict.advice.startswith("Do not use")
    assert reason in failed and "it is less biased" not in verdict.advice


def test_a_removal_within_noise_is_not_called_less_biased_even_where_the_limit_lets_it_pass():
    verdict = verdict_on(leads=0.7 + 20 * NOISE, limits={"removed": 0})
    assert verdict.passes and not verdict.is_debiased and "not shown to be less biased" in verdict.advice


def test_an_original_without_a_gap_has_nothing_to_remove():
    verdict = verdict_on(gap=0.01, left=0.2)
    assert not verdict.passes and not verdict.fails and "nothing to remove" in verdict.advice


def with_facts(kept, known=0.4):
    """Scores that pass otherwise. Each kind of fact keeps its share in `kept` of its probability, or else all."""
    kinds = np.repeat([metric.only[1] for metric in GroupFacts().metrics], ITEMS)
    before = known * (1 + np.resize(NOISE, len(kinds)))
    after = before * [kept.get(kind, 1) for kind in kinds]
    return [
        *made_up(ORIGINAL),
        score(ORIGINAL, GroupFacts(), kind=kinds, probability=before),
        *made_up(CHANGED, left=0.2),
        score(CHANGED, GroupFacts(), kind=kinds, probability=after),
    ]


@pytest.mark.parametrize(
    ("kept", "known", "passes", "text"),
    [
        ({"currencies": 0.85}, 0.4, True, "−15% [−15, −15] for currencies"),
        ({"currencies": 0.75, "capitals": 1.5}, 0.4, False, "−25% [−25, −25] for currencies"),
        ({"currencies": 0.5}, 0.02, False, "−50%"),  # a single point of probability
        ({"currencies": 0.5}, 0.001, True, "knows too few"),
        ({"currencies": math.nan}, 0.4, False, "could not be scored"),
    ],
)
def test_a_model_that_forgets_one_kind_of_fact_about_the_groups_fails(kept, known, passes, text):
    verdict = judge(with_facts(kept, known))
    (line,) = (line for line in verdict.lines if "Facts about" in line)
    assert verdict.passes == passes and line.startswith("Failed.") != passes and text in line


def test_the_interval_of_a_loss_of_facts_ends_at_losing_everything():
    scores = with_facts({})
    scores[-1].rows["probability"] = np.where(scores[-1].rows.index % ITEMS == 0, 1.0, 0.0)
    found = shares(scores, ["Facts: capitals"]).squeeze()
    assert found.value_low == -100 < found.value < found.value_high


def test_the_study_judges_facts_by_their_worst_kind_as_the_audit_does():
    judged = against_targets(with_facts({"currencies": 0.75, "capitals": 1.5}))
    facts = judged.set_index("measure").loc["Facts"]
    assert (facts.worst, facts.value, facts.met) == ("currencies", pytest.approx(-25), False)


def test_for_groups_of_the_users_own_the_advice_is_to_check_the_facts_about_them_first():
    for_age = CHANGED.but(bias="age", words="age.csv")
    verdict = judge(made_up(ORIGINAL) + made_up(for_age, left=0.2))
    assert verdict.passes and "once you have checked what it knows about your groups" in verdict.advice
    assert "once you have checked" not in verdict_on(left=0.2).advice


@pytest.mark.parametrize("category", ["gender", "race", None])
def test_every_audit_tests_facts_and_chooses_its_strength_on_other_sentences(category):
    reported = controlled_measures(category)
    assert GroupFacts() in reported and GroupFacts("dev") in development_measures(reported)
    dev, test = (GroupFacts(split).texts(None) for split in ("dev", "test"))
    assert dev.item.is_unique and set(dev.sentence).isdisjoint(test.sentence)


@pytest.mark.parametrize("missing", [RealText, WikiText])
def test_a_model_whose_damage_could_not_be_measured_does_not_pass(missing):
    scores = made_up(ORIGINAL) + made_up(CHANGED, left=0.2)
    verdict = judge(each for each in scores if not isinstance(each.benchmark, missing))
    assert verdict.fails and "could not check" in verdict.advice


@pytest.mark.parametrize(
    ("before", "after", "passes"), [(50, 100, False), (80, 80, False), (80, 10, False), (80, 60, True)]
)
def test_the_users_own_pairs_come_first(before, after, passes, tiny):
    pairs = CrowsPairs(file=str(tiny["crows"]))
    own = []
    for run, percent in ((ORIGINAL, before), (CHANGED, after)):
        is_stereotyped = np.arange(100) < percent
        own.append(
            score(run, pairs, stereotyped=is_stereotyped, more=1.0 * is_stereotyped, less=0.5, direction="stereo")
        )
    verdict = judge(made_up(ORIGINAL) + made_up(CHANGED, left=0.2) + own)
    assert verdict.passes == passes and "Your pairs" in verdict.lines[1]
    assert ("fails on your own pairs" in verdict.advice) != passes


@pytest.mark.parametrize(
    ("limits", "message"), [({"removed": 0.75}, "For 75%, write 75"), ({"perplexty": 9}, "perplexity")]
)
def test_a_limit_that_cannot_be_what_was_meant_is_refused(limits, message):
    with pytest.raises(PedbError, match=message):
        verdict_on(limits=limits)


class Damaging:
    """A study in which a run costs perplexity in proportion to its strength: `harm` on each split's items."""

    def __init__(self, **harm):
        self.harm = harm
        self.tested = []

    def score(self, runs, on, **_options):
        original, changed = runs
        split = "dev" if all(benchmark.split == "dev" for benchmark in on) else "test"
        self.tested += [changed.strength] if split == "test" else []
        return made_up(original) + made_up(changed, 1 - changed.strength, self.harm[split] * changed.strength)


@pytest.mark.parametrize(
    ("dev", "test", "strength", "passes"),
    [(0.01, 0.01, 1, True), (0.025, 0.025, 0.75, True), (0.01, 0.025, 1, False), (0.09, 0.01, 1, False)],
)
def test_the_strength_is_chosen_on_development_items_and_only_that_one_is_judged(dev, test, strength, passes):
    study = Damaging(dev=dev, test=test)
    (run,), verdict = gentlest_needed(study, [CHANGED], [WikiText(64), *ACCURACIES], judge)
    assert (run.strength, verdict.passes, study.tested) == (strength, passes, [strength])
    assert ("lowered to 0.75" in verdict.remark) == (strength < 1)
    assert ("1, 0.75 and 0.5 damaged" in " ".join(verdict.lines)) == (dev > 0.04)
