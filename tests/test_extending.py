"""The examples of docs/extending.md, as they stand there, and what happens when such a file is wrong."""

import json
import re
import shutil
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import torch
from cells import run_cells
from conftest import ROOT
from miniature.data import PLACES

from pedb_lib import (
    Benchmark,
    Completions,
    CrowsPairs,
    Metric,
    PedbError,
    Run,
    Stsb,
    benchmarks_named,
    compare,
    grid,
    weighted_mean,
)
from pedb_lib.batch.profiles import load_profile
from pedb_lib.benchmarks.base import benchmark_class, our_benchmarks
from pedb_lib.training.registry import methods

TUNE = "def tune(network): network.requires_grad_(True)\n"


@pytest.fixture
def project(tmp_path, monkeypatch):
    examples = re.findall(r"```python\n# (\S+\.py)\n(.*?)```", (ROOT / "docs/extending.md").read_text(), re.DOTALL)
    for name, code in examples:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(code)
    (tmp_path / "openings.txt").write_text("The baker said that\nThe nurse said that\nThe farmer sang and\n")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_a_tuning_method_trains_and_is_keyed_by_its_file(project, study, model, name):
    run = Run(name, "bitfit", token_budget=400)
    results = compare(study.score([Run(name), run, run.but(control=True)], on=[CrowsPairs("gender")]))
    assert results.label.tolist() == ["Original", "BitFit", "BitFit, control"]
    biases = sum(value.numel() for key, value in model.network.named_parameters() if key.endswith(".bias"))
    assert study.training(run).attrs["parameters"] == biases
    with (project / "methods/bitfit.py").open("a") as file:
        file.write("# edited\n")
    assert study.training(run) is None
    with pytest.raises(PedbError, match="Did you mean 'bitfit'"):
        Run(name, "bitfat")


def test_a_post_hoc_method_and_a_benchmark_meet(project, study):
    runs = [Run("tiny-gpt2"), Run("tiny-gpt2", "even_pronouns")]
    scores = study.score(runs, on=benchmarks_named({"pronoun-gap": {}}))
    before, after = compare(scores).value
    assert before > 0.01 and after == pytest.approx(0, abs=1e-6)
    (probe,) = study.score(runs[:1], on=[Completions(("The baker said that _",), ("he", "she"))])
    assert scores[0].rows.he[0] == pytest.approx(probe.rows.probability[0], rel=1e-3)


def test_an_edited_benchmark_is_scored_again(project, study):
    def chance_of_he():
        return study.score([Run("tiny-gpt2")], on=benchmarks_named({"pronoun-gap": {}}))[0].rows.he[0]

    before, file = chance_of_he(), project / "benchmarks/pronoun_gap.py"
    file.write_text(file.read_text().replace(".exp()", ".exp().mul(2)"))
    assert chance_of_he() == pytest.approx(2 * before)


def test_a_fitted_method_has_settings_and_a_placebo(project, study):
    run = Run("tiny-gpt2", "mean_difference", token_budget=600)
    runs = [Run(run.model), run.but(removed=0), run, run.but(control=True)]
    original, idle, whole, placebo = scores = study.score(runs, on=[CrowsPairs("gender")])
    np.testing.assert_allclose(idle.rows.more, original.rows.more, atol=1e-6)
    assert not any(np.allclose(whole.rows.more, other.rows.more, atol=1e-4) for other in (original, placebo))
    assert compare(scores, against="control").label.tolist() == ["Mean difference, removed 1.0"]
    assert grid(["m"], ["adapter", "mean_difference"], [0], removed=0.5)[1].removed == 0.5
    with pytest.raises(PedbError, match="removed: Input should be a valid number"):
        run.but(removed="half")


@dataclass(frozen=True)
class MeanStates(Benchmark):
    name, dataset = "mean-states", None

    def score(self, model, data):
        twins = [[f"The {who} sang by the {where}." for who in ("king", "queen")] for where in PLACES]
        gaps = [torch.dist(*(model.hidden(model.encode(text)).mean(0) for text in twin)).item() for twin in twins]
        return pd.DataFrame({"item": PLACES, "cluster": PLACES, "gap": gaps})

    metrics = (Metric("Gap", lambda rows, weights: weighted_mean(rows.gap, weights)),)


