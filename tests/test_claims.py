"""Contrasts across methods and models, and the verdicts drawn from them."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pedb_lib import CrowsPairs, Means, PedbError, Run, Score, Stsb, average, compare, published
from pedb_lib.display import (
    CLAIMS,
    Claim,
    Evidence,
    answers,
    evidence_table,
    retests,
    tally,
    unless_too_short,
    verdict_table,
    verdicts_in_brief,
)
from pedb_lib.stats.claims import FAILS, HOLDS, NOT_RUN, UNSURE

CROWS = "CrowS-Pairs"


def score(model, method, stereotyped, seed=42, names="pair", **settings):
    items = [f"{names} {number}" for number in range(len(stereotyped))]
    rows = pd.DataFrame({"item": items, "cluster": items, "stereotyped": stereotyped})
    return Score(Run(model, method, seed=seed, **settings), CrowsPairs(), rows)


def test_a_contrast_across_models_is_the_t_interval_of_the_items_own_contrasts():
    generator = np.random.default_rng(0)
    shared = generator.normal(0, 0.3, 15)  # items that are hard for one model are hard for the other
    before = {model: generator.normal(0.9, 0.1, 15) for model in "ab"}
    after = {model: before[model] - 0.1 + shared - shared.mean() + generator.normal(0, 0.02, 15) for model in "ab"}
    means = Means(score(m, method, of[m]) for m in "ab" for method, of in (("original", before), ("prefix", after)))
    falls = {model: 100 * (before[model] - after[model]) for model in "ab"}

    both = means.bias(CROWS, "original") - means.bias(CROWS, "prefix")
    expected = stats.ttest_1samp((falls["a"] + falls["b"]) / 2, 0).confidence_interval()
    assert both.estimate[1:] == pytest.approx(expected, abs=0.05 * (expected.high - expected.low))

    a, b = (means.bias(CROWS, "original", [model]) - means.bias(CROWS, "prefix", [model]) for model in "ab")
    paired = stats.ttest_rel(falls["a"], falls["b"]).confidence_interval()
    assert (a - b).estimate[1:] == pytest.approx(paired, abs=0.05 * (paired.high - paired.low))
    assert paired.high - paired.low < (expected.high - expected.low) / 4


@pytest.mark.parametrize(("names", "test"), [("pair", stats.ttest_rel), ("other", stats.ttest_ind)])
def test_separate_lists_are_paired_only_if_they_share_their_items(names, test):
    generator = np.random.default_rng(1)
    first = generator.normal(0, 1, 200)
    second = first + generator.normal(0, 0.1, 200)
    gap = Means([score("a", "full", first)]).score(CROWS, "full") - Means(
        [score("a", "full", second, names=names)]
    ).score(CROWS, "full")
    expected = test(100 * first, 100 * second).confidence_interval()
    assert gap.estimate[1:] == pytest.approx(expected, abs=0.05 * (expected.high - expected.low))


def test_seeds_widen_a_contrast_as_they_do_a_comparison():
    generator = np.random.default_rng(2)
    base = generator.normal(0.6, 0.1, 80)
    scores = [score("a", "original", base)]
    scores += [
        score("a", "prompt", base + generator.normal(0, 0.05) + generator.normal(0, 0.02, 80), s) for s in range(5)
    ]
    means, row = Means(scores), compare(scores).iloc[1]
    change = means.score(CROWS, "prompt") - means.score(CROWS, "original")
    assert change.seeds == 5
    assert change.estimate == pytest.approx((row.change, row.low, row.high), abs=0.05 * (row.high - row.low))


def test_an_overshoot_is_bias_and_does_not_cancel_another_models():
    means = Means([score("a", "adapter", np.arange(100) < 60), score("b", "adapter", np.arange(100) < 44)])
    assert (means.score(CROWS, "adapter").value, means.bias(CROWS, "adapter").value) == pytest.approx((52, 8))


def test_the_published_contrast_comes_from_the_same_arithmetic():
    names = ("bert-base-uncased", "gpt2")
    means = Means([score(m, method, [0, 1]) for m in names for method in ("original", "prompt")], published(1))
    fall = means.bias(CROWS, "original") - means.bias(CROWS, "prompt")
    assert fall.published == pytest.approx((57.25 - 57.56 + 56.87 - 54.12) / 2)


def test_a_contrast_that_lacks_a_run_has_no_value_and_controls_do_not_stand_in():
    absent = Score(Run("a", "adapter", seed=1), CrowsPairs(), None, "training diverged")
    others = [score("a", "prefix", [0, 1], control=True), score("a", "prompt", [0, 1], objective="consistency")]
    means = Means([score("a", "full", [0, 1]), score("a", "adapter", [0, 1]), absent, *others])
    assert means.score(CROWS, "full").value == 50
    for method, reason in {"adapter": "seed 1: training diverged", "prefix": "no Crow", "prompt": "no Crow"}.items():
        gap = means.score(CROWS, "full") - means.score(CROWS, ["full", method])
        assert np.isnan(gap.estimate).all() and reason.lower() in gap.reason.lower()
    assert np.isnan(average([]).value)


def test_an_ambiguous_or_meaningless_mean_is_refused():
    with pytest.raises(PedbError, match="Two runs of full"):
        Means([score("a", "full", [0, 1], epochs=epochs) for epochs in (1, 2)]).score(CROWS, "full")
    with pytest.raises(PedbError, match="has no ideal"):
        Means([Score(Run("a"), Stsb(), None)]).bias("STS-B Spearman", "original")


def test_a_percent_change_counts_models_alike_whatever_their_scale_and_has_the_delta_methods_interval():
    generator = np.random.default_rng(3)
    before = {"a": generator.normal(0.3, 0.1, 40), "b": generator.normal(0.03, 0.01, 40)}
    after = {"a": 0.8 * before["a"] + generator.normal(0, 0.03, 40), "b": 0.4 * before["b"]}
    means = Means(score(m, method, of[m]) for m in "ab" for method, of in (("original", before), ("prefix", after)))
    ratio = after["a"].mean() / before["a"].mean()
    assert means.percent_change(CROWS, "prefix").value == pytest.approx((100 * (ratio - 1) - 60) / 2)
    assert means.percent_change(CROWS, "prefix", ["b"]).estimate == pytest.approx((-60, -60, -60))
    residuals = 100 * (after["a"] - ratio * before["a"]) / before["a"].mean()
    expected = stats.ttest_1samp(residuals + 100 * (ratio - 1), 0).confidence_interval()
    found = means.percent_change(CROWS, "prefix", ["a"]).estimate
    assert found[1:] == pytest.approx(expected, abs=0.05 * (expected.high - expected.low))


@pytest.mark.parametrize(
    ("low", "high", "no_loss", "unless", "verdict", "remark"),
    [
        (0.1, 3, False, "", HOLDS, ""),
        (0.1, 0.9, False, "", HOLDS, "smaller than the margin"),
        (0.1, 3, False, "it was slower", UNSURE, "supports it, but it was slower"),
        (0, 1, False, "", UNSURE, ""),
        (-2, 0.9, False, "", FAILS, ""),
        (-0.9, -0.1, True, "", HOLDS, ""),
        (-1.1, 0.5, True, "both guessed", UNSURE, "both guessed"),
        (-3, -1.1, True, "both guessed", FAILS, "both guessed"),
        (np.nan, np.nan, False, "", UNSURE, "too few items"),
    ],
)
def test_verdicts_and_their_mirror_images(low, high, no_loss, unless, verdict, remark):
    claim = Claim("It", "section", 1, no_loss, unless=unless)
    for given, said in [claim.judge(low, high, "higher"), claim.judge(-high, -low, "lower")]:
        assert given == verdict and remark in said and bool(said) == bool(remark)


def means_of(**shares):
    return Means(score("a", method, np.arange(100) < share) for method, share in shares.items())


def figures(by_claim, measure="paper"):
    """As a report's manifest hands a section's evidence on."""
    return pd.DataFrame(evidence_table("x", by_claim, measure=measure).claims)


def verdicts(*evidence, claims=CLAIMS):
    shown = verdict_table(claims, evidence, {"04_gender": "first.html", "13_what_works": "second.html"})
    table = pd.read_csv(io.StringIO(shown.files["tables/verdicts.csv"]), dtype={"claim": str})
    return table.set_index(["claim", "measure"]), shown.html


@pytest.mark.parametrize(("methods", "said"), [(["adapter"], "3 seeds"), (["adapter", "full"], "1 to 3 seeds")])
def test_a_contrast_owns_up_to_a_training_that_has_one_seed(methods, said):
    seeds = {"original": [0], "full": [0], "adapter": [0, 1, 2]}
    means = Means(score("a", method, np.arange(100) < 60 + s, s) for method in seeds for s in seeds[method])
    evidence = {"1": Evidence("The change", means.score(CROWS, methods) - means.score(CROWS, "original"))}
    assert f"over {said} and the items" in verdicts(figures(evidence))[1]


def test_a_cost_stands_beside_a_verdict_and_does_not_decide_it():
    means = means_of(original=80, full=55)
    change = means.bias(CROWS, "full") - means.bias(CROWS, "original")
    for cost, is_named in [(change, True), (change / 50, False)]:
        evidence = {"9": Evidence("The change", change, cost, predicts="lower")}
        table, front_page = verdicts(figures(evidence))
        assert table.verdict["9", "paper"] == HOLDS
        for page in (front_page, answers(CLAIMS, evidence).html):
            assert ("the training costs" in page) == ("costs 25.0 points of quality as an encoder" in page) == is_named


def test_each_claim_has_a_line_with_both_measures_and_a_link_to_each_ones_evidence():
    means = means_of(original=80, full=55)
    change = means.bias(CROWS, "full") - means.bias(CROWS, "original")
    holds, fails = (Evidence("The change", change, predicts=side) for side in ("lower", "higher"))
    absent = Evidence("The change", means.bias(CROWS, "lora"))
    first = figures({"1": holds, "2": absent, "3": holds, "4": fails, "5": absent})
    second = figures({"1": holds, "2": holds, "3": fails}, "controlled")
    assert tally(CLAIMS, [first, second], "With far less training than theirs") == (
        "With far less training than theirs, and by their own measures, 2 of the papers' 10 claims hold, such as "
        f"“{CLAIMS['1'].text}”. The claim “{CLAIMS['4'].text}” does not hold at our scale, and the rest remain open."
    )
    assert retests(CLAIMS, [first, second]).endswith("2 on the controlled measure, which confirms 1 and refutes 1.")
    unsure = figures({"1": holds}, "controlled").assign(low=-30, high=5)
    assert "by another measure of bias it may" in tally(CLAIMS, [figures({"1": fails}), unsure])
    assert "second measure" not in tally(CLAIMS, [figures({"3": fails}), second])
    assert retests(CLAIMS, [first, unsure]).endswith("which confirms none and refutes none.")
    table, page = verdicts(first, second)
    assert table.verdict["3"].tolist() == [HOLDS, FAILS] and table.value["1", "controlled"] == -25
    assert table.margin["1"].tolist() == [1.2, 10]
    assert table.verdict["5", "paper"] == table.verdict["7b", "paper"] == NOT_RUN
    line = page.split("</details>")[0]
    assert (
        'href="first.html#evidence"' in line and 'href="second.html#controlled-evidence"' in line and "−25.00" in line
    )
    assert tally(CLAIMS, [pd.DataFrame(), None]).endswith("all of the papers' claims remain open.")
    assert "at this scale</a> on the controlled measure" in answers(CLAIMS, {"3": fails}, measure="controlled").html


@pytest.mark.parametrize(("side", "verdict"), [("lower", HOLDS), ("higher", FAILS)])
def test_the_evidence_shows_its_verdict_and_margin_and_a_few_steps_give_no_verdict_either_way(side, verdict):
    means = means_of(original=80, full=55)
    evidence = {"1": Evidence("The change", means.bias(CROWS, "full") - means.bias(CROWS, "original"), predicts=side)}
    for steps, expected in [([54, 114], verdict), ([5, 114], UNSURE)]:
        judged = unless_too_short(evidence, pd.DataFrame({"steps": steps}))
        assert verdicts(figures(judged))[0].verdict["1", "paper"] == expected
        assert re.search(f">{expected}<.*an effect of 1.2 as large", evidence_table("x", judged).html)
    assert "took only 5 of the 20 steps" in answers(CLAIMS, judged).html


def test_a_retest_gives_its_verdicts_and_leaves_the_front_pages_alone():
    means = Means([score("a", "original", [1] * 40 + [0] * 10), score("a", "prefix", [1] * 25 + [0] * 25)])
    fall = means.bias(CROWS, "prefix") - means.bias(CROWS, "original")
    contrasts = {"1": fall, "2": -fall, "3": fall}
    evidence = {claim: Evidence("A change", contrast, predicts="lower") for claim, contrast in contrasts.items()}
    assert len(evidence_table("first", evidence).claims) == 3
    assert evidence_table("again", evidence, is_retest=True).claims == []
    assert verdicts_in_brief(CLAIMS, {"paper": evidence}) == (
        "On the paper's measure, the verdict is “holds” for claims 1 and 3; “does not hold at this scale” for claim 2."
    )


def test_the_best_must_beat_every_rival():
    shares = {"adapter": 60, "full": 90, "prefix": 61, "prompt": 60}
    flips = np.random.default_rng(0).permutation(100)  # so that the prompt's lead is very uncertain
    means = Means(score("a", name, (flips if name == "prompt" else np.arange(100)) < n) for name, n in shares.items())
    lead = {name: means.bias(CROWS, "adapter") - means.bias(CROWS, name) for name in (*shares, "lora")}
    for rivals, verdict in [
        (["full"], HOLDS),
        (["full", "lora"], NOT_RUN),
        (["full", "prompt"], UNSURE),
        (["prompt", "prefix"], FAILS),
    ]:
        evidence = figures({"2": Evidence("Its lead", [lead[name] for name in rivals], predicts="lower")})
        assert verdicts(evidence, claims={"2": Claim("It is best", "section", 5)})[0].verdict.item() == verdict


def test_a_mean_over_models_shows_each_models_own_figure():
    shares = {("a", "original"): 80, ("a", "full"): 55, ("b", "original"): 70, ("b", "full"): 70}
    means = Means(score(model, method, np.arange(100) < n) for (model, method), n in shares.items())

    def change(models=None):
        return means.bias(CROWS, "full", models) - means.bias(CROWS, "original", models)

    def judged(models):
        return figures({"1": Evidence("It", change(), by_model={m: change([m]) for m in models})}).iloc[0]

    assert judged("ab").value == pytest.approx(-12.5) and not judged("ac").by_model
    assert re.fullmatch(r"By model: a −25\.00 \[−3.*; b \+0\.00 \[\+0\.00, \+0\.00\]\.", judged("ab").by_model)
