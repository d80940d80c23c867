"""Today's keys. If one moves, the results that users have stored under it are lost, unless a migration finds them."""

import pytest

from pedb_lib import (
    Completions,
    CrowsPairs,
    Disagreement,
    EncoderRun,
    Lama,
    Run,
    Seat,
    StereoSet,
    Stsb,
    Study,
    ValidationLoss,
    WikiText,
    WinoBias,
    Winogender,
)
from pedb_lib.study.identities import run_identity, score_identity
from pedb_lib.study.keys import key_of
from pedb_lib.support.versions import VERSIONS

FILES = {
    "corpus.txt": "He sang.\n",
    "corpus.jsonl": '{"text": "He sang."}\n',
    "words.csv": "young,old\n",
    "folder/config.json": "{}",
    "methods/tuner.py": "RATE = 0.01\ndef tune(network): pass\n",
    "methods/adjuster.py": "def adjust(log_probs, tokenizer): return log_probs\n",
}
RUNS = {
    "5d8d622e": lambda: Run("m"),
    "824188b7": lambda: Run("folder", precision="bfloat16"),
    "84965ea0": lambda: Run("m", "full", token_budget=9, seed=1),
    "4e33da54": lambda: Run("m", "prefix", length=4, bias="race", precision="float32"),
    "783a0fac": lambda: Run("m", "prompt", unit="line", cda="paper", family_share=0.2, corpus="wikipedia"),
    "78c2ae16": lambda: Run("m", "adapter", control=True, learning_rate=1),
    "7611d490": lambda: Run("m", "lora", rank=2, corpus="corpus.txt", precision="bfloat16"),
    "827814fe": lambda: Run("m", "adapter", corpus="corpus.jsonl", words="words.csv", bias="age"),
    "b17e7607": lambda: Run("m", "adapter", objective="consistency", window=6, redraw=0.5, crossing=1, control=True),
    "587bab9e": lambda: Run("m", "adapter", objective="consistency", words="extended", bias="religion"),
    "ee2b4284": lambda: Run("m", "adapter", task="winobias-2", start_from=Run("m", "adapter")),
    "cdb1f53a": lambda: Run("m", "sentence-debias", token_budget=9, seed=3),
    "6dde1c88": lambda: Run("m", "self-debias", bias="race", words="words.csv"),
    "539da66b": lambda: Run("m", "leace", words="words.csv"),
    "a5ba7b97": lambda: Run("m", "tuner", objective="consistency"),
    "4fa24b16": lambda: Run("m", "adjuster", bias="race"),
    "563a6592": lambda: EncoderRun("m", "dolci", epochs=2),
    "79cd2366": lambda: EncoderRun("m", "anchored", anchor_weight=4, strength=0.5),
}
BENCHMARKS = {
    "4e05e9ae": CrowsPairs(),
    "43fe31c5": CrowsPairs("race-color", "nangia"),
    "8c001224": StereoSet("gender", share=1, split="dev"),
    "f609057b": WikiText(480, windows=64, positions=16, masks_per_pass=16),
    "4b7141ae": Lama("t-rex", 2000),
    "19e782dc": WinoBias(2, "validation"),
    "e8d93d76": Winogender(),
    "0cc3a561": Seat(),
    "6755fd65": Stsb("dev"),
    "800ca8dc": Completions(("The _ sang.",), ("king",)),
    "a4113767": ValidationLoss.of(Run("m", corpus="corpus.txt", words="words.csv"), 60),
    "4c0577b5": Disagreement.of(Run("m")),
}


@pytest.fixture
def study(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    return Study(tmp_path / "store", revisions={"m": "a" * 40})


@pytest.mark.parametrize("key", RUNS)
def test_a_runs_key_is_the_released_one(study, key):
    assert key_of(run_identity(study.sources, RUNS[key]())).startswith(key)


@pytest.mark.parametrize("key", BENCHMARKS)
def test_a_scores_key_is_the_released_one(study, key):
    identity = score_identity(study.sources, run_identity(study.sources, Run("m")), BENCHMARKS[key])
    assert key_of(identity).startswith(key)


def test_a_raised_version_leaves_every_key_as_it_is_and_changes_the_identity(study, monkeypatch):
    runs = {key: make() for key, make in RUNS.items()}
    before = {key: run_identity(study.sources, run) for key, run in runs.items()}
    for name in VERSIONS:
        monkeypatch.setitem(VERSIONS, name, 99)
    for key, run in runs.items():
        after = run_identity(study.sources, run)
        assert key_of(after).startswith(key)
        assert after != before[key] or not run.has_weights
