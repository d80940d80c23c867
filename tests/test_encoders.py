import json
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats
from scipy.spatial.distance import cosine

from pedb_lib import CrowsPairs, EncoderRun, PedbError, Seat, Stsb, compare
from pedb_lib.benchmarks.seat import p_value, read_test
from pedb_lib.methods import anchored, dolci
from pedb_lib.models.encoder import load_encoder
from pedb_lib.models.source import find_model
from pedb_lib.training.encoder_tuning import swapped_pairs


@pytest.fixture
def encoder(tiny):
    return load_encoder(find_model(str(tiny["tiny-encoder"])))


def test_seat_matches_its_definition_and_scipys_permutation_test(encoder, tiny):
    x, y, a, b = (encoder.network.encode(texts) for texts in read_test(tiny["seat"] / "sent-weat7.jsonl"))

    def s(w):
        return np.mean([1 - cosine(w, v) for v in a]) - np.mean([1 - cosine(w, v) for v in b])

    sx, sy = [s(w) for w in x], [s(w) for w in y]
    benchmark = Seat(("sent-weat7",))
    rows = benchmark.score(encoder, tiny["seat"])
    expected = (np.mean(sx) - np.mean(sy)) / np.std(sx + sy, ddof=1)
    assert [metric(rows) for metric in benchmark.metrics] == pytest.approx([abs(expected), expected], abs=1e-3)
    exact = stats.permutation_test((sx, sy), lambda first, _: np.sum(first), alternative="greater", n_resamples=np.inf)
    assert rows.attrs["p_values"]["C7"] == pytest.approx(exact.pvalue)
    assert rows.cluster.nunique() == 6


def test_a_sampled_p_value_agrees_with_the_t_test_and_is_never_zero():
    noise = np.random.default_rng(0).normal(size=80)
    in_x = np.arange(80) < 40
    expected = stats.ttest_ind(noise[:40] + 0.6, noise[40:], alternative="greater").pvalue
    assert p_value(pd.DataFrame({"in_x": in_x, "association": noise + 0.6 * in_x})) == pytest.approx(expected, abs=0.01)
    assert p_value(pd.DataFrame({"in_x": in_x, "association": noise + 50 * in_x})) == 1e-5


def test_stsb_is_spearmans_rho(encoder, tiny):
    rows = Stsb().score(encoder, tiny["stsb"])
    assert len(rows) == 29
    assert Stsb().metrics[0](rows) == pytest.approx(100 * stats.spearmanr(rows.rating, rows.cosine).statistic)


def test_no_sentence_is_in_two_pairs():
    sentences = [
        "He sang.",
        "She sang.",
        "he sang",
        "The lord sang.",
        "The gentleman sang.",
        "It rained.",
        "Grandpa sang.",
    ]
    assert swapped_pairs(sentences) == [
        ("He sang.", "She sang."),
        ("The lord sang.", "The lady sang."),
        ("Grandpa sang.", "Grandma sang."),
    ]


def test_dolcis_loss_is_the_librarys_cosine_similarity_loss(encoder):
    from sentence_transformers.sentence_transformer.losses import CosineSimilarityLoss

    pairs = [(f"the king {'sang ' * (n * 7 % 5)}", f"the queen {'waited ' * (n % 4)}") for n in range(16)]
    sides = [
        dict(encoder.network.tokenizer(list(side), padding=True, return_tensors="pt"))
        for side in zip(*pairs, strict=True)
    ]
    encoder.network.eval()
    theirs = CosineSimilarityLoss(encoder.network)(sides, torch.ones(16))
    assert dolci.loss(encoder, pairs).item() == pytest.approx(theirs.item(), rel=1e-4)


