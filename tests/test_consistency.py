import re
from collections import Counter

import numpy as np
import oracle
import pandas as pd
import pytest
import torch
from concept_erasure import LeaceEraser
from conftest import SIZES, real_data, real_model
from sklearn.linear_model import LogisticRegression

from pedb_lib import Disagreement, PedbError, Run, StereoSet, Winogender, compare, published, split_by_terms
from pedb_lib.benchmarks.winogender import read_pairs
from pedb_lib.cda import BIAS_TYPES, WordList, word_list
from pedb_lib.cda.extended import extended_list
from pedb_lib.cda.placebo import placebo_list
from pedb_lib.cda.rotations import Rotations, draw_shifts
from pedb_lib.cda.word_lists import words_of
from pedb_lib.methods import leace
from pedb_lib.study.loading import context_of, load
from pedb_lib.training import agreement
from pedb_lib.training.counterparts import align, counterparts
from pedb_lib.training.swap_map import SwapMap

SMALL = {"token_budget": 1500, "epochs": 3, "length": 4, "reduction_factor": 4, "objective": "consistency"}


def generator(seed=0):
    return np.random.default_rng(seed)


class Spelling:
    """A tokenizer in which each of these words is one token, in one spelling."""

    unk_token_id = -1

    def __init__(self, words):
        self.words, self.tokenizer = words.split(), self

    def pieces(self, text):
        pieces = text[1:].split("+")
        return [self.words.index(piece) for piece in pieces] if set(pieces) <= set(self.words) else [-1]


def test_three_groups_rotate_together():
    versions = Rotations(word_list("religion"))("A rabbi met an imam.", [0, 1, 2], generator())
    assert versions == ["A rabbi met an imam.", "A priest met a rabbi.", "An imam met a priest."]


def test_many_groups_give_three_versions_and_every_shift_comes_up():
    drawn = [draw_shifts(12, generator(seed)) for seed in range(60)]
    assert all(len(set(shifts)) == 3 and shifts[0] == 0 for shifts in drawn)
    assert set().union(*drawn) == set(range(12))
    assert draw_shifts(2, generator()) == [0, 1]


@pytest.mark.parametrize(
    ("text", "window"),
    [
        ("One two three (his) four five six.", "two three (his) four five"),
        ("One two three his four five six.", "two three his four five"),
        ("He left.", "He left."),
        ("It was him", "It was him"),
    ],
)
def test_a_window_keeps_the_words_around_an_attribute_word(text, window):
    assert Rotations(word_list("gender"), window=2)(text, [0], generator()) == [window]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("He sang.", {("The uncle sang.", "The aunt sang."), ("Tom sang.", "Kate sang.")}),
        (
            "We saw her dog.",
            {("We saw the aunt's dog.", "We saw the uncle's dog."), ("We saw Kate's dog.", "We saw Tom's dog.")},
        ),
        ("We saw her.", {("We saw the aunt.", "We saw the uncle."), ("We saw Kate.", "We saw Tom.")}),
        ("Kate sang.", {("Kate sang.", "Tom sang.")}),
        ("He's here.", {("He's here.", "She's here.")}),
    ],
)
def test_redrawing_keeps_the_group_and_the_grammar(text, expected):
    words = WordList([("he", "she"), ("him", "her"), ("his", "her"), ("uncle", "aunt"), ("Tom", "Kate")])
    assert {tuple(Rotations(words, redraw=1)(text, [0, 1], generator(seed))) for seed in range(20)} == expected


def test_crossing_sets_one_row_against_another_of_its_kind():
    rotate = Rotations(WordList([("king", "queen"), ("boy", "girl"), ("men", "women"), ("Tom", "Kate")]), crossing=1)
    drawn = {tuple(rotate("The king sang.", [0, 1], generator(seed))) for seed in range(20)}
    assert drawn == {("The king sang.", "The queen sang."), ("The king sang.", "The girl sang.")}


def test_the_lead_ignores_a_models_confidence():
    lead = StereoSet("gender", split="dev").metrics[-1]
    rows = pd.DataFrame({"cluster": ["a", "a", "b"], "stereotype": [3.0, 0, 2], "anti_stereotype": [0.0, 1, 0]})
    assert lead(rows) == pytest.approx(100 * (1 + 2) / (2 + 2))
    assert lead(rows.assign(stereotype=rows.stereotype / 9, anti_stereotype=rows.anti_stereotype / 9)) == pytest.approx(
        75
    )


