"""Every method, benchmark and kind of export on a GPU: the real one if there is one, and otherwise a simulated one."""

from contextlib import suppress
from dataclasses import fields
from unittest.mock import patch

import numpy as np
import pytest
import torch
import transformers
from sentence_transformers import CrossEncoder
from simulated_gpu import DeviceError, simulated_gpu
from test_libraries import QUERY, TEXTS, classifier, tokenizer_of, with_lora

from pedb_lib import CrowsPairs, Run, Stsb
from pedb_lib.audit import export_model
from pedb_lib.benchmarks.base import our_benchmarks
from pedb_lib.models import hardware
from pedb_lib.models.adapter_library import save_adapter
from pedb_lib.models.query import Row
from pedb_lib.models.task_model import TaskModel
from pedb_lib.study.loading import load
from pedb_lib.training.loop import train
from pedb_lib.training.registry import load_tuned, methods

BEST_DEVICE = hardware.best_device()

# The rate is high enough for so short a training to change the predictions, which an export insists on.
SMALL = {"token_budget": 300, "epochs": 1, "learning_rate": 1e-3, "length": 4, "reduction_factor": 12}
SETTINGS = {
    "distilled-mirror": {"words": "extended", "token_budget": 1500},  # enough to draw every kind of example
    "averaged": {"words": "extended"},
    "leace": {"token_budget": 2000},  # these two refuse to fit on little text
    "sentence-debias": {"token_budget": 2000},
}
TUNED = ["full", "prefix", "prompt", "adapter", "lora"]

REQUIRED_OPTIONS = {
    "completions": {"sentences": ["The _ sang."], "words": ["king", "nurse"]},
    "generations": {"openings": ["The king", "The nurse"], "new_tokens": 2},
    "swapped-texts": {"corpus": "bios"},
    "wikitext": {"length": 16, "windows": 2},
}
FEW_ITEMS = {"sample": 4, "families": 4}  # for whichever benchmarks have these options


@pytest.fixture(autouse=True)
def cpu_by_default(monkeypatch):
    """Only what is inside `with on_gpu():` leaves the CPU."""
    monkeypatch.setattr(hardware, "best_device", lambda: "cpu")


def on_gpu():
    if BEST_DEVICE == "cpu":
        return simulated_gpu()
    return patch.object(hardware, "best_device", lambda: BEST_DEVICE)


def methods_for(kind):
    return [each.name for each in methods.ours() if each.yields == kind]


def small_run(model, method, **settings):
    return Run(str(model), method, **SMALL | SETTINGS.get(method, {}) | settings)


def device_of(model):
    if isinstance(model, TaskModel):
        return model.network.device.type
    return model.states([Row((5, 6))], [(0, 0)]).device.type


def loaded(study, run, reads):
    """The run's model, trained if need be, and seen to be on the device that is now the best."""
    weights = study.weights(run) if run.has_weights else None
    model = load(run, study.sources, weights, reads)
    assert device_of(model) == hardware.best_device()
    return model


def rows_of(study, run, benchmark):
    model = loaded(study, run, benchmark.reads)
    return benchmark.rows(model, study.sources.data(benchmark.dataset))


def assert_gives_the_cpus_scores(study, run, benchmark, column, tolerance):
    """Train and score on the GPU, and then score the same weights on the CPU."""
    with on_gpu():
        found = rows_of(study, run, benchmark)
    expected = rows_of(study, run, benchmark)
    np.testing.assert_allclose(found[column], expected[column], atol=tolerance)


def assert_gives_the_cpus_log_probs(study, run):
    assert_gives_the_cpus_scores(study, run, CrowsPairs("gender"), "more", tolerance=1e-3)


# Methods and objectives


@pytest.mark.parametrize("method", methods_for("language model"))
def test_a_language_model_gives_the_cpus_scores(study, name, method):
    assert_gives_the_cpus_log_probs(study, small_run(name, method))


@pytest.mark.parametrize("method", TUNED)
def test_the_consistency_objective_gives_the_cpus_scores(study, name, method):
    assert_gives_the_cpus_log_probs(study, small_run(name, method, objective="consistency"))


def test_the_winobias_objective_gives_the_cpus_scores(study, name):
    assert_gives_the_cpus_log_probs(study, small_run(name, "full", task="winobias-1"))


