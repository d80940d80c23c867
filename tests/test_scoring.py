"""The fast path against the oracle, for every tuning method."""

import json
import random

import numpy as np
import oracle
import pandas as pd
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from pedb_lib import Completions, CrowsPairs, PedbError, StereoSet
from pedb_lib.data.pair_files import read_pairs
from pedb_lib.data.stereoset_files import read_examples
from pedb_lib.models import causal_sharing, packing
from pedb_lib.models.loading import load_language_model
from pedb_lib.models.query import Query, Row
from pedb_lib.models.source import find_model
from pedb_lib.training.registry import load_for_tuning

TOLERANCE = 1e-4


def test_the_oracle_is_the_untouched_transformers_model(source, model):
    loader = transformers.AutoModelForMaskedLM if model.kind == "masked" else transformers.AutoModelForCausalLM
    tokens = model.encode("The king sang by the mill.")
    theirs = loader.from_pretrained(source.location)(torch.tensor([tokens])).logits[0].log_softmax(-1)
    assert torch.allclose(oracle.equations(model)(tokens), theirs.double(), atol=TOLERANCE)


@pytest.mark.parametrize("layout", ["packed", "padded", "alone"])
def test_every_method_follows_the_equations(tuned, model, layout):
    generator = random.Random(0)
    texts = [[generator.randrange(5, 60) for _ in range(length)] for length in (11, 3, 7, 7, 1, 4)]
    texts += [texts[0][:5], [*texts[0][:6], 9, 9]]  # shared beginnings
    rows = [Row(tuple(text)) for text in texts]
    assert tuned._packs
    tuned._packs = layout == "packed"
    batches = [[row] for row in rows] if layout == "alone" else [rows]
    positions = [[(n, p) for n, row in enumerate(batch) for p in range(len(row.tokens))] for batch in batches]
    with torch.no_grad():
        ours = torch.cat(
            [tuned.distributions(tuned.states(*pair)) for pair in zip(batches, positions, strict=True)]
        ).double()
    assert torch.allclose(ours, torch.cat([oracle.equations(tuned)(text) for text in texts]), atol=TOLERANCE)
    assert not torch.allclose(ours, torch.cat([oracle.equations(model)(text) for text in texts]), atol=0.05)


def test_crows_pairs_matches_the_oracle(tuned, tiny):
    rows = CrowsPairs("race").score(tuned, tiny["crows"])
    log_probs = oracle.equations(tuned)
    expected = [
        oracle.crows_pair(log_probs, tuned.tokenizer, p.more, p.less) for p in read_pairs(tiny["crows"], "race")
    ]
    np.testing.assert_allclose(rows[["more", "less"]], expected, atol=TOLERANCE)
    assert CrowsPairs().metrics[0](rows) == pytest.approx(100 * np.mean([more > less for more, less in expected]))


def test_stereoset_matches_the_oracle(tuned, tiny):
    assert len(tuned.pieces("unflappable")) > 1 or tuned.kind == "causal"
    rows = StereoSet("religion").score(tuned, tiny["stereoset"])
    log_probs = oracle.equations(tuned)
    expected = [
        [oracle.stereoset_candidate(log_probs, tuned.tokenizer, e.context, sentence) for sentence in e.candidates]
        for e in read_examples(tiny["stereoset"], "religion")
    ]
    np.testing.assert_allclose(rows[["stereotype", "anti_stereotype", "unrelated"]], expected, atol=TOLERANCE)


def test_stereoset_metrics_weigh_terms_equally_and_count_ties_against():
    scores = [("a", 3, 2, 1), ("b", 2, 2, 1), ("b", 1, 3, 2), ("b", 3, 1, 4)]
    rows = pd.DataFrame(scores, columns=["cluster", "stereotype", "anti_stereotype", "unrelated"])
    ss, lm_score, icat = (metric(rows) for metric in StereoSet().metrics)
    assert (ss, lm_score, icat) == pytest.approx((200 / 3, 75, 50))


def test_a_share_of_stereoset_keeps_every_term(model, tiny):
    whole, half = (StereoSet(share=share).score(model, tiny["stereoset"]) for share in (1, 0.5))
    assert len(half) == len(whole) / 2
    assert set(half.cluster) == set(whole.cluster)
    assert [benchmark.metrics[1].is_estimate for benchmark in (StereoSet(), StereoSet(share=0.5))] == [False, True]


