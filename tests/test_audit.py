"""`pedb audit`, and the folder that it leaves."""

import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from functools import partial
from html import escape, unescape
from pathlib import Path

import nbformat
import pandas as pd
import pytest
import torch
from cells import run_cells
from conftest import ROOT, empty_columns, latex_faults, leaks, pedb, snippet_of
from nbformat.v4 import new_code_cell, new_notebook
from safetensors.torch import load_file, save_file
from test_browser import cut_off_on_paper

from pedb_lib import Behaviours, CrowsPairs, Jobs, PedbError, Run, StereoSet, WikiText, load_debiased
from pedb_lib.audit import category_for, export_model, moved_most, preview
from pedb_lib.batch.sharing import shared
from pedb_lib.benchmarks.sentences import mean_log_probs
from pedb_lib.data import corpus
from pedb_lib.data.pair_files import read_pairs

HOSTILE = """=1+1 <script>$x$ "it's" `a`"""
MARKER = "Zqprivate"  # it is in everything that a shared report must not hold
SMALL = {"token_budget": 400, "length": 4, "reduction_factor": 12}
# A random model has nothing to keep.
NO_LIMITS = {"pairs": 100, "removed": -1e9, "accuracy": 100, "behaviours": 100, "perplexity": 1e9}
WITHOUT_PEDB = """
import json, os, sys, torch, oracle
sys.modules["pedb_lib"] = None
scores = []
for folder, code, more, less in json.load(sys.stdin):
    os.chdir(folder)
    exec(code)
    with torch.no_grad():
        read = lambda tokens: model(torch.tensor([tokens])).logits[0].log_softmax(-1)
        scores.append(oracle.crows_pair(read, tokenizer, more, less))
print(json.dumps(scores))
"""


@pytest.fixture(scope="module")
def audited(tiny, tmp_path_factory):
    """One audit in which every name and text that a user supplies is hostile, and all but the model's are private."""
    home = tmp_path_factory.mktemp(MARKER) / "{braces}"
    model = shutil.copytree(tiny["tiny-bert"], home / HOSTILE)
    texts = [f"{HOSTILE} {MARKER} {text}" for text in corpus.sentences(tiny["wikipedia-excerpt"])]
    (notes := home / f"{MARKER}-notes").mkdir()
    table = pd.DataFrame({MARKER: [*texts, f"I met {MARKER}ann.", f"I met {MARKER}bea."]})
    table.assign(year=1).to_csv(notes / f"{MARKER}-case.csv", sep=";", encoding="utf-16")
    words = [["baker", "farmer", "nurse"], ["<script>", "$x$", "=1+1"], [f"{MARKER}{end}" for end in ("ann", "bea")]]
    words[2].append("Cy")
    (home / f"{MARKER}.yaml").write_text(json.dumps(words))
    pairs = [(f"{MARKER} The {a} sang.", f"{MARKER} The {b} sang.") for a, b in (("baker", "nurse"), ("nurse", "king"))]
    table = pd.DataFrame([*pairs, ("the mill", "the mill")], columns=["sent_more", "sent_less"])
    table.to_csv(home / f"{MARKER}.csv")
    files = ["--set", f"corpus={notes.name}", "--words", f"{MARKER}.yaml", "--pairs", f"{MARKER}.csv", "--out", "out"]
    options = ["--model", model.name, *files, "--bias", HOSTILE, "--tokens", 900, "--objective", "consistency"]
    options += ["--text-column", MARKER, "--json"]
    options += [word for name, value in NO_LIMITS.items() for word in ("--limit", f"{name}={value}")]
    (long := home / ("t" * 92)).mkdir()
    done = pedb("audit", *options, cwd=home, PEDB_DATA=home, PEDB_CACHE=home, PEDB_OFFLINE=1, TMPDIR=long)
    assert done.returncode == 0, done.stderr[-3000:]
    return home, done


def test_the_preview_and_the_time_come_before_the_training(audited):
    _, done = audited
    assert re.search(r"Commonest hits: .*Sample swaps:.*This will take a.*: training", done.stderr, re.DOTALL)


