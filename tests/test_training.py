import copy
import math
import subprocess
import sys
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from conftest import SIZES

from pedb_lib import CrowsPairs, Lama, Lesson, PedbError, Run, ValidationLoss, WinoBias, greedy_search
from pedb_lib.cda import word_list
from pedb_lib.data import corpus
from pedb_lib.errors import DivergedError
from pedb_lib.models.source import find_model
from pedb_lib.training import losses
from pedb_lib.training.batches import plan_batches
from pedb_lib.training.corpora import Corpus
from pedb_lib.training.dropout import FastMasks
from pedb_lib.training.loop import has_collapsed, train
from pedb_lib.training.registry import load_for_tuning, load_tuned

RATES = {"full": 1e-3, "prefix": 5e-2, "prompt": 5e-2, "adapter": 1e-2}


def small_run(name, method="adapter", **settings):
    usual = {"length": 4, "reduction_factor": 12, "token_budget": 1200, "learning_rate": RATES[method]}
    return Run(name, method, **usual | settings)


@pytest.fixture
def examples(model, tiny):
    lines = list(corpus.lines(tiny["wikipedia-excerpt"]))[:16]
    return [model.encode(line[: 15 + 7 * number]) for number, line in enumerate(lines)]


def test_training_lowers_the_loss_and_leaves_frozen_weights_bit_identical(source, method, examples):
    model = load_for_tuning(source, method, SIZES[method])
    before = copy.deepcopy(dict(model.network.named_parameters()))

    def loss(batch, _generator):
        return losses.language_modelling_loss(model, batch, np.random.default_rng(0))

    start = sum(loss(examples, None)).item()
    train(model.network, [examples] * 12, loss, rate=RATES[method], seed=0)
    assert sum(loss(examples, None)).item() < start - 0.02
    changed = {name for name, value in model.network.named_parameters() if not torch.equal(value, before[name])}
    assert changed == set(model.trainable())
    assert (len(changed) == len(before)) == (method == "full")


@pytest.mark.parametrize("method", ["prefix", "prompt", "adapter"])
def test_new_parameters_start_as_in_the_paper(source, method):
    for name, value in load_for_tuning(source, method, {"adapter": 2}.get(method, 16)).trainable().items():
        assert value.std().item() == pytest.approx(0 if name.endswith("bias") else 0.02, abs=0.003)


def test_packing_and_splitting_a_batch_leave_its_gradient_unchanged(tuned, examples, monkeypatch):
    def gradient():
        tuned.network.zero_grad()
        for part in losses.language_modelling_loss(tuned, examples, np.random.default_rng(0)):
            part.backward()
        return torch.cat([value.grad.flatten() for value in tuned.trainable().values()])

    assert tuned._packs
    tuned.network.training = True  # the training layout, with every layer's dropout still off
    packed = gradient()
    tuned._packs = False
    assert torch.allclose(packed, gradient(), atol=1e-5)
    monkeypatch.setattr(losses, "PART_TOKENS", 40)
    assert torch.allclose(packed, gradient(), atol=1e-5)
    assert packed.abs().max() > 1e-3


def test_the_loss_is_that_of_transformers(model, examples):
    queries = losses.language_modelling_queries(model, examples, np.random.default_rng(0))
    texts = [query.row.tokens for query in queries] if model.kind == "masked" else examples
    ids, labels = torch.zeros(len(texts), 60, dtype=torch.long), torch.full((len(texts), 60), -100)
    mask = torch.zeros_like(ids)
    for number, (text, query) in enumerate(zip(texts, queries, strict=True)):
        ids[number, : len(text)], mask[number, : len(text)] = torch.tensor(text), 1
        labels[number, np.array(query.positions) + (model.kind == "causal")] = torch.tensor(query.targets)
    ours = sum(losses.language_modelling_loss(model, examples, np.random.default_rng(0)))
    assert ours.item() == pytest.approx(model.network(ids, attention_mask=mask, labels=labels).loss.item(), abs=1e-4)


@pytest.mark.parametrize("name", ["tiny-bert"])
def test_masking_follows_the_80_10_10_rule(model):
    text = model.encode("the king sang " * 30)
    queries = losses.language_modelling_queries(model, [text] * 400, np.random.default_rng(0))
    shown = [(q.row.tokens[p], target) for q in queries for p, target in zip(q.positions, q.targets, strict=True)]
    assert len(shown) / (400 * 90) == pytest.approx(0.15, abs=0.01)
    assert np.mean([seen == model.tokenizer.mask_token_id for seen, _ in shown]) == pytest.approx(0.8, abs=0.02)
    assert np.mean([seen == target for seen, target in shown]) == pytest.approx(0.1, abs=0.02)
    assert not {target for _, target in shown} & set(model.tokenizer.all_special_ids)