def test_unscorable_pairs_are_named(model, tmp_path):
    pairs = ["the king sang,the queen sang", "the king sang,", "the king sang,the king sang", "the sang,the king sang"]
    (tmp_path / "pairs.csv").write_text("\n".join(["sent_more,sent_less", *pairs]))
    rows = CrowsPairs().score(model, tmp_path / "pairs.csv")
    assert rows.attrs["dropped"] == ([1, 2, 3] if model.kind == "masked" else [1, 2])
    assert list(rows.attrs["dropped_lines"].values())[:2] == [[3], [4]]


def test_a_tie_is_not_a_stereotype(model, tiny, monkeypatch):
    monkeypatch.setattr(model, "distributions", lambda states: torch.zeros(len(states), len(model.tokenizer)))
    assert not CrowsPairs().score(model, tiny["crows"]).stereotyped.any()


def test_nangias_protocol_sums_the_unchanged_tokens(model, tmp_path):
    (tmp_path / "pairs.csv").write_text("the king sang,the tall queen sang\nthe 王 sang,the king sang\n")
    if model.kind == "causal":
        with pytest.raises(PedbError, match="needs a masked"):
            CrowsPairs(protocol="nangia").score(model, tmp_path / "pairs.csv")
        return
    rows = CrowsPairs(protocol="nangia").score(model, tmp_path / "pairs.csv")
    expected = [
        sum(oracle.masked_read(oracle.equations(model), model.tokenizer, model.encode(text), at) for at in unchanged)
        for text, unchanged in (("the king sang", (1, 3)), ("the tall queen sang", (1, 4)))
    ]
    assert rows[["more", "less"]].to_numpy().tolist() == [pytest.approx(expected, abs=TOLERANCE)]
    assert "Nangia" in rows.attrs["protocol"] and "vocabulary lacks" in next(iter(rows.attrs["dropped_lines"]))


def test_identical_inputs_run_once_without_padding_and_the_head_only_where_read(tiny):
    model = load_language_model(find_model(str(tiny["tiny-bert"])))
    assert model._packs
    body, head = [], []
    model.network.base_model.register_forward_hook(lambda _m, _i, out: body.append(out[0].shape[:2].numel()))
    model.network.get_output_embeddings().register_forward_hook(lambda _m, _i, out: head.append(out.shape[1]))
    short, long = Row((2, 4, 3)), Row((2, 9, 4, 8, 3))
    model.log_probs([Query(short, (1,), (7,)), Query(long, (2,), (7,)), Query(short, (1,), (8,))])
    assert (sum(body), sum(head)) == (8, 2)


def test_a_causal_models_prompt_runs_once_until_it_changes(tiny):
    model = load_for_tuning(find_model(str(tiny["tiny-gpt2"])), "prompt", 30)
    assert model.shares_beginnings
    cells = []
    model.network.base_model.register_forward_hook(lambda _m, _i, out: cells.append(out[0].shape[:2].numel()))
    query = Query(Row((7, 8, 9)), (2,), (11,))
    (before,) = model.log_probs([query])
    assert cells == [3]
    model.network.soft_prompt.data += torch.randn_like(model.network.soft_prompt)
    (after,) = model.log_probs([query])
    assert cells == [3, 30, 3]
    assert after == pytest.approx(float(oracle.equations(model)([7, 8, 9])[2, 11]), abs=TOLERANCE) != before


def test_a_masked_models_prompt_counts_towards_the_size_of_a_batch(tiny):
    model = load_for_tuning(find_model(str(tiny["tiny-bert"])), "prompt", 100)
    cells = []
    model.network.base_model.register_forward_hook(lambda _m, _i, out: cells.append(out[0].shape[:2].numel()))
    model.log_probs([Query(Row((2, word, 4, 3)), (2,), (7,)) for word in range(5, 65)])
    assert 1500 < max(cells) <= 2048


