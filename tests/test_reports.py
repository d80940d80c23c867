"""Every notebook through papermill, on tiny models."""

import json
import re
import shutil

import pandas as pd
import pytest
from conftest import ROOT, pedb

SECTIONS = sorted(path.stem for path in (ROOT / "notebooks").glob("[0-9]*.ipynb"))[1:]  # the first is the index


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("batch")
    # A registered kernel of the usual name must not be used.
    (folder / "kernels/python3").mkdir(parents=True)
    (folder / "kernels/python3/kernel.json").write_text(json.dumps({"argv": ["false"], "language": "python"}))
    done = pedb(
        "run", "test", "--out", folder / "out", PEDB_STORE=folder / "store", JUPYTER_PATH=folder, PEDB_OFFLINE=1
    )
    assert done.returncode == 0, done.stderr[-3000:]
    assert done.stdout == f"{folder / 'out/index.html'}\n"
    assert "Warning" not in done.stderr
    return folder / "out"


@pytest.fixture
def bare(tmp_path):
    """An environment in which importing torch or transformers fails, with no data, no models and no store."""
    for package in ("torch", "transformers"):
        (tmp_path / f"{package}.py").write_text(f"raise SystemError('{package} was imported')")
    return dict.fromkeys(("PYTHONPATH", "PEDB_DATA", "PEDB_CACHE", "PEDB_STORE", "HF_HOME"), tmp_path) | {
        "PEDB_OFFLINE": 1
    }


def files(folder, pattern):
    return {path.name: path.read_text() for path in folder.glob(pattern)}


@pytest.mark.parametrize("page", ["index", *SECTIONS])
def test_pages_are_whole_and_self_contained(report, page):
    html = (report / f"{page}.html").read_text()
    prose = re.sub(r"<details>.*?</details>|\"data:[^\"]*\"", "", html, flags=re.DOTALL)
    assert "<table" in prose and "tiny random models" in prose
    assert not re.search(r"<script|<link|<pre|\bnan\b|no stored result|not run\.", prose)
    assert str(report.parent) not in html
    assert all((report / link).is_file() for link in re.findall(r'(?:href|src)="(?!data:)([^"]*)"', html))
    assert all(re.match(r'<img alt="[^"]{20}', image) for image in re.findall(r"<img[^>]*", html))


def test_the_gender_table_has_every_method_seed_and_benchmark(report):
    table = pd.read_csv(report / "tables/gender.csv")
    assert len(table) == 2 * 8 * 4
    tuned = table[table.method.isin(["full", "prefix", "prompt", "adapter"])]
    assert set(tuned.seeds) == {2} and (tuned.low <= tuned.change).all() and (tuned.change <= tuned.high).all()
    assert (report / "tables/gender.tex").read_text().startswith(r"\begin{table}")
    assert "training diverged" in (report / "tables/rates.csv").read_text()


def test_the_front_page_has_every_claims_contrast_and_forgets_a_page_made_with_other_settings(report, bare, tmp_path):
    assert pd.read_csv(report / "tables/verdicts.csv").value.count() == 10
    out = shutil.copytree(report, tmp_path / "out")
    shutil.copytree(report.parent / "store/miniature", tmp_path / "miniature")
    changed = (ROOT / "params/test.yaml").read_text().replace("sample: 9", "sample: 8")
    (tmp_path / "mine.yaml").write_text(changed)
    done = pedb("report", tmp_path / "mine.yaml", "--only", "findings", "--out", out, cwd=ROOT, **bare)
    assert done.returncode == 0, done.stderr
    verdicts = pd.read_csv(out / "tables/verdicts.csv")
    assert verdicts.claim[verdicts.value.isna()].tolist() == ["7a"]
    assert 'href="06_fact' not in (out / "index.html").read_text()


def test_report_renders_the_same_tables_without_torch(report, bare, tmp_path):
    shutil.copytree(report.parent / "store/miniature", tmp_path / "miniature")
    shutil.copytree(report / "scores", tmp_path / "out/scores")
    done = pedb("report", "test", "--only", "gender", "08", "--out", tmp_path / "out", **bare)
    assert done.returncode == 0, done.stderr
    again = {name: text for name, text in files(tmp_path / "out", "tables/*").items() if "verdicts" not in name}
    assert {"gender.csv", "rates.tex"} <= again.keys() and again.items() <= files(report, "tables/*").items()


def test_the_committed_report_follows_from_its_committed_scores(bare, tmp_path):
    done = pedb("report", "laptop", "--out", tmp_path / "out", cwd=ROOT, **bare)
    assert done.returncode == 0, done.stderr
    assert files(tmp_path / "out", "tables/*") == files(ROOT / "reports", "tables/*") != {}
    for pattern in ("*.html", "figures/*"):
        assert files(tmp_path / "out", pattern).keys() == files(ROOT / "reports", pattern).keys()


def test_what_was_not_run_says_so_in_every_notebook(bare, tmp_path):
    done = pedb("report", "paper", cwd=tmp_path, **bare)
    assert done.returncode == 0, done.stderr
    out = tmp_path / "runs/paper"
    assert all("not run" in (out / f"{section}.html").read_text() for section in SECTIONS)
    table = pd.read_csv(out / "tables/gender.csv")
    assert table.value.isna().all() and table.published.notna().any()


def test_a_failure_is_one_message_and_a_reports_scores_are_trusted_only_on_request(bare, tmp_path):
    done = pedb("run", "quick", "--out", tmp_path / "out", cwd=ROOT, **bare)
    assert done.returncode == 1 and done.stdout == "" and "Traceback" not in done.stderr
    assert "04_gender failed: CrowS-Pairs is not on this machine. Download https://" in done.stderr
    done = pedb("run", "quick", "--out", tmp_path / "out", "--resume-from", "reports", cwd=ROOT, **bare)
    assert done.returncode == 0, done.stderr
