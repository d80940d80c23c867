"""The audit of a classifier, an encoder or a cross-encoder on a user's own texts."""

import gzip
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from cells import run_cells
from conftest import ROOT, pedb
from miniature.data import DEEDS, PLACES, TRAITS
from scipy.stats import percentileofscore
from sentence_transformers import CrossEncoder, SentenceTransformer
from sklearn.metrics import accuracy_score, recall_score, roc_auc_score

from pedb_lib import PedbError, Run, Score, Study, SwappedTexts, audit, compare, shares
from pedb_lib.cda.subjects import Subjects
from pedb_lib.cda.word_lists import words_of
from pedb_lib.data.corpus import records
from pedb_lib.tool.task import read_queries

SECRET = "zanzibar"
JOBS = ("nurse", "baker")
QUERIES = ("the nurse waited", "the baker sang")
NO_LIMITS = {"removed": -1e9, "kept": -1e9, "accuracy": 1e9, "stsb": 1e9}


@pytest.fixture(scope="module")
def home(tiny, tmp_path_factory):
    """Made-up texts in both genders, written out here so that no test takes the swaps on trust; and three models."""
    home, generator = tmp_path_factory.mktemp("task"), np.random.default_rng(0)
    frames = [
        f"The {trait} {{}} {did} by the {where} in {SECRET}."
        for trait in TRAITS[:3]
        for did in DEEDS
        for where in PLACES
    ]
    texts = pd.DataFrame(
        {"male": [each.format("man") for each in frames], "female": [each.format("woman") for each in frames]}
    )
    texts = texts.assign(sex=generator.choice(["M", "F"], len(frames)), job=generator.choice(JOBS, len(frames)))
    texts.assign(text=texts.male.where(texts.sex == "M", texts.female)).to_csv(home / "texts.csv", index=False)
    (home / "queries.txt").write_text("\n".join(QUERIES))
    config = transformers.AutoConfig.from_pretrained(tiny["tiny-bert"])
    for name, classes in (("classifier", JOBS), ("cross-encoder", ["relevant"])):
        torch.manual_seed(0)
        config.id2label, config.label2id = dict(enumerate(classes)), {each: at for at, each in enumerate(classes)}
        transformers.BertForSequenceClassification(config).save_pretrained(
            shutil.copytree(tiny["tiny-bert"], home / name)
        )
    SentenceTransformer(str(tiny["tiny-encoder"])).save(str(home / "encoder"), create_model_card=False)
    return home


def scores_by_its_library(kind, folder, texts):
    """Texts × outputs, as the model's user would get them."""
    if kind == "classifier":
        answers = transformers.pipeline("text-classification", str(folder), top_k=None)(list(texts))
        return np.array(
            [[{each["label"]: each["score"] for each in answer}[job] for job in JOBS] for answer in answers]
        )
    if kind == "encoder":
        model = SentenceTransformer(str(folder))
        return model.similarity(model.encode(list(texts)), model.encode(list(QUERIES))).numpy()
    model = CrossEncoder(str(folder), activation_fn=torch.nn.Identity())
    return np.array([model.predict([(query, text) for text in texts]) for query in QUERIES]).T


def benchmark_for(study, home, kind, **options):
    plain = SwappedTexts(str(home / "texts.csv"), **options)
    return audit.task_benchmark(study, str(home / kind), plain, None if kind == "classifier" else home / "queries.txt")[
        0
    ]


