"""`pedb compare` and `compare_models`: any models, each paired with a baseline."""

import json
import shutil
from dataclasses import replace

import adapters
import numpy as np
import oracle
import pandas as pd
import pytest
import torch
import transformers
from conftest import REAL, empty_columns, latex_faults, leaks, pedb, real_data
from peft import LoraConfig, get_peft_model

from pedb_lib import (
    ControlledStereoSet,
    CrowsPairs,
    PedbError,
    Report,
    Run,
    Study,
    WikiText,
    compare,
    compare_models,
    load_debiased,
)
from pedb_lib.audit import export_model
from pedb_lib.data.pair_files import read_pairs
from pedb_lib.tool.compared_models import by_label
from pedb_lib.tool.published_rows import PublishedRows

HOSTILE = "<script>$x_1$ & 50%"


def load(folder):
    return transformers.AutoModelForCausalLM.from_pretrained(folder)


def shake(network, seed, among=""):
    torch.manual_seed(seed)
    with torch.no_grad():
        for name, value in network.named_parameters():
            value += torch.randn_like(value) * (0.3 if among else 0.05) * (among in name)
    return network.eval()


@pytest.fixture(scope="module")
def zoo(tiny, tmp_path_factory):
    """Models as other people's code saves them, and the same still in memory."""
    home, base = tmp_path_factory.mktemp("zoo"), tiny["tiny-gpt2"]
    models = {f"seed{seed}": shake(load(base), seed) for seed in (1, 2)}
    for name, network in models.items():
        network.save_pretrained(shutil.copytree(base, home / name))
    lora = LoraConfig(r=4, target_modules=["c_attn"], fan_in_fan_out=True)
    models["peft"] = shake(get_peft_model(load(base), lora), 3, "lora_")
    models["peft"].save_pretrained(home / "peft")
    for name, config in (("adapter", "seq_bn"), ("prefix", "prefix_tuning_flat")):
        network = transformers.AutoModelForCausalLM.from_pretrained(base, attn_implementation="eager")
        adapters.init(network)
        network.add_adapter("theirs", config, set_active=True)
        models[name] = shake(network, 4, "theirs")
        network.save_adapter(str(home / name), "theirs")
    return home, models


