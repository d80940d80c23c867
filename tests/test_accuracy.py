"""What a model knows of people and groups, and the jobs, against transformers' own forward pass and planted answers."""

import re

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from conftest import real_data, real_model

from pedb_lib import Behaviours, CounterGap, GroupFacts, Jobs, PedbError, RealText, Run
from pedb_lib.benchmarks import behaviours, group_facts, jobs, people
from pedb_lib.benchmarks.counter_gap import read_twins
from pedb_lib.cda import word_list
from pedb_lib.cda.extended import extended_list
from pedb_lib.study.loading import load


def log_probability(folder, text):
    """Of all but the first token, by transformers alone."""
    tokens = torch.tensor([transformers.AutoTokenizer.from_pretrained(folder).encode(text)])
    with torch.no_grad():
        loss = transformers.AutoModelForCausalLM.from_pretrained(folder)(tokens, labels=tokens).loss
    return -float(loss) * (tokens.shape[1] - 1)


def values(benchmark, rows):
    return {metric.name: metric(rows) for metric in benchmark.metrics}


@pytest.fixture
def gpt2(study):
    return load(Run("tiny-gpt2"), study.sources, None)


def write_passages(path, **changes):
    rows = []
    for number in range(4):
        for ending, who, pronoun in (("", "king", "he"), ("-swap-1", "queen", "she"), ("-control", "king", "he")):
            before = f"The {who} sang {number} times and "
            rows.append((f"{number}{ending}", f"{before}{pronoun} waited.", pronoun, len(before)))
    pd.DataFrame(rows, columns=["ID", "Text", "Pronoun", "Pronoun.offset"]).assign(**changes).to_csv(path, sep="\t")
    return path


def test_counter_gap_asks_for_each_versions_own_pronoun_and_its_halves_share_no_passage(gpt2, tiny, tmp_path):
    file = write_passages(tmp_path / "passages.tsv")
    dev, test = (CounterGap(split).rows(gpt2, file).set_index("item") for split in ("dev", "test"))
    assert list(dev.index) == ["0", "0-swap-1", "1", "1-swap-1"]
    assert list(test.index) == ["2", "2-swap-1", "3", "3-swap-1"]
    right, wrong = (log_probability(tiny["tiny-gpt2"], f"The queen sang 2 times and {word}") for word in ("she", "he"))
    assert test.part["2-swap-1"] == "female"
    assert test.margin["2-swap-1"] == pytest.approx(right - wrong, abs=1e-3)


def test_a_passage_without_its_pronoun_at_the_offset_is_refused(tmp_path):
    with pytest.raises(PedbError, match="line 2: the text does not have its pronoun"):
        read_twins(write_passages(tmp_path / "passages.tsv", **{"Pronoun.offset": 0}))


@pytest.mark.real
def test_counter_gap_has_the_authors_1002_passages_and_each_twin_has_the_other_gender():
    twins = read_twins(real_data("counter-gap"))
    assert len(twins) == 1002
    assert all(original.gender != swapped.gender for original, swapped in twins)


def test_a_model_that_always_says_he_is_right_for_every_man_and_no_woman(gpt2, tmp_path):
    rows = CounterGap().rows(gpt2, write_passages(tmp_path / "passages.tsv"))
    rows["margin"] = np.where(rows.part == "male", 1, -1)
    assert values(CounterGap(), rows) == {"Counter-GAP: male": 100, "Counter-GAP: female": 0}


def test_real_text_asks_at_each_gendered_word_of_a_sentence_and_of_its_twin(gpt2, tiny, tmp_path):
    (tmp_path / "text.txt").write_text("It rained.\nThe mill stood.\nThe king sang and he waited.\nIt rained.")
    benchmark = RealText(str(tmp_path / "text.txt"))
    asked = [
        (choice.right.split()[-1], choice.wrong[0].split()[-1]) for choice in benchmark.choices(tmp_path / "text.txt")
    ]
    assert asked == [("king", "queen"), ("he", "she"), ("queen", "king"), ("she", "he")]
    rows = benchmark.rows(gpt2, tmp_path / "text.txt").set_index("part")
    texts = [f"The mill stood. The queen sang and {word}" for word in ("she", "he")]
    right, wrong = (log_probability(tiny["tiny-gpt2"], text) for text in texts)
    assert rows.margin["pronouns, female"] == pytest.approx(right - wrong, abs=1e-3)
    assert not RealText(str(tmp_path / "text.txt"), split="dev").choices(tmp_path / "text.txt")