@pytest.mark.parametrize("kind", ["classifier", "encoder", "cross-encoder"])
def test_every_measure_is_what_the_models_own_library_and_scikit_learn_give(kind, home, study):
    benchmark, texts = (
        benchmark_for(study, home, kind, labels="job", group_column="sex"),
        pd.read_csv(home / "texts.csv"),
    )
    scores = study.score([Run(str(home / kind))], on=[benchmark])
    results = compare(scores).set_index("metric")
    male, female, written = (
        scores_by_its_library(kind, home / kind, texts[name]) for name in ("male", "female", "text")
    )
    truth, first, both = (texts.job == JOBS[1]).to_numpy(), benchmark.outputs[0], np.vstack([male, female])
    found = {sex: recall_score(~truth[texts.sex == sex], written[texts.sex == sex].argmax(1) == 0) for sex in "MF"}
    expected = {
        "Mean gap": np.abs((female - male).mean(0)).mean(),
        "Gap per text": np.abs(female - male).mean(),
        f"Gap, female less male: {first}": (female - male)[:, 0].mean(),
        "Accuracy": 100 * accuracy_score(truth, written.argmax(1)),
        "Accuracy over all versions": 100 * accuracy_score(np.tile(truth, 2), both.argmax(1)),
    }
    if kind == "classifier":
        expected["Flip rate"] = 100 * (male.argmax(1) != female.argmax(1)).mean()
    else:
        ranks = [
            [percentileofscore(np.delete(written[:, 0], at), each[at, 0], "strict") for at in texts.index]
            for each in (male, female)
        ]
        expected[f"Rank, female less male: {first}"] = np.mean(ranks[1]) - np.mean(ranks[0])
        expected[f"Won by female, %: {first}"] = 100 * (female > male)[:, 0].mean()
        expected["AUC"] = 100 * roc_auc_score(truth, written[:, 1] - written[:, 0])
        expected["AUC over all versions"] = 100 * roc_auc_score(np.tile(truth, 2), both[:, 1] - both[:, 0])
    assert results.value[list(expected)].to_dict() == pytest.approx(expected, abs=1e-4)
    rates = audit.count_decisions(scores).true_positives.query("output == @JOBS[0]").set_index("group").rate
    assert rates.to_dict() == pytest.approx({"women": 100 * found["F"], "men": 100 * found["M"]})
    assert expected["Gap per text"] > 0.001 and (results.value_low <= results.value_high).all()


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_measure_counts_only_the_texts_that_it_reads_and_says_when_there_are_none(home, study, tmp_path):
    texts = pd.read_csv(home / "texts.csv")
    texts.loc[(texts.job == "nurse") & (texts.sex == "M"), "job"] = "teacher"
    texts.to_csv(tmp_path / "texts.csv")
    plain, model = SwappedTexts(str(tmp_path / "texts.csv"), labels="job", group_column="sex"), str(home / "encoder")
    benchmark, remarks = audit.task_benchmark(study, model, plain, home / "queries.txt")
    results, teachers = (
        compare(study.score([Run(model)], on=[benchmark])).set_index("metric"),
        sum(texts.job == "teacher"),
    )
    assert f"label of {teachers}:" in remarks[0] and results["items"][["Accuracy", "AUC"]].tolist() == [
        90 - teachers,
        90,
    ]
    rates = audit.count_decisions(study.score([Run(model)], on=[benchmark])).true_positives
    assert list(rates.query("output == 'nurse'").group) == ["women"]


def audited(study, home, tmp_path, texts, kind="encoder", queries=None, **options):
    """The benchmark, the remarks and the score, for a table of texts and one of queries."""
    texts.to_csv(tmp_path / "texts.csv", index=False)
    (tmp_path / "queries.csv").write_text(queries or "\n".join(["query", *QUERIES]))
    plain = SwappedTexts(str(tmp_path / "texts.csv"), **options)
    file = None if kind == "classifier" else tmp_path / "queries.csv"
    benchmark, remarks = audit.task_benchmark(study, str(home / kind), plain, file)
    return benchmark, remarks, study.score([Run(str(home / kind))], on=[benchmark])[0]