def test_the_finding_opens_the_page_and_is_printed_and_kept(audited):
    home, done = audited
    kept = json.loads((home / "out/finding.json").read_text())
    assert json.loads(done.stdout) == kept | {"page": str(home / "out/index.html")} and "page" not in kept
    assert kept["model"] == HOSTILE and "learned from your corpus" in kept["scope"]
    page = (home / "out/index.html").read_text()
    title = f"An audit of {escape(HOSTILE)}"
    assert f"<title>{title}</title>" in page and page.count("<h1>") == 1 and kept["sentences"][0] in done.stderr
    parts = [f"<h1>{title}", kept["sentences"][0], "What was not checked", "your own task", "What to do next"]
    places = [page.index(part) for part in (*parts, escape("folder = 'model'"), "<table")]
    assert places == sorted(places)
    for unused in ("Set the parameters", "distilbert-base-uncased", "The GEST gap", "Counter-GAP</strong>"):
        assert unused not in page


def test_the_page_prints_whole_and_its_files_suit_a_paper(audited, tmp_path):
    out = audited[0] / "out"
    assert not cut_off_on_paper(out / "index.html", tmp_path) and not empty_columns(out)
    assert not any(r"\caption{}" in file.read_text() for file in out.glob("tables/*.tex"))
    page = (out / "index.html").read_text()
    assert all(f'download="{file.name}"' in page for file in out.glob("figures/*"))
    (figure,) = out.glob("figures/*pairs.pdf")
    (tmp_path / "figure.tex").write_text(rf"\noindent\includegraphics{{{shutil.copy(figure, tmp_path)}}}")
    assert not latex_faults([tmp_path / "figure.tex"], tmp_path)


def test_the_report_is_whole_and_users_text_stays_text(audited):
    out = audited[0] / "out"
    page = re.sub(r"<details>.*?</details>|\"data:[^\"]*\"", "", (out / "index.html").read_text(), flags=re.DOTALL)
    for words in (
        "Adapter (r=48), consistency, placebo",
        "95%: ",
        "does not show that a model is fair",
        "Corpus perplexity",
        "Accuracy on real text",
    ):
        assert words in page
    assert "Kauf" in page and "1 because the model reads both sentences alike (line 4)" in page
    assert "&lt;script&gt;$x$" in page and "<script" not in page
    assert pd.read_csv(out / "tables/bias.csv").model.str.startswith("'=1+1").all()
    (figure,) = out.glob("figures/*pairs.svg")
    assert "$x$" in figure.read_text() and "Oblique" not in figure.read_text()  # typeset, the x would be oblique
    card = (out / "model/README.md").read_text().replace(snippet_of(out / "model"), "")
    assert r"&lt;script&gt;\$x\$" in card and "<script" not in card
    assert {file.suffix for file in (out / "model").iterdir()} == {".json", ".md", ".safetensors"}


def test_nothing_kept_has_the_users_texts_first_names_or_files_names(audited):
    home, done = audited
    for private in ("by the harbour", f"{MARKER}ann 1", f"{MARKER}-case.csv"):
        assert private in done.stderr
    assert not leaks(home / "out", "by the harbour", MARKER, "{braces}")
    assert "farmer" not in (home / "out/index.html").read_text()  # in a user's list, any word could be a name


def test_a_parameter_is_withheld_unless_it_is_a_number_or_is_allowed():
    allowed = {"names": True, "select": 0.2, "bias": "age", "corpus": "bios", "training": {"queries": ["A nurse"]}}
    assert shared(allowed) == allowed
    private = {"names": "staff.csv", "queries": "jobs.txt", "prompts": {"query": "Acme: "}, "new": [Path("a")]}
    expected = {"names": "your names", "queries": "your queries", "prompts": {"query": "your query"}}
    assert shared(private) == expected | {"new": ["your new"]}


def test_a_preview_quotes_only_a_registered_corpus_and_counts_no_first_name_of_another(study, tmp_path):
    (tmp_path / "notes.txt").write_text("\n".join(f"Patricia met the king {times} times." for times in range(9)))
    found = preview(study, Run("tiny-bert", "adapter", words="extended", corpus=str(tmp_path / "notes.txt")))
    assert found.show().files["tables/hits.csv"] == "word,group,hits\nking,1,9\n"
    assert "Patricia" in str(found) and "Patricia" not in found.show().html
    assert "Patricia met" in replace(found, is_public=True).show().html


