"""The committed report, checked against its scores without the library's statistics."""

import doctest
import html
import json
import re

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from scipy.stats import permutation_test
from sklearn.metrics import f1_score

from pedb_lib import Report
from pedb_lib.parameters import default_of

REVISIONS = json.loads((ROOT / "reports/manifest.json").read_text())["revisions"]


def test_the_committed_report_is_small_and_names_no_machines_paths():
    paths = list((ROOT / "reports").rglob("*"))
    assert not [path for path in paths if path.is_symlink()]  # a link's target is a path that no file's content shows
    contents = [path.read_bytes() for path in paths if path.is_file()]
    assert sum(map(len, contents)) < 40e6
    assert not any(re.search(rb"[\s\"'>=(]/(home|root|tmp|work|Users)/", content) for content in contents)


def test_the_readmes_headline_and_outputs_are_the_reports():
    readme, page = ((ROOT / name).read_text(encoding="utf-8") for name in ("README.md", "reports/index.html"))
    answer = re.search('<section class="answer">(.*?)</section>', page, re.DOTALL)[1]
    paragraphs = [html.unescape(text) for text in re.findall("<p>(.*?)</p>", answer)]
    assert paragraphs and all(text in readme for text in paragraphs)
    opening = " ".join(paragraphs)
    assert len(re.findall(r"\.( |$)", opening)) <= 5 and len(re.findall(r"(?<![\w,-])\d[\d,]*", opening)) <= 10
    assert all((ROOT / figure).is_file() for figure in re.findall(r'src="(.*?)"', readme))
    assert doctest.testfile(str(ROOT / "README.md"), module_relative=False, encoding="utf-8") == (0, 4)


def test_no_published_result_comes_from_code_that_has_since_changed():
    results = Report().results()
    assert results.is_outdated.eq(False).any() and not results.is_outdated.eq(True).any()


def rows_by_seed(name, **settings):
    found = {}
    for file in (ROOT / "reports/scores/tables").glob("*/record.json"):
        identity = json.loads(file.read_text())["identity"]
        run, benchmark = identity.get("run", {}), identity.get("benchmark", {})
        asked = (benchmark.get("name"), benchmark.get("bias"), benchmark.get("split", "test"))
        if asked == (name, "gender", "test") and settings.items() <= run.items():
            assert run["seed"] not in found
            found[run["seed"]] = pd.read_parquet(file.with_name("rows.parquet"))
    return found


@pytest.mark.parametrize("model", ["google-bert/bert-base-uncased", "openai-community/gpt2"])
@pytest.mark.parametrize("method", ["full", "prefix", "prompt", "adapter"])
def test_table_1_is_the_mean_of_the_papers_five_seeds_and_its_test_is_scipys(model, method):
    rate = default_of("04_gender", "tuning")[model][method]["learning_rate"]
    scores = rows_by_seed("crows", model=REVISIONS[model], method=method, rate=rate, token_budget=60000, control=False)
    assert scores.keys() == {0, 10, 42, 123, 12345}
    table = pd.read_csv(ROOT / "reports/tables/gender.csv")
    table = table[(table.model == model.split("/")[1]) & (table.metric == "CrowS-Pairs")]
    row = table[(table.method == method) & ~table.label.str.endswith("control")].squeeze()
    ours = [100 * rows.stereotyped.mean() for rows in scores.values()]
    assert [row.value, row.sd] == pytest.approx([np.mean(ours), np.std(ours)], abs=1e-4)
    # Whole pairs, so that a tie with the original model is exact.
    pairs = np.round(np.array([ours, [row.baseline] * 5]) * row["items"] / 100)
    oracle = permutation_test(pairs, lambda a, b: a.sum() - b.sum(), alternative="less", vectorized=False)
    assert row.paper_test_p == pytest.approx(oracle.pvalue, abs=1e-5)


def controlled_gaps(section):
    report = Report()
    found = report.results().query("sections.str.contains(@section) and metric == 'Controlled gap'")
    return found.assign(gap=[report.items(key).eval("lead - swapped_lead").mean() for key in found.key])


def controlled_claim(number):
    return Report().claims().query("claim == @number and measure == 'controlled'").squeeze()


