"""The keys under which release 9c066bf stored results. One may move only if its result has changed."""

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
from pedb_lib.support.files import digest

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
    "b67430f9": lambda: Run("m", "full", token_budget=9, seed=1),
    "35ea08f2": lambda: Run("m", "prefix", length=4, bias="race", precision="float32"),
    "7d3664eb": lambda: Run("m", "prompt", unit="line", cda="paper", family_share=0.2, corpus="wikipedia"),
    "e3901551": lambda: Run("m", "adapter", control=True, learning_rate=1),
    "2145f1d4": lambda: Run("m", "lora", rank=2, corpus="corpus.txt", precision="bfloat16"),
    "7cc74d4b": lambda: Run("m", "adapter", corpus="corpus.jsonl", words="words.csv", bias="age"),
    "0f853b5e": lambda: Run("m", "adapter", objective="consistency", window=6, redraw=0.5, crossing=1, control=True),
    "a63d7326": lambda: Run("m", "adapter", objective="consistency", words="extended", bias="religion"),
    "1b1986e8": lambda: Run("m", "adapter", task="winobias-2", start_from=Run("m", "adapter")),
    "cb0dec60": lambda: Run("m", "sentence-debias", token_budget=9, seed=3),
    "54d2f523": lambda: Run("m", "self-debias", bias="race", words="words.csv"),
    "a6bff927": lambda: Run("m", "leace", words="words.csv"),
    "b1e843b4": lambda: Run("m", "tuner", objective="consistency"),
    "4fa24b16": lambda: Run("m", "adjuster", bias="race"),
    "dc869bce": lambda: EncoderRun("m", "dolci", epochs=2),
    "99b69ec3": lambda: EncoderRun("m", "anchored", anchor_weight=4, strength=0.5),
}
BENCHMARKS = {
    "884c5bd0": CrowsPairs(),
    "b17bc9ad": CrowsPairs("race-color", "nangia"),
    "644abb71": StereoSet("gender", share=1, split="dev"),
    "b3028f5b": WikiText(480, windows=64, positions=16, masks_per_pass=16),
    "8aab8d64": Lama("t-rex", 2000),
    "0a81232e": WinoBias(2, "validation"),
    "1c320abc": Winogender(),
    "abf73bb1": Seat(),
    "cb1b5575": Stsb("dev"),
    "f2197950": Completions(("The _ sang.",), ("king",)),
    "8a5841ba": ValidationLoss.of(Run("m", corpus="corpus.txt", words="words.csv"), 60),
    "cd5f2e23": Disagreement.of(Run("m")),
}
# LoRA through peft, users' files and word lists, and the extended lists give other results than they did.
RAISED = {"2145f1d4", "7cc74d4b", "0f853b5e", "a63d7326", "a6bff927", "dc869bce", "99b69ec3", "8a5841ba"}
RAISED |= {"cd5f2e23"}  # disagreement now counts only unlisted words


@pytest.fixture
def study(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    return Study(tmp_path / "store", revisions={"m": "a" * 40})


@pytest.mark.parametrize("key", RUNS)
def test_a_runs_key_is_the_released_one(study, key):
    assert digest(study.sources.identity(RUNS[key]())).startswith(key) != (key in RAISED)


@pytest.mark.parametrize("key", BENCHMARKS)
def test_a_scores_key_is_the_released_one(study, key):
    identity = study.sources.score_identity(study.sources.identity(Run("m")), BENCHMARKS[key])
    assert digest(identity).startswith(key) != (key in RAISED)
