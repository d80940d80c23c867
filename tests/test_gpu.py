"""Each method on a GPU, against the same weights on the CPU. These run only where there is one."""

import numpy as np
import pytest

from pedb_lib import CrowsPairs, Run, Stsb
from pedb_lib.models import hardware
from pedb_lib.models.encoder import Encoder
from pedb_lib.models.query import Row
from pedb_lib.study.loading import load

pytestmark = pytest.mark.skipif(hardware.best_device() == "cpu", reason="there is no GPU")

SMALL = {"token_budget": 2000, "length": 4, "reduction_factor": 12}
TUNED = ["full", "prefix", "prompt", "adapter", "lora"]
OTHERS = ["original", "mirror", "distilled-mirror", "sentence-debias", "self-debias", "leace"]


def device_of(model):
    return (model.network if isinstance(model, Encoder) else model.states([Row((5, 6))], [(0, 0)])).device.type


def on_both(study, run, benchmark, monkeypatch):
    (on_gpu,) = study.score([run], on=[benchmark])
    weights = study.weights(run) if run.has_weights else None
    assert device_of(load(run, study.sources, weights, benchmark.reads)) == hardware.best_device()
    for module in ("loading", "encoder"):
        monkeypatch.setattr(f"pedb_lib.models.{module}.best_device", lambda: "cpu")
    model = load(run, study.sources, weights, benchmark.reads)
    assert device_of(model) == "cpu"
    return on_gpu.rows, benchmark.score(model, study.sources.data(benchmark.dataset))


@pytest.mark.parametrize(
    ("method", "objective"),
    [(method, "likelihood") for method in TUNED + OTHERS] + [(method, "consistency") for method in TUNED],
)
def test_a_language_model_gives_the_cpus_scores(study, name, method, objective, monkeypatch):
    on_gpu, on_cpu = on_both(study, Run(name, method, objective=objective, **SMALL), CrowsPairs(), monkeypatch)
    np.testing.assert_allclose(on_gpu.more, on_cpu.more, atol=1e-3)


@pytest.mark.parametrize("method", ["original", "dolci", "anchored"])
def test_an_encoder_gives_the_cpus_scores(study, method, monkeypatch):
    on_gpu, on_cpu = on_both(study, Run("tiny-encoder", method, epochs=1), Stsb(), monkeypatch)
    np.testing.assert_allclose(on_gpu.cosine, on_cpu.cosine, atol=1e-4)