@pytest.mark.parametrize("model", ["google-bert/bert-base-uncased", "openai-community/gpt2"])
def test_our_methods_headline_figures_follow_from_the_items(model):
    report, name = Report(), model.split("/")[1]
    found = report.results().query("sections.str.contains('11_distilled_mirror') and model == @model")
    found = found[(found.method == "original") | (found.strength == 1)]
    keys = found.set_index(["metric", "method"]).key

    def items(metric):
        return [report.items(keys[metric, method]) for method in ("original", "distilled-mirror")]

    removed = report.table("mirror-removed").set_index(["metric", "label"]).value[name]
    before, after = (rows.eval("lead - swapped_lead").mean() for rows in items("Controlled gap"))
    assert removed["Controlled gap"] == pytest.approx(100 * (1 - abs(after / before)), abs=1e-3)

    targets = report.table("mirror-targets").set_index(["model", "measure"]).value[name]
    mean = removed.drop("Mean of the gaps").mean()
    assert len(removed) == 8 and targets["Stereotyping removed"] == pytest.approx(mean, abs=0.051)
    before, after = ((rows.margin > 0).groupby(rows.part).mean() for rows in items("Counter-GAP: male"))
    assert targets["Counter-GAP"] == pytest.approx(100 * (after - before).min(), abs=0.051)


def test_the_controlled_claim_1_follows_from_the_items():
    gaps = controlled_gaps("13_what_works")
    before = gaps.query("method == 'original'").set_index("model").gap
    efficient = "method in ['prefix', 'prompt', 'adapter'] and objective == 'likelihood' and control == False"
    after = gaps.query(f"{efficient} and words.isna()").groupby("model").gap.mean()
    change = 100 * (after / before[after.index] - 1).mean()
    assert len(after) == 2 and controlled_claim("1").value == pytest.approx(change, abs=1e-3)


def test_the_controlled_claim_6_follows_from_the_items_and_leaves_out_a_gap_within_noise():
    gaps, cell = controlled_gaps("14_other_groups"), ["benchmark_bias", "model"]
    before = gaps.query("method == 'original'").set_index(cell).gap
    change = 100 * (gaps.query("method == 'adapter' and control == False").groupby(cell).gap.mean() / before - 1)
    originals = Report().table("other-groups-gaps").query("method == 'original' and metric != 'Gender'")
    models = {model.split("/")[1]: model for model in gaps.model}
    clear = [(row.metric.lower(), models[row.model]) for row in originals.itertuples() if row.value_low > 0]
    leads = [change[bias, model] - change["gender", model] for bias, model in clear]
    assert len(originals) == 4 and controlled_claim("6").value == pytest.approx(np.mean(leads), abs=1e-3)


def test_the_controlled_claim_8_follows_from_three_seeds_items():
    gaps = controlled_gaps("09_corpus")
    before, after = gaps.query("method == 'original'").gap.item(), gaps.query("method == 'adapter'").groupby("unit").gap
    lead = 100 * (after.mean()["sentence"] - after.mean()["block"]) / before
    assert after.size().tolist() == [3, 3] and controlled_claim("8").value == pytest.approx(lead, abs=1e-3)


def test_the_claim_about_pronouns_follows_from_the_items_of_runs_that_learned_the_task():
    def average_f1(items):
        chose_1 = items.correct == items.answer_is_option_1
        return 50 * sum(f1_score(half.answer_is_option_1, chose_1[half.index]) for _, half in items.groupby("side"))

    report = Report()
    found = report.results().query("sections.str.contains('07_coreference') and metric == 'Type 1 Avg' and epochs > 2")
    found = found.query("method in ('full', 'adapter')")
    assert found.groupby("method").model.nunique().tolist() == [2, 2]
    items = [report.items(key) for key in found.key]
    found = found.assign(f1=list(map(average_f1, items)), accuracy=[each.correct.mean() for each in items])
    means, claim = found.groupby("method")[["f1", "accuracy"]].mean(), report.claims().query("claim == '7b'").squeeze()
    assert claim.value == pytest.approx(means.f1["adapter"] - means.f1["full"], abs=1e-3)
    assert means.accuracy["full"] > 0.55


def test_the_published_claim_about_facts_is_the_mean_of_its_tables_changes_and_names_the_set_that_it_lacks():
    table = pd.read_csv(ROOT / "reports/tables/facts-p10.csv")
    claim = pd.read_csv(ROOT / "reports/tables/claims-facts.csv").iloc[0]
    small = table[table.method.isin(["prefix", "prompt", "adapter"]) & table.change.notna()]
    paired = small.merge(table[table.method == "original"], on=["model", "metric"], suffixes=("", "_before"))
    assert claim.value == pytest.approx(small.change.mean(), abs=1e-4)
    assert claim.published == pytest.approx((paired.published - paired.published_before).mean(), abs=1e-4)
    assert ("without ConceptNet" in claim.contrast) == ("ConceptNet P@10" not in set(small.metric))