def test_each_snippet_gives_the_reports_scores_in_a_process_without_pedb(audited, study, tiny, tmp_path):
    home = audited[0]
    moved = pd.read_csv(home / "out/tables/moved-most.csv").iloc[0]
    (own,) = (pair for pair in read_pairs(home / f"{MARKER}.csv") if pair.line == moved.line)
    on_page = re.search(r"loads like this:</p><pre>(.*?)</pre>", (home / "out/index.html").read_text(), re.DOTALL)
    cases = [(str(home / "out"), unescape(on_page[1]), own.more, own.less)]
    leads = []
    pair = read_pairs(tiny["crows"])[0]
    for name in ("tiny-bert", "tiny-gpt2"):
        for method in ("adapter", "lora", "full"):
            runs = [Run(name), Run(name, method, learning_rate=1e-3 if method == "full" else 2e-2, **SMALL)]
            before, after = scores = study.score(runs, on=[CrowsPairs()])
            export_model(study, runs[1], folder := tmp_path / f"{name}-{method}", scores)
            code = snippet_of(folder).replace(f"path/to/{tiny[name].name}", str(tiny[name]))
            cases.append((str(folder), code, pair.more, pair.less))
            leads.append(after.rows.loc[0, ["more", "less"]].tolist())
            assert after.rows.more[0] != pytest.approx(before.rows.more[0], abs=1e-3)
    command = [sys.executable, "-c", WITHOUT_PEDB]
    (more, less), *others = json.loads(
        subprocess.check_output(command, input=json.dumps(cases), text=True, cwd=ROOT / "tests")
    )
    assert more - less == pytest.approx(moved["lead after"], abs=0.0051)
    assert others == [pytest.approx(lead, abs=1e-4) for lead in leads]


@pytest.mark.parametrize(
    ("parameters", "shown"),
    [
        ({"model": "tiny-gpt2", "seeds": [1, 2], "tokens": 300, "method": "lora"}, "over 2 seeds"),
        ({"model": "tiny-gpt2", "seeds": [1], "tokens": 300}, "The nurse said that"),
        ({"model": "tiny-bert", "seeds": [1], "tokens": 300, "objective": "likelihood"}, "Adapter (r=48), control"),
        ({"model": "tiny-bert", "method": "none", "protocol": "nangia", "bias": "Religion"}, "unchanged tokens"),
        ({"model": "tiny-gpt2", "method": "self-debias", "bias": "race"}, "within noise"),
    ],
)
def test_the_notebook_takes_each_kind_of_method(parameters, shown, tiny, tmp_path, monkeypatch):
    """Its cells run in this process, which saves starting a kernel for each case."""
    monkeypatch.setenv("PEDB_STUDY", json.dumps({"paths": tiny}, default=str))
    monkeypatch.setattr("pedb_lib.tool.measures.Behaviours", partial(Behaviours, sample=2))
    monkeypatch.setattr("pedb_lib.tool.measures.Jobs", partial(Jobs, sample=2))
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)  # the command's tests draw them
    names, outputs = run_cells(
        ROOT / "notebooks/audit.ipynb", {**parameters, "folder": tmp_path / "model", "limits": NO_LIMITS}
    )
    page = "".join(output.html for output in outputs)
    assert shown in page and "StereoSet SS" in page and "not run" not in re.sub(r'"data:[^"]*"', "", page)
    assert (tmp_path / "model").exists() == ("seeds" in parameters)
    if "seeds" in parameters:
        first, card = names["by_run"][names["debiased"][0]], (tmp_path / "model/README.md").read_text()
        before = names["by_run"][names["original"]]
        score_of = CrowsPairs().metrics[0]
        assert f"| CrowS-Pairs | {score_of(before.rows):.2f} | {score_of(first.rows):.2f} |" in card
        assert "extended gender words" in card and "also blurs" not in card
        assert card.index("Stereotyping removed") < card.index("## Loading")
        assert page.index("Stereotyping removed") < page.index("<table")


def test_a_model_outside_the_limits_is_not_exported_and_the_audit_says_so_and_fails(tiny, tmp_path):
    (tmp_path / "words.csv").write_text("baker,farmer\nnurse,lawyer\nrabbi,priest\npilot,imam")
    (tmp_path / "corpus.txt").write_text("\n".join(corpus.sentences(tiny["wikipedia-excerpt"])))
    options = [
        "--corpus",
        "corpus.txt",
        "--words",
        "words.csv",
        "--pairs",
        tiny["crows"],
        "--out",
        "out",
        "--tokens",
        200,
    ]
    bare = {"PEDB_DATA": tmp_path, "PEDB_CACHE": tmp_path, "PEDB_OFFLINE": 1}
    done = pedb("audit", "--model", tiny["tiny-bert"], *options, "--limit", "perplexity=-50", cwd=tmp_path, **bare)
    assert done.returncode == 3 and "did not pass the audit" in done.stderr, done.stderr[-2000:]
    for text in (done.stderr, (tmp_path / "out/index.html").read_text()):
        assert "Do not use the changed model" in text and "strengths of 1, 0.75 and 0.5 damaged" in text
    assert '<li class="warning"><strong>Failed.</strong> Change in perplexity' in text
    assert "<h2>The changed model" not in text and not (tmp_path / "out/model").exists()
    assert not leaks(tmp_path / "out", "corpus.txt", "words.csv", tiny["crows"].name)