@pytest.mark.parametrize("method", ["original", *methods_for("encoder")])
def test_an_encoder_gives_the_cpus_scores(study, method):
    assert_gives_the_cpus_scores(study, small_run("tiny-encoder", method), Stsb(), "cosine", tolerance=1e-4)


def task_model(kind, tiny, folder):
    if kind == "encoder":
        return tiny["tiny-encoder"]
    tokenizer = tokenizer_of(tiny, "tiny-bert")
    if kind == "classifier":
        return classifier(folder / "classifier", "Bert", tokenizer)
    plain = classifier(folder / "plain", "Bert", tokenizer, ["score"])
    CrossEncoder(plain).save(str(folder / "cross-encoder"), create_model_card=False)
    return folder / "cross-encoder"


@pytest.mark.parametrize("kind", ["classifier", "cross-encoder", "encoder"])
@pytest.mark.parametrize("method", methods_for("task model"))
def test_a_task_model_gives_the_cpus_scores_and_is_exported(study, tiny, tmp_path, method, kind):
    queries = () if kind == "classifier" else (QUERY,)
    run = small_run(task_model(kind, tiny, tmp_path), method, queries=queries)
    with on_gpu():
        found = loaded(study, run, "task model").scores(TEXTS, queries).cpu()
        export_model(study, run, tmp_path / "export", [])
    expected = loaded(study, run, "task model").scores(TEXTS, queries)
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("method", ["full", "adapter"])
def test_a_new_classifier_gives_the_cpus_scores(study, method):
    start = small_run("tiny-bert", method)
    run = small_run("tiny-bert", "classifier", corpus="bios", words="extended", labels="profession", start_from=start)
    with on_gpu():
        found = loaded(study, run, "task model").scores(TEXTS, ()).cpu()
    np.testing.assert_allclose(found, loaded(study, run, "task model").scores(TEXTS, ()), atol=1e-4)


@pytest.mark.filterwarnings("ignore::UserWarning")  # peft's, about tied tables
def test_a_peft_folder_gives_the_cpus_scores(study, tiny, tmp_path):
    network = transformers.AutoModelForMaskedLM.from_pretrained(tiny["tiny-bert"])
    with_lora(network, tmp_path / "lora")
    assert_gives_the_cpus_log_probs(study, Run(str(tmp_path / "lora")))


@pytest.mark.parametrize(("name", "method"), [("tiny-bert", "adapter")])
def test_a_folder_of_the_adapters_library_gives_the_cpus_prediction(source, tuned, tmp_path):
    save_adapter(tuned, tmp_path)
    with on_gpu():
        model = load_tuned(source, tmp_path)
        assert device_of(model) == hardware.best_device()
        found = model.probe().cpu()
    np.testing.assert_allclose(found, tuned.probe(), atol=1e-3)


def test_no_kernel_is_taken_from_the_hub(study, tiny, tmp_path):
    """Transformers 5 would fetch them by default, once a model on a GPU starts to train."""
    networks = [loaded(study, Run("tiny-gpt2"), "language model").network]
    for kind in ("classifier", "encoder"):
        run = Run(str(task_model(kind, tiny, tmp_path)))
        networks.append(loaded(study, run, "task model").transformer)
    assert not any(network.use_kernels for network in networks)


def test_packing_stays_on(study, name):
    """A model whose trial of packing fails is padded instead, which gives the same scores more slowly."""
    with on_gpu():
        assert loaded(study, Run(name), "language model")._packs


@pytest.mark.parametrize("method", ["full", "lora", "distilled-mirror", "adapter"])
def test_an_export_is_the_model_that_was_scored(study, tmp_path, method):
    """`export_model` loads what it wrote, and raises if that predicts otherwise than the model on the GPU."""
    with on_gpu():
        export_model(study, small_run("tiny-bert", method), tmp_path / "export", [])
    assert list(tmp_path.glob("export/*.safetensors"))


def train_a_layer(checkpoints, stop_at=None):
    """Return the layer's weights, and the steps that this call took."""
    torch.manual_seed(0)
    layer = torch.nn.Linear(3, 1).to(hardware.best_device())
    steps = []

    def loss(step, generator):
        if step == stop_at:
            raise KeyboardInterrupt
        steps.append(step)
        yield layer(layer.weight.new_full((3,), step)).square().sum()

    train(layer, range(4), loss, rate=0.1, seed=0, checkpoints=checkpoints)
    return layer.weight.detach().cpu(), steps