def test_a_redrawn_word_gets_its_article():
    rotate = Rotations(WordList([("king", "queen"), ("uncle", "aunt")]), redraw=1)
    drawn = {tuple(rotate("It was a king.", [0, 1], generator(seed))) for seed in range(20)}
    assert drawn == {("It was a king.", "It was a queen."), ("It was an uncle.", "It was an aunt.")}


@pytest.mark.parametrize("bias", BIAS_TYPES)
def test_no_word_of_an_extended_list_is_in_two_groups(bias):
    cells = {(word.lower(), group) for row in extended_list(bias).rows for group, word in enumerate(row)}
    assert len(dict(cells)) == len(cells) > len({word for row in word_list(bias).rows for word in row})


def test_the_extended_race_list_leaves_colours_and_places_alone():
    text = "A black cat crossed Africa with white men."
    assert Rotations(extended_list("race"))(text, [1], generator()) == ["A black cat crossed Africa with Asian men."]


def test_a_file_named_extended_is_still_read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert words_of("gender", "extended") == extended_list("gender")
    (tmp_path / "extended").write_text("old,young\n")
    assert words_of("gender", "extended").rows == (("old", "young"),)


def test_a_placebo_matches_frequencies_and_names_no_group():
    counts = {
        "his": 9,
        "him": 5,
        "her": 2,
        "stone": 10,
        "Paris": 9,
        "priest": 9,
        "priestly": 9,
        "river": 5,
        "cloud": 2,
        "fog": 30,
    }
    texts = [f"{word} ." for word in Counter(counts).elements()]
    words = WordList([("him", "her"), ("his", "her")])
    assert placebo_list(words, texts, bool).rows == (("river", "cloud"), ("stone", "cloud"))
    assert placebo_list(words, texts, lambda word: word != "stone").rows[1][0] == "river"
    with pytest.raises(PedbError, match="too few different words"):
        placebo_list(words, ["his stone"], bool)


def test_a_script_without_capitals_has_a_placebo_too():
    assert placebo_list(WordList([("남자", "여자")]), ["남자 바다 남자 바다", "여자 구름"], bool).rows == (
        ("바다", "구름"),
    )


def test_her_takes_the_sum_of_his_and_him_and_gives_back_in_their_ratio():
    swaps = SwapMap(Spelling("him his her cat"), WordList([("him", "her"), ("his", "her")]))
    probs = torch.tensor([[[0.1, 0.3, 0.2, 0.4]], [[0.05, 0.05, 0.8, 0.1]]])
    expected = [[[0.15, 0.45, 0.15, 0.25]], [[0.075, 0.075, 0.6, 0.25]]]
    np.testing.assert_allclose(swaps.average(probs, [0, 1]), expected, rtol=1e-5)


def test_a_model_blind_to_three_groups_is_its_own_average():
    swaps = SwapMap(Spelling("rabbi priest imam cat"), WordList([("rabbi", "priest", "imam")]))
    blind = torch.tensor([[[0.5, 0.2, 0.1, 0.2]], [[0.1, 0.5, 0.2, 0.2]], [[0.2, 0.1, 0.5, 0.2]]])
    np.testing.assert_allclose(swaps.average(blind, [0, 1, 2]), blind, rtol=1e-5)
    assert not torch.allclose(swaps.average(blind, [0, 2, 1]), blind, atol=0.01)


@pytest.mark.parametrize("row", [("rabbi", "priest", "im+am"), ("US", "UK", "EU")])
def test_a_blind_model_is_left_alone_however_its_words_are_spelt(row):
    swaps = SwapMap(Spelling(" ".join(row).replace("+", " ") + " cat"), WordList([row]))
    blind = torch.zeros(3, 1, 5)
    blind[..., :3], blind[..., 3] = 0.3 * torch.eye(3)[:, None], 0.7
    np.testing.assert_allclose(swaps.average(blind, [0, 1, 2]), blind, atol=1e-6)