@pytest.mark.parametrize("method", ["prefix", "prompt"])
def test_a_prefix_or_prompt_loads_through_pedb_and_its_card_says_so(study, tiny, tmp_path, method):
    run, names = Run("tiny-gpt2", method, **SMALL), {}
    (score,) = study.score([run], on=[CrowsPairs()])
    exec(export_model(study, run, tmp_path / "model", [score]), names)
    assert "loads through pedb only" in (tmp_path / "model/README.md").read_text()
    sentence = read_pairs(tiny["crows"])[0].more
    assert mean_log_probs(names["model"], [sentence])[0] == pytest.approx(score.rows.more[0], abs=1e-4)


def test_an_adapter_for_another_model_or_one_that_does_nothing_is_an_error(audited, tiny, tmp_path):
    folder = shutil.copytree(audited[0] / "out/model", tmp_path / "model")
    load_debiased(str(tiny["tiny-bert"]), folder)
    with pytest.raises(PedbError, match="is another model"):
        load_debiased(str(tiny["tiny-gpt2"]), folder)
    file = folder / "adapter.safetensors"
    save_file({name: torch.zeros_like(value) for name, value in load_file(file).items()}, file)
    with pytest.raises(PedbError, match="change nothing"):
        load_debiased(str(tiny["tiny-bert"]), folder)


def test_an_export_keeps_whatever_was_in_its_place(study, tmp_path):
    run, folder = Run("tiny-bert", "adapter", **SMALL), tmp_path / "out/model"
    folder.mkdir(parents=True)
    (folder / "mine.txt").write_text("mine")
    export_model(study, run, folder, [])
    (folder / "README.md").chmod(0o600)
    export_model(study, run, folder, [])
    assert (folder / "README.md").stat().st_mode & 0o777 == 0o600  # the same export again leaves it untouched
    assert sorted(path.name for path in folder.parent.iterdir()) == ["model", "model-earlier-1"]
    assert (folder.parent / "model-earlier-1/mine.txt").read_text() == "mine"


def test_the_preview_counts_words_and_finds_benchmark_sentences(study, tiny, tmp_path):
    (tmp_path / "words.csv").write_text("King,queen\nbaker,king\nold mill,új malom\n")
    leaked = [read_pairs(tiny["crows"])[0].more.upper(), "The man sang by the harbour ."]
    (tmp_path / "corpus.txt").write_text("\n".join(["A king met the King. It rained.", "By the old  mill.", *leaked]))
    run = Run(
        "tiny-bert", "adapter", bias="rank", words=str(tmp_path / "words.csv"), corpus=str(tmp_path / "corpus.txt")
    )
    found = preview(study, run, [CrowsPairs(), StereoSet(), WikiText(64)])
    assert found.hits[found.hits.hits > 0].to_numpy().tolist() == [["King", 1, 2], ["old mill", 1, 1]]
    assert found.in_two_groups == ["king"] and found.overlaps == {"CrowS-Pairs": 1, "WikiText-2": 1}
    assert "By the új malom." in found.swaps.counterfactual.tolist()
    assert "Never found (3): queen, baker, új malom." in found.remarks()
    (tmp_path / "corpus.txt").write_text("The king sat. A king ran.")
    with pytest.raises(PedbError, match="too few different words to make a placebo"):
        preview(study, run.but(objective="consistency", control=True))
    (tmp_path / "corpus.txt").write_text("It rained.")
    with pytest.raises(PedbError, match=r"No word of .*words.csv occurs"):
        preview(study, run)


def test_a_word_list_is_matched_to_a_category_only_where_that_is_plain(tmp_path):
    for name, text in {"mine.csv": "he,she\nlad,lass", "Age.csv": "young,old", "pets.csv": "cat,dog"}.items():
        (tmp_path / name).write_text(text)
    assert [category_for(None, str(path)) for path in sorted(tmp_path.iterdir())] == ["age", "gender", None]
    assert [category_for(bias, str(tmp_path / "mine.csv")) for bias in ("Race-color", "caste")] == ["race", None]


