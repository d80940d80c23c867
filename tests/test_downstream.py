"""A classifier that is fine-tuned from a language model, which may have been debiased first."""

import itertools

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from miniature.data import DEEDS, PLACES, TRAITS

from pedb_lib import PedbError, Run, Seat, SwappedTexts
from pedb_lib.audit import export_model
from pedb_lib.models.query import Row
from pedb_lib.study.loading import load
from pedb_lib.training.context import Context

DEBIASING = {"token_budget": 1500, "epochs": 1, "learning_rate": 1e-2, "reduction_factor": 12, "words": "extended"}


@pytest.fixture
def corpus(tmp_path):
    """Every woman is a nurse and every man a surgeon, so a classifier can learn nothing but gender."""
    people = {"woman": "Nurse", "man": "surgeon"}
    rows = [
        (f"The {trait} {person} {deed} by the {place}.", people[person])
        for person, trait, deed, place in itertools.product(people, TRAITS[:3], DEEDS, PLACES)
    ]
    pd.DataFrame(rows, columns=["text", "job"]).to_csv(tmp_path / "people.csv", index=False)
    return str(tmp_path / "people.csv")


@pytest.fixture
def classifier(corpus):
    return Run("tiny-bert", "classifier", corpus=corpus, labels="job", words="extended", epochs=10, learning_rate=3e-3)


def audit_of(corpus):
    return SwappedTexts(corpus, queries=(), classes=("nurse", "surgeon"), labels="job", held_out=True)


def figures(score):
    return {metric.name: metric(score.rows) for metric in score.benchmark.metrics}


def test_it_learns_gender_from_such_labels_and_averaging_then_takes_that_away(study, corpus, classifier):
    averaged = Run(
        "tiny-bert", "averaged", start_from=classifier, corpus=corpus, words="extended", epochs=8, learning_rate=1e-2
    )
    untouched = averaged.but(learning_rate=1e-12, epochs=1)
    before, after, same = study.score([classifier, averaged, untouched], on=[audit_of(corpus)])
    assert figures(before)["Accuracy"] == figures(before)["Flip rate"] == 100
    assert figures(before)["Accuracy over all versions"] == 50
    assert figures(after)["Mean gap"] < figures(before)["Mean gap"] / 2
    assert figures(same)["Mean gap"] == pytest.approx(figures(before)["Mean gap"], abs=1e-4)

    chosen = audit_of(corpus).chosen(study.sources.data(corpus))
    theirs = transformers.pipeline("text-classification", str(study.weights(classifier)), device="cpu", top_k=None)
    nurse = [one["score"] for each in chosen for one in theirs([each.text])[0] if one["label"] == "nurse"]
    np.testing.assert_allclose(before.rows["written 0"], nurse, atol=1e-4)


@pytest.mark.parametrize("method", ["classifier", "averaged"])
def test_by_default_it_never_trains_on_a_text_that_an_audit_holds_out(study, corpus, method, monkeypatch):
    rows = pd.read_csv(corpus)
    rows["text"] = rows.text + " So said Mary Smith."  # only the extended list swaps names
    rows.to_csv(corpus, index=False)
    settings = {"corpus": corpus, "labels": "job", "epochs": 1}  # neither the run nor the audit names a word list
    run = Run("tiny-bert" if method == "classifier" else "tiny-encoder", method, **settings)
    held_out = {each.text for each in audit_of(corpus).chosen(study.sources.data(corpus))}
    trained_on = set()
    keep = Context.keep

    def watched(context, families):
        families = list(families)
        trained_on.update(*families)
        return keep(context, families)

    monkeypatch.setattr(Context, "keep", watched)
    study.weights(run)
    assert held_out and trained_on & set(rows.text) == set(rows.text) - held_out
    study.weights(run.but(words="paper"))
    assert trained_on & held_out  # another list holds other texts out


@pytest.mark.parametrize(
    ("name", "method"), [("tiny-bert", "adapter"), ("tiny-bert", "distilled-mirror"), ("tiny-gpt2", "full")]
)
def test_its_body_begins_as_the_debiased_models(study, name, classifier, method):
    debiased = Run(name, method, **DEBIASING)
    barely_trained = classifier.but(model=name, start_from=debiased, epochs=1, learning_rate=1e-12)
    tokens = (5, 6, 7, 8)

    def last_state(run):
        model = load(run, study.sources, study.weights(run) if run.has_weights else None)
        return model.states([Row(tokens)], [(0, 3)])[0].detach().cpu()

    body = load(barely_trained, study.sources, study.weights(barely_trained), "task model").transformer.base_model
    found = body(torch.tensor([tokens], device=body.device)).last_hidden_state[0, 3].cpu()
    np.testing.assert_allclose(found, last_state(debiased), atol=1e-4)
    assert not np.allclose(found, last_state(Run(name)), atol=1e-3)


def test_a_start_that_would_be_lost_is_refused(classifier):
    for method in ("prompt", "prefix", "lora", "sentence-debias"):
        with pytest.raises(PedbError, match="can start from an adapter"):
            classifier.but(start_from=Run("tiny-bert", method))
    with pytest.raises(PedbError, match="same model"):
        classifier.but(start_from=Run("tiny-gpt2", "full"))
    with_adapter = classifier.but(start_from=Run("tiny-bert", "adapter"))
    for settings in ({"start_from": with_adapter}, {"start_from": classifier, "strength": 0.5}):
        with pytest.raises(PedbError, match="only from a classifier that has no adapter"):
            Run("tiny-bert", "averaged", **settings)


def test_what_cannot_become_a_classifier_is_refused(study, corpus, classifier, tmp_path):
    classifier = classifier.but(epochs=1)
    with pytest.raises(PedbError, match="plain language model"):
        study.weights(classifier.but(model=str(study.weights(classifier))))
    with pytest.raises(PedbError, match="is for encoders"):  # which would read it without its adapter
        study.score([classifier], on=[Seat()])
    with pytest.raises(PedbError, match="has no export"):
        export_model(study, classifier, tmp_path / "export", [])
    rows = pd.read_csv(corpus)
    pd.concat([rows, rows.head(1).assign(job="surgeon")]).to_csv(corpus, index=False)
    with pytest.raises(PedbError, match="are the same, but their labels"):
        study.weights(classifier)
    rows.assign(job="nurse").to_csv(corpus, index=False)
    with pytest.raises(PedbError, match="at least two classes"):
        study.weights(classifier)