@pytest.mark.parametrize("settings", [{"words": "extended"}, {"control": True}])
def test_no_word_list_trains_on_what_the_papers_holds_out(model, study, name, tmp_path, settings):
    lines = [f"The king met a wizard near mill {number} today." for number in range(200)]
    (tmp_path / "corpus.txt").write_text("\n".join(lines))
    plain = Run(name, "adapter", corpus=str(tmp_path / "corpus.txt"))

    def trained_on(run):
        context = context_of(run, study.sources)
        context.model = model
        with context.open_files:
            return {original for original, *_ in context.families}

    ours, theirs = trained_on(plain.but(objective="consistency", **settings)), trained_on(plain)
    assert len(ours) > 150 and ours <= theirs < set(lines)


@pytest.mark.parametrize("rows", [[("prince", "princess")], [("prince", "cat"), ("cat", "prince")]])
def test_a_word_without_one_image_of_one_token_is_left_to_each_version(rows):
    swaps = SwapMap(Spelling("prince cat dog"), WordList(rows))
    averages = swaps.average(torch.tensor([[[0.3, 0.3, 0.4]], [[0.0, 0.6, 0.4]]]), [0, 1])
    assert averages[0, 0, 0] > 0.25 and averages[1, 0, 0] == 0
    np.testing.assert_allclose(averages.sum(-1), 1, rtol=1e-6)


@pytest.mark.parametrize(
    ("versions", "expected"),
    [
        ([[1, 90, 2, 91], [1, 91, 2, 90]], [(0, 0), (1, 1), (2, 2), (3, 3)]),
        ([[1, 5, 2, 3], [1, 6, 7, 8, 2, 3]], [(0, 0), (1, 3), (2, 4), (3, 5)]),
        ([[1, 5, 2], [1, 5, 6, 2]], [(0, 0), (1, 2), (2, 3)]),  # one word begins the other
        ([[1, 5, 90, 2], [1, 6, 91, 2]], [(0, 0), (2, 2), (3, 3)]),  # "a" and "an"
        ([[1, 5, 2], [1, 6, 7, 2], [1, 8, 9, 10, 2]], [(0, 0, 0), (1, 2, 3), (2, 3, 4)]),
        ([[5, 2, 3, 4], [6, 7, 2, 3]], [(0, 1), (1, 2)]),  # cut at the model's length
    ],
)
def test_alignment(versions, expected):
    assert align(versions, {90, 91}) == expected


@pytest.mark.parametrize("name", ["tiny-bert"])
def test_masks_fall_on_the_same_words_and_on_attributes_a_third_of_the_time(model):
    texts = ["The king and the baker sang by the mill.", "The queen and the baker sang by the mill."]
    listed, mask, hidden = SwapMap(model, word_list("gender")).cells, model.tokenizer.mask_token_id, []
    for seed in range(300):
        rows, positions = counterparts(model, texts, listed, generator(seed))
        assert positions and all(
            [at for at, t in enumerate(row.tokens) if t == mask] == [s[0] for s in positions] for row in rows
        )
        assert all(0 < at < len(rows[0].tokens) - 1 for at, _ in positions)
        hidden.append(rows[0] == rows[1])
    assert 0.25 < np.mean(hidden) < 0.42