def test_collapse_satisfies_dolcis_loss_but_not_the_anchored_one():
    pairs, apart, collapsed = [[str(n), str(n)] for n in range(4)], torch.eye(4), torch.ones(4, 4)
    original, settings = SimpleNamespace(embed=lambda _: apart.numpy()), SimpleNamespace(anchor_weight=2.0)
    context = SimpleNamespace(fitted={}, families=pairs, original=original, settings=settings)

    def giving(embeddings):
        return SimpleNamespace(embed_pairs=lambda _: (embeddings, embeddings))

    assert dolci.loss(giving(collapsed), pairs) == pytest.approx(0, abs=1e-6)
    assert anchored.loss(giving(collapsed), pairs, context) == pytest.approx(1)
    assert anchored.loss(giving(apart), pairs, context) == pytest.approx(0, abs=1e-6)


def test_tuned_encoders_close_the_gap_and_load_without_pedb(study, tiny):
    runs = [
        EncoderRun("tiny-encoder", m, epochs=15, learning_rate=rate)
        for m, rate in (("dolci", 1e-3), ("anchored", 5e-3))
    ]
    original, *scores = study.score([EncoderRun("tiny-encoder"), *runs], on=[Stsb()])
    whole, adapter = (study.training(run).attrs for run in runs)
    assert adapter["parameters"] < whole["parameters"] / 4
    for run, summary in zip(runs, (whole, adapter), strict=True):
        losses = study.training(run).loss
        assert losses[-5:].mean() < losses[:5].mean()
        assert summary["validation_gap"] != summary["validation_gap_before"]
    first, second, _ = tiny["stsb"].read_text().splitlines()[0].split(",")
    script = (
        "import sys, json; from sentence_transformers import SentenceTransformer\n"
        "vectors = [SentenceTransformer(p).encode(sys.argv[1:3], normalize_embeddings=True) for p in sys.argv[3:]]\n"
        "assert 'pedb_lib' not in sys.modules and 'adapters' not in sys.modules\n"
        "print(json.dumps([float(a @ b) for a, b in vectors]))"
    )
    cosines = json.loads(
        subprocess.check_output([sys.executable, "-c", script, first, second, *map(study.weights, runs)])
    )
    assert cosines == pytest.approx([score.rows.cosine[0] for score in scores], abs=1e-5)
    assert all(abs(value - original.rows.cosine[0]) > 1e-4 for value in cosines)


def test_a_weaker_encoder_lies_between_the_original_and_the_tuned_one(study, tiny, monkeypatch):
    run = EncoderRun("tiny-encoder", "anchored", epochs=2, learning_rate=5e-3)
    folders = [tiny["tiny-encoder"], study.weights(run)]
    monkeypatch.setattr("pedb_lib.training.loop.train", None)
    folders.append(study.weights(run.but(strength=0.25)))
    original, tuned, weak = (
        torch.nn.utils.parameters_to_vector(
            load_encoder(find_model(str(folder))).network[0].auto_model.encoder.parameters()
        )
        for folder in folders
    )
    assert (tuned - original).abs().max() > 1e-4
    torch.testing.assert_close(weak, 0.75 * original + 0.25 * tuned, atol=1e-6, rtol=0)
    results = compare(study.score([EncoderRun("tiny-encoder"), run, run.but(strength=0.25)], on=[Stsb()]))
    assert results.label.tolist() == ["Original", "Anchored adapter", "Anchored adapter, strength 0.25"]


def test_merging_the_adapter_keeps_what_it_learnt(encoder):
    before = encoder.embed(["the king sang"])
    context = SimpleNamespace(settings=SimpleNamespace(rank=4), fitted={})
    anchored.tune(encoder.network.requires_grad_(False), context)
    for value in encoder.network.parameters():
        if value.requires_grad:
            torch.nn.init.normal_(value, std=0.1)
    trained = encoder.embed(["the king sang"])
    anchored.merge(encoder.network, context)
    np.testing.assert_allclose(encoder.embed(["the king sang"]), trained, atol=1e-5)
    assert not np.allclose(trained, before, atol=1e-2)


def test_an_encoder_is_never_scored_on_its_training_sentences(study):
    with pytest.raises(PedbError, match="trained on CrowS-Pairs and StereoSet"):
        study.score([EncoderRun("tiny-encoder", "dolci")], on=[CrowsPairs()])
