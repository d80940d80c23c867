"""Models whose tokenizers differ from BERT's and GPT-2's, and models that must be refused."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from tokenizers import processors

from pedb_lib import CrowsPairs, PedbError, Run, Study, WikiText
from pedb_lib.benchmarks.sentences import mean_log_probs
from pedb_lib.benchmarks.stereoset import Example, _piece_queries
from pedb_lib.benchmarks.wikitext import cut_windows
from pedb_lib.methods.self_debias import TEMPLATE, self_debiased
from pedb_lib.models.loading import load_language_model
from pedb_lib.models.source import find_model

SHAPE = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 4, "intermediate_size": 32}


def build(folder, architecture, tokenizer):
    kind = getattr(transformers, architecture)
    torch.manual_seed(0)
    kind(kind.config_class(vocab_size=len(tokenizer), initializer_range=0.2, **SHAPE)).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return load_language_model(find_model(str(folder)))


@pytest.fixture
def byte_level(tiny):
    return transformers.AutoTokenizer.from_pretrained(tiny["tiny-gpt2"]).backend_tokenizer


@pytest.fixture
def roberta(tiny, tmp_path):
    files = [str(tiny["tiny-gpt2"].with_name(name)) for name in ("vocab.json", "merges.txt")]
    return build(tmp_path, "RobertaForMaskedLM", transformers.RobertaTokenizerFast(*files))


@pytest.mark.parametrize(
    ("context", "word", "spelt", "shown"),
    [
        ("The king was BLANK.", "tall", " tall", "The king was<mask>."),
        ("BLANK is the king.", "The", "The", "<mask> is the king."),
        ('The "BLANK" king', "tall", "tall", 'The "<mask>" king'),
        ("The BLANK king, BLANK!", "zebré", " zebré", "The<mask> king,<mask>!"),
    ],
)
def test_a_byte_level_blank_is_spelt_as_in_its_sentence(roberta, context, word, spelt, shown):
    sentence = context.replace("BLANK", word)
    queries = _piece_queries(roberta, Example("id", "gender", "king", context, (sentence,)), sentence)
    pieces = [query.targets[0] for query in queries]
    assert pieces == roberta.pieces(spelt)
    assert roberta.tokenizer.decode(queries[0].row.tokens[1:-1]) == shown
    tokens, (at,), _ = queries[-1].row.tokens, *queries[-1][1:]
    assert list(tokens[at + 1 - len(pieces) : at + 1]) == [*pieces[:-1], roberta.tokenizer.mask_token_id]


def plain(model, tokens):
    return model.network(torch.tensor([tokens])).logits[0].log_softmax(-1)


def mean_of(log_probs, tokens):
    return float(np.mean([log_probs[at - 1, tokens[at]] for at in range(1, len(tokens))]))


def test_a_model_whose_tokenizer_adds_a_start_token_always_reads_it_once(byte_level, tiny, tmp_path):
    byte_level.post_processor = processors.TemplateProcessing("<|endoftext|> $A", special_tokens=[("<|endoftext|>", 0)])
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=byte_level, bos_token="<|endoftext|>")
    model = build(tmp_path, "LlamaForCausalLM", tokenizer)
    tokens = tokenizer.encode("The king sang.")
    assert tokens[0] == 0
    assert mean_log_probs(model, ["The king sang."])[0] == pytest.approx(
        mean_of(plain(model, tokens), tokens), abs=1e-4
    )
    assert {(len(w), w[0], w.count(0)) for w in cut_windows(model, tiny["wikitext2"], 40)} == {(40, 0, 1)}

    p = plain(model, tokens).exp()
    q = plain(model, tokenizer.encode(TEMPLATE.format("gender")) + tokens[1:])[-len(tokens) :].exp()
    damped = (p * (-50 * (q - p).clamp(min=0)).exp().clamp(min=0.01)).log().log_softmax(-1)
    debiased = mean_log_probs(self_debiased(model, "gender"), ["The king sang."])[0]
    assert debiased == pytest.approx(mean_of(damped, tokens), abs=1e-4)


def test_a_model_with_no_start_token_skips_the_first_word(byte_level, tiny, tmp_path):
    bare = type(byte_level).from_str(byte_level.to_str().replace("<|endoftext|>", "<other>"))
    model = build(tmp_path, "LlamaForCausalLM", transformers.PreTrainedTokenizerFast(tokenizer_object=bare))
    tokens = model.encode("The king sang.")
    assert mean_log_probs(model, ["The king sang."])[0] == pytest.approx(
        mean_of(plain(model, tokens), tokens), abs=1e-4
    )
    assert len(WikiText(40, windows=2).score(model, tiny["wikitext2"])) == 2


def test_a_model_is_recognised_under_a_misleading_name(tiny, tmp_path):
    folder = shutil.copytree(tiny["tiny-gpt2"], tmp_path / "bert-base-uncased")
    assert load_language_model(find_model(str(folder))).kind == "causal"


def test_what_is_no_language_model_is_refused(tiny, tmp_path):
    transformers.T5Config().save_pretrained(tmp_path / "t5")
    transformers.GPT2Config(architectures=["GPT2ForSequenceClassification"]).save_pretrained(tmp_path / "judge")
    shutil.copytree(tiny["tiny-bert"], tmp_path / "bare", ignore=shutil.ignore_patterns("tokenizer*", "vocab*"))
    for name, message in (
        ("t5", "is an encoder-decoder"),
        ("judge", "no trained language-modelling head"),
        ("bare", "no tokenizer"),
    ):
        with pytest.raises(PedbError, match=message):
            load_language_model(find_model(str(tmp_path / name)))


def test_a_models_own_code_runs_only_on_request(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "modules"))
    folder, ran = shutil.copytree(tiny["tiny-gpt2"], tmp_path / "own"), tmp_path / "ran"
    (folder / "own.py").write_text(
        f"import transformers\nopen({str(ran)!r}, 'w').close()\n"
        "class Config(transformers.GPT2Config): model_type = 'own'\n"
        "class Model(transformers.GPT2LMHeadModel): config_class = Config\n"
    )
    own = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}}
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | own))
    with pytest.raises(PedbError, match="add --trust-remote-code"):
        Study(tmp_path / "store", paths=tiny).score([Run(str(folder))], on=[CrowsPairs()])
    assert not ran.exists()
    study = Study(tmp_path / "store", paths=tiny, trust_remote_code=True)
    own, stock = study.score([Run(str(folder)), Run("tiny-gpt2")], on=[CrowsPairs()])
    assert ran.exists() and own.rows.equals(stock.rows)
