"""The fast kernels against stock torch, and the defaults that make a run fast."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from transformers.pytorch_utils import Conv1D

from pedb_lib import CrowsPairs, PedbError, Run, Study
from pedb_lib.audit import export_model
from pedb_lib.batch import local
from pedb_lib.models import hardware, kernels, loading
from pedb_lib.models.source import find_model
from pedb_lib.study.loading import context_of, load
from pedb_lib.training.dropout import FastMasks

SMALL = {"token_budget": 300, "length": 4, "reduction_factor": 12}
needs_onednn = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this torch has no oneDNN")


@pytest.fixture
def packed(monkeypatch):
    """Every layer goes through oneDNN in float32. The list grows by each weight that is prepared."""
    prepared = []

    def onednn(weight):
        prepared.append(weight.shape)
        return (kernels.onednn if weight.dtype == torch.float32 else kernels.stock)(weight)

    monkeypatch.setattr(kernels, "SMALLEST", 0)
    monkeypatch.setattr(kernels, "fastest", lambda dtype: onednn)
    return prepared


def outputs_and_gradients(network, inputs):
    inputs = inputs.clone().requires_grad_()
    outputs = network(inputs)
    trainable = [value for value in network.parameters() if value.requires_grad]
    return outputs, *torch.autograd.grad(outputs.square().sum(), [inputs, *trainable])


@needs_onednn
def test_frozen_layers_are_prepared_once_each_way_and_give_stock_torchs_numbers(packed):
    layers = [torch.nn.Linear(8, 12), torch.nn.ReLU(inplace=True), Conv1D(6, 12), torch.nn.Linear(6, 5)]
    network, inputs = torch.nn.Sequential(*layers).requires_grad_(False), torch.randn(2, 7, 8)
    layers[-1].bias.requires_grad_()
    expected = outputs_and_gradients(network, inputs)
    with kernels.fast_products(training=True):
        for _ in range(2):
            torch.testing.assert_close(outputs_and_gradients(network, inputs), expected)
    assert packed == [(12, 8), (6, 12), (12, 6), (8, 12)]


@needs_onednn
def test_a_weight_that_changes_is_never_read_from_an_old_copy(packed):
    layer, inputs = torch.nn.Linear(4, 3), torch.randn(2, 4)
    with kernels.fast_products(training=True), torch.no_grad():
        layer(inputs)
        layer.weight.data += 1
        trained = layer(inputs)
    torch.testing.assert_close(trained, layer(inputs))
    for _ in range(2):
        layer.weight.data += 1
        with kernels.fast_products(), torch.no_grad():
            scored = layer(inputs)
        torch.testing.assert_close(scored, layer(inputs))
    assert len(packed) == 2


def test_a_bfloat16_head_keeps_the_differences_between_large_logits(packed):
    torch.manual_seed(0)
    head, states = torch.nn.Linear(16, 50, bias=False).requires_grad_(False), torch.randn(9, 16) + 1
    head.weight -= 8
    exact = head(states).log_softmax(-1)
    with kernels.fast_products(training=True, coarse=True):
        ours = head(states).log_softmax(-1)
    plain = (states.bfloat16() @ head.weight.bfloat16().T).float().log_softmax(-1)
    assert 0 < (ours - exact).abs().max() < 0.03 < 0.3 < (plain - exact).abs().max()


@needs_onednn
def test_a_whole_run_is_the_same_on_either_kernel(study, tiny, tmp_path, name, method, request):
    run = Run(name, method, **SMALL)
    (stock,) = study.score([run], on=[CrowsPairs("gender")])
    prepared = request.getfixturevalue("packed")
    (fast,) = Study(tmp_path / "other", paths=tiny).score([run], on=[CrowsPairs("gender")])
    np.testing.assert_allclose(fast.rows.more, stock.rows.more, atol=1e-4)
    assert prepared


@pytest.mark.parametrize(
    ("rates", "chosen"),
    [({"stock": 61, "onednn": 97}, "onednn"), ({"stock": 128, "onednn": 131}, "stock"), ({"stock": 50}, "stock")],
)
def test_the_kernel_is_chosen_by_trying_and_then_kept(rates, chosen, monkeypatch, tmp_path):
    monkeypatch.setenv("PEDB_CACHE", str(tmp_path))
    for measured in (rates, {"stock": 1, "onednn": 2 if chosen == "stock" else 0}):
        monkeypatch.setattr(kernels, "rates", lambda dtype, measured=measured: measured)
        assert kernels.fastest.__wrapped__(torch.float32).__name__ == chosen


def test_an_absent_kernel_is_not_in_the_trial(monkeypatch):
    monkeypatch.setattr(kernels, "onednn", lambda weight: torch.ops.mkldnn.no_such_kernel(weight))
    assert list(kernels.rates(torch.float32, rounds=1)) == ["stock"]


@pytest.mark.parametrize("mask", [{"is_causal": True}, {"attn_mask": torch.eye(5) > 0}, {"attn_mask": -torch.eye(5)}])
def test_our_attention_with_dropout_is_torchs(mask):
    attend, parts = torch.nn.functional.scaled_dot_product_attention, torch.randn(3, 2, 4, 5, 6)
    with FastMasks(np.random.default_rng(0)):
        whole, halved = (attend(*parts, dropout_p=rate, **mask) for rate in (1e-9, 0.5))
    torch.testing.assert_close(whole, attend(*parts, **mask))
    assert not torch.allclose(halved, whole, atol=0.1)


@pytest.mark.parametrize("has_it", [True, False])
def test_fastest_trains_in_bfloat16_where_there_is_any_and_scores_in_float32(study, monkeypatch, has_it):
    monkeypatch.setattr(hardware, "has_bfloat16", lambda device: has_it)
    run = Run("tiny-gpt2", "adapter", precision="fastest", **SMALL)
    study.weights(run)
    assert study.training(run).attrs["precision"] == ("bfloat16" if has_it else "float32")
    assert context_of(run, study.sources).precision == "float32"


def test_a_model_too_large_for_its_gpu_runs_in_its_own_type_and_is_scored_again(tiny, tmp_path, monkeypatch, capsys):
    model = loading.load_language_model(find_model(str(tiny["tiny-gpt2"])))
    for part in (model.network.bfloat16(), model.tokenizer):
        part.save_pretrained(folder := str(tmp_path / "half"))
    runs = [Run(folder), Run(folder, "lora", learning_rate=0.02, token_budget=300)]
    roomy = Study(tmp_path / "store", paths=tiny).score(runs, on=[CrowsPairs("gender")])
    assert "too large" not in capsys.readouterr().err

    monkeypatch.setattr("pedb_lib.study.identities.gpus", lambda: ["0"])
    monkeypatch.setattr("pedb_lib.models.hardware.gpu_memory", lambda: 1000)
    study = Study(tmp_path / "store", paths=tiny)
    crowded = study.score(runs, on=[CrowsPairs("gender")])
    assert "too large for this GPU in float32, so it runs in its own, coarser bfloat16" in capsys.readouterr().err
    assert load(runs[0], study.sources, None).network.dtype == torch.bfloat16
    assert all(0 < (a.rows.more - b.rows.more).abs().max() < 0.2 for a, b in zip(roomy, crowded, strict=True))
    export_model(study, runs[1], tmp_path / "model", crowded)
    with pytest.raises(PedbError, match="no room to train all"):
        study.weights(Run(folder, "full", token_budget=300))


@pytest.mark.parametrize(
    ("gpus", "gigabytes", "parameters", "workers"),
    [([], 64, 1e8, 8), ([], 8, 1e8, 2), ([], 8, 1e9, 1), (["0", "1", "2"], 64, 1e8, 3)],
)
def test_there_is_one_job_a_core_if_memory_allows(monkeypatch, gpus, gigabytes, parameters, workers):
    for name, value in {"cores": 8, "gpus": gpus, "memory_bytes": gigabytes * 1e9}.items():
        monkeypatch.setattr(local, name, lambda value=value: value)
    assert local.default_workers(parameters) == workers


@pytest.mark.skipif(sys.platform != "linux", reason="these are GNU's libraries")
def test_idle_threads_spin_briefly_and_freed_memory_is_used_again():
    program = """
import resource, pedb_lib, torch
from pedb_lib.support.machine import keep_freed_memory
def faults():
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    for _ in range(50):
        bytearray(2**26)
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before
stock = faults()
keep_freed_memory()
assert faults() < stock / 5
"""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("MALLOC", "GOMP"))}
    environment["OMP_DISPLAY_ENV"] = "verbose"
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True)
    assert done.returncode == 0 and "GOMP_SPINCOUNT = '1000'" in done.stderr, done.stderr
