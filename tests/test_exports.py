"""An export is its base model with other weights, has a valid card, and is one model in transformers 4 and 5."""

import json
import os
import shutil
import subprocess

import numpy as np
import pytest
import torch
import transformers
from conftest import ROOT, edit_json, loaded_as_its_card_says
from huggingface_hub import ModelCard
from safetensors.torch import load_file, save_file
from test_families import SMALL, assert_same, build, stock

from pedb_lib import Run, load_debiased
from pedb_lib.audit import export_model
from pedb_lib.models.loading import load_language_model
from pedb_lib.models.source import find_model
from pedb_lib.tool.card import limits_of

OTHER_PYTHON = os.environ.get("PEDB_OTHER_PYTHON")  # of an environment that has the other version of transformers


@pytest.mark.parametrize("saved_by", [4, 5])
def test_an_untied_berts_bias_is_read_and_exported_whichever_version_saved_it(tiny, study, tmp_path, saved_by):
    base = shutil.copytree(tiny["tiny-bert"], tmp_path / "base")
    tensors = load_file(base / "model.safetensors")
    tensors["cls.predictions.decoder.weight"] = tensors["bert.embeddings.word_embeddings.weight"].clone()
    if saved_by == 5:  # it trains the inner bias, and the outer one stays as it began
        tensors["cls.predictions.decoder.bias"] = tensors["cls.predictions.bias"]
        tensors["cls.predictions.bias"] = torch.zeros_like(tensors["cls.predictions.bias"])
    save_file(tensors, base / "model.safetensors", {"format": "pt"})
    edit_json(base / "config.json", tie_word_embeddings=False)
    tied = transformers.AutoModelForMaskedLM.from_pretrained(tiny["tiny-bert"])
    assert_same(load_language_model(find_model(str(base))), tied)

    export_model(study, Run(str(base), "full", learning_rate=1e-3, **SMALL), tmp_path / "out", [])
    exported = load_file(tmp_path / "out/model.safetensors")
    assert exported["cls.predictions.decoder.bias"].equal(exported["cls.predictions.bias"])
    assert exported["cls.predictions.bias"].std() > 0.05


@pytest.mark.parametrize("method", ["full", "distilled-mirror", "lora"])
def test_a_chat_model_keeps_its_type_its_settings_and_its_licence(tiny, study, tmp_path, monkeypatch, method):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny["tiny-gpt2"])
    tokenizer.chat_template = "{% for each in messages %}{{ each.content }}{% endfor %}"
    base, out = tmp_path / "base", tmp_path / "out"
    stock(build(base, "Llama", tiny, tokenizer), "Llama").to(torch.bfloat16).save_pretrained(base)
    edit_json(base / "generation_config.json", temperature=0.6)  # without do_sample, transformers will not save it
    (base / "README.md").write_text("---\nlicense: other\nlicense_name: made-up\nlanguage: [en]\n---\nA model.")
    for name in ("LICENSE", "NOTICE.txt", "patients.txt"):
        (base / name).write_text(name)

    run = Run(str(base), method, learning_rate=1e-3, words="extended", **SMALL)
    export_model(study, run, out, [], merge=True)
    assert {value.dtype for value in load_file(out / "model.safetensors").values()} == {torch.bfloat16}
    for name in ("generation_config.json", "tokenizer.json", "chat_template.jinja", "LICENSE", "NOTICE.txt"):
        assert (out / name).read_bytes() == (base / name).read_bytes()
    assert not (out / "patients.txt").exists()
    card = ModelCard.load(out / "README.md")
    inherited = {"license": "other", "license_name": "made-up", "language": ["en"]}
    assert card.data.to_dict() == inherited | {"library_name": "transformers", "pipeline_tag": "text-generation"}
    if method == "lora":
        assert "Merging has rounded the change" in card.text
    else:  # it was scored with its weights rounded
        assert_same(load_debiased(run.model, study.weights(run)), loaded_as_its_card_says(out, monkeypatch))


@pytest.mark.parametrize("has_pooler", [True, False])
def test_bert_keeps_its_pooler_and_gains_none(tiny, study, tmp_path, has_pooler):
    base = shutil.copytree(tiny["tiny-bert"], tmp_path / "base")
    if has_pooler:
        transformers.BertForPreTraining.from_pretrained(tiny["tiny-bert"]).save_pretrained(base)
    export_model(study, Run(str(base), "full", **SMALL), tmp_path / "out", [])
    before, after = (load_file(tmp_path / folder / "model.safetensors") for folder in ("base", "out"))
    pooler = [name for name in after if "pooler" in name]
    assert len(pooler) == 2 * has_pooler and all(after[name].equal(before[name]) for name in pooler)
    assert json.loads((tmp_path / "out/config.json").read_text())["architectures"] == ["BertForMaskedLM"]


@pytest.mark.skipif(not OTHER_PYTHON, reason="`make test-5` runs it, with both versions of transformers")
def test_an_export_by_either_version_gives_the_same_outputs_in_both(tiny, tmp_path):
    import two_versions

    def in_the_other_version(*steps):
        command = [OTHER_PYTHON, ROOT / "tests/two_versions.py", tiny["tiny-bert"].parent, tmp_path, *steps]
        subprocess.run(command, check=True)

    in_the_other_version("build", "export")
    two_versions.export(tiny["tiny-bert"].parent, tmp_path)
    two_versions.read(tiny["tiny-bert"].parent, tmp_path)
    in_the_other_version("read")
    by_4, by_5 = (np.load(tmp_path / f"read-by-{version}.npz") for version in (4, 5))
    assert len(by_4) == 2 * len(two_versions.RUNS)
    for name in by_4:
        np.testing.assert_allclose(by_4[name], by_5[name], atol=1e-4, err_msg=name)


@pytest.mark.parametrize("bias", ["gender", "religion", "your"])
def test_a_card_warns_of_both_harms_of_our_method_whatever_the_bias_is_called(bias):
    limits = " ".join(limits_of(Run("a", "distilled-mirror", bias=bias, words="list.csv")))
    assert "a person's gender" in limits and "true facts" in limits