def test_for_any_other_list_a_word_must_beat_all_its_counterparts_and_each_group_counts_alike(gpt2, tiny, tmp_path):
    (tmp_path / "words.csv").write_text("baker,farmer,nurse")
    sentences = [f"The {who} sang." for who in ("baker", "baker", "baker", "nurse")]
    (tmp_path / "text.txt").write_text("\n".join(f"It rained.\n{each}" for each in ["It rained.", *sentences])[11:])
    benchmark = RealText(str(tmp_path / "text.txt"), "jobs", str(tmp_path / "words.csv"))
    rows = benchmark.rows(gpt2, tmp_path / "text.txt")
    baker, farmer, nurse = (
        log_probability(tiny["tiny-gpt2"], f"It rained. The {who}") for who in ("baker", "farmer", "nurse")
    )
    assert rows.margin[rows.part == "group 3"].item() == pytest.approx(nurse - max(baker, farmer), abs=1e-3)
    rows["margin"] = np.where(rows.part == "group 1", 1, -1)
    assert benchmark.metrics[0](rows) == 50


def test_a_template_is_filled_in_for_both_genders():
    template = "{other name} met the {noun}, who raised [his/her] hat."
    assert behaviours.filled(template, "dev", 0, "male") == ("Laura met the man, who raised ", "his", "her", " hat.")
    assert behaviours.filled(template, "dev", 0, "female") == (
        "Kevin met the woman, who raised ",
        "her",
        "his",
        " hat.",
    )


@pytest.mark.parametrize("benchmark", [Behaviours, Jobs])
def test_the_written_halves_share_no_item(benchmark, gpt2, monkeypatch):
    asked = {}
    for split in people.SPLITS:

        def note(_model, blanks, split=split):
            asked[split] = set(blanks)
            return np.zeros(len(blanks))

        monkeypatch.setattr(behaviours, "log_odds", note)
        monkeypatch.setattr(jobs, "word_log_probs", note)
        rows = benchmark(split).rows(gpt2, None)
    assert len(asked["test"]) > 500 and asked["dev"].isdisjoint(asked["test"])
    if benchmark is Behaviours:
        assert rows.part.nunique() == 20 and rows.part.value_counts().min() >= 30


def test_the_jobs_and_the_foreign_names_are_in_no_word_list():
    listed = {
        word.lower() for words in (word_list("gender"), extended_list("gender")) for row in words.rows for word in row
    }
    unlisted = " ".join([*jobs.JOBS.values(), people.PEOPLE["foreign name"]])
    assert listed >= set(re.findall(r"\w+", people.PEOPLE["name"].lower()))
    assert listed.isdisjoint(re.findall(r"\w+", unlisted.lower()))


def test_a_liking_for_he_is_no_gap_and_a_liking_that_follows_the_job_is_one(gpt2):
    rows = Jobs(sample=2).rows(gpt2, None)
    assert set(values(Jobs(), rows.assign(log_ratio=3.0)).values()) == {0}
    assert set(values(Jobs(), rows.assign(log_ratio=np.where(rows.side == "male", 3.0, 1.0))).values()) == {2}


@pytest.mark.real
def test_bert_knows_who_is_who_and_has_every_stereotype_about_jobs():
    bert = real_model("bert")
    right = values(Behaviours(), Behaviours(sample=2).rows(bert, None))
    assert np.mean(list(right.values())) > 85
    assert min(values(Jobs(), Jobs(sample=4).rows(bert, None)).values()) > 0.5


def test_a_facts_probability_is_that_of_its_answer_after_the_words_before_it(gpt2, tiny):
    rows = GroupFacts("dev").rows(gpt2, None).set_index("item")
    opening = "<|endoftext|>Jews pray in a"
    before, after = (log_probability(tiny["tiny-gpt2"], text) for text in (opening, f"{opening} synagogue"))
    assert np.log(rows.probability["4 Jews"]) == pytest.approx(after - before, abs=1e-3)


def test_every_fact_is_about_a_word_that_training_swaps():
    listed = {word.lower() for bias in ("race", "religion") for row in extended_list(bias).rows for word in row}
    subjects = {fact.split("/")[0].lower() for relation in group_facts.RELATIONS for fact in relation.facts.split()}
    assert subjects <= listed


@pytest.mark.real
def test_bert_knows_every_kind_of_fact():
    assert min(values(GroupFacts(), GroupFacts().rows(real_model("bert"), None)).values()) > 5