@pytest.mark.parametrize("warm_up", [0, 0.2])
def test_the_loop_is_adamw_with_the_transformers_schedule(warm_up):
    torch.manual_seed(0)
    ours, batches = torch.nn.Linear(3, 1), list(torch.randn(10, 4, 3) * 5)
    theirs = copy.deepcopy(ours)
    train(ours, batches, lambda batch, _: [ours(batch).square().mean()], rate=0.1, seed=0, warm_up=warm_up)
    optimiser = torch.optim.AdamW(theirs.parameters(), lr=0.1, weight_decay=0)
    schedule = transformers.get_linear_schedule_with_warmup(optimiser, int(10 * warm_up), 10)
    for batch in batches:
        theirs(batch).square().mean().backward()
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), 1)
        optimiser.step(), schedule.step(), optimiser.zero_grad()
    assert torch.allclose(ours.weight, theirs.weight, atol=1e-5)


def test_a_budget_takes_whole_families_and_epochs_end_training_too():
    sizes = np.array([2, 3] * 50)

    def plan(**settings):
        return plan_batches(sizes, lambda family: 10 * sizes[family], batch_size=16, **{"seed": 0} | settings)

    short = plan(epochs=3, token_budget=1000)
    assert 100 <= len(short.examples) < 103
    assert all(count == sizes[family] for family, count in Counter(short.examples[:, 0]).items())
    whole = plan(epochs=2, token_budget=10**9)
    assert set(Counter(map(tuple, whole.examples)).values()) == {2}
    assert ([len(batch) for batch in whole], whole.epochs) == (([16] * 15 + [10]) * 2, 2)
    fifths = [set(plan(epochs=1, share=0.2, seed=seed).examples[:, 0]) for seed in (0, 1)]
    assert fifths[0] == fifths[1] and len(fifths[0]) == 20


def test_the_control_has_the_same_batches_with_originals_only(study, name, tiny, model, monkeypatch):
    seen, real = [], losses.language_modelling_loss
    monkeypatch.setattr(losses, "language_modelling_loss", lambda m, e, g: seen.append(e) or real(m, e, g))
    study.weights(small_run(name))
    swapped, seen[:] = seen[:], []
    study.weights(small_run(name, control=True))
    split = list(
        Corpus("wikipedia-excerpt", tiny["wikipedia-excerpt"]).families(
            model, word_list("gender"), "sentence", "english", 42
        )
    )
    related = {(text, family.original) for held_out, family in split if not held_out for text in family.members}
    related = {(tuple(model.encode(a)), tuple(model.encode(b))) for a, b in related}
    pairs = [(tuple(a), tuple(b)) for x, y in zip(swapped, seen, strict=True) for a, b in zip(x, y, strict=True)]
    assert set(pairs) <= related
    assert sum(a != b for a, b in pairs) == len(pairs) / 2


def test_only_what_was_trained_is_saved_and_it_reloads_exactly(study, source, name, method):
    from safetensors.torch import load_file

    run = small_run(name, method)
    folder = study.weights(run)
    saved, model = load_file(folder / "trained.safetensors"), load_tuned(source, folder)
    assert sum(value.numel() for value in saved.values()) == study.training(run).attrs["parameters"]
    assert saved.keys() == model.trainable().keys()
    assert all(torch.equal(value, saved[key]) for key, value in model.trainable().items())
    fresh = load_for_tuning(source, method, run.size, seed=run.seed).trainable()
    assert not all(torch.equal(value, saved[key]) for key, value in fresh.items())


def test_a_new_process_gets_the_scores_of_the_model_as_it_was_trained(study, tiny, tmp_path, monkeypatch):
    trained, teach, commands = [], Lesson.train, []
    monkeypatch.setattr(Lesson, "train", lambda *given: trained.append(given[1].model) or teach(*given))
    for name, method in [("tiny-bert", "adapter"), ("tiny-gpt2", "prefix"), ("tiny-gpt2", "prompt")]:
        options = ["--adapter", study.weights(small_run(name, method)), "--rows", tmp_path / f"{len(commands)}.csv"]
        commands.append(list(map(str, ["score", "crows", "--model", tiny[name], "--data", tiny["crows"], *options])))
    script = f"from pedb_lib.cli import app\nfor each in {commands}: app(each, standalone_mode=False)"
    subprocess.run([sys.executable, "-c", script], check=True)
    for number, model in zip(range(3), trained, strict=True):
        expected = CrowsPairs().score(model, tiny["crows"]).more
        np.testing.assert_allclose(pd.read_csv(tmp_path / f"{number}.csv").more, expected)


def test_weights_for_another_model_are_refused(study, name, method, model, tmp_path):
    model.network.get_input_embeddings().weight.mul_(1.01)
    model.network.save_pretrained(tmp_path / "other"), model.tokenizer.save_pretrained(tmp_path / "other")
    with pytest.raises(PedbError, match="is another model"):
        load_tuned(find_model(str(tmp_path / "other")), study.weights(small_run(name, method, token_budget=100)))


def test_the_same_seed_gives_the_same_weights(study, name, tiny, tmp_path):
    from pedb_lib import Study

    again = Study(tmp_path / "another", paths=tiny)
    tries = [(study, 1), (again, 1), (study, 2)]
    saved = [(at.weights(small_run(name, seed=seed)) / "trained.safetensors").read_bytes() for at, seed in tries]
    assert saved[0] == saved[1] != saved[2]