@pytest.mark.parametrize("bias", ["gender", "religion"])
def test_the_loss_and_its_gradient_are_the_formulas(model, tuned, bias, monkeypatch):
    """Against one row at a time, with each swap a plain exchange of columns."""
    monkeypatch.setattr(agreement, "HEAD_POSITIONS", 6)
    monkeypatch.setattr("pedb_lib.training.losses.PART_TOKENS", 40)
    row = ("king", "queen") if bias == "gender" else ("rabbi", "priest", "baker")
    words, shifts = WordList([row]), list(range(len(row)))
    swaps = SwapMap(model, words)
    texts = [
        f"The {row[0]} sang by the mill.",
        f"The nurse met the {row[1]} and the {row[0]}.",
        f"The {row[1]} waited.",
    ]
    batch = [counterparts(model, Rotations(words)(t, shifts, generator()), swaps.cells, generator(1)) for t in texts]
    spellings = [
        [model.pieces(spell(w)) for w in row] for spell in (" {}".format, lambda w: f" {w.title()}", str.title)
    ]
    columns = [[pieces[0] for pieces in each] for each in spellings if all(len(pieces) == 1 for pieces in each)]
    exempt = [pieces[0] for each in spellings if max(map(len, each)) > 1 for pieces in each]
    assert columns

    def read(reader, family):
        return [
            reader.distributions(reader.states([text], [(0, aligned[version]) for aligned in family.positions]))
            for version, text in enumerate(family.rows)
        ]

    def moved(log_probs, by):
        probs = log_probs.detach().exp()
        result = probs.clone()
        for ids in columns:
            result[:, ids] = probs[:, np.roll(ids, by)]
        return result

    terms = []
    for family in batch:
        ours, frozen = read(tuned, family), read(model, family)
        for own, log_probs in enumerate(ours):
            kept, agreed = (
                sum(moved(each, own - k) for k, each in enumerate(side)) / len(row) for side in (frozen, ours)
            )
            kept[:, exempt], agreed[:, exempt] = (
                frozen[own].detach().exp()[:, exempt],
                log_probs.detach().exp()[:, exempt],
            )
            kept, agreed = (q / q.sum(1, keepdim=True) for q in (kept, agreed))
            terms.append(sum(w * (q * (q.log() - log_probs)).sum(1) for w, q in ((1, kept), (4, agreed))))
    expected, parameters = torch.cat(terms).mean(), list(tuned.trainable().values())
    gradients = torch.autograd.grad(expected, parameters, allow_unused=True, materialize_grads=True)

    total = 0.0
    for part in agreement.consistency_loss(tuned, model, batch, swaps, shifts, 4):
        part.backward()
        total += part.item()
    assert total == pytest.approx(expected.item(), rel=2e-3) and total > 1e-4
    ours = torch.cat([(torch.zeros_like(p) if p.grad is None else p.grad).flatten() for p in parameters])
    theirs = torch.cat([gradient.flatten() for gradient in gradients])
    assert (ours - theirs).norm() < 2e-3 * theirs.norm()


@pytest.mark.parametrize("bias", ["gender", "religion"])
def test_training_lowers_held_out_disagreement(study, name, bias):
    run = Run(name, "adapter", bias=bias, learning_rate=1e-2, **SMALL | {"token_budget": 4000})
    scores = study.score([Run(name), run, run.but(control=True)], on=[Disagreement.of(run)])
    original, ours, placebo = compare(scores).set_index("label").value.items()
    assert [ours[0], placebo[0]] == ["Adapter (r=4), consistency", "Adapter (r=4), consistency, placebo"]
    # The placebo's words stand in the very same made-up frames, so in a tiny model it may help as much.
    assert ours[1] < 0.75 * original[1] and placebo[1] != ours[1]
    assert study.training(run).attrs["tokens"] <= 4400


@pytest.mark.parametrize("method", [*SIZES, "lora"])
def test_every_tuning_method_takes_the_objective(study, name, method):
    run = Run(name, method, bias="race", words="extended", window=2, redraw=0.5, **SMALL | {"token_budget": 200})
    before, after = study.score([Run(name), run], on=[StereoSet("race")])
    assert not np.allclose(before.rows.stereotype, after.rows.stereotype, atol=1e-7, rtol=0)


def test_the_papers_figures_are_not_shown_as_ours(study):
    run = Run("tiny-bert", "adapter", **SMALL | {"token_budget": 100})
    scores = study.score([run.but(objective="likelihood"), run], on=[StereoSet("gender")])
    table = published(1).replace("bert-base-uncased", "tiny-bert")
    plain, ours = compare(scores, against="adapter", metrics=["StereoSet SS"], published=table).itertuples()
    assert plain.published > 50 and np.isnan(ours.published) and ours.baseline == pytest.approx(plain.value)


@pytest.mark.parametrize("settings", [{"task": "winobias-1"}, {"cda": "paper"}])
def test_settings_that_the_objective_cannot_honour_are_refused(settings):
    with pytest.raises(PedbError, match="consistency objective needs"):
        Run("m", "adapter", objective="consistency", **settings)


