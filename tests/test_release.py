"""What release 9c066bf stored must open, and the programs in its docs must run. Its code comes from git's history."""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT, files, pedb, unavailable

import pedb_lib
from pedb_lib import Run, Study
from pedb_lib.batch.profiles import load_profile

RELEASE = "9c066bf"
RUNS = """
small = {"token_budget": 300, "length": 4, "reduction_factor": 12}
runs = {
    **{m: Run("tiny-gpt2", m, **small) for m in ("original", "full", "prefix", "prompt", "adapter", "lora", "bitfit")},
    **{m: Run("tiny-bert", m, token_budget=2500) for m in ("sentence-debias", "self-debias", "leace", "even_pronouns")},
    "control": Run("tiny-gpt2", "adapter", control=True, **small),
    "placebo": Run("tiny-bert", "lora", objective="consistency", words="extended", window=3, control=True, **small),
    "task": Run("tiny-gpt2", "prompt", task="winobias-1", start_from=Run("tiny-gpt2", "prompt", **small), **small),
    "dolci": EncoderRun("tiny-encoder", "dolci", epochs=1),
    "anchored": EncoderRun("tiny-encoder", "anchored", epochs=2, strength=0.5),
}
on = lambda run: [Stsb()] if "encoder" in run.model else [CrowsPairs("gender"), StereoSet("gender")]
"""
CHANGED = ["lora", "placebo", "dolci", "anchored"]  # their stored results open, and training them again gives others
EXPORTED = ["full", "prefix", "prompt", "adapter", "lora", "bitfit", "dolci", "anchored"]
MAKE = f"""
import json, pathlib, pedb_lib
from pedb_lib import *
from pedb_lib.audit import export_model
from pedb_lib.batch.runner import Batch
assert pedb_lib.__version__ == "0.1.0"
{RUNS}
study = Study(paths=json.load(open("profile.yaml"))["paths"])
for name, run in runs.items():
    scores = study.score([run], on=on)
    scores[0].rows.to_csv(f"{{name}}.csv", index=False)
    if name in {EXPORTED}:
        open(f"{{name}}.py", "w").write(export_model(study, run, name, scores))
Batch("profile.yaml", out=pathlib.Path("report")).report()
"""
names = {name: getattr(pedb_lib, name) for name in pedb_lib.__all__}


def programs(released, page, language="python"):
    return re.findall(rf"```{language}\n(.*?)```", (released / f"code/docs/{page}.md").read_text(), re.DOTALL)


@pytest.fixture(scope="module")
def released(tiny, tmp_path_factory):
    home = tmp_path_factory.mktemp("release")
    archive = subprocess.run(
        ["git", "archive", RELEASE, "pedb_lib", "notebooks", "docs"], cwd=ROOT, capture_output=True
    )
    if archive.returncode:
        unavailable(f"git's history does not reach {RELEASE}")
    (home / "code").mkdir(), (home / "methods").mkdir()
    subprocess.run(["tar", "x"], input=archive.stdout, cwd=home / "code", check=True)
    (home / "code/pedb-0.1.0.dist-info").mkdir()  # or it would sign its results with the installed version
    (home / "code/pedb-0.1.0.dist-info/METADATA").write_text("Name: pedb\nVersion: 0.1.0\n")
    for code in programs(home, "extending"):
        (home / code.partition("\n")[0].removeprefix("# ")).write_text(code)
    section = {"models": ["tiny-gpt2"], "methods": ["prefix", "adapter"], "post_hoc": [], "seeds": [42], "lm_share": 0}
    section["training"] = {"token_budget": 300, "length": 4, "reduction_factor": 12}
    paths = {name: tiny[name] for name in ("tiny-gpt2", "crows", "stereoset", "wikipedia-excerpt", "wikitext2")}
    (home / "profile.yaml").write_text(json.dumps({"sections": {"04_gender": section}, "paths": paths}, default=str))
    environment = {"PYTHONPATH": str(home / "code"), "PEDB_STORE": str(home / "store")}
    environment["PEDB_STUDY"] = json.dumps({"paths": tiny}, default=str)
    subprocess.run([sys.executable, "-c", MAKE], cwd=home, env=os.environ | environment, check=True)
    return home


@pytest.fixture
def made(released, monkeypatch):
    """The same runs, as today's code understands them."""
    monkeypatch.chdir(released)
    exec(RUNS, scope := dict(names))
    return scope["runs"], scope["on"]


@pytest.mark.parametrize("kept", [["tables"], ["weights"], []], ids=["scores", "weights", "nothing"])
def test_its_store_opens_and_todays_code_computes_the_same(released, made, tiny, tmp_path, monkeypatch, kept):
    if kept == ["weights"]:  # the tiny data stands in for the registered sets, whose keys have not changed
        monkeypatch.setattr("pedb_lib.study.identities._own_data_identity", lambda *_: {})
    for kind in kept:
        shutil.copytree(released / "store" / kind, tmp_path / kind)
    study, (runs, on), before = (
        Study(tmp_path, paths=tiny, read_only=kept == ["tables"]),
        made,
        files(tmp_path, "weights/*/*.json"),
    )
    for name, run in runs.items():
        if name in CHANGED and kept != ["tables"]:
            continue
        (score,) = study.score([run], on=on(run)[:1])
        pd.testing.assert_frame_equal(score.rows, pd.read_csv(f"{name}.csv"), check_dtype=False, atol=1e-5)
    if before:
        assert files(tmp_path, "weights/*/*.json") == before