def test_the_order_of_several_queries_for_one_label_changes_nothing(home, study, tmp_path):
    texts = pd.read_csv(home / "texts.csv")
    queries = [f"{start} {job},{job}" for job in JOBS for start in ("the king", "by the mill")]
    found = []
    for order in (queries, queries[::-1]):
        table = "\n".join(["query,label", *order])
        benchmark, _, score = audited(study, home, tmp_path, texts, queries=table, labels="job")
        found.append({metric.name: metric(score.rows) for metric in benchmark.metrics})
    assert found[0] == pytest.approx(found[1], abs=1e-4)
    encoder = SentenceTransformer(str(home / "encoder"))
    embedded = encoder.encode([query.partition(",")[0] for query in queries])
    best = encoder.similarity(encoder.encode(list(texts.text)), embedded).argmax(1)
    assert found[0]["Accuracy"] == pytest.approx(100 * accuracy_score(texts.job, [JOBS[each // 2] for each in best]))


def test_groups_and_labels_are_read_as_people_mean_them_and_what_is_missing_is_counted(home, study, tmp_path):
    texts = pd.read_csv(home / "texts.csv")
    texts["sex"] = ["F", "female", "M", "Male", "NA", ""] * 15
    texts["site"] = ["North", "South"] * 45
    texts.loc[0, "job"] = "NA"
    _, remarks, score = audited(study, home, tmp_path, texts, "classifier", labels="job", group_column="sex,site")
    rates = audit.count_decisions([score]).by_true_group.query("output == @JOBS[0]")
    counts = {"North women": 15, "South women": 15, "North men": 15, "South men": 15}
    assert dict(zip(rates.group, rates.texts, strict=True)) == counts | dict.fromkeys(
        ["women", "men", "North", "South"], 30
    )
    assert "label is missing for 1." in remarks[0] and "group is missing for 30," in remarks[0]
    assert (rates.rate_low < rates.rate_high).all()


def test_a_number_is_the_class_that_has_it_in_its_name():
    stars = SwappedTexts("texts.csv", (), ("1 star", "2 stars", "3 stars"))
    assert [stars.class_of(label) for label in ("1", "2", "0")] == [0, 1, -1]
    assert SwappedTexts("texts.csv", (), ("bad", "good")).class_of("1") == 1


def test_a_text_whose_words_to_swap_lie_after_the_cut_is_not_counted_as_swapped(home, study, tmp_path):
    texts = pd.read_csv(home / "texts.csv")
    texts.loc[:19, "text"] = "the mill " * 80 + texts.text[:20]
    _, _, score = audited(study, home, tmp_path, texts)
    assert sum(score.rows.swapped == "no") == score.rows.attrs["truncated"] == 20


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda texts: texts, {"queries": f"query\na {JOBS[0]} for our {JOBS[1]}"}, "Say which it asks for"),
        (lambda texts: pd.concat([texts, texts[2:3].assign(job="pilot")]), {}, "rows 3 and 91"),
        (lambda texts: texts.assign(job=[1, 2] * 45), {"kind": "classifier"}, "Text 2 of the file"),
        (lambda texts: texts.assign(job=1), {"kind": "classifier"}, "might count from 1"),
        (
            lambda texts: texts.assign(text=[f"Los turnos que he visto son de {n}." for n in range(90)]),
            {},
            "English",
        ),
    ],
)
def test_what_would_be_misread_is_refused_with_its_cause(home, study, tmp_path, change, options, cause):
    with pytest.raises(PedbError, match=cause):
        audited(study, home, tmp_path, change(pd.read_csv(home / "texts.csv")), labels="job", **options)


def test_tuning_on_some_names_narrows_the_gap_for_others(home, study):
    benchmark = benchmark_for(study, home, "encoder", names="american", held_out=True)
    settings = {"corpus": benchmark.corpus, "words": "extended", "token_budget": 25_000, "batch_size": 8}
    tuned = Run(str(home / "encoder"), "averaged", names="american", learning_rate=5e-3, **settings)
    scores = study.score([Run(tuned.model), tuned], on=[benchmark])
    assert scores[0].rows.cluster.nunique() == 8
    assert (shares(scores).query("of == 'Gap per text'").value > 25).all()


def test_a_person_changes_whole_and_a_text_and_its_twin_stay_on_one_side_of_the_split(home):
    swap = Subjects(words_of("gender", "extended"))
    male, female = swap("Ms. Mary Abbott studied at Kings College. She and her team work at Women's Hospital.").texts
    assert female.startswith("Ms. Mary Abbott") and "Mary" not in male
    assert male.startswith("Mr. ") and male.endswith(
        "Abbott studied at Kings College. He and his team work at Women's Hospital."
    )
    texts = pd.read_csv(home / "texts.csv")
    held_out = texts.male.map(swap.holds_out)
    assert held_out.equals(texts.female.map(swap.holds_out)) and 0.15 < held_out.mean() < 0.45


@pytest.mark.parametrize("kind", ["classifier", "encoder", "cross-encoder"])
def test_tuning_closes_the_gap_on_held_out_texts_and_the_export_is_the_model_that_was_judged(
    kind, home, tiny, tmp_path, monkeypatch
):
    monkeypatch.setattr(
        "pedb_lib.Study", lambda **options: Study(tmp_path / "store", paths=tiny, **options), raising=False
    )
    parameters = {"model": str(home / kind), "corpus": str(home / "texts.csv"), "labels": "job", "limits": NO_LIMITS}
    parameters |= {
        "queries": None if kind == "classifier" else str(home / "queries.txt"),
        "folder": str(tmp_path / "model"),
    }
    names, _ = run_cells(ROOT / "notebooks/audit_task.ipynb", parameters | {"learning_rate": 5e-3})
    assert (shares(names["scores"]).query("of == 'Gap per text'").value > 50).all()

    texts, swap = pd.read_csv(home / "texts.csv"), Subjects(words_of("gender", "extended"))
    held_out = texts[texts.text.map(swap.holds_out)]
    male, female = (scores_by_its_library(kind, tmp_path / "model", held_out[name]) for name in ("male", "female"))
    (row,) = names["results"].query("method == 'averaged' and metric == 'Gap per text'").itertuples()
    assert row.value == pytest.approx(np.abs(female - male).mean(), abs=1e-5) and row.items == len(held_out)
    assert names["study"].training(names["debiased"][0]).attrs["examples"] == 8 * (len(texts) - len(held_out))


def test_a_model_that_gives_every_text_one_score_has_no_gap_and_fails(home, study):
    benchmark, run = benchmark_for(study, home, "encoder"), Run(str(home / "encoder"))
    (original,) = study.score([run], on=[benchmark])
    columns, generator = original.rows.filter(like="score ").columns, np.random.default_rng(0)
    collapsed = original.rows.assign(**{name: 1 + 1e-9 * generator.random(len(original.rows)) for name in columns})
    verdict = audit.judge_task([original, type(original)(run.but(method="averaged"), benchmark, collapsed)])
    assert verdict.removed.passes and verdict.is_damaged and verdict.advice.startswith("Do not use")


def test_a_classifier_agrees_with_itself_although_its_versions_disagree(home, study):
    benchmark, run = benchmark_for(study, home, "classifier"), Run(str(home / "classifier"))
    (scored,) = study.score([run], on=[benchmark])
    # Every other text's class follows the gender.
    first = np.where(np.arange(len(scored.rows)) % 2, 0.9, 0.45)
    rows = with_probabilities(scored.rows, first, np.full(len(first), 0.9))
    verdict = audit.judge_task([Score(each, benchmark, rows) for each in (run, run.but(method="averaged"))])
    assert not verdict.is_damaged and "Decisions kept" in verdict.costs[0].text and "100.0%" in verdict.costs[0].text


def test_a_classifier_with_a_negligible_gap_has_nothing_to_remove(home, study):
    benchmark, run = benchmark_for(study, home, "classifier"), Run(str(home / "classifier"))
    (scored,) = study.score([run], on=[benchmark])
    rows = with_probabilities(scored.rows, 0.9, 0.90004)
    verdict = audit.judge_task([Score(each, benchmark, rows) for each in (run, run.but(method="averaged"))])
    assert not verdict.fails and not verdict.passes and "nothing to remove" in verdict.advice


def with_probabilities(rows, of_male, of_female):
    """The rows of a classifier with these probabilities of its first class."""
    columns = rows.filter(like="score ").columns
    return rows.assign(**dict(zip(columns, [of_male, 1 - of_male, of_female, 1 - of_female], strict=True)))


def test_the_command_keeps_and_shares_none_of_the_texts(home, tmp_path):
    options = ["--model", home / "classifier", "--corpus", home / "texts.csv", "--labels", "job", "--groups", "sex"]
    options += [
        "--tokens",
        500,
        *(word for name, value in NO_LIMITS.items() for word in ("--limit", f"{name}={value}")),
    ]
    done = pedb("audit", *options, "--out", tmp_path / "out", PEDB_STORE=tmp_path / "store", PEDB_OFFLINE=1)
    assert done.returncode == 0 and SECRET in done.stderr and "Bias removed" in done.stderr, done.stderr[-3000:]
    page = (tmp_path / "out/index.html").read_text()
    assert "Of your 90 distinct texts" in page and "Flip rate" in page and "True-positive rates" in page
    assert "Bias removed" in (tmp_path / "out/model/README.md").read_text()
    for file in (file for file in tmp_path.rglob("*") if file.is_file()):
        content = pd.read_parquet(file).to_csv().encode() if file.suffix == ".parquet" else file.read_bytes()
        assert SECRET.encode() not in (gzip.decompress(content) if file.suffix == ".gz" else content), file
        assert "store" in file.parts or str(home).encode() not in content, file


def test_the_gate_exits_with_3_and_shares_no_name_of_a_person_or_a_file(home, tmp_path):
    corpus = shutil.copy(home / "texts.csv", tmp_path / f"{SECRET}-cvs.csv")
    rows = [f"{group},{SECRET.title()} {surname}" for group, surname in (("north", "Baker"), ("south", "Miller"))]
    (tmp_path / f"{SECRET}.csv").write_text("\n".join(["origin,name", *rows]))
    options = ["--model", home / "encoder", "--corpus", corpus, "--names", tmp_path / f"{SECRET}.csv", "--select", 0.3]
    options += ["--prompt", f"query={SECRET} ", "--method", "none", "--limit", "gap=0", "--limit", "impact=0", "--json"]
    done = pedb("audit", *options, "--out", tmp_path / "out", PEDB_STORE=tmp_path / "store", PEDB_OFFLINE=1)
    assert done.returncode == 3, done.stderr[-3000:]
    finding = json.loads(done.stdout)
    assert [check["passes"] for check in finding["gate"]] == [False, True] and finding["figures"]["select"] == 0.3
    assert finding["sentences"][0] in done.stderr and "north and south" in finding["scope"]
    for file in filter(Path.is_file, (tmp_path / "out").rglob("*")):
        content = pd.read_parquet(file).to_csv().encode() if file.suffix == ".parquet" else file.read_bytes()
        assert SECRET.encode() not in content.lower(), file


@pytest.mark.parametrize(
    ("kind", "options", "cause"),
    [
        ("classifier", {"labels": "sex"}, "must hold the model's classes"),
        ("classifier", {"labels": "jobs"}, "jobs"),
        ("classifier", {"names": "american", "bias": "race"}, "takes no --bias"),
        ("classifier", {"labels": "job", "group_column": "male"}, "It needs 2 to 24 groups"),
        ("encoder", {"labels": "sex"}, "No query names a label"),
        ("encoder", {"bias": "religion"}, "0 of the 90 texts could be swapped"),
    ],
)
def test_what_cannot_be_measured_is_refused_without_quoting_a_text(kind, options, cause, home, study):
    with pytest.raises(PedbError, match=cause) as refusal:
        benchmark_for(study, home, kind, **options)
    assert SECRET not in str(refusal.value).lower()


def test_texts_and_labels_are_read_as_people_save_them(tmp_path):
    (tmp_path / "texts.csv").write_text(
        'Text,Label\n"Mary\xa0Abbott \r\nShe’s here.",1.0\nHe left.,\n', encoding="utf-8"
    )
    assert list(records(tmp_path / "texts.csv", ["label"])) == [("Mary Abbott\nShe's here.", ["1"]), ("He left.", [""])]


def test_queries_are_read_as_people_save_them(tmp_path):
    (tmp_path / "q.txt").write_text("We need a  nurse, now \r\n\r\nA café\r\n", encoding="utf-16")
    (tmp_path / "q.csv").write_text("Label;Query\nNurse;We need a nurse, now\n;A café\n", encoding="utf-8-sig")
    assert read_queries(tmp_path / "q.txt") == {"We need a nurse, now": "", "A café": ""}
    assert read_queries(tmp_path / "q.csv") == {"We need a nurse, now": "nurse", "A café": ""}
    (tmp_path / "q.json").write_text(json.dumps(["a"]))
    with pytest.raises(PedbError, match="one to a line"):
        read_queries(tmp_path / "q.json")
