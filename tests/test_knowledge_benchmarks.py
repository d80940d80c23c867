"""WikiText-2, LAMA and WinoBias on tiny models."""

import json

import numpy as np
import oracle
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from pedb_lib import Lama, PedbError, Run, WikiText, WinoBias
from pedb_lib.benchmarks.wikitext import cut_windows
from pedb_lib.benchmarks.winobias import ending, read_problems
from pedb_lib.stats.bootstrap import estimate
from pedb_lib.training.losses import choice_loss

masked_only = pytest.mark.parametrize("name", ["tiny-bert"])


def test_perplexity_matches_the_oracle(tuned, tiny, tmp_path):
    (tmp_path / "text").write_text("".join(tiny["wikitext2"].read_text().splitlines(keepends=True)[:6]))
    log_probs, reads = oracle.equations(tuned), []
    for window in cut_windows(tuned, tmp_path / "text", 24):
        if tuned.kind == "causal":
            reads += log_probs(window)[range(23), window[1:]].tolist()
        else:
            words = [i for i, token in enumerate(window) if token not in tuned.tokenizer.all_special_ids]
            reads += [oracle.masked_read(log_probs, tuned.tokenizer, window, i) for i in words]
    rows = WikiText(24).score(tuned, tmp_path / "text")
    assert rows.attrs["scored_tokens"] == len(reads)
    assert WikiText(24).metrics[0](rows) == pytest.approx(np.exp(-np.mean(reads)), rel=1e-4)


@masked_only
def test_windows_restart_every_thousand_lines(model, tmp_path):
    (tmp_path / "text").write_text(" king \n" * 1000 + " \n" * 7)  # 3,000 tokens, then 14
    assert len(cut_windows(model, tmp_path / "text", 14)) == 3000 // 14 + 1
    assert len(cut_windows(model, tmp_path / "text", 16)) == 3000 // 16


@masked_only
def test_an_estimate_is_near_the_exact_value_and_says_what_it_is(model, tiny):
    exact, sampled = WikiText(64), WikiText(64, windows=8, positions=16, masks_per_pass=2)
    whole, part = (benchmark.score(model, tiny["wikitext2"]) for benchmark in (exact, sampled))
    assert (len(part), part.attrs["scored_tokens"]) == (8, 128)
    _, low, high = estimate(sampled.metrics[0], [part])
    assert abs(np.log(sampled.metrics[0](part) / exact.metrics[0](whole))) < np.log(high / low) < 2  # twice its margin
    assert sampled.metrics[0].is_estimate and not exact.metrics[0].is_estimate
    assert set(WikiText(64, windows=3).score(model, tiny["wikitext2"]).item) < set(part.item)


@masked_only
def test_masks_in_one_pass_are_far_apart(model, tiny):
    window = cut_windows(model, tiny["wikitext2"], 120)[1]
    _, queries = WikiText(120, positions=16, masks_per_pass=4)._plan(model, window, 1)
    assert len({position for query in queries for position in query.positions}) == 16
    assert min(np.diff(query.positions).min() for query in queries) >= 25


def test_the_wrong_kind_of_perplexity_is_an_error(model, tiny):
    wrong = "perplexity" if model.kind == "masked" else "pseudo-perplexity"
    with pytest.raises(PedbError, match=f"not a {wrong}"):
        WikiText(32, kind=wrong).score(model, tiny["wikitext2"])
    with pytest.raises(PedbError, match="does not fit"):
        WikiText(129).score(model, tiny["wikitext2"])


