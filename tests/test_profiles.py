import json

import pytest
from conftest import ROOT

from pedb_lib import PedbError, grid, published
from pedb_lib.batch.profiles import copy_project, load_profile, notebook_of
from pedb_lib.parameters import read_parameters

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))


@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebooks_are_committed_without_outputs(notebook):
    cells = json.loads(notebook.read_text())["cells"]
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)
    assert sum("parameters" in cell["metadata"].get("tags", []) for cell in cells) == 1


@pytest.mark.parametrize("name", ["laptop", "paper", "test"])
def test_each_full_profile_has_every_notebook(name, tiny_profile):
    name = str(tiny_profile) if name == "test" else name
    assert sorted(load_profile(name)[1].sections) == [path.stem for path in NOTEBOOKS if path.stem[0].isdigit()]


@pytest.mark.parametrize("setting", ["gender", "race", "religion", "winobias"])
def test_the_paper_profile_is_table_5(setting):
    section = {"gender": "04_gender", "winobias": "07_coreference"}.get(setting, "05_race_religion")
    given = load_profile("paper")[1].parameters(section)
    runs = grid(given["models"], given["methods"], [42], given.get(setting, given)["tuning"], **given["training"])
    ours = {(run.model.split("/")[1], run.method): run for run in runs}
    table = published(5, setting)
    assert len(table) == 3 * len(ours) == 24
    for row in table.itertuples():
        assert getattr(ours[row.model, row.method], row.metric) == row.value
        assert row.method == "full" or ours[row.model, row.method].size == row.size
    assert given.get("seeds", [given.get("seed")]) == ([42] if setting == "winobias" else [0, 10, 42, 123, 12345])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("section: {}", "Did you mean 'sections'"),
        ("sections: {04_gendre: }", "Did you mean '04_gender'"),
        ("sections: {04_gender: {seed: [1]}}", "Did you mean 'seeds'"),
        ("sections: {04_gender: {seeds: 1}}", "seeds: Input should be a valid list"),
        ("sections: {04_gender: {training: {epoch: 1}}}", "Did you mean 'epochs'"),
        ("sections: {04_gender: {models: [gpt2], tuning: {gtp2: {}}}}", "Did you mean 'gpt2'"),
        ("sections: {04_gender: {models: [gpt2], perplexity: {gtp2: {}}}}", "Did you mean 'gpt2'"),
        ("sections: {04_gender: {models: [gpt2], perplexity: {gpt2: {lenght: 9}}}}", "Did you mean 'length'"),
        ("sections: {05_race_religion: {race: {tunning: {}}}}", "Did you mean 'tuning'"),
        ("sections: {05_race_religion: {models: [gpt2], race: {tuning: {gpt2: {ful: {}}}}}}", "Did you mean 'full'"),
        ("revisions: {gtp2: abc}\nsections: {04_gender: {models: [gpt2]}}", "Did you mean 'gpt2'"),
        ("paths: {crow: x.csv}\nsections: {04_gender: }", "Did you mean 'crows'"),
        ("sections:\n  04_gender:\n  04_gender:", "line 3.*comes twice"),
        ("sections: {04_gender: {training: {seed: 3}}}", "seed cannot be set here"),
        ("sections: {04_gender: {training: {corpus: wikipeda}}}", "Did you mean 'wikipedia'"),
        ("sections: {04_gender: {methods: [adaptr]}}", "Did you mean 'adapter'"),
        ("sections: {04_gender: {lm_share: lots}}", "lm_share: Input should be a valid number"),
        ("revisions: {org/mine: abc}\nsections: {04_gender: {models: [mine]}}", "Did you mean 'mine'"),
        ("slurm: {minute: 9}\nsections: {04_gender: }", "Did you mean 'minutes'"),
        ('slurm: {partition: "a\\nrm x"}\nsections: {04_gender: }', "partition: String should match"),
        ("sections: [", "not valid YAML"),
        ("", "a mapping"),
    ],
)
def test_a_mistake_in_a_profile_is_caught_before_anything_runs(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(PedbError, match=message):
        load_profile(str(tmp_path / "mine.yaml"))


def test_a_profiles_common_setting_outranks_the_notebooks_default_tuning(tmp_path):
    (tmp_path / "mine.yaml").write_text("sections: {04_gender: {seeds: [010], training: {learning_rate: 1e-3}}}")
    given = load_profile(str(tmp_path / "mine.yaml"))[1].parameters("04_gender")
    (run,) = grid(["gpt2"], ["adapter"], given["seeds"], given["tuning"], **given["training"])
    assert (run.rate, run.batch_size, run.seed) == (1e-3, 8, 10)


def with_parameters(file, code):
    file.write_text(json.dumps({"cells": [{"metadata": {"tags": ["parameters"]}, "source": code}]}))
    return file


def test_only_what_a_parameters_cell_assigns_and_keeps_is_a_parameter(tmp_path):
    code = "rates = {}\nstep = 2\nfor size in (1, 2): rates[size] = size * step\nfor _ in (): pass\n"
    code += "del step\nlow, high = 0, 1\nlater: int"
    defaults, _ = read_parameters(with_parameters(tmp_path / "a.ipynb", code))
    assert defaults == {"rates": {1: 2, 2: 4}, "low": 0, "high": 1}
    with pytest.raises(PedbError, match=r"b\.ipynb: its parameters cell must run by itself \(ImportError"):
        read_parameters(with_parameters(tmp_path / "b.ipynb", "from pedb_lib.errors import Gone"))


def test_the_tool_runs_its_own_notebooks_in_a_project_of_another_version(tmp_path, monkeypatch, capsys):
    copy_project(tmp_path)
    monkeypatch.chdir(tmp_path)
    for name in ("audit", "04_gender", "mine"):
        with_parameters(tmp_path / f"notebooks/{name}.ipynb", "model = 'old'")
    for name in ("audit", "audit", "compare"):
        assert notebook_of(name) == ROOT / f"notebooks/{name}.ipynb"
    for name in ("04_gender", "mine"):
        assert notebook_of(name) == tmp_path / f"notebooks/{name}.ipynb"
    (said,) = capsys.readouterr().err.splitlines()
    assert said.startswith(f"{tmp_path}/notebooks/audit.ipynb was edited or is from another version")