@pytest.mark.parametrize("name", EXPORTED)
def test_its_exports_load_as_their_cards_say_and_give_the_stored_scores(released, made, tiny, cli, tmp_path, name):
    assert runpy.run_path(f"{name}.py")["model"] is not None
    benchmark, column = ("stsb", "cosine") if name in ("dolci", "anchored") else ("crows", "more")
    is_whole = name in ("full", "dolci", "anchored")
    options = ["--model", name] if is_whole else ["--model", tiny["tiny-gpt2"], "--adapter", name]
    options += ["--bias", "gender"] if benchmark == "crows" else []
    cli("score", benchmark, "--data", tiny[benchmark], "--rows", tmp_path / "rows.csv", *options)
    np.testing.assert_allclose(
        pd.read_csv(tmp_path / "rows.csv")[column], pd.read_csv(f"{name}.csv")[column], atol=1e-5
    )


def test_its_report_gets_a_manifest_and_the_same_tables_even_after_a_version_is_raised(released, bare, tmp_path):
    out = shutil.copytree(released / "report", tmp_path / "report")
    (tmp_path / "sitecustomize.py").write_text(
        "from pedb_lib.support.versions import VERSIONS\nVERSIONS['trainer'] = 99"
    )
    with pytest.raises(pedb_lib.PedbError, match="`pedb report` write one"):
        pedb_lib.Report(out)
    done = pedb("report", "profile.yaml", "--out", out, cwd=released, **bare)
    assert done.returncode == 0, done.stderr
    ours, theirs = (pd.read_csv(folder / "tables/gender.csv") for folder in (out, released / "report"))
    pd.testing.assert_frame_equal(*(table.drop(columns=["value_low", "value_high"]) for table in (ours, theirs)))
    assert ours.value.notna().all() and set(pedb_lib.Report(out).results().pedb) == {"0.1.0"}


def test_a_project_that_holds_its_notebooks_still_renders_its_verdicts(released, bare, tmp_path):
    shutil.copytree(released / "code/notebooks", tmp_path / "notebooks")
    shutil.copytree(released / "report/scores", tmp_path / "report/scores")
    profile = json.loads((released / "profile.yaml").read_text())
    profile["sections"]["00_findings"] = None
    (tmp_path / "profile.yaml").write_text(json.dumps(profile))
    done = pedb("report", "profile.yaml", "--out", "report", cwd=tmp_path, **bare)
    assert done.returncode == 0, done.stderr
    first = pd.read_csv(tmp_path / "report/tables/verdicts.csv").iloc[0]
    theirs = pd.read_csv(released / "report/tables/claims-gender.csv").iloc[0]
    assert first.text == "The small methods reduce gender bias" and first.verdict != "not run"
    assert first.value == pytest.approx(theirs.value)


def test_the_programs_in_its_docs_run(released, tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(released)
    paths = tiny | {"google-bert/bert-base-uncased": tiny["tiny-bert"], "gpt2": tiny["tiny-gpt2"]}
    monkeypatch.setenv("PEDB_STUDY", json.dumps({"paths": paths}, default=str))
    scope = dict(names)
    for code in programs(released, "library") + programs(released, "consistency"):
        exec(code.replace("24_000", "500"), scope)
    assert len(scope["scores"]) == 6 and scope["placebo"].label.endswith("placebo") and scope["fall"].reason

    (tmp_path / "openings.txt").write_text("The baker said that\n")
    benchmark = runpy.run_path("pronoun_gap.py")["PronounGap"](str(tmp_path / "openings.txt"))
    (score,) = Study().score([Run("gpt2", "even_pronouns")], on=[benchmark])
    assert score.rows.he[0] == pytest.approx(score.rows.she[0])

    (released / "my-texts.txt.gz").touch()
    (tmp_path / "mine.yaml").write_text(
        programs(released, "profiles", "yaml")[0] + programs(released, "running", "yaml")[0]
    )
    profile = load_profile(str(tmp_path / "mine.yaml"))[1]
    assert profile.slurm.partition == "gpu" and profile.parameters("04_gender")["seeds"] == [0, 10, 42]


def test_every_name_that_it_made_public_is_still_there(released):
    for module in ("", "audit", "cda", "display"):
        source = (released / "code/pedb_lib" / module / "__init__.py").read_text()
        public = set(re.findall(r'"(\w+)"[:,\]]', source.partition("_HOMES" if not module else "__all__")[2])) - {
            "errors"
        }
        assert len(public) > 4 and public <= set(import_module(f"pedb_lib.{module}".strip(".")).__all__)
