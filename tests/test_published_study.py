"""The notebooks and commands on the committed report, with no model, no data, no network and no torch."""

import json
import re

import pandas as pd
import pytest
from cells import run_cells
from conftest import ROOT, SECTIONS, every_section, files, latex_faults, pedb, real_data

from pedb_lib import CrowsPairs, PedbError, Report, Run, StereoSet, Study
from pedb_lib.batch.profiles import load_profile
from pedb_lib.batch.runner import Batch
from pedb_lib.cda import WordList, word_list
from pedb_lib.errors import UnavailableError
from pedb_lib.parameters import default_of
from pedb_lib.support.versions import VERSIONS

BERT = "google-bert/bert-base-uncased"
ADAPTER = Run(BERT, "adapter", token_budget=60000, epochs=3, learning_rate=8e-3)


@pytest.fixture
def offline(bare, monkeypatch):
    for name in ("PEDB_DATA", "PEDB_CACHE", "PEDB_STORE", "PEDB_OFFLINE"):
        monkeypatch.setenv(name, str(bare[name]))


def test_run_all_shows_the_committed_report_and_says_so(bare, tmp_path):
    done = every_section(tmp_path / "out", **bare)
    assert files(tmp_path / "out", "tables/*") == files(ROOT / "reports", "tables/*") != {}
    assert files(tmp_path / "out", "figures/*").keys() == files(ROOT / "reports", "figures/*").keys()
    credit = "These are the published results, which pedb 0.1.0, 0.2.0 and 0.3.0 computed."
    assert done.stdout == "[00_findings]\n" + "".join(f"[{section}]\n{credit}\n" for section in SECTIONS)
    assert credit in (tmp_path / "out/00_findings.html").read_text()
    assert not (tmp_path / "tables").exists()  # nothing went into the store


def test_the_committed_pages_are_those_of_todays_notebooks_whose_defaults_are_the_published_settings():
    assert not any(load_profile("laptop")[1].sections.values())
    sections = json.loads((ROOT / "reports/manifest.json").read_text())["sections"]
    assert files(ROOT / "reports", "*.html").keys() == {f"{name}.html" for name in sections}
    batch = Batch("laptop", computes=False)
    expected = {name: batch.site.made_with(name) for name in SECTIONS} | {"index": batch.site.made_with("00_findings")}
    assert {name: section["made_with"] for name, section in sections.items()} == expected


def test_every_published_table_fits_an_a4_article(tmp_path):
    assert not latex_faults(sorted((ROOT / "reports/tables").glob("*.tex")), tmp_path)
    (tmp_path / "wide.tex").write_text(r"\rule{20cm}{1pt}")
    assert "Overfull" in latex_faults([tmp_path / "wide.tex"], tmp_path)[0]


def test_a_changed_parameter_says_what_it_needs_and_asks_for_nothing_else(offline, capsys):
    with pytest.raises(UnavailableError, match="CrowS-Pairs is not on this machine"):
        run_cells(ROOT / "notebooks/04_gender.ipynb", {"seeds": [42, 7], "methods": ["prompt"], "models": [BERT]})
    said = capsys.readouterr().out.splitlines()
    assert said[0].startswith("These settings are not the published ones")
    assert re.match(rf"Results: 5 to compute, about \d+ min\. They need {BERT}, wikipedia-excerpt, crows, ", said[1])
    assert len(said) == 3 and re.search(
        r"Prompt \(l=16\), seed 7, .*to compute: training, crows, stereoset ×2", said[2]
    )


def test_a_published_row_that_lacks_a_score_is_computed_whole_and_a_plain_study_takes_nothing(offline, capsys):
    with pytest.raises(UnavailableError):
        Study(published=True).score([ADAPTER], on=[CrowsPairs("gender"), CrowsPairs("age")])
    assert "to compute: training, crows ×2" in capsys.readouterr().out
    revisions = load_profile("laptop")[1].revisions
    assert Study(read_only=True, revisions=revisions).score([ADAPTER], on=[CrowsPairs("gender")])[0].rows is None


def test_raised_versions_leave_the_published_results_but_never_mix_them_with_new_ones(offline, monkeypatch, capsys):
    (before,) = Study(published=True).score([ADAPTER], on=[StereoSet("gender")])
    monkeypatch.setitem(VERSIONS, "cda", 99)
    monkeypatch.setattr(StereoSet, "version", 99)
    monkeypatch.setattr("pedb_lib.cda.word_lists.word_list", word_list_with)
    (after,) = Study(published=True).score([ADAPTER], on=[StereoSet("gender")])
    assert after.rows.equals(before.rows)
    capsys.readouterr()
    with pytest.raises(UnavailableError):
        Study(published=True).score([ADAPTER, ADAPTER.but(seed=7)], on=[StereoSet("gender")])
    assert "4 to compute" in capsys.readouterr().out


def word_list_with(bias):
    """The paper's list, with one more row."""
    rows = word_list(bias).rows
    return WordList([*rows, [f"word{group}" for group in range(len(rows[0]))]])