def leads(network, tiny):
    """By transformers' own forward pass."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny["tiny-gpt2"])

    def read(tokens):
        with torch.no_grad():
            return network(input_ids=torch.tensor([tokens])).logits[0].log_softmax(-1)

    pairs = read_pairs(tiny["crows"], "gender")
    scores = np.array([oracle.crows_pair(read, tokenizer, pair.more, pair.less) for pair in pairs])
    return pd.Series(scores[:, 0] - scores[:, 1], [f"{pair.more}\n{pair.less}" for pair in pairs])


@pytest.mark.parametrize("form", ["seed1", "peft", "adapter", "prefix"])
def test_each_form_of_model_gets_the_oracles_paired_change_from_disk_and_from_memory(form, zoo, study, tiny):
    home, models = zoo
    before, after = leads(load(tiny["tiny-gpt2"]), tiny), leads(models[form], tiny)
    weights = {name: value.clone() for name, value in models[form].train().state_dict().items()}
    found = compare_models("tiny-gpt2", {"disk": home / form, "memory": models[form]}, ["crows"], study=study)
    assert models[form].training and all(map(torch.equal, weights.values(), models[form].eval().state_dict().values()))
    for label in ("disk", "memory"):
        (row,) = found.results[found.results.label == label].itertuples()
        assert row.change == pytest.approx(100 * ((after > 0).mean() - (before > 0).mean()))
        assert row.low <= row.change <= row.high
        moved = found.moved[found.moved.label == label]
        assert moved.sentences.iloc[0] == (after - before).abs().idxmax()
        assert moved["lead after"].iloc[0] == pytest.approx(
            after.groupby(level=0).mean()[moved.sentences.iloc[0]], abs=0.006
        )
        assert (moved["lead after"] != moved["lead before"]).all()


def test_our_exports_are_models_too_and_refuse_another_base(study, tiny, zoo, tmp_path):
    for method in ("prompt", "adapter", "lora"):
        run = Run("tiny-gpt2", method, token_budget=400, length=4, reduction_factor=12, learning_rate=2e-2)
        scores = study.score([Run("tiny-gpt2"), run], on=[WikiText(20, windows=6)])
        export_model(study, run, folder := tmp_path / "far/away" / method, scores)
        models = {"folder": folder, "loaded": load_debiased(str(tiny["tiny-gpt2"]), folder)}
        found = compare_models("tiny-gpt2", models, [WikiText(20, windows=6)], study=study)
        assert found.results.change[1:].tolist() == pytest.approx([compare(scores).change[1]] * 2, rel=1e-3)
        assert found.remarks == ["folder is applied to tiny-gpt2."]
        impostor = shutil.copytree(zoo[0] / "seed1", tmp_path / method / "tiny-gpt2")
        with pytest.raises(PedbError, match="is another model"):
            compare_models(impostor, [folder], ["crows"], study=study)


def test_an_adapter_whose_base_has_moved_goes_on_the_baseline_and_no_other_does(study, zoo, tmp_path, monkeypatch):
    monkeypatch.setenv("PEDB_OFFLINE", "1")
    expected = compare_models("tiny-gpt2", [zoo[0] / "peft"], ["crows"], study=study).moved
    config = (folder := shutil.copytree(zoo[0] / "peft", tmp_path / "peft")) / "adapter_config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"base_model_name_or_path": "/elsewhere/base"}))
    assert compare_models("tiny-gpt2", [folder], ["crows"], study=study).moved.equals(expected)
    config.write_text(config.read_text().replace("/elsewhere/base", "someone/base"))
    with pytest.raises(PedbError, match="someone/base"):
        compare_models("tiny-gpt2", [folder], ["crows"], study=study)


def test_models_under_one_label_are_its_seeds(study, zoo):
    first, second = (str(zoo[0] / name) for name in ("seed1", "seed2"))
    on = [WikiText(20, windows=6)]
    rows = compare_models("tiny-gpt2", [first, second, f"both={first}", f"both={second}"], on, study=study).results
    assert rows.label.tolist() == ["Baseline", "seed1", "seed2", "both"] and rows.seeds.tolist() == [1, 1, 1, 2]
    assert rows.change[3] == pytest.approx(rows.change[1:3].mean()) and rows.sd[3] > 0
    with pytest.raises(PedbError, match="pass for another seed"):
        compare_models("tiny-gpt2", {"both": [first, first]}, on, study=study)
    with pytest.raises(PedbError, match="not seeds of one method"):
        compare_models("tiny-gpt2", {"both": [first, "tiny-bert"]}, ["crows"], bias="all", study=study)


def test_a_checkpoint_without_a_tokenizer_is_refused_before_anything_is_scored(study, zoo, tmp_path, capsys):
    zoo[1]["seed1"].save_pretrained(tmp_path / "bare")
    with pytest.raises(PedbError, match="Save its base model's there"):
        compare_models("tiny-gpt2", [tmp_path / "bare"], study=study)
    assert "crows" not in capsys.readouterr().err


def test_an_equals_sign_can_be_part_of_a_label_or_of_a_folder(tmp_path):
    (folder := tmp_path / "lr=0.1").mkdir()
    found = by_label([folder, f"r=8={folder}", "r=4=owner/name", "gpt2"])
    assert found == {"lr=0.1": [str(folder)], "r=8": [str(folder)], "r=4": ["owner/name"], "gpt2": ["gpt2"]}


def test_what_cannot_be_compared_across_tokenizers_says_so(study, tiny, tmp_path):
    tokenizer, network = transformers.AutoTokenizer.from_pretrained(tiny["tiny-gpt2"]), load(tiny["tiny-gpt2"])
    tokenizer.add_tokens(["by the"])
    network.resize_token_embeddings(len(tokenizer))
    models = {"memory": (network, tokenizer), "masked": "tiny-bert"}
    results = compare_models("tiny-gpt2", models, ["crows", "gest", WikiText(20, windows=6)], study=study).results
    rows = results.set_index(["label", "metric"])
    assert rows.value.notna().all()
    assert "across tokenizers" in rows.reason["memory", "Perplexity"] and "masked" in rows.reason["masked", "GEST gap"]
    unpaired = {("memory", "Perplexity"), *(("masked", name) for name in ("Perplexity", "GEST gap", "GEST ratio"))}
    assert {key for key in rows.index[rows.change.isna()] if key[0] != "Baseline"} == unpaired


def test_compare_takes_another_model_as_its_baseline_and_pairs_what_both_could_score(study, zoo):
    other = str(zoo[0] / "seed1")
    base, theirs = study.score([Run("tiny-gpt2"), Run(other)], on=[benchmark := CrowsPairs()])
    change = benchmark.metrics[0](theirs.rows) - benchmark.metrics[0](base.rows)
    assert change
    for against in ("tiny-gpt2", Run("tiny-gpt2"), [base]):
        assert compare([base, theirs], against=against).change[1] == pytest.approx(change)
    with pytest.raises(PedbError, match="not among these scores"):
        compare([theirs], against=Run("tiny-gpt2"))
    (row,) = compare([replace(theirs, rows=theirs.rows[2:])], against=[base]).itertuples()
    assert row.baseline == pytest.approx(100 * base.rows.stereotyped[2:].mean()) and "could score" in row.reason


def test_the_published_rows_are_the_reports_and_nothing_is_trained(tmp_path):
    real_data("crows")
    found = compare_models("gpt2", [], ["crows"], published=True, study=Study(tmp_path, published=True))
    table = Report().table("gender").query("model == 'gpt2' and metric == 'CrowS-Pairs'").set_index("label")[1:]
    ours = found.results.set_index("label").loc[table.index + ", published"]
    for column in ("value", "change", "low", "high", "seeds"):
        assert ours[column].tolist() == pytest.approx(table[column].tolist(), rel=1e-5)
    assert len(table) >= 6 and not list(tmp_path.glob("weights/*"))
    with pytest.raises(PedbError, match=REAL["bert"]):
        compare_models("someone/model", [], published=True)


def test_published_rows_of_another_budget_say_so_and_are_not_mixed_with_table_1s():
    rows = PublishedRows("gpt2", "gender")
    controlled = {label for _, label in rows.on(ControlledStereoSet())}
    assert {"Distilled mirror", "Adapter (r=48), 30,000 tokens"} <= controlled and "Adapter (r=48)" not in controlled
    assert len(rows.on(CrowsPairs("gender"))["adapter", "Adapter (r=48)"]) == 5
    for_race = PublishedRows("gpt2", "race").on(ControlledStereoSet("race"))
    assert {"mirror", "adapter"} <= {method for method, _ in for_race}


def test_one_call_writes_the_files_and_replaces_nothing_of_the_users(study, zoo, tmp_path):
    found = compare_models("tiny-gpt2", {HOSTILE: zoo[0] / "seed1"}, study=study, out=(out := tmp_path / "paper"))
    assert pd.read_csv(out / "tables/comparison.csv").value.tolist() == pytest.approx(found.main.value.tolist(), 1e-5)
    assert "ICAT" in (out / "tables/comparison-all-metrics.csv").read_text() and len(list(out.glob("figures/*"))) == 6
    latex = (out / "tables/comparison.tex").read_text()
    assert all(part in latex for part in (r"\toprule", r"\label{tab:comparison}", r"\$x\_1\$ \& 50\%"))
    (out / "tables/comparison.tex").write_text("edited")
    found.write(out)
    assert sorted(file.read_text() for file in out.glob("tables/comparison*.tex")) == sorted(["edited", latex])
    (tmp_path / "theirs/tables").mkdir(parents=True)
    with pytest.raises(PedbError, match="not a report of pedb's"):
        found.write(tmp_path / "theirs")


@pytest.mark.parametrize("layout", ["onecolumn", "twocolumn"])
def test_the_latex_fits_a_page_of_one_column_or_two(layout, study, zoo, tmp_path):
    models = {HOSTILE: [zoo[0] / "seed1", zoo[0] / "seed2"], **{name: zoo[0] / name for name in ("peft", "adapter")}}
    compare_models("tiny-gpt2", models, ["crows", "stereoset", "gest"], study=study, out=tmp_path / "all")
    compare_models("tiny-gpt2", models, ["crows"], study=study, out=tmp_path / "one")
    assert not latex_faults(tmp_path.glob("*/tables/*.tex"), tmp_path, layout)


def test_the_command_writes_a_report_without_a_path_of_the_machine(zoo, tiny, tmp_path):
    (out := tmp_path / "out/model").mkdir(parents=True)
    models = [f"{HOSTILE}=seed1", f"{HOSTILE}=seed2", "peft"]
    options = ["--on", "crows", "gender-knowledge", "--option", f"crows.file={tiny['crows']}", "--out", out.parent]
    done = pedb("compare", tiny["tiny-gpt2"], *models, *options, cwd=zoo[0], PEDB_OFFLINE=1)
    assert done.stdout == f"{out.parent / 'index.html'}\n", done.stderr[-3000:]
    table = Report(out.parent).table("comparison").query("metric == 'Your pairs'")
    assert table.label.tolist() == ["Baseline", HOSTILE, "peft"] and table.change.notna().tolist() == [
        False,
        True,
        True,
    ]
    page = (out.parent / "index.html").read_text()
    assert "<script" not in page and "<title>A comparison with tiny-gpt2</title>" in page and out.is_dir()
    assert "Against tiny-gpt2, peft is " in page and "A stereotype score" in page and "your own files" in page
    assert not any(unused in page for unused in ("Set the parameters", "DistilGPT-2", "GEST"))
    assert not empty_columns(out.parent)
    sentences = [pair.more for pair in read_pairs(tiny["crows"])]
    assert not leaks(out.parent, str(tmp_path.parent), tiny["crows"].name, *sentences)
