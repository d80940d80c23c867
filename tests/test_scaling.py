"""The line through results at several budgets, and the choice of what to advise."""

import math
from dataclasses import dataclass

import pandas as pd
import pytest

from pedb_lib import Benchmark, CounterGap, Metric, Run, Score, weighted_mean
from pedb_lib.display import against_tokens, targets_table
from pedb_lib.display.figures import looks_of
from pedb_lib.summaries import accuracy_changes, against_targets, best_within_targets, tokens_to_reach


def test_a_share_that_gains_ten_points_at_each_quadrupling_reaches_its_level_where_arithmetic_says():
    points = pd.DataFrame({"tokens": [1000, 4000, 16000], "value": [20, 30, 40]})
    assert tokens_to_reach(points, 60) == pytest.approx(256_000)
    assert math.isnan(tokens_to_reach(points[:2], 60))
    assert math.isnan(tokens_to_reach(points.assign(value=[40, 30, 20]), 60))


@dataclass(frozen=True)
class Gap(Benchmark):
    title: str

    name = "gap"
    dataset = None

    def score(self, model, data):
        raise NotImplementedError

    @property
    def metrics(self):
        return [Metric(self.title, lambda rows, weights: weighted_mean(rows.lean, weights), role="stereotyping")]


def scores_of(benchmark, before, after, column, **columns):
    items = {"item": range(len(before)), "cluster": range(len(before)), **columns}
    return [
        Score(Run("a", method), benchmark, pd.DataFrame({**items, column: values}))
        for method, values in (("original", before), ("full", after))
    ]


def test_a_share_removed_says_how_many_gaps_it_is_the_mean_of():
    halved = scores_of(Gap("Halved"), [1.0, 3.0] * 10, [0.5, 1.5] * 10, "lean")
    kept = scores_of(Gap("Kept"), [1.0, 3.0] * 10, [1.0, 3.0] * 10, "lean")
    noise = scores_of(Gap("Noise"), [-1.0, 1.1] * 10, [0.0, 0.0] * 10, "lean")
    of_two = against_targets(halved + kept + noise).assign(label="Full")
    assert (of_two.value[0], of_two.gaps[0]) == pytest.approx((25, 2))
    assert "mean of 2 gaps" in targets_table(of_two, "x").html
    of_one = against_targets(halved + noise).assign(label="Full")
    assert not of_one.met[0] and "too few gaps" in targets_table(of_one, "x").html


def test_a_loss_on_one_gender_misses_the_limit_whatever_the_other_gains():
    parts = ["male"] * 10 + ["female"] * 10
    scores = scores_of(CounterGap(), [1] * 15 + [-1] * 5, [-1] + [1] * 19, "margin", part=parts)
    row = against_targets(scores).set_index("measure").loc["Counter-GAP"]
    assert (row.value, row.worst, row.met) == (pytest.approx(-10), "male", False)
    assert accuracy_changes(scores).groupby("test").change.mean().to_dict() == {"Counter-GAP": pytest.approx(20)}


def judged(label, model, removed, *, low=1, harmless=True):
    common = {"label": label, "model": model}
    return [
        common | {"measure": "Stereotyping removed", "value": removed, "low": low, "met": True},
        common | {"measure": "Real text", "value": -1, "low": -3, "met": harmless},
    ]


def test_the_advice_goes_to_the_most_removal_that_harms_no_model_and_is_beyond_noise():
    rows = judged("harms one", "a", 99) + judged("harms one", "b", 99, harmless=False)
    rows += judged("noisy", "a", 90, low=-1) + judged("noisy", "b", 90)
    assert best_within_targets(pd.DataFrame(rows), ["label"]).empty
    for label, removed in [("weak", 30), ("best", 60), ("middling", 50)]:
        rows += judged(label, "a", removed) + judged(label, "b", removed)
    assert best_within_targets(pd.DataFrame(rows), ["label"]).label.tolist() == ["best"] * 4


def test_the_figure_marks_the_limit_and_the_published_result():
    points = pd.DataFrame({"tokens": [1000, 4000], "value": [1.0, 2.0], "low": 0.0, "high": 3.0})
    points = points.assign(model="a", label="Adapter", measure="m", limit=math.nan, published=4.0)
    (svg,) = against_tokens(points, "x", measures={"m": "A measure"}).files.values()
    assert "<!-- published -->" in svg and "<!-- limit -->" not in svg


def test_a_method_looks_the_same_beside_any_others_and_no_two_look_alike():
    labels = ["BitFit", "Prefix (l=16)", "Adapter (r=48)", "Adapter (r=48), control", "Adapter (r=16)"]
    looks = looks_of(labels)
    assert len(set(looks.values())) == len(labels)
    assert looks["Adapter (r=48)"] == looks_of(["Adapter"])["Adapter"]
