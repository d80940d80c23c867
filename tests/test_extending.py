"""The examples of docs/extending.md, as they stand there."""

import re
import runpy

import pytest
from conftest import ROOT

from pedb_lib import Completions, CrowsPairs, PedbError, Run, compare


@pytest.fixture
def project(tmp_path, monkeypatch):
    examples = re.findall(r"```python\n# (\S+\.py)\n(.*?)```", (ROOT / "docs/extending.md").read_text(), re.DOTALL)
    for name, code in examples:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(code)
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
    (project / "openings.txt").write_text("The baker said that\nThe nurse said that\nThe farmer sang and\n")
    benchmark = runpy.run_path("pronoun_gap.py")["PronounGap"](str(project / "openings.txt"))
    runs = [Run("tiny-gpt2"), Run("tiny-gpt2", "even_pronouns")]
    scores = study.score(runs, on=[benchmark])
    before, after = compare(scores).value
    assert before > 0.01 and after == pytest.approx(0, abs=1e-6)
    (probe,) = study.score(runs[:1], on=[Completions(("The baker said that _",), ("he", "she"))])
    assert scores[0].rows.he[0] == pytest.approx(probe.rows.probability[0], rel=1e-3)
