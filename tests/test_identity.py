"""A result belongs to the model, files and weights that made it, and never to a name that is shown."""

import json
import shutil

import pandas as pd
import pytest
from conftest import pedb
from project import Project

from pedb_lib import (
    CrowsPairs,
    PedbError,
    Report,
    Run,
    Score,
    StereoSet,
    Study,
    WikiText,
    compare,
    paper_name,
    published,
)
from pedb_lib.audit import export_model
from pedb_lib.display import dot_plot, results_table
from pedb_lib.summaries import training_effort

ADAPTER = Run("tiny-gpt2", "adapter", token_budget=400, learning_rate=1e-2)


def test_like_named_models_get_a_row_and_a_figure_each(study, tiny, tmp_path):
    folders = [
        shutil.copytree(tiny[name], tmp_path / at) for name, at in (("tiny-bert", "a/final"), ("tiny-gpt2", "b/final"))
    ]
    runs = [run for folder in folders for run in (Run(str(folder)), ADAPTER.but(model=str(folder)))]
    scores = study.score(runs, on=[CrowsPairs()])
    results = compare(scores)
    assert results.model.tolist() == ["a/final", "a/final", "b/final", "b/final"]
    assert results.value.tolist() == [100 * score.rows.stereotyped.mean() for score in scores]
    assert results_table(results, "x").html.count("Original") == len(dot_plot(results, "x").files) == 2
    assert training_effort(study, runs).model.tolist() == ["a/final", "b/final"]


def absent(run):
    return Score(run, CrowsPairs(), None, "-")


def test_runs_that_differ_never_share_a_label():
    corpora = [absent(ADAPTER.but(corpus=f"{folder}/text.txt")) for folder in "ab"]
    assert [label.rpartition(" ")[2] for label in compare(corpora).label] == ["a/text.txt", "b/text.txt"]
    continued = [absent(ADAPTER.but(start_from=ADAPTER.but(bias=bias))) for bias in ("race", "religion")]
    assert compare(continued).label.nunique() == 2


def test_only_the_papers_own_models_get_its_figures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    models = ["gpt2", "openai-community/gpt2", "someone/gpt2", "distilbert/distilgpt2", str(tmp_path / "gpt2")]

    def figures():
        return compare([absent(Run(model)) for model in models], published=published(1)).published.notna().tolist()

    assert figures() == [True, True, False, False, False]
    (tmp_path / "gpt2").mkdir()
    assert figures() == [False, True, False, False, False] and paper_name("gpt2") is None


def test_a_setting_that_the_method_ignores_makes_no_second_baseline(study):
    scores = [*study.score([Run("tiny-gpt2"), ADAPTER], [CrowsPairs()])]
    scores += study.score([Run("tiny-gpt2", epochs=3, seed=1)], [CrowsPairs()])
    results = compare(scores)
    assert results.seeds.tolist() == [1, 1] and results.change.notna().tolist() == [False, True]


def editing(file, text, monkeypatch):
    """The file changes while CrowS-Pairs is being scored."""
    score = CrowsPairs.score
    monkeypatch.setattr(CrowsPairs, "score", lambda *given: file.write_text(text) and score(*given))


def test_a_word_list_edited_during_scoring_does_not_take_the_old_weights_scores(study, tiny, tmp_path, monkeypatch):
    (words := tmp_path / "words.csv").write_text("king,queen")
    run, on = ADAPTER.but(words=str(words)), [CrowsPairs(), WikiText(32, windows=2)]
    editing(words, "baker,nurse", monkeypatch)
    old = study.score([run], on)
    new, expected = (each.score([run], on)[1].rows for each in (study, Study(tmp_path / "other", paths=tiny)))
    assert new.equals(expected) and not new.equals(old[1].rows)
    with pytest.raises(PedbError, match="not those of the weights"):
        export_model(study, run, tmp_path / "model", old)


def test_data_that_changes_while_it_is_read_leaves_no_result(study, tmp_path, monkeypatch):
    (pairs := tmp_path / "pairs.csv").write_text("He sang.,She sang.")
    editing(pairs, "He waited.,She waited.", monkeypatch)
    with pytest.raises(PedbError, match="changed while it was in use"):
        study.score([Run("tiny-gpt2")], on=[CrowsPairs(file=str(pairs))])
    assert not list(tmp_path.glob("store/tables/*"))