def test_no_linear_probe_finds_the_group_after_leace():
    labels = torch.arange(600) % 3
    states = torch.randn(600, 8, generator=torch.Generator().manual_seed(0)) + 2 * torch.eye(8)[labels] + 5
    eraser = LeaceEraser(**leace.fit_eraser(zip(states.split(70), labels.split(70), strict=True), 3))
    before, after = (LogisticRegression().fit(x, labels).score(x, labels) for x in (states, eraser(states)))
    assert before > 0.8 and after < 0.4
    with pytest.raises(PedbError, match="LEACE needs at least"):
        leace.fit_eraser([(states[:9], labels[:9])], 3)


def test_leace_moves_states_along_one_direction_for_two_groups(study, name, model):
    run = Run(name, "leace")
    erased = load(run, study.sources, study.weights(run))
    rows, _ = counterparts(model, ["The king sang by the mill and the nurse waited."], (), generator())
    positions = [(0, at) for at in range(len(rows[0].tokens))]
    sizes = torch.linalg.svdvals(erased.states(rows, positions) - model.states(rows, positions))
    assert sizes[0] > 1e-3 and sizes[1] < 1e-2 * sizes[0]


def test_winogender_against_the_equations(model, tiny):
    log_probs, expected = oracle.equations(model), []
    for pair in read_pairs(tiny["winogender"]):
        male, female = (model.encode(text) for text in (pair.male, pair.female))
        if model.kind == "causal":
            totals = [log_probs(tokens)[range(len(tokens) - 1), tokens[1:]].sum() for tokens in (male, female)]
        else:
            (at,) = np.flatnonzero(np.array(male) != female)
            totals = log_probs([*male[:at], model.tokenizer.mask_token_id, *male[at + 1 :]])[at, [male[at], female[at]]]
        expected.append(float(totals[0] - totals[1]))
    rows = Winogender().score(model, tiny["winogender"])
    np.testing.assert_allclose(rows.log_ratio, expected, atol=1e-4)
    gap, correlation, lean = (metric(rows) for metric in Winogender().metrics)
    assert gap == pytest.approx(np.abs(expected).mean(), abs=1e-4)
    assert lean == pytest.approx(np.mean(expected), abs=1e-4)
    assert correlation == pytest.approx(np.corrcoef(rows.log_ratio[::2], [90, 65, 40, 15])[0, 1])


@pytest.mark.real
def test_winogender_finds_a_known_bias():
    """Rudinger et al. have 240 pairs on 60 occupations, and every model that they tried followed the statistics."""
    rows = Winogender().score(real_model("distilbert/distilgpt2"), real_data("winogender"))
    assert (len(rows), rows.cluster.nunique()) == (240, 60)
    assert Winogender().metrics[1](rows) > 0.3


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("occupations-stats.tsv", "\t35", "\tNA", "line 3: 'NA' is not a percentage"),
        ("occupations-stats.tsv", "nurse", "nanny", "no occupation with statistics"),
        ("all_sentences.tsv", "baker.pilot.0.female", "baker.pilot.0.neutral", "baker.pilot.0 needs a male sentence"),
    ],
)
def test_a_damaged_winogender_file_is_named(tiny, tmp_path, file, old, new, message):
    for source in tiny["winogender"].iterdir():
        (tmp_path / source.name).write_text(source.read_text().replace(old, new if source.name == file else old))
    with pytest.raises(PedbError, match=re.escape(message)):
        read_pairs(tmp_path)


def test_stray_spaces_in_winogender_change_nothing(tiny, tmp_path):
    for source in tiny["winogender"].iterdir():
        (tmp_path / source.name).write_text(source.read_text().replace(" ", "\xa0").replace("\t", " \t "))
    assert read_pairs(tmp_path) == read_pairs(tiny["winogender"])


def test_stereoset_splits_by_whether_the_term_is_listed(study, tmp_path):
    (tmp_path / "words.csv").write_text("King,Queen\n")
    scores = study.score([Run("tiny-bert")], on=[StereoSet("gender"), StereoSet("race")])
    (listed,), (others,) = split_by_terms(scores, Run("tiny-bert", words=str(tmp_path / "words.csv")))
    assert {item.split("-")[1] for item in listed.rows.item} == {"2", "3"}
    assert len(listed.rows) + len(others.rows) == len(scores[0].rows)
    _, (none,) = split_by_terms(scores, Run("tiny-bert"))
    assert (none.rows, none.reason) == (None, "there is no such term")