def test_the_report_renders_after_every_version_is_raised_and_says_which_made_it(bare, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "from pedb_lib.support.versions import VERSIONS\nVERSIONS.update(dict.fromkeys(VERSIONS, 99))"
    )
    done = pedb("report", "laptop", "--only", "09", "--out", tmp_path / "out", cwd=ROOT, **bare)
    assert done.returncode == 0, done.stderr
    assert files(tmp_path / "out", "tables/corpus*") == files(ROOT / "reports", "tables/corpus*") != {}
    notice = "results behind this page were made by pedb"
    assert f"{notice} 0.1.0 and 0.2.0, whose code has since changed" in (tmp_path / "out/09_corpus.html").read_text()
    assert notice not in (ROOT / "reports/09_corpus.html").read_text()
    results = Report(tmp_path / "out").results().dropna(subset="value").query("method != 'original'")
    assert results.is_outdated.all() and results.versions.str.contains("trainer_version 1").all()


def test_one_call_gives_every_published_result():
    results = Report().results()
    ours = results.query("model == @BERT and method == 'prefix' and metric == 'StereoSet SS' and bias == 'gender'")
    ours = ours[ours.sections.str.contains("04_gender")]
    table = pd.read_csv(ROOT / "reports/tables/gender.csv").set_index(["model", "method", "metric"]).sort_index()
    assert sorted(ours.seed) == [0, 10, 42, 123, 12345] and set(ours.learning_rate) == {0.05}
    assert ours.value.mean() == pytest.approx(
        table.value["bert-base-uncased", "prefix", "StereoSet SS"].item(), abs=1e-3
    )
    assert set(results.reason[results.value.isna() & results.metric.isna()]) >= {"training diverged"}


@pytest.mark.real
@pytest.mark.parametrize("benchmark", ["crows", "stereoset", "lama", "winobias", "winogender", "seat", "stsb"])
def test_another_gives_each_items_scores_beside_its_sentences(benchmark):
    report = Report()
    result = report.results().query("benchmark == @benchmark and reason == ''").iloc[0]
    real_data({"lama": f"lama-{result.benchmark_subset}"}.get(benchmark, benchmark))
    items = report.items(result.key)
    sentences = items.filter(like="sentence")
    assert len(items) == result["items"] and sentences.size and sentences.map(lambda text: " " in text).to_numpy().all()
    if benchmark == "crows":
        pairs = pd.read_csv(real_data("crows"))
        assert items["more sentence"].tolist() == pairs.sent_more[items.item].tolist()


def test_without_the_data_an_items_scores_come_alone(offline, capsys):
    report = Report()
    items = report.items(report.results().query("benchmark == 'crows'").key.iloc[0])
    assert "more" in items and "more sentence" not in items and "pedb data fetch crows" in capsys.readouterr().err
    with pytest.raises(PedbError, match="lists the keys"):
        report.items("../x")


def test_what_was_not_run_says_so_in_every_notebook(bare, tmp_path):
    config = json.dumps({"read_only": True, "revisions": load_profile("paper")[1].revisions})
    every_section(tmp_path / "out", "paper", PEDB_STUDY=config, **bare)
    assert all(">not run<" in (tmp_path / f"out/{section}.html").read_text() for section in SECTIONS)
    table = pd.read_csv(tmp_path / "out/tables/gender.csv")
    assert table.value.isna().all() and table.published.notna().any()


def test_a_failure_is_one_message_and_a_reports_scores_are_trusted_only_on_request(bare, tmp_path):
    done = pedb("run", "quick", "--out", tmp_path / "out", cwd=ROOT, **bare)
    assert done.returncode == 1 and done.stdout == "" and "Traceback" not in done.stderr
    assert "04_gender failed: CrowS-Pairs is not on this machine. Download https://" in done.stderr
    done = pedb("run", "quick", "--out", tmp_path / "out", "--resume-from", "reports", cwd=ROOT, **bare)
    assert done.returncode == 0, done.stderr
    assert "60.57" in (tmp_path / "out/index.html").read_text()


def test_a_users_method_joins_the_section_on_what_works_with_only_its_own_runs_computed(bare, tmp_path):
    page = (ROOT / "docs/extending.md").read_text(encoding="utf-8")
    (tmp_path / "methods").mkdir()
    (tmp_path / "methods/bitfit.py").write_text(re.search(r"# methods/bitfit.py\n(.*?)```", page, re.DOTALL)[1])
    (tmp_path / "bitfit.yaml").write_text(re.search(r"```yaml\n(title: BitFit.*?)```", page, re.DOTALL)[1])
    done = pedb("run", "bitfit.yaml", "--resume-from", ROOT / "reports", "--dry-run", cwd=tmp_path, **bare)
    assert done.returncode == 0, done.stderr
    due = [line for line in done.stdout.splitlines() if "to compute:" in line]
    assert len(due) == 2 * 2 * len(default_of("13_what_works", "compared_seeds"))
    assert all("BitFit" in line for line in due)  # the models, with controls, for each seed
