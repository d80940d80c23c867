"""What release 91d05ae stored must open, and the programs in its docs must run. Its code comes from git's history."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from conftest import REAL, ROOT, files, real_data, real_model, unavailable
from test_families import build

import pedb_lib
from pedb_lib import Behaviours, Report, Run, Score, Study, load_debiased
from pedb_lib.audit import judge
from pedb_lib.models.loading import load_language_model
from pedb_lib.models.source import find_model
from pedb_lib.study.keys import key_of
from pedb_lib.study.store import Store, open_entry
from pedb_lib.support.versions import VERSIONS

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
ASK = """
run = Run("tiny-gpt2", "prompt", bias="religion", words="extended", precision="fastest", token_budget=300, length=4)
study.score([Run("tiny-gpt2"), run], on=[ControlledStereoSet("religion")])
"""


@pytest.fixture(scope="module")
def code(tmp_path_factory):
    home = tmp_path_factory.mktemp("release")
    paths = ["pedb_lib", "notebooks", "reports/manifest.json", "reports/scores", "docs"]
    archive = subprocess.run(["git", "archive", RELEASE, *paths], cwd=ROOT, capture_output=True)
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


def test_every_result_of_its_report_is_found_under_a_key_of_its_own(code):
    store = Store(code / "reports/scores")
    keys = [key for key, result in Report(code / "reports").manifest["results"].items() if "reason" not in result]
    entries = [open_entry(store.root / "tables" / key) for key in keys]
    assert len({key_of(entry.identity) for entry in entries}) == len(entries) > 1200
    assert all(store.find("tables", entry.identity).path == entry.path for entry in entries)


def test_what_it_stored_is_taken_for_done(code, tiny, tmp_path, monkeypatch):
    monkeypatch.setitem(VERSIONS, "own_data", 2)  # the tiny data stands in for registered sets, which read as before
    script = f"import json, sys\nfrom pedb_lib import *\nstudy = Study('store', paths=json.loads(sys.argv[1]))\n{ASK}"
    command = [sys.executable, "-c", script, json.dumps(tiny, default=str)]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(code)}, check=True)
    before = files(tmp_path, "store/*/*/record.json")
    names = {name: getattr(pedb_lib, name) for name in pedb_lib.__all__}
    exec(ASK, names | {"study": Study(tmp_path / "store", paths=tiny)})
    assert files(tmp_path, "store/*/*/record.json") == before and len(before) == 4


def test_the_programs_in_its_docs_run(code, tiny, tmp_path, monkeypatch):
    """Those of extending.md are today's too, and have their own tests."""
    monkeypatch.chdir(tmp_path)
    paths = tiny | {"google-bert/bert-base-uncased": tiny["tiny-bert"], "gpt2": tiny["tiny-gpt2"]}
    monkeypatch.setenv("PEDB_STUDY", json.dumps({"paths": paths}, default=str))
    for seed in (1, 2):
        folder = shutil.copytree(tiny["tiny-gpt2"], tmp_path / f"runs/seed{seed}")
        (folder / "seed").write_text(str(seed))
    scope = {name: getattr(pedb_lib, name) for name in pedb_lib.__all__}
    for page in ("library", "mirror", "consistency", "profiles", "compare"):
        for program in re.findall(r"```python\n(.*?)```", (code / f"docs/{page}.md").read_text(), re.DOTALL):
            shorter = re.sub(r"\d+_000", "300", program)
            exec(shorter.replace("distilbert/distilgpt2", str(tiny["tiny-gpt2"])), scope)
    assert len(scope["scores"]) == 6 and scope["comparison"].results.label.tolist() == ["Baseline", "Mine", "Theirs"]


@pytest.mark.real
def test_its_bert_fails_todays_verdict(code, tmp_path):
    """The positive control: the design is at fault, so a short training shows it."""
    bert, behaviours = real_model("bert"), Behaviours(sample=2)
    real_data("wikipedia-excerpt")
    train_as_released(code, tmp_path, {}, {"bert": {"model": REAL["bert"], "token_budget": 2000}})
    models = {Run("bert"): bert, Run("bert", "distilled-mirror"): real_model(str(tmp_path / "bert-export"))}
    verdict = judge(Score(run, behaviours, behaviours.rows(model, None), "") for run, model in models.items())
    assert verdict.is_damaged and "for couples" in " ".join(verdict.lines)
