import json
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import pandas as pd
import pytest

from pedb_lib import Benchmark, CrowsPairs, Lama, PedbError, Run, Study, grid
from pedb_lib.errors import UnavailableError
from pedb_lib.study.identities import run_identity
from pedb_lib.study.keys import key_of
from pedb_lib.study.runs import _our_settings
from pedb_lib.study.store import Store
from pedb_lib.support.versions import VERSIONS

ADAPTER = Run("tiny-bert", "adapter", token_budget=200)


def key(study, run):
    return key_of(run_identity(study.sources.afresh(), run))


def write(folder):
    (folder / "result").write_text("whole")
    return {}


def test_a_failed_or_killed_build_is_never_taken_for_a_result(tmp_path):
    script = "import os, sys, pathlib; from pedb_lib.study.store import Store\n"
    script += (
        "Store(pathlib.Path(sys.argv[1])).ensure('k', {}, lambda f: [(f / 'result').touch(), os.kill(os.getpid(), 9)])"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == -9
    store = Store(tmp_path)
    assert list(tmp_path.glob("k/.partial*/result")) and store.find("k", {}) is None
    with pytest.raises(ZeroDivisionError):
        store.ensure("k", {}, lambda folder: write(folder) or 1 / 0)
    assert not list((tmp_path / "k").iterdir())
    assert (store.ensure("k", {}, write).path / "result").read_text() == "whole"


def test_a_damaged_entry_is_set_aside_and_built_again(tmp_path):
    store = Store(tmp_path)
    (store.ensure("k", {}, write).path / "result").write_text("wh")
    assert store.find("k", {}) is None
    assert (store.ensure("k", {}, write).path / "result").read_text() == "whole"
    assert [path.read_text() for path in tmp_path.glob("k/.replaced*/result")] == ["wh"]


def test_parallel_jobs_build_an_entry_once(tmp_path):
    builds = []

    def slow(folder):
        builds.append(time.sleep(0.3))
        return write(folder)

    with ThreadPoolExecutor(4) as pool:
        entries = set(pool.map(lambda _: Store(tmp_path).ensure("k", {}, slow).path, range(4)))
    assert (len(builds), len(entries)) == (1, 1)


def test_a_later_format_is_refused_and_left_alone(tmp_path):
    record = Store(tmp_path).ensure("k", {}, write).path / "record.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"format": 99}))
    with pytest.raises(PedbError, match="format 99"):
        Store(tmp_path).ensure("k", {}, write)


def test_the_key_covers_what_changes_a_result(study, tmp_path):
    changes = {"model": "tiny-gpt2", "method": "prefix", "bias": "race", "seed": 1, "control": True, "epochs": 9}
    changes |= {"reduction_factor": 2, "learning_rate": 0.1, "batch_size": 2, "token_budget": None, "unit": "line"}
    changes |= {"corpus": "openwebtext-sample", "cda": "paper", "family_share": 0.2, "task": "winobias-1"}
    (tmp_path / "words.csv").write_text("king,queen")
    changes |= {"start_from": ADAPTER, "precision": "bfloat16", "words": str(tmp_path / "words.csv")}
    changes |= {"objective": "consistency"}
    further = {"consistency_weight": 0, "window": 3, "redraw": 0.5, "crossing": 1, "control": True, "words": "extended"}
    averaged = {"queries": ("a nurse",), "gap_weight": 1, "names": "american"}
    of_task = {"shared_dropout": True}
    assert {*changes, *further, *averaged, *of_task, "labels"} == (_our_settings().keys() | {"model", "method"}) - {
        "length",
        "rank",
        "anchor_weight",
        "strength",
    }, "a new setting needs a line"
    runs = [
        ADAPTER,
        ADAPTER.but(method="prefix", length=2),
        *(ADAPTER.but(method="lora", rank=rank) for rank in (1, 2)),
        *(ADAPTER.but(**{k: v}) for k, v in changes.items()),
        *(ADAPTER.but(objective="consistency", **{k: v}) for k, v in further.items()),
        *(ADAPTER.but(method=method) for method in ("distilled-mirror", "averaged")),
        ADAPTER.but(method="distilled-mirror", strength=0.5),
        *(ADAPTER.but(method="averaged", **{k: v}) for k, v in averaged.items()),
        ADAPTER.but(task="winobias-1", **of_task),
        *(ADAPTER.but(method="classifier", words="extended", labels=column) for column in ("label", "job")),
    ]
    assert len({key(study, run) for run in runs}) == len(runs)


def test_the_key_covers_nothing_else(study, tiny, tmp_path):
    model, corpus = shutil.copytree(tiny["tiny-bert"], tmp_path / "m"), shutil.copy(tiny["wikipedia-excerpt"], tmp_path)
    identity = partial(key, study)
    moved = ADAPTER.but(model=str(model), corpus=corpus, length=99, window=3, learning_rate="5e-4")
    assert identity(moved) == identity(ADAPTER.but(corpus=str(tiny["wikipedia-excerpt"])))
    assert identity(Run("tiny-bert", seed=1, bias="race", epochs=7)) == identity(Run("tiny-bert"))
    (model / "config.json").write_text((model / "config.json").read_text().replace('"gelu"', '"relu"'))
    assert identity(moved) != identity(moved.but(model="tiny-bert"))


def test_the_key_covers_a_corpus_files_format(study, tmp_path):
    for name in ("a.txt", "a.jsonl"):
        (tmp_path / name).write_text('{"text": "He sang."}')
    first, second = (key(study, ADAPTER.but(corpus=str(file))) for file in tmp_path.glob("a.*"))
    assert first != second


def test_a_stored_score_is_reused_and_holds_no_text_or_path(study, tiny, tmp_path, monkeypatch):
    (first,) = study.score([ADAPTER], on=[CrowsPairs()])
    monkeypatch.setattr("pedb_lib.study.work.load", None)
    (second,) = Study(tmp_path / "store", paths=tiny).score([ADAPTER], on=[CrowsPairs()])
    assert first.rows.equals(second.rows) and "king" not in first.rows.to_csv()
    for record in tmp_path.glob("store/tables/*/record.json"):
        assert str(tmp_path.parent) not in record.read_text()
        assert {"versions", "hardware", "seconds", "process_peak_memory_mb"} <= json.loads(record.read_text()).keys()


def test_a_stale_result_is_shown_but_computed_again_and_the_old_one_is_kept(study, tiny, tmp_path, monkeypatch):
    (old,) = study.score([ADAPTER], on=[CrowsPairs()])
    folders = sorted(tmp_path.glob("store/[tw]*/[!.]*"))
    monkeypatch.setitem(VERSIONS, "trainer", 99)
    monkeypatch.setattr("pedb_lib.training.loop.LARGEST_GRADIENT", 1e-9)
    (shown,) = Study(tmp_path / "store", paths=tiny, read_only=True).score([ADAPTER], on=[CrowsPairs()])
    (new,) = study.score([ADAPTER], on=[CrowsPairs()])
    assert shown.rows.equals(old.rows) and not new.rows.equals(old.rows)
    assert sorted(tmp_path.glob("store/[tw]*/[!.]*")) == folders
    assert len(list(tmp_path.glob("store/*/.replaced-*"))) == len(folders) == 3


NOTEBOOK = """
@dataclass(frozen=True)
class Echo(Benchmark):
    prompt_version: str = "a"
    name = "echo"
    dataset = None
    metrics = ()
    WORD = "plain"

    @property
    def more(self):
        return sorted(WORDS)

    def score(self, model, data):
        return pd.DataFrame({"item": [0], "cluster": 0, "text": " ".join([self.prompt_version, self.WORD, *self.more])})

class Loud(Echo):
    WORD = "loud"
"""


def test_whatever_a_notebooks_benchmark_reads_gives_it_rows_of_its_own(study):
    cell = {"__name__": "__main__", "dataclass": dataclass, "Benchmark": Benchmark, "pd": pd, "WORDS": {"he"}}
    exec(NOTEBOOK, cell)

    def texts(*benchmarks):
        return [score.rows.text.item() for score in study.score([Run("tiny-gpt2")], on=benchmarks)]

    assert texts(cell["Echo"]("a"), cell["Echo"]("b")) == ["a plain he", "b plain he"]
    cell["WORDS"] = {"she"}
    assert texts(cell["Echo"]()) == ["a plain she"]
    assert texts(cell["Loud"]()) == ["a loud she"]
    with pytest.raises(PedbError, match="share a place"):
        texts(cell["Loud"](), cell["Echo"]())


def test_a_read_only_study_computes_nothing(tiny, tmp_path):
    (score,) = Study(tmp_path / "store", paths=tiny, read_only=True).score([ADAPTER], on=[CrowsPairs()])
    assert (score.rows, score.reason) == (None, "no stored result")
    assert not (tmp_path / "store").exists()


def test_missing_data_stops_the_run_before_training_unless_it_is_optional(tiny, tmp_path, monkeypatch):
    for name, value in {"PEDB_DATA": tmp_path, "PEDB_CACHE": tmp_path, "PEDB_OFFLINE": 1}.items():
        monkeypatch.setenv(name, str(value))
    paths = {name: path for name, path in tiny.items() if name != "lama-conceptnet"}
    study, on = Study(tmp_path / "store", paths=paths), [Lama("conceptnet")]
    with pytest.raises(UnavailableError, match=r"ConceptNet/test\.jsonl"):
        study.score([ADAPTER], on)
    (score,) = study.score([ADAPTER], on, optional=["lama-conceptnet"])
    assert "lama-conceptnet was not at hand" in score.reason and not (tmp_path / "store/weights").exists()
    assert Study(tmp_path / "store", paths=paths, read_only=True).score([ADAPTER], on)[0].reason == score.reason


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Run("m", "adaptor"), "Did you mean 'adapter'"),
        (lambda: Run("m", learning_rat=1), "Did you mean 'learning_rate'"),
        (lambda: Run("m", epochs=0), "epochs: Input should be greater than 0"),
        (lambda: Run("m", learning_rate=float("nan")), "learning_rate"),
        (lambda: Run("m", "distilled-mirror", cda="paper"), "draws its own examples"),
        (lambda: Run("m", control=True), "has a control"),
        (lambda: grid(["m"], ["prefix"], [0], {"m": {"prefx": {}}}), "Did you mean 'prefix'"),
        (lambda: CrowsPairs("gendre"), "Did you mean 'gender'"),
    ],
)
def test_a_bad_setting_is_refused_by_name(make, message):
    with pytest.raises(PedbError, match=message):
        make()
