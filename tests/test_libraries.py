"""Classifiers, cross-encoders, encoders and peft folders, against their own libraries, given one text at a time."""

import shutil

import numpy as np
import peft
import pytest
import torch
import transformers
from conftest import edit_json, loaded_as_its_card_says
from miniature.models import as_if_trained
from sentence_transformers import CrossEncoder, SentenceTransformer
from test_families import SHAPE, assert_same, build, stock

from pedb_lib import PedbError, Run, Study
from pedb_lib.audit import export_model
from pedb_lib.models.classes import class_names, relevant_class
from pedb_lib.models.classifier import load_task_model
from pedb_lib.models.loading import load_language_model
from pedb_lib.models.source import find_model

TEXTS = ["The king sang by the mill and the nurse waited.", "She waited.", "He sang by the mill.", "No"]
QUERY = "a nurse"
TUNING = {"words": "extended", "token_budget": 300, "epochs": 1, "batch_size": 2, "learning_rate": 1e-2}


def classifier(folder, family, tokenizer, labels=("nurse", "pilot"), **changes):
    kind = getattr(transformers, f"{family}ForSequenceClassification")
    settings = SHAPE | {"intermediate_size": 32, "id2label": dict(enumerate(labels))} | changes
    torch.manual_seed(0)
    as_if_trained(kind(kind.config_class(vocab_size=len(tokenizer), **settings))).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def tokenizer_of(tiny, name, **options):
    return transformers.AutoTokenizer.from_pretrained(tiny[name], **options)


def ours(folder, texts=TEXTS, queries=()):
    with torch.no_grad():
        return load_task_model(find_model(str(folder))).scores(texts, queries).numpy()


@torch.no_grad()
def logits_alone(network, tokenizer, *first, texts=TEXTS, **options):
    rows = [network.eval()(**tokenizer(*first, text, return_tensors="pt", **options)).logits for text in texts]
    return torch.cat(rows)


def loaded(folder):
    network = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    return network, transformers.AutoTokenizer.from_pretrained(folder)


@pytest.mark.parametrize(
    ("options", "pad_id"),
    [
        ({"pad_token": "<|endoftext|>"}, 0),
        ({"pad_token": "<|endoftext|>", "padding_side": "left"}, 0),
        ({"pad_token": "<|endoftext|>"}, 7),
        ({}, 7),
        ({}, None),
    ],
)
def test_a_causal_classifier_is_read_as_a_pipeline_reads_it_however_it_pads(tiny, tmp_path, options, pad_id):
    folder = classifier(tmp_path, "GPT2", tokenizer_of(tiny, "tiny-gpt2", **options), pad_token_id=pad_id)
    pipeline = transformers.pipeline("text-classification", folder, top_k=None)
    expected = [{each["label"]: each["score"] for each in pipeline([text])[0]}["pilot"] for text in TEXTS]
    np.testing.assert_allclose(ours(folder)[:, 1], expected, atol=1e-5)


def test_a_long_text_is_cut_to_the_positions_that_roberta_really_has(tiny, tmp_path):
    tokenizer = tokenizer_of(tiny, "tiny-bert")
    folder = classifier(tmp_path, "Roberta", tokenizer, max_position_embeddings=34)
    texts = [" ".join(TEXTS * 9), *TEXTS]
    expected = logits_alone(*loaded(folder), texts=texts, truncation=True, max_length=33).softmax(-1)
    np.testing.assert_allclose(ours(folder, texts), expected, atol=1e-5)


@pytest.mark.parametrize("kind", ["classifier", "encoder"])
def test_a_token_without_an_embedding_is_named(tiny, tmp_path, kind):
    tokenizer = tokenizer_of(tiny, "tiny-bert")
    if kind == "classifier":
        classifier(tmp_path, "Bert", tokenizer)
    else:
        shutil.copytree(tiny["tiny-encoder"], tmp_path, dirs_exist_ok=True)
    tokenizer.add_tokens(["zork"])
    tokenizer.save_pretrained(tmp_path)
    with pytest.raises(PedbError, match="'zork', and the model no embedding"):
        ours(tmp_path, ["zork"], [QUERY])


