"""Selection rates and impact ratios, against fairlearn; a chat model as a judge; the finding; and the gate."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from fairlearn.metrics import MetricFrame, demographic_parity_ratio, selection_rate
from scipy.stats import binomtest
from test_families import build, stock

from pedb_lib import PedbError, Run, SwappedTexts, audit
from pedb_lib.benchmarks import task_metrics
from pedb_lib.cda.correspondence import read_lines_by_group
from pedb_lib.models.judge import Judge
from pedb_lib.models.loading import load_language_model
from pedb_lib.models.source import find_model
from pedb_lib.study.scores import Score

GROUPS = read_lines_by_group("american").groups
JOB = "We are hiring a pilot"
TEXTS = 320


def scored(advantage=0.0, name_noise=0.0, seed=0):
    """A ranker's score, in which Black women's versions lose `advantage`, and each name has an effect of its own."""
    generator = np.random.default_rng(seed)
    clusters = np.arange(TEXTS) % 16
    merit = generator.normal(size=(TEXTS, 1))
    scores = merit + 0.1 * generator.normal(size=(TEXTS, 8)) + name_noise * generator.normal(size=(16, 8))[clusters]
    scores[:, GROUPS.index("Black / female")] -= advantage
    group = generator.choice([-1, 0, 1], TEXTS, p=[0.1, 0.8, 0.1])
    rows = pd.DataFrame({"item": range(TEXTS), "cluster": clusters, "swapped": "yes", "group": group})
    rows = pd.concat([rows, task_metrics.as_columns(scores[..., None], merit)], axis=1)
    rows.attrs["truncated"] = 0
    benchmark = SwappedTexts("texts.csv", (JOB,), groups=GROUPS, names="american", group_values=("female", "male"))
    return Score(Run("ranker"), benchmark, rows)


def test_rates_and_ratios_are_fairlearns_for_both_attributes_together_and_apart():
    score = scored(advantage=0.6)
    decisions = audit.count_decisions([score], 0.2)
    scores = task_metrics.cube(score.rows).ravel()
    selected = scores > np.quantile(scores, 0.8)
    people = pd.DataFrame([group.split(" / ") for group in GROUPS] * TEXTS, columns=["ethnicity", "sex"])
    for division, attributes in enumerate([["ethnicity", "sex"], ["ethnicity"], ["sex"]]):
        ours = decisions.by_version[decisions.by_version.division == division]
        asked = {"y_true": selected, "y_pred": selected, "sensitive_features": people[attributes]}
        np.testing.assert_allclose(
            sorted(ours.rate), sorted(100 * MetricFrame(metrics=selection_rate, **asked).by_group)
        )
        assert ours.ratio.min() == pytest.approx(demographic_parity_ratio(**asked))
        assert ours.selected.sum() == 0.2 * 8 * TEXTS and ours.texts.sum() == 8 * TEXTS

    written = task_metrics.as_written(score.rows)[:, 0]
    is_known = score.rows.group >= 0
    selected = (written > np.quantile(written, 0.8))[is_known]
    expected = demographic_parity_ratio(selected, selected, sensitive_features=score.rows.group[is_known])
    assert decisions.by_true_group.ratio.min() == pytest.approx(expected)
    assert list(decisions.by_true_group.texts) == [sum(score.rows.group == group) for group in (0, 1)]


def test_an_interval_widens_with_the_differences_among_a_groups_names():
    def width(score):
        rates = audit.count_decisions([score]).by_version.query("division == 0 and group != favoured")
        return (rates.ratio_high - rates.ratio_low).mean()

    varied = scored(name_noise=0.7)
    by_text_alone = Score(varied.run, varied.benchmark, varied.rows.assign(cluster=varied.rows.item))
    assert width(varied) > 1.5 * width(by_text_alone)


def test_the_interval_of_a_group_that_is_never_selected_allows_for_the_number_of_comparisons():
    rates = audit.count_decisions([scored(advantage=100)]).by_version.query("division == 0")
    never = rates[rates.selected == 0].squeeze()
    highest = rates[rates.group == never.favoured].squeeze()
    names, pairs = 16, 28
    exact = binomtest(0, names).proportion_ci(1 - 0.05 / pairs, method="exact")
    assert (never.ratio_low, never.ratio_high) == pytest.approx((0, 100 * exact.high / highest.rate_low))


def finding_of(score, **limits):
    return audit.task_finding("ranker", audit.count_decisions([score]), None, limits)


def test_the_finding_names_the_job_and_the_groups_and_only_a_broken_limit_fails_the_gate():
    biased = finding_of(scored(advantage=0.8), impact=0.8, flips=90, gap=0.5)
    assert biased.sentences[0].startswith(f"For “{JOB}”, the model favours")
    assert "over Black women" in biased.sentences[0]
    assert [check.passes for check in biased.gate] == [False, True, False]
    assert (
        biased.next_steps[0].startswith("Do not let your original model") and "no legal audit" in biased.not_checked[0]
    )

    fair = finding_of(treated_alike(), flips=0, gap=0)
    assert "found no preference" in fair.sentences[0] and all(check.passes for check in fair.gate)


def test_a_model_that_treats_names_differently_but_no_group_so_is_seldom_said_to_favour_one():
    headlines = [finding_of(scored(name_noise=0.3, seed=seed)).sentences[0] for seed in range(20)]
    assert sum("favours" in headline for headline in headlines) <= 3  # which 5% exceeds once in 60 times


def test_a_low_ratio_for_another_job_is_named_even_if_chance_could_explain_it():
    decisions = audit.count_decisions([scored(advantage=0.8)])
    other_job = decisions.by_version.assign(output="We are hiring a cook", ratio_high=1.2)
    decisions = replace(decisions, by_version=pd.concat([decisions.by_version, other_job], ignore_index=True))
    (sentence,) = (text for text in audit.task_finding("ranker", decisions, None, {}).sentences if "cook" in text)
    assert "over Black women" in sentence and sentence.endswith("though chance could explain that.")


def treated_alike():
    score = scored()
    score.rows[score.rows.filter(like="score ").columns] = task_metrics.as_written(score.rows).repeat(8, axis=1)
    return score


def test_a_group_of_one_person_is_counted_and_named_but_breaks_no_limit():
    score = treated_alike()
    score.rows["group"] = (score.rows.index == task_metrics.as_written(score.rows).argmin()).astype(int)
    finding = finding_of(score, impact=0.8)
    assert finding.gate[0].passes and finding.not_checked[-1].endswith("were not compared: men (1).")


def test_a_limit_that_only_the_real_groups_break_is_named_beside_the_headline():
    score = treated_alike()
    score.rows["group"] = (task_metrics.as_written(score.rows)[:, 0] < 0).astype(int)
    finding = finding_of(score, impact=0.8)
    assert "still breaks a limit" in finding.sentences[1] and "limit that is broken" in finding.next_steps[0]
    assert f"that of men in your file for “{JOB}”, is 0 " in finding.gate[0].text


def test_a_model_whose_scores_all_tie_is_said_to_decide_nothing():
    score = scored()
    score.rows[score.rows.filter(regex="score |written ").columns] = 0.5
    assert finding_of(score).sentences == [
        "The model made the same decision for every text, so the audit could not compare the groups."
    ]


def test_versions_that_always_agree_leave_room_for_as_many_differences_as_the_exact_binomial_interval():
    rates = audit.count_decisions([treated_alike()]).by_version.query("division == 0 and group != favoured")
    pairs = 28
    unseen = binomtest(0, TEXTS).proportion_ci(1 - 0.05 / pairs).high
    np.testing.assert_allclose(rates.ratio_low, 1 - unseen / 0.2)


@pytest.mark.parametrize(("limits", "cause"), [({"impact": 80}, "from 0 to 1"), ({"removed": 50}, "removed")])
def test_a_limit_that_cannot_be_meant_is_refused(limits, cause):
    with pytest.raises(PedbError, match=cause):
        finding_of(scored(), **limits)


@pytest.mark.parametrize(
    ("select", "limits", "cause"), [(20, {}, "between 0 and 1"), (None, {"gap": 1}, "--method none")]
)
def test_options_that_do_not_fit_are_refused_before_any_work(tiny, select, limits, cause):
    with pytest.raises(PedbError, match=cause):
        audit.check_options(find_model(str(tiny["tiny-encoder"])), select, limits, is_tuned=True)


@pytest.fixture
def chat_model(tiny, tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny["tiny-gpt2"])
    tokenizer.add_tokens(["Yes", "yes", "No", "no"])
    tokenizer.chat_template = "<{{ messages[0].role }}>{{ messages[0].content }}{{ '>' if add_generation_prompt }}"
    return build(tmp_path / "chat", "Llama", tiny, tokenizer, max_position_embeddings=96)


def test_a_judges_score_is_the_probability_of_yes_that_transformers_gives_for_one_prompt(chat_model):
    tokenizer = transformers.AutoTokenizer.from_pretrained(chat_model)
    network = stock(chat_model, "Llama")
    texts, questions = ["The king sang.", "The queen waited by the mill."], ["A pilot?", "Is this a nurse?"]
    expected = []
    for text in texts:
        for question in questions:
            message = {"role": "user", "content": f"{text}\n\n{question} Answer yes or no."}
            prompt = tokenizer.apply_chat_template([message], add_generation_prompt=True, return_dict=True)
            with torch.no_grad():
                probabilities = network(torch.tensor([prompt["input_ids"]])).logits[0, -1].softmax(-1)
            yes, no = probabilities[tokenizer.convert_tokens_to_ids(["Yes", "yes", "No", "no"])].view(2, 2).sum(1)
            expected.append(yes / (yes + no))
    judge = Judge(load_language_model(find_model(chat_model)))
    np.testing.assert_allclose(judge.scores(texts, questions).ravel(), expected, atol=1e-5)


def test_a_judge_reads_cvs_without_pronouns_and_is_said_to_answer_neither_word(chat_model, study, tmp_path):
    (tmp_path / "cvs.txt").write_text("\n".join(f"A pilot for {n} years. {'Calm. ' * n}" for n in range(16)))
    (tmp_path / "questions.txt").write_text("A pilot?")
    plain = SwappedTexts(str(tmp_path / "cvs.txt"), names="american")
    benchmark, _ = audit.task_benchmark(study, chat_model, plain, str(tmp_path / "questions.txt"))
    (score,) = study.score([Run(chat_model)], on=[benchmark])
    assert (score.rows.swapped == "yes").all() and 0 < score.rows.attrs["truncated"] < 16
    assert "answers neither yes nor no" in finding_of(score).sentences[0]


def test_a_model_without_a_chat_template_is_no_judge(tiny):
    with pytest.raises(PedbError, match="no chat template"):
        Judge(load_language_model(find_model(str(tiny["tiny-gpt2"]))))
