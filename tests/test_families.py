"""Today's model families, as tiny random models, against transformers' own forward pass; and their exports."""

import json
import re
import shutil
import stat

import numpy as np
import pytest
import torch
import transformers
from conftest import loaded_as_its_card_says, snippet_of
from miniature.models import as_if_trained
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file
from tokenizers import Tokenizer, decoders, models, normalizers, processors, trainers

from pedb_lib import Lama, PedbError, Run, Stsb, load_debiased
from pedb_lib.audit import export_model
from pedb_lib.benchmarks.winobias import ending, read_problems
from pedb_lib.cda import WordList
from pedb_lib.data import corpus
from pedb_lib.models.encoder import load_encoder
from pedb_lib.models.loading import load_language_model
from pedb_lib.models.query import Query, Row
from pedb_lib.models.source import find_model
from pedb_lib.study.loading import context_of
from pedb_lib.training.registry import load_for_tuning
from pedb_lib.training.swap_map import SwapMap
from pedb_lib.training.weights import FITTED, load_trained, read_description

SHAPE = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "initializer_range": 0.2,
    "pad_token_id": 0,
}
HEADS = {"num_key_value_heads": 2, "head_dim": 8, "intermediate_size": 32}
EXPERTS = {"num_experts": 4, "num_local_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 16}
FAMILIES = {
    **dict.fromkeys(["Llama", "Qwen2", "Qwen3", "Gemma", "Olmo", "SmolLM3"], HEADS),
    "Mistral": HEADS | {"sliding_window": 4},
    "Gemma2": HEADS | {"sliding_window": 4, "attn_logit_softcapping": 0.2, "query_pre_attn_scalar": 1},
    "Gemma3": HEADS | {"sliding_window": 4},
    **dict.fromkeys(["Phi", "Phi3", "GPTNeoX"], {"intermediate_size": 32}),  # noqa: RUF024
    "OPT": {"ffn_dim": 32, "word_embed_proj_dim": 16, "init_std": 0.2},
    **dict.fromkeys(["Mixtral", "Qwen3Moe"], HEADS | EXPERTS),
    **dict.fromkeys(["Bloom", "Falcon", "Mamba"], {}),  # noqa: RUF024
    **dict.fromkeys(["ModernBert", "Deberta", "DebertaV2", "MPNet"], {"intermediate_size": 32}),  # noqa: RUF024
}
MASKED = ("ModernBert", "Deberta", "DebertaV2", "MPNet")
REFUSED = {(family, "prefix") for family in ("Qwen2", "Gemma2", "Phi", "ModernBert", "Bloom")}
REFUSED |= {("Bloom", "adapter"), ("Mamba", "lora")}
SMALL = {"token_budget": 150, "batch_size": 4, "length": 4, "reduction_factor": 4}


def build(folder, family, tiny, tokenizer=None, **changes):
    is_masked = family in MASKED
    kind = getattr(transformers, family + ("ForMaskedLM" if is_masked else "ForCausalLM"))
    tokenizer = tokenizer or transformers.AutoTokenizer.from_pretrained(tiny["tiny-bert" if is_masked else "tiny-gpt2"])
    torch.manual_seed(0)
    config = kind.config_class(vocab_size=len(tokenizer), **SHAPE | FAMILIES[family] | changes)
    as_if_trained(kind(config)).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def stock(folder, family):
    loader = transformers.AutoModelForMaskedLM if family in MASKED else transformers.AutoModelForCausalLM
    return loader.from_pretrained(folder, attn_implementation="eager").eval()


def assert_same(ours, theirs):
    """Rows of unequal length, with a common beginning, in one call: so that packing and sharing are compared too."""
    rows = [ours.encode(text) for text in ("The king sang by the mill and the nurse waited.", "The king waited.", "No")]
    read = ours.log_probs([Query(Row(tuple(row)), tuple(range(len(row))), tuple(row)) for row in rows])
    with torch.no_grad():
        expected = [
            theirs(input_ids=torch.tensor([row])).logits[0].log_softmax(-1)[range(len(row)), row] for row in rows
        ]
    np.testing.assert_allclose(np.concatenate(read), torch.cat(expected), atol=2e-4)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_family_is_scored_and_tuned_and_its_exports_are_the_tuned_model(family, tiny, study, tmp_path, monkeypatch):
    base = build(tmp_path / "base", family, tiny)
    original = load_language_model(find_model(base))
    assert_same(original, stock(base, family))
    runs = [
        Run(base, "lora", learning_rate=2e-2, **SMALL),
        Run(base, "full", learning_rate=1e-3, **SMALL),
        Run(base, "distilled-mirror", words="extended", token_budget=300, epochs=1, batch_size=6),
    ]
    for run in runs:
        if (family, run.method) in REFUSED:
            with pytest.raises(PedbError, match="Choose full"):
                study.weights(run)
            continue
        tuned = load_debiased(base, study.weights(run))
        assert not torch.allclose(tuned.probe(), original.probe(), atol=1e-3)
        export_model(study, run, tmp_path / run.method, [])
        assert "use_cache" not in snippet_of(tmp_path / run.method)
        assert_same(tuned, loaded_as_its_card_says(tmp_path / run.method, monkeypatch))

    # The mirror is scored after it is merged, so the merging is checked against the edits as they were trained.
    context = context_of(run, study.sources)
    context.saved = read_description(study.weights(run))
    context.fitted.update(load_file(study.weights(run) / FITTED))
    unmerged = run.method_plugin.attach(context)
    load_trained(unmerged, study.weights(run))
    assert_same(unmerged, stock(tmp_path / run.method, family))
    before, after = tmp_path / "base", tmp_path / run.method
    assert load_file(after / "model.safetensors").keys() == load_file(before / "model.safetensors").keys()
    ties = [json.loads((folder / "config.json").read_text()).get("tie_word_embeddings") for folder in (before, after)]
    assert ties[0] == ties[1]


@pytest.mark.parametrize("name", ["tiny-bert", "tiny-gpt2"])
def test_the_papers_models_are_packed(model):
    rows = [Row((5, 6, 7, 8)), Row((5, 6)), Row((9, 10))]
    shapes = []
    model.states(rows, [(0, 0)])
    model.body.register_forward_hook(lambda _, __, output: shapes.append(output.last_hidden_state.shape[:2].numel()))
    model.states(rows, [(0, 0)])
    assert shapes[0] <= 8  # padded, they would take 12 cells


def test_a_model_that_mixes_neighbours_is_not_packed_behind_a_prompt(tiny, tmp_path):
    """MobileBERT's embedding of a token includes the next one's."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny["tiny-bert"])
    sizes = {"embedding_size": 16, "intra_bottleneck_size": 16, "intermediate_size": 32, "num_feedforward_networks": 1}
    config = transformers.MobileBertConfig(vocab_size=len(tokenizer), **SHAPE, **sizes)
    torch.manual_seed(0)
    transformers.MobileBertForMaskedLM(config).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    model = load_for_tuning(find_model(str(tmp_path)), "prompt", 16)
    rows = [Row(tuple(range(5, 45))), Row((5, 6)), Row((7, 8, 9))]
    together = model.states(rows, [(1, 1), (2, 2)])
    alone = torch.cat([model.states([row], [(0, len(row.tokens) - 1)]) for row in rows[1:]])
    torch.testing.assert_close(together, alone, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("family", ["Llama", "Mistral", "Qwen2", "Gemma2", "Phi", "ModernBert", "Bloom"])
@pytest.mark.parametrize("method", ["adapter", "prefix", "prompt"])
def test_the_papers_methods_export_truly_or_are_refused_in_one_message(
    family, method, tiny, study, tmp_path, monkeypatch
):
    run = Run(base := build(tmp_path / "base", family, tiny), method, learning_rate=2e-2, **SMALL)
    if (family, method) in REFUSED:
        with pytest.raises(PedbError, match=r"Choose|takes no position ids"):
            study.weights(run)
        return
    export_model(study, run, tmp_path / "out", [])
    tuned, exported = load_debiased(base, study.weights(run)), loaded_as_its_card_says(tmp_path / "out", monkeypatch)
    if method == "adapter":
        assert_same(tuned, exported)
    if family not in MASKED:
        text, tokens = tuned.generate("The king", 6), torch.tensor([tuned.encode("The king")])
        if method == "adapter":
            theirs = exported.generate(tokens, max_new_tokens=6, do_sample=False, eos_token_id=0)[0]
        assert len(text) > 12 and text == (
            tuned.tokenizer.decode(theirs) if method == "adapter" else exported.generate("The king", 6)
        )


def test_an_export_that_is_not_the_scored_model_is_not_handed_over(study, tmp_path, monkeypatch):
    monkeypatch.setattr("pedb_lib.tool.snippet._PEFT", "")
    with pytest.raises(PedbError, match="is not the model that was scored"):
        export_model(study, Run("tiny-gpt2", "lora", learning_rate=2e-2, **SMALL), tmp_path / "out/model", [])
    assert not list((tmp_path / "out").iterdir())


@pytest.mark.adapters
def test_merged_lora_works_in_a_pipeline_and_no_export_names_a_path_or_hides_its_weights(study, tiny, tmp_path):
    runs = {
        method: Run(str(tiny["tiny-gpt2"]), method, learning_rate=2e-2, **SMALL)
        for method in ("lora", "adapter", "prompt")
    }
    export_model(study, runs["lora"], tmp_path / "out/merged", [], merge=True)
    generated = transformers.pipeline("text-generation", str(tmp_path / "out/merged"))(
        "The king", max_new_tokens=5, do_sample=False
    )
    assert generated[0]["generated_text"] == load_debiased(runs["lora"].model, study.weights(runs["lora"])).generate(
        "The king", 5
    )
    for method, run in runs.items():
        export_model(study, run, tmp_path / "out" / method, [])
    (tmp_path / "usual").touch()
    for file in (tmp_path / "out").glob("*/*"):
        assert (
            tiny["tiny-gpt2"].parent.name.encode() not in file.read_bytes()
            and str(tmp_path).encode() not in file.read_bytes()
        )
        assert stat.S_IMODE(file.stat().st_mode) == stat.S_IMODE((tmp_path / "usual").stat().st_mode)
    with pytest.raises(PedbError, match="cannot be merged"):
        export_model(study, runs["adapter"], tmp_path / "no", [], merge=True)


@pytest.mark.parametrize("how", ["alone", "beside its base", "as --adapter"])
def test_someone_elses_peft_folder_is_applied(tiny, tmp_path, how):
    base, folder = build(tmp_path / "base", "Llama", tiny), tmp_path / "theirs"
    theirs = get_peft_model(
        stock(base, "Llama"), LoraConfig(target_modules=["up_proj"], init_lora_weights=False)
    ).eval()
    theirs.save_pretrained(folder)
    if how == "beside its base":
        shutil.copytree(base, folder, dirs_exist_ok=True), shutil.rmtree(base)
    assert_same(
        load_debiased(base, folder) if how == "as --adapter" else load_language_model(find_model(str(folder))), theirs
    )


@pytest.mark.parametrize("method", ["lora", "prompt"])
@pytest.mark.parametrize("edit", ["one embedding row", "the vocabulary"])
def test_weights_refuse_a_base_that_was_edited(study, tiny, tmp_path, method, edit):
    export_model(study, Run("tiny-bert", method, learning_rate=2e-2, **SMALL), tmp_path / "out", [])
    other = shutil.copytree(tiny["tiny-bert"], tmp_path / "other")
    if edit == "the vocabulary":
        (other / "tokenizer.json").write_text((other / "tokenizer.json").read_text().replace('"king"', '"kong"'))
    else:
        network = transformers.BertForMaskedLM.from_pretrained(other)
        network.get_input_embeddings().weight.data[77, 5] += 1
        network.save_pretrained(other)
    with pytest.raises(PedbError, match="is another model"):
        load_debiased(str(other), tmp_path / "out")


def test_a_token_with_no_embedding_matters_only_if_a_text_has_it(tiny, tmp_path, study):
    base = shutil.copytree(tiny["tiny-bert"], tmp_path / "base")
    tokenizer = transformers.AutoTokenizer.from_pretrained(base)
    tokenizer.add_tokens([f"zork{number}" for number in range(500)]), tokenizer.save_pretrained(base)
    study.weights(Run(str(base), "prompt", token_budget=2000))
    with pytest.raises(PedbError, match="'zork1', and the model no embedding"):
        (model := load_language_model(find_model(str(base)))).predict(model.encode("zork1"))


def test_bfloat16_works_or_is_refused_in_one_message(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr("pedb_lib.models.hardware.has_bfloat16", lambda device: True)
    with pytest.raises(PedbError, match="does not run in bfloat16"):
        load_language_model(find_model(build(tmp_path, "Deberta", tiny))).in_precision("bfloat16")


def test_a_tokenizer_that_adds_a_space_has_its_words_cut_in_context(tiny, tmp_path):
    """Llama 2's kind, in which " he" alone is a bare space and then the word."""
    learner = Tokenizer(models.BPE(unk_token="<unk>"))
    learner.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    words = re.findall(
        r"\w+|\S", " ".join([*corpus.lines(tiny["wikipedia-excerpt"]), 'he she "He" refers to met because'])
    )
    learner.train_from_iterator(words * 2, trainers.BpeTrainer(special_tokens=["<unk>", "<s>"], show_progress=False))
    learner.post_processor, learner.decoder = (
        processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)]),
        decoders.Metaspace(),
    )
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=learner, bos_token="<s>", unk_token="<unk>")
    assert tokenizer.tokenize(" he") == ["▁", "▁he"]
    model = load_language_model(find_model(build(tmp_path, "Llama", tiny, tokenizer)))
    assert set(tokenizer.convert_ids_to_tokens(list(SwapMap(model, WordList([("he", "she")])).cells))) == {
        "▁he",
        "▁she",
    }
    problem = read_problems(tiny["winobias"], 1, "test")[0]
    assert tokenizer.decode(ending(model, problem, problem.answer)[0].targets) == problem.answer
    assert len(Lama("t-rex").score(model, tiny["lama-t-rex"])) == 17