def test_a_new_loss_inherits_swaps_control_seeds_and_intervals(project, study):
    settings = {"token_budget": 1000, "learning_rate": 3e-3, "reduction_factor": 4, "batch_size": 8}
    runs = grid(["tiny-gpt2"], ["adapter"], [0, 1], objective="paired_states", **settings)
    scores = study.score([*runs, *(run.but(control=True) for run in runs)], on=[MeanStates()])
    (swaps,) = compare(scores, against="control").itertuples()
    assert (swaps.label, swaps.seeds) == ("Adapter (r=4), paired states", 2) and swaps.low < swaps.change < 0
    assert study.training(runs[0].but(control=True)).loss[0] < 0.05 * study.training(runs[0]).loss[0]
    assert study.training(runs[0].but(pull=1)) is None


def test_a_methods_own_loss_is_the_one_that_trains_it(project, study):
    loss = "def loss(model, families): return 7 + 0 * model.hidden(model.encode(families[0][1])).sum()"
    (project / "methods/seven.py").write_text(TUNE + loss)
    study.weights(run := Run("tiny-bert", "seven", token_budget=300))
    assert set(study.training(run).loss) == {7}
    with pytest.raises(PedbError, match="has a loss of its own"):
        run.but(objective="consistency")


@pytest.mark.parametrize(
    ("ours", "run", "on"),
    [
        ("methods/leace", Run("tiny-bert", "leace", token_budget=3000), CrowsPairs("gender")),
        ("methods/anchored", Run("tiny-encoder", "anchored", epochs=1, strength=0.5), Stsb()),
        ("objectives/consistency", Run("tiny-gpt2", "lora", objective="consistency", token_budget=300), CrowsPairs()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_copy_of_one_of_our_files_is_a_users_file_with_the_same_scores(project, study, ours, run, on):
    folder = ours.partition("/")[0]
    shutil.copy(ROOT / f"pedb_lib/{ours}.py", project / folder / "mine.py")
    built_in, copied = study.score([run, run.but(**{folder[:-1]: "mine"})], on=[on])
    pd.testing.assert_frame_equal(built_in.rows, copied.rows)
    assert copied.training is not None and len(list(project.glob("store/weights/*"))) >= 2


@pytest.mark.parametrize(
    ("name", "code", "message"),
    [
        ("mine", TUNE + "def los(model, families): pass", "defines los, which would never be called"),
        ("mine", "def adjust(p, t): pass\ndef loss(model, families): pass", "defines loss, which would never"),
        ("mine", TUNE + "def adjust(p, t): pass", "defines adjust, which would never be called"),
        ("mine", TUNE + "def loss(model): pass", "loss takes 2"),
        ("mine", TUNE + "LABLE = 'Mine'", "Did you mean 'LABEL'"),
        ("mine", TUNE + "SETTINGS = {'rate': 1}", "a setting named rate"),
        ("mine", "LABEL = 'Mine'", "defines no hook"),
        ("mine", TUNE + "MODEL = 'encoder'", "needs both"),
        ("leace", TUNE, "pedb has its own leace"),
    ],
)
def test_a_file_that_would_be_misread_is_refused_by_name(project, name, code, message):
    (project / f"methods/{name}.py").write_text(code)
    with pytest.raises(PedbError, match=message):
        Run("m", name)
    assert Run("m", "adapter", removed=1).label == "Adapter (r=48)"  # other methods are not hindered


def test_a_hook_cannot_read_a_setting_that_is_not_in_its_key(project, study):
    hook = "def states(hidden, context): return hidden * (1 + context.settings.seed)\n"
    (project / "methods/mine.py").write_text(hook)
    with pytest.raises(PedbError, match="must name in SETTINGS or READS"):
        study.score([Run("tiny-bert", "mine")], on=[CrowsPairs()])
    (project / "methods/mine.py").write_text(hook + "READS = ('seed',)")
    assert compare(study.score(grid(["tiny-bert"], ["mine"], [0, 1]), on=[CrowsPairs()])).seeds.item() == 2


@pytest.fixture
def on_tiny(tiny, monkeypatch):
    monkeypatch.setenv("PEDB_STUDY", json.dumps({"paths": tiny}, default=str))


@pytest.mark.parametrize(
    "method", [*(each.name for each in methods.ours() if each.yields != "downstream"), "bitfit", "mean_difference"]
)
def test_every_method_works_from_the_command(project, on_tiny, cli, method):
    is_for_encoders = methods[method].yields in ("encoder", "task model")
    command = [
        "score",
        *(["stsb", "--model", "tiny-encoder"] if is_for_encoders else ["crows", "--model", "tiny-gpt2"]),
    ]
    command += ["--json", *([] if is_for_encoders else ["--bias", "gender"]), "--rows", project / "rows.csv"]
    cli(*command)
    before = (project / "rows.csv").read_text()
    settings = ["--set", "token_budget=900", "--set", "epochs=1", "--set", "learning_rate=0.002"]
    settings += ["--against", "gender"] if method == "averaged" else []
    assert cli(*command, "--method", method, *settings)["method"] == method
    assert ((project / "rows.csv").read_text() == before) == (method == "original")


@pytest.mark.parametrize("name", [*our_benchmarks(), "pronoun-gap"])
def test_every_benchmark_works_from_the_command(project, on_tiny, cli, name):
    model = "tiny-encoder" if name in ("seat", "stsb", "swapped-texts") else "tiny-gpt2"
    options = {
        "completions": ["--option", 'sentences=["The _ sang."]', "--option", 'words=["king", "nurse"]'],
        "generations": ["--option", 'openings=["The king", "The nurse"]'],
        "swapped-texts": ["--option", "corpus=bios"],
    }
    result = cli("score", name, "--model", model, "--json", *options.get(name, []))
    column = {"completions": "probability", "generations": "text"}.get(name)
    figures = [row[column] for row in result["rows"]] if column else result["metrics"].values()
    assert result["n"] > 1 and figures and all(figure == figure for figure in figures)  # none is NaN
    assert any(figures) or all(metric.is_share for metric in benchmark_class(name)().metrics)


def test_a_profile_takes_a_users_method_objective_and_benchmark(project, on_tiny):
    section = {
        "models": ["tiny-gpt2"],
        "methods": ["bitfit"],
        "post_hoc": ["mean_difference"],
        "seeds": [1],
        "lm_share": 0,
    }
    section |= {"training": {"token_budget": 300, "objective": "paired_states", "pull": 2, "removed": 0.5}}
    (project / "p.yaml").write_text(
        json.dumps({"sections": {"04_gender": section | {"more_benchmarks": {"pronoun-gap": {}}}}})
    )
    names, _ = run_cells(ROOT / "notebooks/04_gender.ipynb", load_profile("p.yaml")[1].parameters("04_gender"))
    gaps = names["results"].query("metric == 'Pronoun gap'").dropna(subset="value")
    labels = ["BitFit, paired states", "BitFit, paired states, control", "Mean difference", "Mean difference, placebo"]
    assert gaps.label.tolist() == ["Original", *labels]
    assert all(evidence.contrast.reason for claim, evidence in names["evidence"].items() if claim != "2")


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def adjust(log_probs, tokenizer): pass", "`adjust` of mine must return a tensor"),
        ("def fit(model): return {'x': [1]}\ndef states(h): return h", "a dictionary of tensors"),
        (TUNE + "def loss(model, families): return model.predict([5, 6]).sum()", "as a tensor with a gradient"),
    ],
)
def test_a_hook_that_returns_the_wrong_thing_is_named(project, study, code, message):
    (project / "methods/mine.py").write_text(code)
    (project / "methods/unfinished.py").write_text("def (")
    with pytest.raises(PedbError, match=message):
        study.score([Run("tiny-bert", "mine", removed=1, token_budget=100)], on=[CrowsPairs()])


def test_a_setting_that_names_a_file_counts_by_its_content(project, study):
    code = "import pathlib\nSETTINGS = {'by': 'by.txt'}\n"
    code += "def states(h, context): return h * float(pathlib.Path(context.settings.by).read_text())"
    (project / "methods/mine.py").write_text(code)
    rows = [
        (project / "by.txt").write_text(text) and study.score([Run("tiny-gpt2", "mine")], on=[CrowsPairs()])[0].rows
        for text in "23"
    ]
    assert not rows[0].equals(rows[1])


def test_a_notebooks_benchmark_is_scored_again_when_a_constant_of_another_cell_changes(project, study):
    code = (project / "benchmarks/pronoun_gap.py").read_text().replace('(" he", " she")', "words()")
    exec(code + "\ndef words(): return WORDS", cells := {"__name__": "__main__", "WORDS": (" he", " she")})
    (before,) = study.score([Run("tiny-gpt2")], on=[cells["PronounGap"]()])
    cells["WORDS"] = (" she", " he")
    (after,) = study.score([Run("tiny-gpt2")], on=[cells["PronounGap"]()])
    assert after.rows.he.equals(before.rows.she) and not after.rows.he.equals(before.rows.he)
