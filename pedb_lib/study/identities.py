"""The identity of a run and of a score: everything that changes it, and no names or paths. See keys.py. No torch."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pedb_lib.benchmarks.base import Benchmark
from pedb_lib.cda.word_lists import is_built_in
from pedb_lib.data import corpus
from pedb_lib.data.text import ENCODING_VARIABLE
from pedb_lib.errors import PedbError
from pedb_lib.models.source import paper_name
from pedb_lib.study.keys import LOADED_IN, Identity
from pedb_lib.study.runs import Run
from pedb_lib.study.sources import Sources
from pedb_lib.support.files import digest
from pedb_lib.support.machine import gpus
from pedb_lib.support.versions import VERSIONS

PAPERS_MODEL_TYPES = ("bert", "distilbert", "roberta", "gpt2")
PAPERS_MODELS = ("bert-base-uncased", "gpt2", "bert-base-nli-mean-tokens", "distilbert-base-nli-mean-tokens")


def run_identity(sources: Sources, run: Run) -> Identity:
    """That of the model which the run gives, and so of its weights."""
    method = run.method_plugin
    identity = _model_identity(sources, run) | _settings_identity(sources, run) | method.key()
    if run.objective_plugin:
        identity |= run.objective_plugin.key()
    if data := method.datasets(run):
        identity["data"] = [sources.fingerprint("data", name) for name in data]
        identity |= _own_data_identity(sources, data)
    if "corpus" in run.settings() and corpus.is_own(run.corpus):
        identity["tidied"] = True
    if method.fixed_words:
        identity["words"] = "encoder pairs"
        identity["words_version"] = digest(method.fixed_words.rows)
    elif "words" in method.reads(run):
        identity |= swaps_identity(sources, run.bias, run.words)
        if run.control and run.has_placebo:
            identity["senses_version"] = VERSIONS["senses"]
        if run.words:
            del identity["bias"]  # only a name
    if start := method.start(run):
        identity["start_from"] = run_identity(sources, start)
    return identity


def score_identity(sources: Sources, run: Identity, benchmark: Benchmark) -> Identity:
    """That of a benchmark's rows, for the run with this identity."""
    data = [benchmark.dataset] if benchmark.dataset else []
    described = benchmark.identity() | _own_data_identity(sources, data)
    if benchmark.swaps:
        options = vars(benchmark)
        described |= swaps_identity(sources, options["bias"], options["words"])
    return {"run": run, "benchmark": described, "data": [sources.fingerprint("data", name) for name in data]}


def swaps_identity(sources: Sources, bias: str, words: str | None) -> Identity:
    """That of the counterfactuals which a word list makes. A built-in list's content counts as a version."""
    identity: Identity = {"cda_version": VERSIONS["cda"], "corpus_version": VERSIONS["corpus"]}
    if is_built_in(words):
        identity["words"] = f"{words or 'paper'} {bias}"
        identity["words_version"] = digest(sources.words(bias, words).rows)
    else:
        identity["words"] = sources.fingerprint("words", str(words))
        identity["own_data_version"] = VERSIONS["own_data"]
    if words:
        identity["senses_version"] = VERSIONS["senses"]
    return identity


def _model_identity(sources: Sources, run: Run) -> Identity:
    precision = run.settings().get("precision", "float32")
    identity: Identity = {
        "model": sources.fingerprint("model", run.model),
        "dtype": "float32" if precision == "fastest" else precision,
    }
    if run.model in sources.in_memory:
        return identity
    with suppress(PedbError):  # a model that is not at hand is not loaded either
        if not _is_like_the_papers(sources, run.model):
            identity["models_version"] = VERSIONS["models"]
        if sources.download and gpus():  # only then is torch needed
            from pedb_lib.models.loading import dtype_for

            dtype = dtype_for(sources.model(run.model))
            if dtype != "float32":
                identity[LOADED_IN] = dtype
    return identity


def _is_like_the_papers(sources: Sources, model: str) -> bool:
    """The code for any other kind of model has a version of its own. The papers' own models need not be at hand."""
    if paper_name(model) in PAPERS_MODELS:
        return True
    source = sources.model(model)
    config = source.json("config.json")
    steps = source.json("config_sentence_transformers.json")
    differences = (
        config.get("model_type", "bert") not in PAPERS_MODEL_TYPES,
        config.get("tie_word_embeddings") is False,
        source.saved_dtype != "float32",
        source.adapter,
        source.is_classifier,
        source.json("tokenizer_config.json").get("padding_side") == "left",
        any(steps.get("prompts", {}).values()),
        steps.get("truncate_dim"),
    )
    return not any(differences)


def _settings_identity(sources: Sources, run: Run) -> Identity:
    """A setting of a method's or an objective's own that names a file counts by the file's content."""
    own = set(run.method_plugin.settings)
    if run.objective_plugin:
        own |= set(run.objective_plugin.settings)
    identity: Identity = {}
    for name, value in run.settings().items():
        if name in own and isinstance(value, str) and _names_a_file(sources, value):
            identity[name] = sources.fingerprint("data", value)
        elif value is not None and name != "corpus":
            identity[name] = value
    return identity


def _names_a_file(sources: Sources, value: str) -> bool:
    return f"data {value}" in sources.remembered or Path(value).expanduser().is_file()


def _own_data_identity(sources: Sources, data: Sequence[str]) -> Identity:
    """How a user's files are read. It is empty for registered data sets."""
    if all(map(sources.is_registered, data)):
        return {}
    identity: Identity = {"own_data_version": VERSIONS["own_data"]}
    for variable in (ENCODING_VARIABLE, corpus.COLUMN_VARIABLE):
        if os.environ.get(variable):
            identity[variable] = os.environ[variable]
    return identity