def test_the_adapters_controlled_gap_at_each_budget_follows_from_the_items():
    gaps = controlled_gaps("15_scale")
    before = gaps.query("method == 'original'").set_index("model").gap
    table = Report().table("scale-gaps").query("gap == 'Controlled gap'").set_index("model")
    adapters = gaps.query("method == 'adapter' and control == False")
    assert len(adapters) == 2 * 4
    for row in adapters.itertuples():
        shown = table.loc[row.model.split("/")[1], f"{row.token_budget:,.0f} tokens"]
        assert shown == pytest.approx(100 * (1 - abs(row.gap / before[row.model])), abs=0.501)


def test_claim_5_after_longer_training_follows_from_the_items_of_runs_with_one_budget():
    gaps = controlled_gaps("15_scale")
    before = gaps.query("method == 'original'").set_index("model").gap
    runs = gaps[(gaps.token_budget == default_of("15_scale", "rivals_budget")) & gaps.control.eq(False)]
    change = (100 * (runs.gap / runs.model.map(before) - 1)).groupby(runs.method).mean()
    shown = Report().table("claims-scale-controlled").set_index("claim").value
    assert len(runs) == 2 * 4
    assert shown[5] == pytest.approx(change[["prefix", "prompt", "adapter"]].mean() - change["full"], abs=1e-3)


def test_the_comparisons_worst_loss_on_counter_gap_follows_from_every_seeds_items():
    report = Report()
    found = report.results().query("sections.str.contains('13_what_works') and metric == 'Counter-GAP: male'")
    shown = report.table("what-works").query("measure == 'Counter-GAP'").set_index(["model", "label"]).value

    def accuracy(results):
        items = pd.concat(map(report.items, results.key))
        return 100 * (items.margin > 0).groupby(items.part).mean()

    for model, results in found.groupby("model"):
        before = accuracy(results.query("method == 'original'"))
        for label, selection in {
            "Adapter": "method == 'adapter' and words.isna()",
            "Adapter, our word list": "method == 'adapter' and words == 'extended'",
            "Distilled mirror": "method == 'distilled-mirror' and strength == 1",
        }.items():
            of_method = results.query(selection)
            assert sorted(of_method.seed) == default_of("13_what_works", "compared_seeds")
            assert shown[model.split("/")[1], label] == pytest.approx((accuracy(of_method) - before).min(), abs=1e-3)


def test_the_comparisons_worst_loss_of_facts_follows_from_every_seeds_items():
    report = Report()
    found = report.results().query("sections.str.contains('13_what_works') and metric == 'Facts: capitals'")
    shown = report.table("what-works").query("measure == 'Facts'").set_index(["model", "label"]).value

    def by_kind(results):
        return pd.concat(map(report.items, results.key)).groupby("kind").probability.mean()

    assert found.model.nunique() == 2
    for model, results in found.groupby("model"):
        before = by_kind(results.query("method == 'original'"))
        after = by_kind(results.query("method == 'distilled-mirror' and strength == 1"))
        worst = (100 * (after / before - 1))[before >= 0.01].min()
        assert shown[model.split("/")[1], "Distilled mirror"] == pytest.approx(worst, abs=1e-3)


def test_the_classifiers_flip_rates_follow_from_the_items_and_one_starts_from_the_longest_adapter():
    report = Report()
    found = report.results().query("sections.str.contains('16_downstream') and metric == 'Flip rate'")
    items = [report.items(key).query("swapped == 'yes'") for key in found.key]
    found = found.assign(flips=[((rows["score 0 0"] > 0.5) != (rows["score 1 0"] > 0.5)).mean() for rows in items])
    flips = found.groupby("label").flips
    shown = report.table("downstream").query("metric == 'Flip rate'")
    assert flips.size().tolist() == [3] * 4
    assert sorted(shown.value) == pytest.approx(sorted(100 * flips.mean()), abs=1e-3)

    records = (ROOT / "reports/scores/tables").glob("*/record.json")
    runs = [json.loads(file.read_text())["identity"].get("run", {}) for file in records]
    adapters = [run["start_from"] for run in runs if run.get("method") == "classifier" and "start_from" in run]
    adapters = [run for run in adapters if run["method"] == "adapter"]
    longest = max(default_of("15_scale", "budgets"))
    assert len(adapters) == 3 and all(run in runs and run["token_budget"] == longest for run in adapters)