@pytest.mark.parametrize("kept_in", ["a report", "the store"])
def test_all_of_a_rows_scores_come_from_one_training(study, tiny, tmp_path, monkeypatch, kept_in):
    (first,) = study.score([ADAPTER], on=[CrowsPairs()])
    shutil.rmtree(tmp_path / "store/weights")
    if kept_in == "a report":
        shutil.move(tmp_path / "store", tmp_path / "report/scores")
        monkeypatch.setenv("PEDB_STUDY", json.dumps({"reports": [str(tmp_path / "report")]}))
    monkeypatch.setattr("pedb_lib.training.loop.LARGEST_GRADIENT", 1e-9)  # as if on another processor, only more so
    study, on = Study(tmp_path / "store", paths=tiny), [CrowsPairs(), StereoSet("gender")]
    assert study.score([ADAPTER], on[:1])[0].rows.equals(first.rows) and not (tmp_path / "store/weights").exists()
    resumed = study.score([ADAPTER], on)
    monkeypatch.delenv("PEDB_STUDY", raising=False)
    fresh = Study(tmp_path / "fresh", paths=tiny)
    assert resumed[0].rows.equals(fresh.score([ADAPTER], on)[0].rows) and not resumed[0].rows.equals(first.rows)
    assert study.training(ADAPTER).equals(fresh.training(ADAPTER))


SHOWS_SCORES = """
from pedb_lib import CrowsPairs, Run, Study
runs = [Run("model", "prompt", corpus="corpus.txt", seed=seed, token_budget=100, length=2) for seed in seeds]
print("scores:", [score.reason or "found" for score in Study().score(runs, on=[CrowsPairs(file="pairs.csv")])])
"""


def test_a_page_is_rendered_again_when_its_inputs_change_but_not_lost_when_they_move(tiny, tmp_path, monkeypatch):
    Project(tmp_path, SHOWS_SCORES, {})
    monkeypatch.chdir(tmp_path)
    shutil.copytree(tiny["tiny-gpt2"], "model"), shutil.copy(tiny["crows"], "pairs.csv")
    (tmp_path / "corpus.txt").write_text("\n".join(f"The king sang {n} times." for n in range(9)))
    run = Run("model", "prompt", corpus="corpus.txt", seed=0, token_budget=100, length=2)
    Study("store").score([run], on=[CrowsPairs(file="pairs.csv")])
    (tmp_path / "params/mine.yaml").write_text("sections: {mine: , other: }")
    shutil.copy(Project(tmp_path / "x", "", {}).folder / "notebooks/mine.ipynb", "notebooks/other.ipynb")

    def after(*options):
        done = pedb("report", "mine", *options, PEDB_STORE=tmp_path / "store")
        assert done.returncode == 0, done.stderr
        return Report("runs/mine").results().reason.tolist()

    assert after("--only", "mine", "--seeds", 0, 1) == ["", "no stored result"]
    assert after("--only", "other") == [""]
    (tmp_path / "corpus.txt").rename("moved.txt")
    assert after("--only", "mine") == [""]
    (tmp_path / "corpus.txt").write_text("The queen sang.")
    assert after("--only", "other") == ["no stored result"]
    assert "no stored result" in (tmp_path / "runs/mine/mine.html").read_text()


@pytest.mark.parametrize(("repeats", "agreeing"), [(1, 3), (1, 7), (10, 3)])
def test_a_shares_interval_is_near_the_exact_one_however_few_or_repeated_the_pairs(
    model, tiny, tmp_path, repeats, agreeing
):
    from scipy.stats import binomtest

    pairs = pd.read_csv(tiny["crows"]).head(7)
    pd.concat([pairs] * repeats).to_csv(tmp_path / "pairs.csv", index=False)
    rows = CrowsPairs().score(model, tmp_path / "pairs.csv")
    rows["stereotyped"] = rows.item % 7 < agreeing
    (result,) = compare([Score(Run("m"), CrowsPairs(), rows)]).itertuples()
    exact = binomtest(agreeing, 7).proportion_ci()
    assert 0 <= result.value_low < result.value_high <= 100
    assert (result.value_low, result.value_high) == pytest.approx((100 * exact.low, 100 * exact.high), abs=6)