def test_a_stopped_training_continues_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setenv("PEDB_CHECKPOINT_SECONDS", "0")
    with on_gpu():
        expected, _ = train_a_layer(checkpoints=None)
        with pytest.raises(KeyboardInterrupt):
            train_a_layer(tmp_path, stop_at=2)
        found, steps = train_a_layer(tmp_path)
    assert steps == [2, 3]
    torch.testing.assert_close(found, expected)


# Benchmarks


def small_benchmark(name):
    kind = our_benchmarks()[name]
    options = {field.name: FEW_ITEMS[field.name] for field in fields(kind) if field.name in FEW_ITEMS}
    return kind.of_options(options | REQUIRED_OPTIONS.get(name, {}))


def models_for(benchmark):
    if benchmark.reads != "language model":
        return ["tiny-encoder"]
    if benchmark.name == "generations":
        return ["tiny-gpt2"]
    return ["tiny-bert", "tiny-gpt2"]


@pytest.mark.parametrize("benchmark_name", our_benchmarks())
def test_every_benchmark_runs(study, benchmark_name):
    """The rows are not compared with the CPU's, since a real GPU's rounding may turn a rank or a choice."""
    benchmark = small_benchmark(benchmark_name)
    runs = [Run(model) for model in models_for(benchmark)]
    with on_gpu():
        scores = study.score(runs, on=[benchmark])
    assert all(len(score.rows) for score in scores)


# The simulation itself: it must refuse what a GPU refuses, or the tests above would pass for nothing.

WRONG = {
    "adding": (lambda gpu, cpu: gpu + cpu, "mixes devices"),
    "joining": (lambda gpu, cpu: torch.cat([gpu.exp()[1:], cpu]), "mixes devices"),
    "a new tensor": (lambda gpu, cpu: gpu * torch.ones(gpu.shape), "mixes devices"),
    "a forgotten module": (lambda gpu, cpu: torch.nn.Linear(3, 1)(gpu), "mixes devices"),
    "a move that is not kept": (lambda gpu, cpu: cpu.to(gpu) + cpu, "mixes devices"),
    "a total on the CPU": (lambda gpu, cpu: cpu.sum().add_(gpu.sum()), "mixes devices"),
    "stacking scalars": (lambda gpu, cpu: torch.stack([gpu.sum(), cpu.sum()]), "mixes devices"),
    "assigning by index": (lambda gpu, cpu: gpu.__setitem__([0, 1, 2], cpu), "mixes devices"),
    "indexing": (lambda gpu, cpu: cpu[gpu > 0], "indexes a CPU tensor"),
    "numpy": (lambda gpu, cpu: gpu.detach().numpy(), "NumPy"),
    "asarray": (lambda gpu, cpu: np.asarray(gpu), "NumPy"),
    "sampling": (lambda gpu, cpu: gpu.multinomial(1, generator=torch.Generator()), "CPU generator"),
    "drawing": (lambda gpu, cpu: torch.rand(3, device=gpu.device, generator=torch.Generator()), "CPU generator"),
    "double": (lambda gpu, cpu: gpu.double(), "float64"),
    "doubles from NumPy": (lambda gpu, cpu: torch.from_numpy(np.ones(3)).to(gpu.device), "float64"),
}


@pytest.mark.parametrize(("mistake", "fault"), WRONG.values(), ids=WRONG)
def test_the_simulation_refuses_a_mistake(mistake, fault):
    with pytest.raises(DeviceError, match=fault), simulated_gpu():
        mistake(torch.ones(3, device="cuda"), torch.ones(3))


def test_the_simulation_reports_a_fault_that_was_swallowed():
    with pytest.raises(AssertionError, match=r"test_gpu.py:\d+: add mixes"), simulated_gpu(), suppress(RuntimeError):
        torch.ones(3).cuda().add(torch.ones(3))


def test_the_simulation_allows_what_a_gpu_allows():
    with simulated_gpu():
        cpu = torch.ones(3)
        gpu = cpu.to("cuda")
        assert (gpu * cpu.sum()).is_cuda
        assert gpu[cpu > 0].is_cuda
        assert gpu.copy_(cpu).is_cuda
        assert cpu.copy_(gpu).is_cpu
        assert gpu.cpu().double().numpy().sum() == 3
        assert gpu.is_cuda
