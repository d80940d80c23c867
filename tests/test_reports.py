"""Every notebook through papermill, on tiny models."""

import json
import re
import shutil

import pandas as pd
import pytest
from conftest import ROOT, SECTIONS, every_section, files, pedb

from pedb_lib import Report
from pedb_lib.study.store import Store


@pytest.fixture(scope="module")
def report(tiny, tiny_profile, tmp_path_factory):
    """One process does every job's computing, so that papermill's kernels need only render, and import no torch."""
    folder = tmp_path_factory.mktemp("batch")
    offline = {"PEDB_STORE": folder / "store", "PEDB_OFFLINE": 1}
    config = json.dumps({"paths": tiny}, default=str)
    computed = every_section(folder / "cells", tiny_profile, "--in-parts", PEDB_STUDY=config, **offline)
    # A registered kernel of the usual name must not be used.
    (folder / "kernels/python3").mkdir(parents=True)
    (folder / "kernels/python3/kernel.json").write_text(json.dumps({"argv": ["false"], "language": "python"}))
    done = pedb("report", tiny_profile, "--out", folder / "out", JUPYTER_PATH=folder, **offline)
    assert done.returncode == 0, done.stderr[-3000:]
    assert done.stdout == f"{folder / 'out/index.html'}\n"
    assert not re.search("Warning|unknown parameter|Unable to parse", computed.stderr + done.stderr)
    return folder / "out"


@pytest.mark.parametrize("page", ["index", *SECTIONS])
def test_pages_are_whole_and_self_contained(report, page):
    html = (report / f"{page}.html").read_text()
    prose = re.sub(r"<details>.*?</details>|\"data:[^\"]*\"", "", html, flags=re.DOTALL)
    assert "<table" in prose
    assert not re.search(r"<script|<link|<pre|\bnan\b|no stored result|not run\.|published results", prose)
    assert str(report.parent) not in html
    assert all((report / link).is_file() for link in re.findall(r'(?:href|src)="(?!data:|https:|#)([^"#]*)', html))
    assert re.search(r'</h1>\s*(<p>((?!</p>).)*</p>\s*)+<section class="answer"><div[^>]*><p>', html, re.DOTALL)
    assert all(re.match(r'<img alt="[^"]{20}', image) for image in re.findall(r"<img[^>]*", html))


def test_the_gender_table_has_every_method_seed_and_benchmark(report):
    table = pd.read_csv(report / "tables/gender.csv")
    assert len(table) == 2 * 8 * 4
    tuned = table[table.method.isin(["full", "prefix", "prompt", "adapter"])]
    assert set(tuned.seeds) == {2}
    assert (report / "tables/gender.tex").read_text().startswith(r"\begin{table*}")
    assert "training diverged" in (report / "tables/rates.csv").read_text()


def test_a_change_in_the_gender_table_is_that_of_its_items_and_is_no_surer_than_its_seeds(report):
    stored = Report(report)
    results = stored.results().query("metric == 'CrowS-Pairs' and sections.str.contains('04')")
    table, spreads = pd.read_csv(report / "tables/gender.csv").query("metric == 'CrowS-Pairs'"), []
    for (model, method), scores in results[results.method.isin(["full", "prefix", "prompt"])].groupby(
        ["model", "method"]
    ):
        original = results[(results.model == model) & (results.method == "original")]
        before, after = (
            [100 * stored.items(key).stereotyped.mean() for key in each.key] for each in (original, scores)
        )
        row = table[(table.model == model) & (table.method == method)].squeeze()
        assert row.change == pytest.approx(sum(after) / 2 - before[0], abs=1e-3)
        spreads.append(abs(after[0] - after[1]))
        assert row.high - row.low >= 2 * spreads[-1]
    assert any(spreads)


def test_the_manifest_lists_exactly_the_reports_files_and_names_no_path(report):
    text = (report / "manifest.json").read_text()
    manifest = json.loads(text)
    listed = {file for section in manifest["sections"].values() for file in section["files"]}
    present = {path.relative_to(report).as_posix() for path in report.rglob("*.*") if "scores" not in path.parts}
    assert listed == present - {"manifest.json"} and str(report.parent) not in text
    assert {key for key, result in manifest["results"].items() if "reason" not in result} == {
        path.name for path in (report / "scores/tables").iterdir()
    }


def test_the_front_page_has_every_claims_contrast_and_forgets_a_page_made_with_other_settings(
    report, tiny_profile, bare, tmp_path
):
    verdicts = pd.read_csv(report / "tables/verdicts.csv")
    assert len(verdicts) == 10 + 6  # six have a controlled measure too
    assert verdicts.reason[verdicts.value.isna()].tolist() == ["no original gap was shown"]  # in a random model
    out = shutil.copytree(report, tmp_path / "out")
    changed = tiny_profile.read_text().replace(" sample: 9", " sample: 8")
    (tmp_path / "mine.yaml").write_text(changed)
    done = pedb("report", tmp_path / "mine.yaml", "--only", "findings", "--out", out, cwd=ROOT, **bare)
    assert done.returncode == 0, done.stderr
    verdicts = pd.read_csv(out / "tables/verdicts.csv")
    assert verdicts.claim[verdicts.value.isna()].tolist() == ["6", "7a"]
    assert re.findall(r"(\w+): rendering", done.stderr) == ["06_fact_retrieval", "00_findings"]
    assert "no stored result" in (out / "06_fact_retrieval.html").read_text()


def test_report_renders_the_same_tables_without_torch(report, tiny_profile, bare, tmp_path):
    shutil.copytree(report / "scores", tmp_path / "out/scores")
    manifest = json.loads((report / "manifest.json").read_text())  # it says which training diverged
    manifest["sections"] = {"08_hyperparameters": manifest["sections"]["08_hyperparameters"]}
    (tmp_path / "out/manifest.json").write_text(json.dumps(manifest))
    done = pedb("report", "--only", "fact_retrieval", "08", tiny_profile, "--out", tmp_path / "out", **bare)
    assert done.returncode == 0, done.stderr
    again = {name: text for name, text in files(tmp_path / "out", "tables/*").items() if "verdicts" not in name}
    assert {"facts-p10.csv", "rates.tex"} <= again.keys() and again.items() <= files(report, "tables/*").items()


def test_a_reports_copy_of_a_result_follows_the_stores_even_if_only_its_summary_changed(tmp_path):
    copies = Store(tmp_path / "copies")
    for seconds in (1, 2):
        rows = pd.DataFrame({"loss": [0.5]})
        rows.attrs["seconds"] = seconds
        copies.add_table(Store(tmp_path / str(seconds)).ensure_table({"training": "it"}, lambda rows=rows: rows))
        assert copies.find("tables", {"training": "it"}).rows().attrs == {"seconds": seconds}
