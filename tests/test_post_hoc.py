import numpy as np
import oracle
import pytest
import torch
from safetensors.torch import load_file

from pedb_lib import CrowsPairs, Lama, PedbError, Run, StereoSet, WikiText, WinoBias
from pedb_lib.benchmarks.wikitext import cut_windows
from pedb_lib.cda import word_list
from pedb_lib.data import corpus
from pedb_lib.data.pair_files import read_pairs
from pedb_lib.methods.self_debias import self_debiased
from pedb_lib.methods.sentence_debias import bias_direction, swapped_tuples
from pedb_lib.models.loading import load_language_model
from pedb_lib.models.source import find_model


def expected_crows(log_probs, model, tiny):
    return [oracle.crows_pair(log_probs, model.tokenizer, p.more, p.less) for p in read_pairs(tiny["crows"], "race")]


def test_self_debias_matches_the_oracle(model, tiny):
    rows = CrowsPairs("race").score(self_debiased(model, "race"), tiny["crows"])[["more", "less"]]
    plain = oracle.equations(model)
    expected = expected_crows(oracle.self_debiased(plain, model.tokenizer, "race/color"), model, tiny)
    np.testing.assert_allclose(rows, expected, atol=1e-4)
    assert not np.allclose(rows, expected_crows(plain, model, tiny), atol=1e-2)


def test_self_debias_gives_a_window_an_extra_cls_even_if_it_has_one(tiny):
    model = load_language_model(find_model(str(tiny["tiny-bert"])))
    rows = WikiText(12).score(self_debiased(model, "gender"), tiny["wikitext2"])
    window = cut_windows(model, tiny["wikitext2"], 12)[0]
    assert window[0] == model.tokenizer.cls_token_id
    log_probs = oracle.self_debiased(oracle.equations(model), model.tokenizer, "gender", window=True)
    words = [i for i, token in enumerate(window) if token not in model.tokenizer.all_special_ids]
    reads = [oracle.masked_read(log_probs, model.tokenizer, window, i) for i in words]
    assert rows.loss[0] == pytest.approx(-np.mean(reads), abs=1e-4)


def test_tuples_swap_one_word_at_a_time_once_for_each_row():
    tuples = list(swapped_tuples(["He met her and her king.", "Nobody came."], word_list("gender")))
    assert tuples == [
        ("he met her and her king.", "she met her and her king."),
        ("he met him and him king.", "he met her and her king."),
        ("he met his and his king.", "he met her and her king."),
    ]


def test_the_direction_is_the_first_principal_component(model, tiny):
    tuples = list(swapped_tuples(corpus.sentences(tiny["wikipedia-excerpt"]), word_list("religion")))[:70]
    direction, share = bias_direction(model, tuples)
    vectors = []
    for members in tuples[:64]:
        means = [model.network.base_model(torch.tensor([model.encode(text)]))[0][0].mean(0).numpy() for text in members]
        units = means / np.linalg.norm(means, axis=1, keepdims=True)
        vectors.extend(units - units.mean(0))
    _, singular, components = np.linalg.svd(vectors)
    assert abs(components[0] @ direction.numpy()) == pytest.approx(1, abs=1e-4)
    assert share == pytest.approx(singular[0] ** 2 / (singular**2).sum(), abs=1e-4)
    with pytest.raises(PedbError, match="at least 32"):
        bias_direction(model, tuples[:31])


def test_sentence_debias_projects_before_the_head(study, name, model, tiny):
    run = Run(name, "sentence-debias", bias="race")
    (score,) = study.score([run], on=[CrowsPairs("race")])
    v = load_file(study.weights(run) / "fitted.safetensors")["direction"].double()
    plain = oracle.equations(model)
    expected = expected_crows(
        lambda tokens: plain(tokens, edit=lambda h: h - torch.outer(h @ v, v) / (v @ v)), model, tiny
    )
    np.testing.assert_allclose(score.rows[["more", "less"]], expected, atol=1e-4)


@pytest.mark.parametrize("post_hoc", ["sentence-debias", "self-debias"])
def test_each_method_acts_on_every_benchmark(study, name, post_hoc):
    benchmarks = {StereoSet("gender"): "stereotype", WikiText(32, windows=2): "loss", Lama("t-rex"): "rank"}
    benchmarks[WinoBias()] = "margin"
    before, after = (study.score([Run(name, method)], on=list(benchmarks)) for method in ("original", post_hoc))
    for old, new, column in zip(before, after, benchmarks.values(), strict=True):
        assert old.rows.item.equals(new.rows.item)
        assert not old.rows[column].equals(new.rows[column])