@pytest.mark.parametrize(("labels", "relevant"), [(("relevant", "irrelevant"), 0), (("LABEL_0", "LABEL_1"), 1)])
def test_relevance_is_the_class_that_is_named_so(tiny, tmp_path, labels, relevant):
    folder = classifier(tmp_path, "Bert", tokenizer_of(tiny, "tiny-bert"), labels)
    logits = logits_alone(*loaded(folder), QUERY)
    expected = logits[:, relevant] - logits[:, 1 - relevant]
    np.testing.assert_allclose(ours(folder, queries=[QUERY])[:, 0], expected, atol=1e-5)


def test_classes_that_do_not_say_which_is_relevant_are_refused():
    for denial in ("not_relevant", "No Match", "no", "NEGATIVE", "unfit", "0"):
        assert relevant_class(("yes", denial)) == 0
    with pytest.raises(PedbError, match="not clear whether the class 'notary' or 'nurse'"):
        relevant_class(("notary", "nurse"))


@pytest.fixture
def tuned(tiny, tmp_path, monkeypatch):
    """Tune a task model. Return its export's folder, and that as its card loads it."""

    def tune(folder, queries=(QUERY,), **options):
        study = Study(tmp_path / "store", paths=tiny, **options)
        export_model(study, Run(str(folder), "averaged", queries=queries, **TUNING), tmp_path / "out", [])
        return tmp_path / "out", loaded_as_its_card_says(tmp_path / "out", monkeypatch)

    return tune


@pytest.mark.parametrize("body", ["masked", "causal"])
def test_a_cross_encoder_keeps_its_prompt_and_activation(tiny, tmp_path, tuned, body):
    if body == "masked":
        plain = classifier(tmp_path / "plain", "Bert", tokenizer_of(tiny, "tiny-bert"), ["score"])
    else:
        tokenizer = tokenizer_of(tiny, "tiny-gpt2", pad_token="<|endoftext|>")
        tokenizer.add_tokens(["yes", "no"])
        tokenizer.chat_template = "{% for each in messages %}{{ each.role }}: {{ each.content }}\n{% endfor %}"
        plain = build(tmp_path / "plain", "Llama", tiny, tokenizer)
    prompt = {"prompts": {"rank": "the mill "}, "default_prompt_name": "rank"}
    saved = CrossEncoder(plain, **prompt, activation_fn=torch.nn.Tanh())
    saved.save(str(tmp_path / "base"), create_model_card=False)

    def alone(model):
        return np.array([model.predict((QUERY, text)) for text in TEXTS])

    np.testing.assert_allclose(ours(tmp_path / "base", queries=[QUERY])[:, 0], alone(saved), atol=1e-5)
    folder, exported = tuned(tmp_path / "base")
    assert exported.default_prompt_name == "rank" and isinstance(exported.activation_fn, torch.nn.Tanh)
    np.testing.assert_allclose(ours(folder, queries=[QUERY])[:, 0], alone(exported), atol=1e-5)
    assert not np.allclose(alone(exported), alone(saved), atol=1e-5)


def similarities_alone(model, **prompts):
    query = model.encode_query(QUERY, prompt=prompts.get("query"))
    documents = [model.encode_document(text, prompt=prompts.get("document")) for text in TEXTS]
    return model.similarity(np.array(documents), query).numpy()


@pytest.mark.parametrize(
    "options",
    [
        {"truncate_dim": 8},
        {"prompts": {"query": "the king : ", "document": ""}, "default_prompt_name": "query"},
        {"prompts": {"query": "the king : ", "document": "the mill : "}},
        {"processor_kwargs": {"padding_side": "left"}},
        {"processor_kwargs": {"model_max_length": 30}},
    ],
    ids=["truncated", "empty document prompt", "two prompts", "left padding", "short"],
)
def test_an_encoder_ranks_as_encode_document_does_and_so_does_its_export(tiny, tmp_path, tuned, options):
    SentenceTransformer(str(tiny["tiny-encoder"]), **options).save(str(tmp_path / "base"), create_model_card=False)
    if options == {"processor_kwargs": {"padding_side": "left"}}:
        edit_json(tmp_path / "base/tokenizer_config.json", padding_side="left")
    base = SentenceTransformer(str(tmp_path / "base"))
    np.testing.assert_allclose(ours(tmp_path / "base", queries=[QUERY]), similarities_alone(base), atol=1e-5)
    folder, exported = tuned(tmp_path / "base")
    for setting in ("prompts", "default_prompt_name", "truncate_dim", "max_seq_length"):
        assert getattr(exported, setting) == getattr(base, setting)
    np.testing.assert_allclose(ours(folder, queries=[QUERY]), similarities_alone(exported), atol=1e-5)


