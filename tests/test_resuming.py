"""A training that is stopped continues to the same weights."""

import resource
from contextlib import contextmanager

import pytest
import torch
from safetensors import SafetensorError

from pedb_lib import CrowsPairs, EncoderRun, PedbError, Run, Study
from pedb_lib.errors import DivergedError
from pedb_lib.study import result_log

SMALL = {"token_budget": 700, "batch_size": 8, "length": 4, "reduction_factor": 12}
ADAPTER = Run("tiny-bert", "adapter", **SMALL)


@pytest.fixture
def steps(monkeypatch):
    """Counts the optimiser's steps, and presses Ctrl-C at `steps.stop_at`. A checkpoint follows every step."""
    monkeypatch.setenv("PEDB_CHECKPOINT_SECONDS", "0")
    clip = torch.nn.utils.clip_grad_norm_

    def counting(*arguments):
        if counting.taken == counting.stop_at:
            counting.stop_at = None
            raise KeyboardInterrupt
        counting.taken += 1
        return clip(*arguments)

    counting.taken, counting.stop_at = 0, None
    monkeypatch.setattr(torch.nn.utils, "clip_grad_norm_", counting)
    return counting


def interrupt(study, run, steps, after):
    steps.stop_at = steps.taken + after
    with pytest.raises(KeyboardInterrupt):
        study.weights(run)


def outcome(study, run):
    tensors = [file.read_bytes() for file in study.weights(run).glob("*.safetensors")]
    curve = study.training(run)
    assert tensors
    return tensors, curve.loss.tolist(), curve.attrs["tokens"]


@pytest.mark.parametrize(
    "run",
    [
        *(Run("tiny-bert", method, **SMALL) for method in ("full", "prefix")),
        *(Run("tiny-gpt2", method, **SMALL) for method in ("prompt", "adapter")),
        Run("tiny-gpt2", "full", task="winobias-1", batch_size=2, token_budget=700),
        *(EncoderRun("tiny-encoder", method, epochs=3) for method in ("dolci", "anchored")),
    ],
    ids=lambda run: f"{run.model}-{run.method}",
)
def test_a_stopped_training_continues_to_the_same_weights(run, study, tiny, tmp_path, steps):
    expected = outcome(Study(tmp_path / "undisturbed", paths=tiny), run)
    total = steps.taken
    interrupt(study, run, steps, after=2)
    interrupt(study, run, steps, after=1)
    assert study.training(run) is None
    assert outcome(study, run) == expected
    assert steps.taken == 2 * total
    assert not list(tmp_path.glob("store/checkpoints/*"))


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data[:-9] + bytes(9), lambda data: b""])
def test_a_damaged_checkpoint_is_not_used(damage, study, tiny, tmp_path, steps, capsys):
    interrupt(study, ADAPTER, steps, after=2)
    (file,) = tmp_path.glob("store/checkpoints/*/*")
    file.write_bytes(damage(file.read_bytes()))
    assert outcome(study, ADAPTER) == outcome(Study(tmp_path / "undisturbed", paths=tiny), ADAPTER)
    assert "is damaged" in capsys.readouterr().err


@contextmanager
def no_room_for(size):
    soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft, hard))


def test_a_full_disk_keeps_the_last_checkpoint_and_leaves_no_result(study, tiny, tmp_path, steps, capsys):
    run = ADAPTER.but(method="full")
    expected = outcome(Study(tmp_path / "undisturbed", paths=tiny), run)
    interrupt(study, run, steps, after=2)
    with no_room_for(len(expected[0][0]) - 1), pytest.raises((OSError, SafetensorError), match="too large"):
        study.weights(run)
    assert not list(tmp_path.glob("store/weights/*"))
    assert outcome(study, run) == expected
    assert capsys.readouterr().err.count("checkpoint at step 2") == 2


def test_a_run_that_diverges_lets_the_others_finish_and_is_not_tried_again(study, tmp_path, steps):
    runs = [ADAPTER.but(method="full", learning_rate=1e30), ADAPTER]
    counts = []
    for _ in range(2):
        with pytest.raises(DivergedError, match="Full fine-tuning, seed 42: Training diverged"):
            study.score(runs, on=[CrowsPairs()])
        counts.append(steps.taken)
    assert study.training(ADAPTER) is not None and counts[0] == counts[1]
    assert not list(tmp_path.glob("store/checkpoints/*"))


def test_in_a_job_a_divergence_is_kept_for_the_end_of_the_notebook(study, tmp_path, monkeypatch):
    monkeypatch.setenv("PEDB_RESULT_LOG", str(tmp_path / "failures"))
    (score,) = study.score([ADAPTER.but(method="full", learning_rate=1e30)], on=[CrowsPairs()])
    assert (
        score.reason == "training diverged"
        and "Training diverged" in result_log.read(tmp_path / "failures", "failure", str)[0]
    )


def test_a_bad_interval_is_refused(study, monkeypatch):
    monkeypatch.setenv("PEDB_CHECKPOINT_SECONDS", "1m")
    with pytest.raises(PedbError, match="whole number of seconds"):
        study.weights(ADAPTER)
