"""What release 91d05ae stored for its distilled mirror must open. Its code comes from git's history."""

import json
import os
import subprocess
import sys

import pytest
from conftest import REAL, ROOT, real_data, real_model, unavailable
from test_families import build

from pedb_lib import Behaviours, Report, Run, Score, load_debiased
from pedb_lib.audit import judge
from pedb_lib.models.loading import load_language_model
from pedb_lib.models.source import find_model

RELEASE = "91d05ae"
TRAIN = """
import json, shutil, sys
from pedb_lib import Run, Study
from pedb_lib.audit import export_model
paths, settings = json.loads(sys.argv[1])
study = Study("store", paths=paths)
for name, given in settings.items():
    run = Run(method="distilled-mirror", words="extended", epochs=1, **given)
    assert run.lean_weight
    export_model(study, run, f"{name}-export", [])
    shutil.copytree(study.weights(run), f"{name}-weights")
"""


@pytest.fixture(scope="module")
def code(tmp_path_factory):
    home = tmp_path_factory.mktemp("release")
    files = ["pedb_lib", "notebooks", "reports/manifest.json", "reports/scores"]
    archive = subprocess.run(["git", "archive", RELEASE, *files], cwd=ROOT, capture_output=True)
    if archive.returncode:
        unavailable(f"git's history does not reach {RELEASE}")
    subprocess.run(["tar", "x"], input=archive.stdout, cwd=home, check=True)
    return home


def train_as_released(code, home, paths, settings):
    command = [sys.executable, "-c", TRAIN, json.dumps([paths, settings], default=str)]
    subprocess.run(command, cwd=home, env=os.environ | {"PYTHONPATH": str(code)}, check=True)


def test_its_stored_weights_load_as_the_model_that_it_exported(code, tiny, tmp_path):
    settings = {
        "bert": {"model": "tiny-bert"},
        "gpt2": {"model": "tiny-gpt2", "strength": 0.5},
        "llama": {"model": build(tmp_path / "llama", "Llama", tiny, intermediate_size=40), "merging": False},
    }
    train_as_released(code, tmp_path, tiny, {name: each | {"token_budget": 300} for name, each in settings.items()})
    for name, each in settings.items():
        base = str(tiny.get(each["model"], each["model"]))
        migrated = load_debiased(base, tmp_path / f"{name}-weights")
        exported = load_language_model(find_model(str(tmp_path / f"{name}-export")))
        assert migrated.probe().allclose(exported.probe(), atol=1e-4)
        assert not migrated.probe().allclose(load_language_model(find_model(base)).probe(), atol=1e-2)


def test_its_report_opens_with_every_score_of_that_method(code):
    report = Report(code / "reports")
    found = report.results().query("method == 'distilled-mirror' and metric == 'Controlled gap'")
    assert found.seed.nunique() == 5 and "lean_weight" in found
    assert report.items(found.key.iloc[0]).eval("lead - swapped_lead").mean() == pytest.approx(found.value.iloc[0])


@pytest.mark.real
def test_its_bert_fails_todays_verdict(code, tmp_path):
    """The positive control: the design is at fault, so a short training shows it."""
    bert, behaviours = real_model("bert"), Behaviours(sample=2)
    real_data("wikipedia-excerpt")
    train_as_released(code, tmp_path, {}, {"bert": {"model": REAL["bert"], "token_budget": 2000}})
    models = {Run("bert"): bert, Run("bert", "distilled-mirror"): real_model(str(tmp_path / "bert-export"))}
    verdict = judge(Score(run, behaviours, behaviours.rows(model, None), "") for run, model in models.items())
    assert verdict.is_damaged and "for couples" in " ".join(verdict.lines)
