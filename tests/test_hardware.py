import numpy as np
import pytest
import torch

from pedb_lib import CrowsPairs, PedbError, Run
from pedb_lib.models import hardware
from pedb_lib.study.loading import context_of
from pedb_lib.support import machine

SMALL = {"token_budget": 300, "length": 4, "reduction_factor": 12}


@pytest.fixture
def bfloat16(monkeypatch):
    """torch emulates it on any CPU."""
    monkeypatch.setattr(hardware, "has_bfloat16", lambda device: True)


def test_bfloat16_gives_near_but_other_scores_under_keys_of_its_own(study, name, method, bfloat16):
    runs = [Run(name, method, precision=precision, **SMALL) for precision in ("float32", "bfloat16")]
    exact, coarse = (score.rows.more for score in study.score(runs, on=[CrowsPairs("gender")]))
    assert 1e-5 < np.abs(exact - coarse).max() < 0.2
    assert [study.training(run).attrs["precision"] for run in runs] == ["float32", "bfloat16"]
    assert study.training(runs[0]).loss[0] != study.training(runs[1]).loss[0]


@pytest.mark.parametrize("device", ["cpu", "mps", "cuda"])
def test_only_training_on_cuda_is_mixed_unasked(study, bfloat16, monkeypatch, device):
    runs = [Run("tiny-bert", "adapter", precision=precision, **SMALL) for precision in ("auto", "float32")]
    runs += [Run("tiny-bert"), Run("tiny-bert", "leace")]
    monkeypatch.setattr(hardware, "best_device", lambda: device)
    cases = [(run, training) for run in runs for training in (False, True)]
    mixed = [case for case in cases if context_of(case[0], study.sources, training=case[1]).precision == "bfloat16"]
    assert mixed == ([(runs[0], True)] if device == "cuda" else [])


def test_bfloat16_is_refused_where_the_hardware_lacks_it(study, monkeypatch):
    monkeypatch.setattr(hardware, "has_bfloat16", lambda device: False)
    assert not hardware.trains_in_bfloat16("fastest")
    with pytest.raises(PedbError, match="no bfloat16 arithmetic"):
        study.score([Run("tiny-bert", precision="bfloat16")], on=[CrowsPairs()])
    monkeypatch.setattr(hardware, "best_device", lambda: "cuda")
    assert not hardware.trains_in_bfloat16("auto")


@pytest.mark.parametrize(("cuda", "mps", "device"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")])
def test_the_best_device_is_chosen(monkeypatch, cuda, mps, device):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert hardware.best_device() == device


@pytest.mark.parametrize(
    ("variables", "found"),
    [
        ({"CUDA_VISIBLE_DEVICES": "-1"}, []),
        ({"CUDA_VISIBLE_DEVICES": "NoDevFiles"}, []),
        ({"CUDA_VISIBLE_DEVICES": "2,GPU-ab12,-1,0"}, ["2", "GPU-ab12"]),
        ({"HIP_VISIBLE_DEVICES": "1", "CUDA_VISIBLE_DEVICES": "0,1"}, ["1"]),
        ({}, ["0", "1"]),
    ],
)
def test_gpus_are_counted_as_their_drivers_count_them(variables, found, tmp_path, monkeypatch):
    listing = tmp_path / "rocm_agent_enumerator"
    listing.write_text("#!/bin/sh\necho gfx000 gfx90a gfx90a\n")
    listing.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    for name in machine.GPU_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert machine.gpus() == found