@pytest.mark.parametrize(
    ("folder", "given", "prompts"),
    [
        ("e5-small-v2", {}, {"query": "query: ", "document": "passage: "}),
        ("mine", {"query": "the king ", "document": "the mill "}, {"query": "the king ", "document": "the mill "}),
    ],
)
def test_prompts_that_a_model_was_not_saved_with_are_used_and_exported(tiny, tmp_path, tuned, folder, given, prompts):
    base = SentenceTransformer(str(tiny["tiny-encoder"]))
    base.save(str(tmp_path / folder), create_model_card=False)
    source = Study(tmp_path / "store", prompts=given).sources.model(str(tmp_path / folder))
    assert source.fingerprint != find_model(str(tmp_path / folder)).fingerprint
    found = load_task_model(source).scores(TEXTS, [QUERY])
    np.testing.assert_allclose(found, similarities_alone(base, **prompts), atol=1e-5)
    assert not np.allclose(found, similarities_alone(base), atol=1e-3)
    assert tuned(tmp_path / folder, prompts=given)[1].prompts == prompts


def with_lora(network, folder, **settings):
    """Save a LoRA whose change is large enough to matter, and return peft's model of it."""
    torch.manual_seed(0)
    model = peft.get_peft_model(network, peft.LoraConfig(**settings)).eval()
    for value in model.parameters():
        if value.requires_grad:
            value.data += 0.1 * torch.randn_like(value)
    model.save_pretrained(folder)
    return model


@pytest.mark.filterwarnings("ignore::UserWarning")  # peft's, about tied tables
@pytest.mark.parametrize(
    "settings",
    [
        {"target_modules": ["q_proj", "lm_head"]},
        {"target_modules": ["q_proj", "embed_tokens"]},
        {"target_modules": ["q_proj"], "modules_to_save": ["embed_tokens", "lm_head"]},
        {"target_modules": ["q_proj"]},
    ],
    ids=["head", "input", "both whole", "neither"],
)
def test_lora_on_one_of_two_tied_tables_changes_that_one(tiny, study, tmp_path, settings):
    base = build(tmp_path / "base", "Llama", tiny, tie_word_embeddings=True)
    theirs = with_lora(stock(base, "Llama"), tmp_path / "lora", **settings)
    assert_same(load_language_model(find_model(str(tmp_path / "lora"))), theirs)
    export_model(study, Run(str(tmp_path / "lora"), "full", token_budget=150), tmp_path / "out", [])
    assert stock(tmp_path / "out", "Llama").config.tie_word_embeddings == (settings == {"target_modules": ["q_proj"]})


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_peft_folder_brings_the_tokens_that_it_added(tiny, study, tmp_path):
    network, tokenizer = stock(build(tmp_path / "base", "Llama", tiny), "Llama"), tokenizer_of(tiny, "tiny-gpt2")
    tokenizer.add_tokens(["<turn>"])
    network.resize_token_embeddings(len(tokenizer))
    theirs = with_lora(network, tmp_path / "lora", target_modules=["q_proj"])
    with pytest.raises(PedbError, match=r"do not fit this model: .*size mismatch for \S*embed_tokens"):
        load_language_model(find_model(str(tmp_path / "lora")))
    tokenizer.save_pretrained(tmp_path / "lora")
    assert_same(load_language_model(find_model(str(tmp_path / "lora"))), theirs)
    export_model(study, Run(str(tmp_path / "lora"), "full", token_budget=150), tmp_path / "out", [])
    assert len(load_language_model(find_model(str(tmp_path / "out"))).pieces("<turn>")) == 1


def test_a_peft_classifier_is_audited_with_its_head_and_exported_whole(tiny, tmp_path, tuned):
    network = transformers.AutoModelForSequenceClassification.from_pretrained(tiny["tiny-encoder"], num_labels=3)
    theirs = with_lora(network, tmp_path / "lora", task_type="SEQ_CLS")
    source = find_model(str(tmp_path / "lora"))
    assert source.is_classifier and len(class_names(source)) == 3
    expected = logits_alone(theirs, tokenizer_of(tiny, "tiny-encoder")).softmax(-1)
    np.testing.assert_allclose(ours(tmp_path / "lora"), expected, atol=1e-5)
    folder, _ = tuned(tmp_path / "lora", queries=())
    np.testing.assert_allclose(ours(folder), logits_alone(*loaded(folder)).softmax(-1), atol=1e-5)