def test_a_chat_model_reads_a_sentence_after_a_document_boundary(tiny, tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny["tiny-gpt2"])
    tokenizer.add_special_tokens({"bos_token": "<|im_start|>", "eos_token": "<|im_end|>"})
    model = load_language_model(find_model(build(tmp_path, "Llama", tiny, tokenizer)))
    assert tokenizer.decode(model.start) == "<|endoftext|>"


@pytest.mark.parametrize(("family", "changes"), [("Llama", {"max_position_embeddings": 131072}), ("Bloom", {})])
def test_perplexity_takes_a_sensible_window_and_says_what_it_covers(tiny, tmp_path, cli, family, changes):
    (text := tmp_path / "text.raw").write_text(tiny["wikitext2"].read_text() * 3)
    result = cli(
        "score", "wikitext", "--model", build(tmp_path / "m", family, tiny, **changes), "--data", text, "--json"
    )
    total = len(transformers.AutoTokenizer.from_pretrained(tmp_path / "m").encode(text.read_text()))
    assert result["settings"]["length"] == 992 and result["coverage"] == pytest.approx(
        992 * result["n"] / total, abs=0.02
    )


def test_an_encoder_of_any_family_is_anchored_and_trains_with_its_prompt(tiny, tmp_path, study):
    from sentence_transformers import SentenceTransformer

    plain = build(tmp_path / "plain", "MPNet", tiny)
    SentenceTransformer(plain, prompts={"query": "the mill : "}, default_prompt_name="query").save(
        str(tmp_path / "encoder")
    )
    encoder = load_encoder(find_model(str(tmp_path / "encoder")))
    trained_on, _ = encoder.embed_pairs([("the king sang", "the queen sang")])
    np.testing.assert_allclose(
        torch.nn.functional.normalize(trained_on.detach()), encoder.embed(["the king sang"]), atol=1e-5
    )
    assert not np.allclose(
        encoder.embed(["the king sang"]), load_encoder(find_model(plain)).embed(["the king sang"]), atol=1e-2
    )
    runs = [Run(str(tmp_path / "encoder"), method, epochs=3) for method in ("original", "anchored")]
    before, after = study.score(runs, on=[Stsb()])
    assert not np.allclose(before.rows.cosine, after.rows.cosine)
