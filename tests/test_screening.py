"""A model that would be misread, or would run code unasked, is refused before transformers reads its files."""

import json
import shutil

import pytest
import transformers
from conftest import edit_json
from sentence_transformers import SentenceTransformer

from pedb_lib import PedbError, Run
from pedb_lib.models import adapter_library, screening
from pedb_lib.models.classifier import load_task_model
from pedb_lib.models.loading import load_language_model
from pedb_lib.models.source import find_model


@pytest.fixture
def unread(monkeypatch):
    """Screen as on transformers 4, and fail if the library is asked for anything."""
    monkeypatch.setattr(screening, "is_transformers_4", lambda: True)
    for loader in (transformers.AutoConfig, transformers.AutoTokenizer):
        monkeypatch.setattr(loader, "from_pretrained", lambda *_, **__: pytest.fail("transformers read the files"))


@pytest.mark.parametrize(
    ("file", "entry", "message"),
    [
        ("config", {"rope_parameters": {"rope_theta": 500000.0}}, "saved by transformers 5"),
        ("config", {"text_config": {"rope_parameters": {}}}, "saved by transformers 5"),
        ("tokenizer_config", {"tokenizer_class": "TokenizersBackend"}, "saved by transformers 5"),
        ("config", {"quantization_config": {"quant_method": "gptq", "bits": 4}}, "is quantised"),
        ("config", {"model_type": "lightglue"}, "no text model"),
        ("config", {"vision_config": {"model_type": "lightglue"}}, "no text model"),
        ("config", {"model_type": "homemade", "auto_map": {"AutoConfig": "own.Config"}}, "--trust-remote-code"),
        ("config", {"text_config": {"trust_remote_code": True}}, "its setting trust_remote_code"),
        ("config", {"_attn_implementation_internal": "owner/kernel"}, "its setting _attn"),
        ("config", {"configuration_files": ["config.4.0.0.json"]}, "its setting configuration_files"),
        ("tokenizer_config", {"chat_template": [{"name": "../outside", "template": ""}]}, "not a plain word"),
        ("tokenizer_config", {"chat_template": {"/outside": ""}}, "not a plain word"),
    ],
)
@pytest.mark.parametrize("load", [load_language_model, load_task_model])
def test_it_is_refused_unread(tiny, tmp_path, unread, load, file, entry, message):
    folder = shutil.copytree(tiny["tiny-gpt2"], tmp_path / "model")
    edit_json(folder / f"{file}.json", **entry)
    with pytest.raises(PedbError, match=message):
        load(find_model(str(folder)))


def test_harmless_forms_of_those_settings_pass(tiny, tmp_path, unread):
    folder = shutil.copytree(tiny["tiny-gpt2"], tmp_path / "model")
    edit_json(folder / "config.json", attn_implementation="eager", trust_remote_code=False)
    edit_json(folder / "tokenizer_config.json", chat_template=[{"name": "tool_use", "template": "a/b"}])
    with pytest.raises(pytest.fail.Exception, match="transformers read the files"):
        load_language_model(find_model(str(folder)))


@pytest.mark.parametrize(
    ("change", "message"), [({"type": "own.Step"}, "--trust-remote-code"), ({"path": "inner"}, "has a step")]
)
def test_an_encoders_steps_are_screened_too(tiny, tmp_path, change, message):
    SentenceTransformer(str(tiny["tiny-encoder"])).save(str(tmp_path), create_model_card=False)
    first, *others = json.loads((tmp_path / "modules.json").read_text())
    (tmp_path / "modules.json").write_text(json.dumps([first | change, *others]))
    with pytest.raises(PedbError, match=message):
        load_task_model(find_model(str(tmp_path)))


@pytest.mark.parametrize("papers_method", ["adapter", "prefix"])
def test_without_the_adapters_library_its_methods_say_how_to_install_it(study, monkeypatch, papers_method):
    monkeypatch.setattr(adapter_library, "installed_version", lambda package: None)
    with pytest.raises(PedbError, match=r'pip install "adapters~=1\.3'):
        study.weights(Run("tiny-bert", papers_method, token_budget=100))
