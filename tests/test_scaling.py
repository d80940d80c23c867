"""The line through results at several budgets, and the choice of what to advise."""

import math

import pandas as pd
import pytest

from pedb_lib.display import against_tokens
from pedb_lib.display.figures import looks_of
from pedb_lib.summaries import best_within_targets, tokens_to_reach


def test_a_share_that_gains_ten_points_at_each_quadrupling_reaches_its_level_where_arithmetic_says():
    points = pd.DataFrame({"tokens": [1000, 4000, 16000], "value": [20, 30, 40]})
    assert tokens_to_reach(points, 60) == pytest.approx(256_000)
    assert math.isnan(tokens_to_reach(points[:2], 60))
    assert math.isnan(tokens_to_reach(points.assign(value=[40, 30, 20]), 60))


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