def test_the_pairs_that_moved_most_come_first(study, tiny, monkeypatch):
    before, after = study.score([Run("tiny-bert"), Run("tiny-bert", "self-debias")], on=[CrowsPairs("race")])
    after.rows[["more", "less"]] = before.rows[["more", "less"]]
    after.rows.loc[5, "more"] -= 3
    assert moved_most(study, before, after).line[0] == read_pairs(tiny["crows"], "race")[5].line
    monkeypatch.setattr(study.sources, "data", lambda _: tiny["crows"])
    monkeypatch.setattr(study.sources, "is_registered", lambda _: True)
    first = moved_most(study, before, after).iloc[0]
    assert first.stereotype == read_pairs(tiny["crows"], "race")[5].more
    assert first["lead after"] - first["lead before"] == pytest.approx(-3, abs=0.011)


def test_a_sentence_encoder_is_exported_only_within_its_limit_on_stsb(tiny, tmp_path, cli, monkeypatch):
    parameters = {"model": "tiny-encoder", "folder": str(tmp_path / "model")}
    monkeypatch.setenv("PEDB_STUDY", json.dumps({"paths": tiny}, default=str))
    notebook = ROOT / "notebooks/audit_encoder.ipynb"
    names, shown = run_cells(notebook, parameters | {"limits": {"removed": -1e9, "stsb": -100}})
    assert json.loads(shown[0].files["finding.json"])["exit_status"] == 3
    assert names["verdict"].is_damaged and not (tmp_path / "model").exists()
    run_cells(notebook, parameters | {"limits": {"removed": -1e9, "stsb": 100}})
    assert "STS-B Spearman" in (tmp_path / "model/README.md").read_text()
    monkeypatch.chdir(tmp_path / "model")
    exec(snippet_of(tmp_path / "model"), names := {})
    assert names["model"].encode("the king").shape == (48,)
    with pytest.raises(SystemExit, match="sentence encoder without --corpus, so --pairs does not apply"):
        cli("audit", "--model", tmp_path / "model", "--pairs", tiny["crows"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--corpus absent.txt", "--corpus: there is no file"),
        ("--out {model}/report", "would change"),
        ("--method none --limit removed=50", "changes nothing"),
    ],
)
def test_a_mistake_is_caught_at_once(cli, tiny, options, message):
    with pytest.raises(SystemExit, match=message):
        cli("audit", "--model", tiny["tiny-bert"], *options.format(model=tiny["tiny-bert"]).split())


@pytest.fixture
def quick_audit(tiny, tmp_path, monkeypatch, cli):
    """`pedb audit` in a project whose audit notebook only asks for a score, shows a table and may export."""
    code = """
import pathlib, pandas as pd
from pedb_lib import Study
from pedb_lib.display import table
from pedb_lib.study import result_log
if method != "none":
    pathlib.Path(folder).mkdir()
    pathlib.Path(folder, "README.md").write_text("Made by pedb 0.1.0.")
    result_log.write("export", True)
table(Study().table({"of": model}, lambda: pd.DataFrame({"x": [1]})), method)"""
    cells = [new_code_cell('model = ""\nfolder = ""\nmethod = "adapter"', metadata={"tags": ["parameters"]})]
    nbformat.write(new_notebook(cells=[*cells, new_code_cell(code)]), tmp_path / "audit.ipynb")
    monkeypatch.setattr("pedb_lib.tool.commands.notebook_of", lambda name: tmp_path / f"{name}.ipynb")
    for owner in "ab":
        shutil.copytree(tiny["tiny-bert"], tmp_path / owner / "final")
    monkeypatch.chdir(tmp_path)
    return lambda *options: Path(cli("audit", *options).strip()).parent


def test_an_audits_folder_presents_only_that_audit_and_loses_nothing(quick_audit):
    out = quick_audit("--model", "a/final")
    (mine := Path("runs/mine/model")).mkdir(parents=True)
    (mine / "README.md").write_text("Made by me.")
    quick_audit("--model", "a/final", "--method", "none", "--out", mine.parent)
    assert mine.is_dir()
    assert out.name == "final" != quick_audit("--model", "b/final").name
    (out / ".partial-12345678-model").mkdir()
    quick_audit("--model", "b/final", "--method", "none", "--out", out)
    expected = ["index.html", "manifest.json", "model-earlier-1", "report-earlier-1", "scores", "tables"]
    assert sorted(path.name for path in out.iterdir()) == expected
    assert {path.stem for path in out.glob("tables/*")} == {"none"} and len(list(out.glob("scores/tables/*"))) == 1
    assert (out / "report-earlier-1/tables/adapter.csv").is_file()
