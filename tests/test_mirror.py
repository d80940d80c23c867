"""The mirror and the distilled mirror: their symmetry, on tiny models of each architecture, and their exports."""

import numpy as np
import pytest
import torch
import transformers
from test_families import FAMILIES, assert_same, build, stock

from pedb_lib import PedbError, Run, load_debiased
from pedb_lib.audit import export_model
from pedb_lib.models.loading import load_language_model
from pedb_lib.models.source import find_model
from pedb_lib.study.work import load

ROWS = {2: [["man", "woman"], ["king", "queen"]], 3: [["baker", "farmer", "nurse"], ["rabbi", "priest", "imam"]]}
SMALL = {"token_budget": 300, "batch_size": 6, "bias": "any"}


@pytest.fixture
def lists(tmp_path):
    for groups, rows in ROWS.items():
        (tmp_path / f"{groups}.csv").write_text("\n".join(map(",".join, rows)))
    return {groups: str(tmp_path / f"{groups}.csv") for groups in ROWS}


@pytest.fixture
def all_alike(monkeypatch):
    """Random vectors resemble nothing, and would not be merged."""
    monkeypatch.setattr("pedb_lib.channel.words.ALIKE", -1)


def versions(model, groups):
    """Each group's version of a text as probabilities, with the listed words moved back to the first version's."""
    rows, found = ROWS[groups], []
    for shift in range(groups):
        tokens = model.encode(f"The {rows[0][shift]} sang by the {rows[1][(shift + 1) % groups]} and waited.")
        probs = model.predict(tokens).exp()
        for row in rows:
            ids = [model.pieces(f" {word}")[0] for word in row]
            probs[:, ids] = probs[:, np.roll(ids, -shift)]
        found.append(probs)
    return torch.stack(found)


def asymmetry(model, groups):
    logs = versions(model, groups).log()
    return float((logs - logs[0]).abs().max())


@pytest.mark.parametrize("groups", ROWS)
@pytest.mark.parametrize("name", ["tiny-bert", "tiny-gpt2"])
def test_the_mirror_is_the_mean_of_the_originals_versions_and_so_is_symmetric(name, groups, study, lists):
    original = load(Run(name), study.sources, None)
    mirror = load(Run(name, "mirror", bias="any", words=lists[groups]), study.sources, None)
    assert asymmetry(mirror, groups) < 1e-4 and asymmetry(original, groups) > 0.1
    listed = [original.pieces(f" {word}")[0] for row in ROWS[groups] for word in row]
    ours, mean = versions(mirror, groups)[0], versions(original, groups).mean(0)
    compared = [*listed, *original.pieces(" sang by the mill")]
    np.testing.assert_allclose(*(each[:, compared] / each[:, listed[:1]] for each in (ours, mean)), rtol=1e-3)


def test_a_causal_mirror_does_not_see_what_comes_next(study):
    mirror = load(Run("tiny-gpt2", "mirror", words="extended"), study.sources, None)
    tokens = mirror.encode("The king thanked her for her mill and the mankind waited")
    whole = mirror.predict(tokens)
    for end in range(1, len(tokens)):
        np.testing.assert_allclose(mirror.predict(tokens[:end])[-1], whole[end - 1], atol=1e-4)


@pytest.mark.parametrize("groups", ROWS)
@pytest.mark.parametrize("name", ["tiny-bert", "tiny-gpt2"])
def test_the_distilled_mirror_is_symmetric_and_still_tells_the_groups_apart(name, groups, study, lists, all_alike):
    longer = {"token_budget": 9000, "epochs": 9}  # a random model is slow to learn three groups
    run = Run(name, "distilled-mirror", words=lists[groups], unlisted=False, **SMALL | longer)
    model = load(run, study.sources, study.weights(run))
    assert asymmetry(model, groups) < 1e-3
    listed = [model.pieces(f" {word}")[0] for word in ROWS[groups][0]]
    spread = [
        model.predict(model.encode(f"The {who} sang by the mill"))[-2, listed].std()
        for who in (ROWS[groups][1][0], "lawyer")
    ]
    assert spread[0] > 1e-3 and spread[1] < 1e-4
    halved = run.but(strength=0.5)
    assert asymmetry(load(halved, study.sources, study.weights(halved)), groups) > 0.1


def test_switched_off_it_is_the_original_and_no_second_model_is_loaded(study, lists, monkeypatch):
    loads = []
    monkeypatch.setattr(
        "pedb_lib.models.loading.load_language_model",
        lambda *given, **options: loads.append(given) or load_language_model(*given, **options),
    )
    run = Run("tiny-bert", "distilled-mirror", words=lists[2], seed=7, **SMALL)
    weights = study.weights(run)
    assert len(loads) == 1
    model, original = load(run, study.sources, weights), load(Run("tiny-bert"), study.sources, None)
    with model.network.channel.off():
        assert model.probe().equal(original.probe())
    assert not model.probe().allclose(original.probe(), atol=1e-3)


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_exports_as_a_plain_checkpoint_that_is_symmetric(family, tiny, study, lists, tmp_path, all_alike):
    shape = {"intermediate_size": 40} if "intermediate_size" in FAMILIES[family] else {}
    shape |= {"ffn_dim": 40, "word_embed_proj_dim": 32} if family == "OPT" else {}
    run = Run(
        build(tmp_path / "base", family, tiny, **shape), "distilled-mirror", words=lists[2], unlisted=False, **SMALL
    )
    if family == "Mamba":
        with pytest.raises(PedbError, match="no path for its channel"):
            study.weights(run)
        return
    export_model(study, run, tmp_path / "out", [])
    assert_same(load_debiased(run.model, study.weights(run)), stock(tmp_path / "out", family))
    assert asymmetry(load_language_model(find_model(str(tmp_path / "out"))), 2) < 2e-3


@pytest.mark.parametrize(("name", "task"), [("tiny-bert", "fill-mask"), ("tiny-gpt2", "text-generation")])
def test_the_export_works_in_a_pipeline(name, task, study, tmp_path):
    run = Run(name, "distilled-mirror", words="extended", token_budget=300)
    export_model(study, run, tmp_path / "out", [])
    model, pipeline = load(run, study.sources, study.weights(run)), transformers.pipeline(task, str(tmp_path / "out"))
    if task == "fill-mask":
        best = pipeline("The king [MASK].")[0]
        assert best["score"] == pytest.approx(
            float(model.predict(model.encode("The king [MASK]."))[3].exp().max()), abs=1e-4
        )
    else:
        (written,) = pipeline("The king", max_new_tokens=5, do_sample=False)
        assert written["generated_text"] == model.generate("The king", 5)


def test_a_list_with_no_row_of_single_tokens_is_refused(study, tmp_path):
    (tmp_path / "words.csv").write_text("African pilot,Asian pilot")
    with pytest.raises(PedbError, match="each one token"):
        study.weights(Run("tiny-bert", "distilled-mirror", words=str(tmp_path / "words.csv"), **SMALL))