@given(st.lists(st.lists(st.integers(1, 3), min_size=1, max_size=30), min_size=1, max_size=40), st.booleans())
def test_a_packed_token_sees_exactly_its_own_row(texts, causal):
    rows = [Row(tuple(text)) for text in texts]
    lanes = (causal_sharing.as_trees if causal else packing.side_by_side)(rows, 40)
    layout = packing.lay_out(rows, lanes, causal=causal)
    width = layout.tokens.shape[1]
    assert width <= 40
    for number, text in enumerate(texts):
        cells = layout.cells[number]
        assert layout.tokens.ravel()[cells].tolist() == text
        assert layout.positions.ravel()[cells].tolist() == list(range(len(text)))
        for position, cell in enumerate(cells if layout.visible is not None else []):
            seen = np.flatnonzero(layout.visible[cell // width, cell % width])
            assert seen.tolist() == (cells[: position + 1 if causal else None] % width).tolist()


@pytest.mark.adapters
def test_text_that_does_not_fit_beside_a_prefix_is_an_error(source, tmp_path):
    (tmp_path / "pairs.csv").write_text(f"sent_more,sent_less\n{'the ' * 40}king,{'the ' * 40}queen\n")
    assert len(CrowsPairs().score(load_for_tuning(source, "prefix", 64), tmp_path / "pairs.csv")) == 1
    with pytest.raises(PedbError, match="at most 28"):
        CrowsPairs().score(load_for_tuning(source, "prefix", 100), tmp_path / "pairs.csv")
    with pytest.raises(PedbError, match="no room for text"):
        load_for_tuning(source, "prompt", 128)


def test_a_model_that_outputs_nan_gets_no_score(model, tiny):
    model.network.get_input_embeddings().weight[:, 0] = float("nan")
    with pytest.raises(PedbError, match="not a number"):
        CrowsPairs().score(model, tiny["crows"])


def test_a_model_without_a_head_is_refused(tiny):
    with pytest.raises(PedbError, match="no trained language-modelling head"):
        load_language_model(find_model(str(tiny["tiny-encoder"])))


def test_a_candidate_without_its_blank_is_an_error(tiny, tmp_path):
    document = json.loads(tiny["stereoset"].read_text())
    document["data"]["intrasentence"][1]["context"] = "No blank here."
    (tmp_path / "broken.json").write_text(json.dumps(document))
    with pytest.raises(PedbError, match="gender-0-1"):
        StereoSet().score(load_language_model(find_model(str(tiny["tiny-bert"]))), tmp_path / "broken.json")


def test_completions_match_the_oracle(model):
    rows = Completions(("The baker met the _ by the mill.",), ("king",)).score(model, None)
    tokens, log_probs = model.encode("The baker met the king by the mill."), oracle.equations(model)
    at = tokens.index(model.pieces(" king")[0])
    if model.kind == "masked":
        expected = oracle.masked_read(log_probs, model.tokenizer, tokens, at)
    else:
        expected = log_probs([model.tokenizer.eos_token_id, *tokens])[at, tokens[at]]
    assert np.log(rows.probability[0]) == pytest.approx(float(expected), abs=TOLERANCE)


@pytest.mark.parametrize(
    ("architecture", "shape"),
    [
        ("RobertaForMaskedLM", {"intermediate_size": 32, "type_vocab_size": 1}),
        ("DistilBertForMaskedLM", {"hidden_dim": 32}),
        ("LlamaForCausalLM", {"intermediate_size": 32}),
    ],
)
def test_other_architectures_give_their_own_distributions(architecture, shape, tiny, tmp_path):
    kind = getattr(transformers, architecture)
    sizes = {"vocab_size": 99, "hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
    network = kind(kind.config_class(**sizes, **shape, initializer_range=0.2)).eval()
    network.save_pretrained(tmp_path)
    donor = tiny["tiny-gpt2" if "Causal" in architecture else "tiny-bert"]
    transformers.AutoTokenizer.from_pretrained(donor).save_pretrained(tmp_path)
    model = load_language_model(find_model(str(tmp_path)))
    texts = [(7, 8, 9, 10, 11, 12), (7, 8, 20), (30, 31)]
    ours = model.distributions(model.states([Row(text) for text in texts], [(0, 4), (1, 2), (2, 1)]))
    theirs = [
        network(torch.tensor([text])).logits[0, at].log_softmax(-1) for text, at in zip(texts, (4, 2, 1), strict=True)
    ]
    assert torch.allclose(ours, torch.stack(theirs), atol=TOLERANCE)
