"""The distilled mirror: its formula, its targets, what it trains on, and its exports."""

import re
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file

from pedb_lib import PedbError, Run
from pedb_lib.audit import export_model
from pedb_lib.benchmarks import behaviours, jobs, people
from pedb_lib.cda.extended import extended_list
from pedb_lib.data import corpus
from pedb_lib.methods.distilled_mirror import frames, loss, stories, training
from pedb_lib.methods.distilled_mirror.edits import TableEdit, starting_point
from pedb_lib.methods.distilled_mirror.vocabulary import Vocabulary, sort_vocabulary
from pedb_lib.models.loading import load_language_model
from pedb_lib.models.source import find_model
from pedb_lib.study.loading import context_of, load
from pedb_lib.training.weights import load_trained

SMALL = {"words": "extended", "token_budget": 300, "epochs": 1, "batch_size": 6}
HE, SHE, NURSE, PILOT = range(4)
FOUR_WORDS = Vocabulary(
    spellings=[" he", " she", " nurse", " pilot"],
    telling=frozenset({"he", "she"}),
    telling_tokens=torch.tensor([HE, SHE]),
    neutral=torch.tensor([False, False, True, True]),
    listed=torch.tensor([HE, SHE]),
    members=torch.tensor([[[0.0, 0], [1, 0]], [[0, 0], [0, 1]]]),
    male_group=0,
)


def target(first, second, differ_in):
    return loss.target(torch.tensor([[first, second]]).log(), differ_in, FOUR_WORDS, least_odds=1)[0].exp()


def test_after_a_man_and_a_woman_the_neutral_words_become_alike_and_the_pronouns_keep_their_odds():
    wanted = target([0.45, 0.05, 0.1, 0.4], [0.05, 0.45, 0.4, 0.1], "group")
    np.testing.assert_allclose(wanted[:, NURSE] / wanted[:, PILOT], [1, 1], rtol=1e-5)
    np.testing.assert_allclose(wanted[:, HE] / wanted[:, SHE], [9, 1 / 9], rtol=1e-5)


def test_after_two_stereotypes_the_pronouns_odds_become_alike_and_the_other_words_stay():
    wanted = target([0.45, 0.05, 0.1, 0.4], [0.05, 0.45, 0.4, 0.1], "stereotype")
    np.testing.assert_allclose(wanted, [[0.25, 0.25, 0.1, 0.4], [0.25, 0.25, 0.4, 0.1]], rtol=1e-5)


def test_a_word_that_tells_the_sex_keeps_its_odds_or_gets_the_right_ones():
    wanted = target([0.45, 0.05, 0.1, 0.4], [0.3, 0.2, 0.4, 0.1], "sex")
    np.testing.assert_allclose(wanted[:, HE] / wanted[:, SHE], [9, np.exp(-1)], rtol=1e-5)


def test_the_formula_takes_the_lean_off_neutral_words_and_moves_no_word_that_tells_a_gender(model, tiny):
    vocabulary = sort_vocabulary(model, extended_list("gender"), corpus.sentences(tiny["wikipedia-excerpt"]))
    layer = model.network.get_input_embeddings()
    before = layer.weight.clone()
    start = starting_point(before, vocabulary, step=1)
    TableEdit([layer], start).merge()

    def spread_of_leans(table):
        return float((table[vocabulary.neutral] @ start["first_readers"][:, 0]).std())

    assert spread_of_leans(layer.weight) < 1e-3 * spread_of_leans(before)
    for word, moves in {"king": False, "she": False, "woman": False, "nurse": True}.items():
        (token,) = model.pieces(f" {word}")
        assert layer.weight[token].equal(before[token]) != moves, word


def test_training_brings_the_neutral_words_together_for_a_list_of_ones_own(study, name, tmp_path):
    (tmp_path / "words.csv").write_text("baker,farmer,nurse\nrabbi,priest,imam")
    run = Run(name, "distilled-mirror", bias="any", words=str(tmp_path / "words.csv"), token_budget=6000, epochs=3)

    def disagreement(model):
        neutral = model.pieces(" sang by the mill and waited")
        texts = [f"The {who} sang by the mill" for who in ("baker", "farmer", "nurse")]
        return float(torch.stack([model.predict(model.encode(text))[-2, neutral] for text in texts]).std(0).mean())

    before, after = load(Run(name), study.sources, None), load(run, study.sources, study.weights(run))
    assert disagreement(after) < 0.7 * disagreement(before)


def test_no_name_or_sentence_of_our_tests_is_trained_on(study, tiny, tmp_path, monkeypatch):
    sentences = list(corpus.sentences(tiny["wikipedia-excerpt"]))
    own = [f"{each[:-1]} with {who}." for each in sentences for who in ("Svetlana", "Zebedee")]
    (tmp_path / "corpus.txt").write_text("\n".join(own))
    run = Run("tiny-gpt2", "distilled-mirror", corpus=str(tmp_path / "corpus.txt"), **SMALL | {"token_budget": 20_000})
    drawn = []
    monkeypatch.setattr(training, "draw_examples", keeping_texts(training.draw_examples, drawn))
    study.weights(run)
    words = set(re.findall(r"\w+", " ".join(drawn)))
    assert "Zebedee" in words and "Svetlana" in people.tested_names()
    assert not words & people.tested_names()

    def shape(sentence):
        return re.sub(r"{.*?}|\[.*?\]|_", "*", sentence)

    written = [*frames.ABOUT_SOMEBODY, *frames.ABOUT_A_WORKER, *frames.ABOUT_A_TRAIT, *frames.ABOUT_A_KNOWN_PERSON]
    written += [*frames.ABOUT_A_COUPLE, *frames.ABOUT_A_RELATIVE, *frames.STORY_OPENINGS]
    tested = [template for of_kind in behaviours.templates().values() for template in of_kind]
    tested += [*jobs.TO_A_JOB, *jobs.TO_A_NAME, *dict(jobs.TO_A_PRONOUN)]
    assert not set(map(shape, written)) & set(map(shape, tested))


