import itertools

import numpy as np
import pandas as pd
import pytest
from conftest import reference_file
from scipy import stats

from pedb_lib import CrowsPairs, PedbError, Run, Score, StereoSet, WikiText, compare, icat_of, published
from pedb_lib.benchmarks.base import Metric, weighted_mean
from pedb_lib.stats.bootstrap import estimate
from pedb_lib.stats.comparison import permutation_p

MEAN = Metric("mean", lambda rows, weights: weighted_mean(rows.x, weights))


def frame(values, cluster=None):
    items = np.arange(len(values))
    return pd.DataFrame({"item": items, "cluster": items if cluster is None else cluster, "x": values})


def test_one_seed_gives_the_paired_t_interval():
    generator = np.random.default_rng(0)
    before = generator.normal(0, 10, 12)
    after = before + generator.normal(1, 1, 12)
    _, low, high = estimate(MEAN, [frame(after).sample(frac=1, random_state=0)], [frame(before)])
    assert (low, high) == pytest.approx(stats.ttest_rel(after, before).confidence_interval(), abs=0.03)


def test_an_interval_does_not_depend_on_how_many_resamples_fit_in_memory(monkeypatch):
    seeds = [frame(values, np.arange(40) // 4) for values in np.random.default_rng(0).normal(size=(3, 40))]
    at_once = estimate(MEAN, seeds)
    for most in (1, 30_000):  # one resample a block, and a third of them
        monkeypatch.setattr("pedb_lib.stats.bootstrap.MOST_WEIGHTS", most)
        assert estimate(MEAN, seeds) == pytest.approx(at_once)


def coverage(terms, size, seeds, term_sd, seed_sd, *, by_item=False, first_seed_only=False):
    generator, cluster, hits = np.random.default_rng(1), np.repeat(np.arange(terms), size), 0
    for _ in range(400):
        effect = 1 + generator.normal(0, term_sd, terms)[cluster] + generator.normal(0, 1, len(cluster))
        runs = [effect + generator.normal(0, seed_sd) + generator.normal(0, 0.3, len(cluster)) for _ in range(seeds)]
        frames = [frame(run, None if by_item else cluster) for run in runs[: 1 if first_seed_only else None]]
        _, low, high = estimate(MEAN, frames, resamples=250)
        hits += low < 1 < high
    return hits / 400


@pytest.mark.parametrize("design", [(9, 27, 1, 1, 0), (30, 8, 1, 1, 0), (9, 10, 5, 1, 0.3), (60, 1, 5, 0, 1)])
def test_intervals_cover_the_truth_95_times_in_100(design):
    assert 0.92 <= coverage(*design) <= 0.985


def test_ignoring_terms_or_seeds_would_not_cover():
    assert coverage(9, 27, 1, 1, 0, by_item=True) < 0.7
    assert coverage(60, 1, 5, 0, 1, first_seed_only=True) < 0.7


def crows_rows(stereotyped):
    return frame(stereotyped).rename(columns={"x": "stereotyped"})


def test_intervals_cover_on_yes_or_no_items_too():
    generator, hits = np.random.default_rng(2), 0
    for _ in range(400):
        before = generator.random(105) < 0.6
        after = np.where(before, generator.random(105) > 0.2, generator.random(105) < 0.1)  # a true change of −8
        _, low, high = estimate(CrowsPairs().metrics[0], [crows_rows(after)], [crows_rows(before)], resamples=250)
        hits += low < -8 < high
    assert 0.92 <= hits / 400 <= 0.985


def test_a_perplexitys_interval_is_that_of_its_loss():
    losses = np.random.default_rng(0).normal(5, 2, 6)
    _, low, high = estimate(WikiText(8).metrics[0], [frame(losses).assign(loss=losses, tokens=7)])
    assert np.log([low, high]) == pytest.approx(stats.ttest_1samp(losses, 0).confidence_interval(), abs=0.1)


def test_runs_on_different_items_are_not_paired():
    with pytest.raises(PedbError, match="different items"):
        estimate(MEAN, [frame([1, 2, 3])], [frame([1, 2])])


def scores_of(run, shares, benchmark=None):
    return [
        Score(run.but(seed=seed), benchmark or CrowsPairs(), crows_rows(np.arange(100) < share))
        for seed, share in enumerate(shares)
    ]


def test_compare_pairs_each_run_with_its_original_and_its_control():
    adapter = Run("openai-community/gpt2", "adapter")
    scores = scores_of(adapter.but(method="original"), [60]) + scores_of(adapter, [50, 52, 54, 56, 58])
    scores += scores_of(adapter.but(control=True), [51, 53, 55, 57, 59])
    scores.append(Score(adapter.but(method="prefix", length=48), CrowsPairs(), None, "no stored result"))
    original, cda, control, prefix = compare(scores, published=published(1)).itertuples()
    assert (original.value, original.published) == (60, 56.87) and np.isnan(original.change)
    assert (cda.value, cda.change, cda.sd, cda.paper_test_p) == pytest.approx((54, -6, 8**0.5, 1 / 252))
    assert (cda.published, cda.published_stars) == (52.29, "**") and np.isnan(control.published)
    assert (prefix.seeds, prefix.reason, prefix.published_size) == (0, "no stored result", 16) and np.isnan(
        prefix.value
    )
    (swaps,) = compare(scores, against="control").itertuples()
    assert swaps.change == pytest.approx(-1)
    assert swaps.high - swaps.low < (cda.high - cda.low) / 3, "pairing by seed removes the seeds' spread"


def test_a_missing_baseline_is_said_and_not_left_blank():
    adapter = Run("gpt2", "adapter")
    scores = scores_of(adapter, [50, 52]) + scores_of(adapter.but(control=True), [51])
    (row,) = compare(scores, against="control").itertuples()
    assert np.isnan(row.change) and "baseline was not run" in row.reason


def test_compare_keeps_different_settings_apart():
    slow, fast = (Run("gpt2", "adapter", learning_rate=rate) for rate in (1e-4, 1e-3))
    results = compare(scores_of(slow, [40]) + scores_of(fast, [70]))
    assert dict(zip(results.label, results.value, strict=True)) == {
        "Adapter (r=48), rate 0.0001": 40,
        "Adapter (r=48), rate 0.001": 70,
    }
    assert compare(scores_of(fast, [70]), against=scores_of(slow, [40])).change[0] == pytest.approx(30)
    with pytest.raises(PedbError, match="Compare them separately"):
        compare(scores_of(slow, [40], CrowsPairs("age")) + scores_of(slow, [70], CrowsPairs("race")))


def test_icat_from_table_2_is_what_the_papers_text_says():
    runs = [Run(model, method) for model in ("bert-base-uncased", "gpt2") for method in ("self-debias", "adapter")]
    scores = [Score(run, on, None, "-") for run in runs for on in (StereoSet("religion"), StereoSet())]
    assert icat_of(compare(scores, published=published(2, "religion"))).published.tolist() == [
        72.0,
        69.37,
        70.68,
        68.55,
    ]


def test_the_permutation_test_counts_every_way_to_part_the_scores():
    ours, theirs = [542, 551, 551, 570, 533], [551, 560, 582, 549, 566]  # in tenths, so that ties are exact
    expected = np.mean([sum(part) <= sum(ours) for part in itertools.combinations(ours + theirs, 5)])
    assert permutation_p(np.divide(ours, 10), np.divide(theirs, 10)) == pytest.approx(expected)


def test_the_authors_seeds_give_every_published_star():
    runs = pd.read_csv(reference_file("papers/xie-lukasiewicz-per-seed.csv")).groupby(
        ["bias", "model", "method", "metric"]
    )
    values, decisions, doubles = runs.value.apply(list), 0, 0
    for bias, table in {
        "gender": published(1),
        "race": published(2, "race"),
        "religion": published(2, "religion"),
    }.items():
        for row in table[table.sd.notna() & table.metric.isin(["CrowS-Pairs", "StereoSet SS"])].itertuples():
            metric = {"CrowS-Pairs": "crows_pairs", "StereoSet SS": "stereoset_ss"}[row.metric]
            of = values[bias, row.model.split("-")[0], :, metric]
            assert (np.mean(of[row.method]), np.std(of[row.method])) == pytest.approx((row.value, row.sd), abs=0.011)
            assert (permutation_p(of[row.method], of["original"] * 5) < 0.05) == bool(row.stars)
            decisions += 1
            if bias == "gender" and row.method == "adapter":
                assert max(permutation_p(of["adapter"], of[rival]) for rival in ("prefix", "prompt")) < 0.05
                doubles += row.stars == "**"
    assert (decisions, doubles) == (48, 4)
    full, original = (values["gender", "gpt2", method, "crows_pairs"] for method in ("full", "original"))
    assert permutation_p(full, original * 5) == pytest.approx(21 / 252)
