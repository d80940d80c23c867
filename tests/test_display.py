import io
import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from pedb_lib import CrowsPairs, Run, Score, compare, published
from pedb_lib.display import dot_plot, findings, reading, results_table, table
from pedb_lib.display.prose import verdict


@pytest.mark.parametrize(
    ("baseline", "low", "high", "expected"),
    [
        (60, -3, 1, "within noise"),
        (60, -5, -1, "nearer 50"),
        (40, 1, 5, "nearer 50"),
        (60, 1, 2, "further from 50"),
        (60, -30, -25, "further from 50"),
        (52, -9, -1, "a real change, but it may overshoot 50"),
    ],
)
def test_bias_is_distance_from_50(baseline, low, high, expected):
    assert verdict(SimpleNamespace(baseline=baseline, low=low, high=high, change=low, ideal=50)) == expected


@pytest.mark.parametrize(
    ("ideal", "lower_is_better", "change", "expected"),
    [
        (None, True, 2, "worse: a rise"),
        (None, False, 2, "better: a rise"),
        (None, True, -2, "better: a fall"),
        (50, False, -2, "better: nearer 50"),
        (50, False, 2, "worse: further from 50"),
        (None, False, 0.5, "within noise"),
    ],
)
def test_a_reading_says_whether_a_change_is_good_news(ideal, lower_is_better, change, expected):
    figures = {"baseline": 60, "change": change, "low": change - 1, "high": change + 1}
    assert reading(SimpleNamespace(ideal=ideal, lower_is_better=lower_is_better, **figures)) == expected


def results(model="gpt2"):
    def score(method, share):
        rows = pd.DataFrame({"item": range(200), "cluster": range(200), "stereotyped": np.arange(200) < share})
        return Score(Run(model, method), CrowsPairs(), rows if share else None, "" if share else "no stored result")

    return compare([score("original", 130), score("adapter", 110), score("prefix", 0)], published=published(1))


def test_a_table_says_the_same_in_html_csv_and_latex():
    shown = results_table(results(), "bias")
    for text in (shown.html, shown.files["tables/bias.tex"]):
        assert all(part in text for part in ("55.00", "10.00", "published: 52.29", "not run", "items only"))
    assert "not run<br><small>no stored result</small><br><small>published: 54.73" in shown.html
    assert pd.read_csv(io.StringIO(shown.files["tables/bias.csv"])).change[1] == -10


def test_a_run_that_diverged_is_not_said_to_be_not_run():
    html = results_table(compare([Score(Run("gpt2", "adapter"), CrowsPairs(), None, "training diverged")]), "x").html
    assert "no score<br><small>training diverged" in html and "not run" not in html


def test_figures_are_described_and_reproducible():
    shown = dot_plot(results(), "bias")
    assert 'alt="Change in CrowS-Pairs for gpt2: Adapter (r=48) −10.00 [' in shown.html
    assert shown == dot_plot(results(), "bias")


def test_text_stays_text():
    hostile = '=1+1 <script> $x_$ & "q"'
    shown = table(pd.DataFrame({"name": [hostile], "n": [-1234]}), "odd", hostile)
    pages = [
        shown,
        findings(results(hostile)),
        dot_plot(results(hostile), "odd"),
        results_table(results(hostile), "odd"),
    ]
    assert not any("<script>" in page.html for page in pages)
    assert r"\textless{}script\textgreater{} \$x\_\$ \&" in shown.files["tables/odd.tex"]
    assert pd.read_csv(io.StringIO(shown.files["tables/odd.csv"])).iloc[0].tolist() == [f"'{hostile}", -1234]


def test_a_table_may_be_empty_or_mix_numbers_and_words():
    assert "not run" in table(pd.DataFrame(), "empty").html
    shown = table(pd.DataFrame({"rate": [np.float64(-0.005), "none", None]}), "mixed")
    assert all(f">{text}<" in shown.html for text in ("−0.005", "none", "not run"))


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([50.0, 53.5, -49.25, np.nan], ["50.00", "53.50", "−49.25", "not run"]),
        ([2.0, 3.5, "none"], ["2.0", "3.5", "none"]),
        ([60000.0, 12.0], ["60,000", "12"]),
        ([0.5, 0.005, 5e-5], ["0.5", "0.005", "5e-05"]),
    ],
)
def test_a_columns_short_figures_share_their_decimals(values, expected):
    assert re.findall(r"<td[^>]*>(.*?)</td>", table(pd.DataFrame({"x": values}), "x").html) == expected


def test_a_reason_that_empties_a_whole_column_is_given_once():
    scores = [Score(Run("gpt2", method), CrowsPairs(), None, "see `pedb data`") for method in ("original", "adapter")]
    shown = results_table(compare(scores), "x")
    assert shown.html.count("see pedb data") == 1 and shown.html.count("not run") == 2 and "`" not in shown.html
    assert shown.files["tables/x.csv"].count("see `pedb data`") == 2