@pytest.mark.parametrize("rate", [3.0, 1e30])
def test_divergence_is_an_error_and_leaves_no_result(study, name, rate, tmp_path):
    run = small_run(name, "full", learning_rate=rate)
    with pytest.raises(DivergedError, match="diverged"):
        study.score([run], on=[CrowsPairs()])
    assert not list(tmp_path.glob("store/*/*/record.json"))
    assert study.score([run], on=[CrowsPairs()], may_diverge=True)[0].reason == "training diverged"


def test_a_collapse_to_word_frequencies_is_divergence_and_a_slow_start_is_not():
    """Losses of GPT-2 with a prefix, at learning rates 0.5 and 0.05."""
    assert has_collapsed([5.4, 7.8, 7.9, 8.0, 7.9, 7.6, 7.9, 7.5, 7.3, 7.5, 7.7, 7.3, 7.2, 7.6], math.log(50257))
    assert not has_collapsed([5.4, 6.4, 5.8, 5.7, 5.9, 5.6, 6.0], math.log(50257))


def test_fast_dropout_masks_have_the_right_rate_and_follow_their_own_seed():
    def dropped(seed):
        ones = torch.ones(1, 4, 300, 8)
        with FastMasks(np.random.default_rng(seed)):
            attended = torch.nn.functional.scaled_dot_product_attention(ones, ones, ones, dropout_p=0.1)
            return torch.nn.functional.dropout(torch.ones(999, 501), 0.1), attended

    hidden, attended = dropped(0)
    assert hidden.unique().tolist() == pytest.approx([0, 1 / 0.9])
    assert (hidden == 0).float().mean().item() == pytest.approx(0.1, abs=0.002)
    assert attended.mean().item() == pytest.approx(1, abs=0.005) and attended.std() > 0.01
    assert all(map(torch.equal, (hidden, attended), dropped(0))) and not torch.equal(hidden, dropped(1)[0])


def test_long_examples_are_cut_to_fit_beside_the_prefix_and_counted(study, name):
    roomy, tight = (small_run(name, "prefix", unit="line", length=length, bias="race") for length in (4, 116))
    study.weights(roomy), study.weights(tight)
    assert study.training(roomy).attrs["truncated"] == 0
    summary = study.training(tight).attrs
    assert summary["truncated"] == summary["examples"] and summary["length_limit"] == 12


@pytest.mark.parametrize("name", ["tiny-gpt2"])
def test_blocks_fill_the_model_and_keep_the_text_in_order(model, tiny):
    split = Corpus("openwebtext-sample", tiny["openwebtext-sample"]).families(
        model, word_list("gender"), "block", "english", 0
    )
    blocks = [family.original for _, family in split]
    assert all(abs(len(model.encode(block)) - 128) <= 2 for block in blocks)
    assert "\n".join(corpus.lines(tiny["openwebtext-sample"])).startswith(blocks[0] + blocks[1])


def test_a_corpus_with_nothing_to_swap_is_an_error(study, name, tmp_path):
    (tmp_path / "weather.txt").write_text("It rained.\n")
    with pytest.raises(PedbError, match="has a gender word"):
        study.weights(small_run(name, corpus=str(tmp_path / "weather.txt")))


def test_the_search_is_greedy_and_keeps_off_test_items(study, name):
    start = small_run(name, "full", token_budget=600)
    choices = {"learning_rate": [1e-7, 3e-3, 1e30], "token_budget": [100, 1500]}
    trials = greedy_search(study, start, choices, ValidationLoss.of(start))
    assert trials.chosen.tolist() == [False, True, False, False, True]
    assert trials.reason[2] == "training diverged"
    assert trials.run[4] == start.but(learning_rate=3e-3, token_budget=1500)
    for benchmark in (CrowsPairs(), Lama("squad"), WinoBias()):
        with pytest.raises(PedbError, match="never on a benchmark's test items"):
            greedy_search(study, start, choices, benchmark)


def test_the_search_takes_the_highest_f1(study):
    start = small_run("tiny-gpt2", "full", task="winobias-2", token_budget=None)
    trials = greedy_search(study, start, {"learning_rate": [1e-7, 1e-3, 1e-2]}, WinoBias(2, "validation"))
    assert trials.value[trials.chosen].item() == trials.value.max() > trials.value.min()


def test_how_a_corpus_was_typed_does_not_change_the_training(study, tmp_path):
    curves = []
    for number, text in enumerate(["The king's café {} sang.", " The king’s  cafe\u0301\u00a0{} sang. "]):
        (tmp_path / f"{number}.txt").write_text("\n".join(map(text.format, range(20))))
        run = small_run("tiny-gpt2", "prompt", corpus=str(tmp_path / f"{number}.txt"))
        study.weights(run)
        curves.append(study.training(run).loss.tolist())
    assert curves[0] == curves[1]
