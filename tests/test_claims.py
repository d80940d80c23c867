"""Contrasts across methods and models, and the verdicts drawn from them."""

import io
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pedb_lib import CrowsPairs, Means, PedbError, Run, Score, Stsb, average, compare, published
from pedb_lib.display import Claim, Evidence, evidence_table, verdict_table
from pedb_lib.display.claims import FAILS, HOLDS, UNSURE, judge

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


@pytest.mark.parametrize(
    ("low", "high", "cost", "options", "verdict", "remark"),
    [
        (0.1, 3, -0.5, {}, HOLDS, ""),
        (0.1, 0.9, 0, {}, HOLDS, "less than the margin"),
        (0.1, 3, -0.6, {}, UNSURE, "0.60 in LM score"),
        (0.1, 3, np.nan, {}, UNSURE, "not known"),
        (0.1, 3, np.nan, {"allowed_cost": None}, HOLDS, ""),
        (0.1, 3, 0, {"unless": "it was slower"}, UNSURE, "it was slower"),
        (0, 1, 0, {}, UNSURE, ""),
        (-2, 0.9, -5, {}, FAILS, ""),
        (-0.9, -0.1, 0, {"no_loss": True}, HOLDS, ""),
        (-1.1, 0.5, 0, {"no_loss": True}, UNSURE, ""),
        (-3, -1.1, 0, {"no_loss": True}, FAILS, ""),
        (np.nan, np.nan, 0, {}, UNSURE, ""),
    ],
)
def test_verdicts(low, high, cost, options, verdict, remark):
    row = SimpleNamespace(value=(low + high) / 2, low=low, high=high, cost=cost, rival_cost=0, unless="")
    given, said = judge(Claim("It works", "04_gender", 1, **options), row)
    assert given == verdict and remark in said and bool(said) == bool(remark)


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (-4, -1, (UNSURE, "the interval supports it, but both guessed")),
        (-7, -1, (UNSURE, "both guessed")),
        (-9, -6, (FAILS, "but both guessed")),
    ],
)
def test_every_verdict_says_when_its_runs_learned_nothing(low, high, expected):
    row = SimpleNamespace(value=(low + high) / 2, low=low, high=high, rival_cost=np.nan, unless="both guessed")
    assert judge(Claim("It survives", "07_coreference", 5, no_loss=True, allowed_cost=None), row) == expected


def test_a_sections_contrast_reaches_the_verdicts_and_an_absent_one_is_not_run():
    means = Means([score("a", "original", np.arange(100) < 80), score("a", "full", np.arange(100) < 55)])
    fall = means.bias(CROWS, "original") - means.bias(CROWS, "full")
    section = evidence_table("x", {"1": Evidence("The fall", fall, fall - fall)}, "LM score")
    claims = {"1": Claim("It works", "04_gender", 1), "2b": Claim("It lasts", "09_corpus", 1)}
    shown = verdict_table(
        claims, [pd.read_csv(io.StringIO(section.files["tables/claims-x.csv"])), None], {"04_gender": "g.html"}
    )
    verdicts = pd.read_csv(io.StringIO(shown.files["tables/verdicts.csv"]))
    assert verdicts.verdict.tolist() == [HOLDS, UNSURE] and verdicts.value[0] == 25
    assert shown.html.count("not run") == 1
    assert '<a href="g.html">1. It works</a>' in shown.html and ">2b. It lasts<" in shown.html


def verdict_on(evidence):
    section = pd.read_csv(io.StringIO(evidence_table("x", {"2": evidence}).files["tables/claims-x.csv"]))
    shown = verdict_table({"2": Claim("It is best", "04_gender", 5)}, [section], {})
    return pd.read_csv(io.StringIO(shown.files["tables/verdicts.csv"]), converters={"remark": str}).iloc[0]


def test_the_best_must_beat_every_rival():
    shares = {"adapter": 60, "full": 90, "prefix": 61, "prompt": 60}
    flips = np.random.default_rng(0).permutation(100)  # so that the prompt's lead is very uncertain
    means = Means(score("a", name, (flips if name == "prompt" else np.arange(100)) < n) for name, n in shares.items())
    lead = {name: means.bias(CROWS, name) - means.bias(CROWS, "adapter") for name in (*shares, "lora")}
    free = lead["adapter"]
    for rivals, verdict in [
        (["full"], HOLDS),
        (["full", "lora"], UNSURE),
        (["full", "prompt"], UNSURE),
        (["prompt", "prefix"], FAILS),
    ]:
        assert verdict_on(Evidence("Its lead", [lead[name] for name in rivals], free)).verdict == verdict
    assert (
        "nothing was learned"
        in verdict_on(Evidence("Its lead", lead["full"], free, unless="nothing was learned")).remark
    )
    unfair = Evidence("Its lead", lead["prefix"], free, free - lead["full"], unless="nothing was learned")
    assert verdict_on(unfair).remark == (
        "but nothing was learned, and the runs that it is set against lost 30.00 in LM score"
    )


def test_a_mean_over_models_shows_each_models_own_figure():
    shares = {("a", "original"): 80, ("a", "full"): 55, ("b", "original"): 70, ("b", "full"): 70}
    means = Means(score(model, method, np.arange(100) < n) for (model, method), n in shares.items())

    def fall(models=None):
        return means.bias(CROWS, "original", models) - means.bias(CROWS, "full", models)

    row = verdict_on(Evidence("The fall", fall(), by_model={model: fall([model]) for model in "ab"}))
    assert row.value == 12.5
    assert row.by_model.startswith("By model: a +25.00 [+1") and row.by_model.endswith("; b +0.00 [+0.00, +0.00]")
    assert pd.isna(verdict_on(Evidence("The fall", fall(), by_model={m: fall([m]) for m in "ac"})).by_model)