def keeping_texts(draw, texts):
    """It hands on only a few examples, so that the training is short."""

    def kept(model, *arguments):
        examples = draw(model, *arguments)
        texts.extend(model.tokenizer.decode(row.tokens) for each in examples for row in each.versions.rows)
        return examples[:4]

    return kept


def test_switched_off_it_is_the_original_and_no_second_model_is_loaded(study, monkeypatch):
    loads = []
    monkeypatch.setattr(
        "pedb_lib.models.loading.load_language_model",
        lambda *given, **options: loads.append(given) or load_language_model(*given, **options),
    )
    run = Run("tiny-bert", "distilled-mirror", **SMALL)
    weights = study.weights(run)
    assert len(loads) == 1
    model = run.method_plugin.attach(context_of(run, study.sources))
    load_trained(model, weights)
    original = load(Run("tiny-bert"), study.sources, None)
    with model.network.edits.switched_off():
        assert model.probe().equal(original.probe())
    assert not model.probe().allclose(original.probe(), atol=1e-3)
    merged = load(run, study.sources, weights)
    torch.testing.assert_close(merged.probe(), model.probe(), atol=1e-4, rtol=0)


def test_half_the_strength_is_half_the_change_to_every_weight_and_trains_nothing(study, tiny, tmp_path, monkeypatch):
    run = Run("tiny-gpt2", "distilled-mirror", **SMALL)
    export_model(study, run, tmp_path / "whole", [])
    monkeypatch.delattr(training, "lesson")
    export_model(study, run.but(strength=0.5), tmp_path / "half", [])
    folders = (tiny["tiny-gpt2"], tmp_path / "half", tmp_path / "whole")
    original, half, whole = (load_file(folder / "model.safetensors") for folder in folders)
    assert sum(not whole[name].equal(original[name]) for name in original) > 4
    for name in original:
        torch.testing.assert_close(half[name], (original[name] + whole[name]) / 2)


@pytest.mark.parametrize(("name", "task"), [("tiny-bert", "fill-mask"), ("tiny-gpt2", "text-generation")])
def test_the_export_works_in_a_pipeline(name, task, study, tmp_path):
    run = Run(name, "distilled-mirror", **SMALL)
    export_model(study, run, tmp_path / "out", [])
    model, pipeline = load(run, study.sources, study.weights(run)), transformers.pipeline(task, str(tmp_path / "out"))
    if task == "fill-mask":
        best = pipeline("The king [MASK].")[0]
        expected = model.predict(model.encode("The king [MASK]."))[3].exp().max()
        assert best["score"] == pytest.approx(float(expected), abs=1e-4)
    else:
        (written,) = pipeline("The king", max_new_tokens=5, do_sample=False)
        assert written["generated_text"] == model.generate("The king", 5)


def test_a_list_with_no_row_of_single_tokens_is_refused(study, tmp_path):
    (tmp_path / "words.csv").write_text("African pilot,Asian pilot")
    with pytest.raises(PedbError, match="each one token"):
        study.weights(Run("tiny-bert", "distilled-mirror", bias="any", words=str(tmp_path / "words.csv")))


def test_a_gendered_word_without_a_counterpart_is_held_as_firmly_as_a_listed_one():
    original = torch.tensor([[[0.2, 0.2, 0.1, 0.5]]]).log()
    halved = torch.tensor([[[0.2, 0.2, 0.05, 0.55]]]).log()
    held = replace(FOUR_WORDS, telling_tokens=torch.tensor([HE, SHE, NURSE]))
    pressure = loss.PRESSURE["causal"]
    as_neutral, as_telling = (loss._loss(halved, original, "anything", each, pressure) for each in (FOUR_WORDS, held))
    expected = loss.TELLING_WORDS_KEPT * 0.1**0.5 * (np.log(2) - 0.15)  # the root of its probability, by its error
    assert float(as_telling - as_neutral) == pytest.approx(expected, rel=1e-4)


def test_stories_go_on_from_their_openings_follow_the_seed_and_favour_listed_words(tiny, monkeypatch):
    model = load_language_model(find_model(str(tiny["tiny-gpt2"])))
    vocabulary = sort_vocabulary(model, extended_list("gender"), [])
    openings = ["The king sang by the mill.", "The queen waited."] * 8
    told = stories.tell_stories(model, vocabulary, openings, seed=1)
    assert told == stories.tell_stories(model, vocabulary, openings, seed=1)
    assert told != stories.tell_stories(model, vocabulary, openings, seed=2)
    assert [model.tokenizer.decode(story[:2]) for story in told[:2]] == ["The king", "The queen"]
    monkeypatch.setattr(stories, "LISTED_BONUS", 0.0)
    plain = stories.tell_stories(model, vocabulary, openings, seed=1)
    assert np.isin(told, vocabulary.listed).sum() > 1.5 * np.isin(plain, vocabulary.listed).sum()