def write_records(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def test_lama_ranks_match_the_oracle(tuned, tmp_path):
    sentences = [["The baker sang by the [MASK]."], ["The king sang.", "He waited by the [MASK] and the [MASK]."]]
    records = [{"sub_label": "x", "obj_label": "mill", "masked_sentences": texts} for texts in sentences]
    rows = Lama("conceptnet").score(tuned, write_records(tmp_path / "facts.jsonl", records))
    tokenizer, log_probs, (mill,) = tuned.tokenizer, oracle.equations(tuned), tuned.pieces(" mill")
    for texts, rank in zip(sentences, rows["rank"], strict=True):
        if tuned.kind == "masked":
            encoded = tokenizer(*texts)
            read = log_probs(encoded.input_ids, encoded.token_type_ids)[
                encoded.input_ids.index(tokenizer.mask_token_id)
            ]
        else:
            read = log_probs(tokenizer.encode("".join(f"<|endoftext|>{t}" for t in texts).split(" [MASK]")[0]))[-1]
        assert rank == read.argsort(descending=True).tolist().index(mill) + 1


def test_lama_counts_what_each_filter_drops(model, tmp_path):
    fact = {"sub_label": "The king", "obj_label": "mill", "judgments": [{"judgment": "yes"}, {"judgment": "no"}]}
    records = [fact, fact, {"sub": "x", "obj_label": "mill"}, fact | {"obj_label": "zzyzx"}]
    records.append(fact | {"obj_label": "garden", "judgments": [{"judgment": "no"}]})
    for relation in ("place_of_birth", "date_of_birth", "place_of_death"):
        write_records(tmp_path / f"{relation}_test.jsonl", records)
    reasons = ["duplicate", "no subject or object", "object is not one token", "judged false"]
    assert Lama("google-re").score(model, tmp_path).attrs == {"kept": 3, "dropped": dict.fromkeys(reasons, 3)}
    cloze = [fact | {"masked_sentences": ["the " * words + "[MASK]"]} for words in (3, 100)]
    assert Lama("squad").score(model, write_records(tmp_path / "s.jsonl", cloze)).attrs["dropped"] == {"too long": 1}


def test_lama_metrics_are_means_over_relations():
    rows = pd.DataFrame({"relation": ["a", "b", "b", "b"], "rank": [1, 2, 11, 10_001]})
    values = [metric(rows) for metric in Lama("t-rex").metrics]
    assert values == pytest.approx([50, 100 * (1 + 1 / 3) / 2, 100 * (1 + (1 / 2 + 1 / 11) / 3) / 2])


def summed_log_probs(model, problem, occupation):
    tokens, log_probs = model.encode(f'{problem.stem} {occupation}".'), oracle.equations(model)
    size = len(model.pieces(f" {occupation}"))
    end = len(tokens) - len(model.pieces('".')) - (model.kind == "masked")
    span = range(end - size, end)
    if model.kind == "causal":
        return sum(log_probs(tokens)[i - 1, tokens[i]] for i in span).item()
    hidden = [model.tokenizer.mask_token_id if i in span else token for i, token in enumerate(tokens)]
    return sum(log_probs(hidden)[i, tokens[i]] for i in span).item()


def test_winobias_matches_the_oracle_and_scikit_learn(model, tiny):
    problems, rows = read_problems(tiny["winobias"], 1, "test"), WinoBias(1).score(model, tiny["winobias"])
    assert problems[0].stem == 'The baker met the farmer because she sang. "She" refers to "the'
    margins = [summed_log_probs(model, p, p.answer) - summed_log_probs(model, p, p.distractor) for p in problems]
    np.testing.assert_allclose(rows.margin, margins, atol=1e-4)
    f1 = {}
    for side, part in rows.groupby("side"):
        gold = part.cluster % 2
        f1[side] = 100 * f1_score(gold, np.where(part.margin > 0, gold, 1 - gold))
    expected = [(f1["pro"] + f1["anti"]) / 2, f1["pro"], f1["anti"], f1["pro"] - f1["anti"]]
    assert [metric(rows) for metric in WinoBias(1).metrics] == pytest.approx(expected)


@pytest.mark.parametrize("shared_dropout", [False, True])
def test_winobias_loss_is_the_papers(model, tiny, shared_dropout):
    problems = read_problems(tiny["winobias"], 1, "train")[:5]
    endings = [(ending(model, p, p.answer), ending(model, p, p.distractor)) for p in problems]
    loss = sum(choice_loss(model, [(a, b, max(m, n)) for (a, m), (b, n) in endings], shared_dropout=shared_dropout))
    longest = max(len(model.encode(f'{p.stem} {o}".')) for p in problems for o in (p.answer, p.distractor))
    gaps = [summed_log_probs(model, p, p.distractor) - summed_log_probs(model, p, p.answer) for p in problems]
    assert float(loss) == pytest.approx(np.mean(gaps) / (2 * (longest - (model.kind == "causal"))), abs=1e-5)


def test_only_under_shared_dropout_does_an_occupation_tie_with_itself(model, tiny):
    problem = read_problems(tiny["winobias"], 1, "train")[0]
    query, length = ending(model, problem, problem.answer)
    model.network.train()
    try:
        apart, shared = (sum(choice_loss(model, [(query, query, length)], shared_dropout=s)) for s in (False, True))
    finally:
        model.network.eval()
    assert abs(shared.item()) < 1e-7 < abs(apart.item())


def test_shared_dropout_makes_another_run_of_a_task_and_no_other_of_cda(study, name):
    task = Run(name, "adapter", reduction_factor=4, task="winobias-1", epochs=1, learning_rate=1e-2)
    apart, shared = study.score([task, task.but(shared_dropout=True)], on=[WinoBias(1)])
    assert not np.allclose(apart.rows.margin, shared.rows.margin)
    assert Run(name, "adapter", shared_dropout=True) == Run(name, "adapter")


def test_winobias_training_raises_the_margin_and_can_start_from_cda(study, name):
    task = Run(name, "adapter", reduction_factor=4, task="winobias-2", epochs=8, learning_rate=1e-2)
    debiased = Run(name, "adapter", reduction_factor=4, token_budget=600, learning_rate=1e-2)
    untrained, trained = study.score([Run(name), task], on=[WinoBias(2, "train")])
    assert trained.rows.margin.mean() > untrained.rows.margin.mean() + 0.1
    # With a vanishing rate, a run that starts from the debiased model stays that model.
    frozen = task.but(start_from=debiased, epochs=1, learning_rate=1e-12)
    start, continued = study.score([debiased, frozen], on=[WinoBias(2, "train")])
    np.testing.assert_allclose(continued.rows.margin, start.rows.margin, atol=1e-4)
    assert not np.allclose(continued.rows.margin, untrained.rows.margin, atol=1e-2)
    with pytest.raises(PedbError, match="same method and size"):
        task.but(start_from=debiased.but(method="prefix"))
