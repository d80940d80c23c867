"""Turn the names in a run into files, and into the fingerprints that key its results. No torch.

A name is resolved once, so that all the results of one piece of work have keys that agree.
"""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from pedb_lib.benchmarks.base import Benchmark
from pedb_lib.cda import WordList
from pedb_lib.cda.word_lists import is_built_in, words_of
from pedb_lib.data import corpus
from pedb_lib.data.fetch import locate
from pedb_lib.data.registry import datasets
from pedb_lib.data.text import ENCODING_VARIABLE, format_of
from pedb_lib.errors import ChangedError, PedbError, check_choice
from pedb_lib.models.source import ModelSource, Shape, find_model, paper_name
from pedb_lib.study.runs import Run, for_model
from pedb_lib.study.store import Identity
from pedb_lib.support.files import digest, fingerprint
from pedb_lib.support.machine import gpus, listed_bfloat16
from pedb_lib.support.versions import VERSIONS
from pedb_lib.training.context import Context, Settings

SETTLED = ("bert", "distilbert", "roberta", "gpt2")
PAPERS_MODELS = ("bert-base-uncased", "gpt2", "bert-base-nli-mean-tokens", "distilbert-base-nli-mean-tokens")


@dataclass
class Sources:
    revisions: Mapping[str, str]
    paths: Mapping[str, str]
    remembered: Mapping[str, str]  # the `inputs` of earlier reports, which stand in for whatever is no longer at hand
    download: bool = True
    trusts_code: bool = False
    base: str | None = None  # the model for an adapter's folder that cannot say where its own is

    def __post_init__(self) -> None:
        self.inputs: dict[str, str] = {}  # "KIND NAME" -> fingerprint, for the models and users' files resolved so far
        self.unavailable: set[str] = set()  # the data sets that were tried in vain
        self._readers: dict[str, tuple[str, dict[str, int]]] = {}
        self._words: dict[str | None, WordList] = {}

    def afresh(self) -> "Sources":
        """The same names, to be resolved again."""
        return replace(self)

    def model(self, name: str) -> ModelSource:
        base = self.model(self.base) if self.base and name != self.base else None
        revision = for_model(self.revisions, name) or None
        found = find_model(self.paths.get(name, name), revision, download=self.download, base=base)
        return replace(found, trusts_code=self.trusts_code)

    def reader(self, name: str) -> tuple[str, dict[str, int]]:
        """Whether the model is masked or causal, and its vocabulary."""
        from pedb_lib.models.loading import reader_of

        if name not in self._readers:
            self._readers[name] = reader_of(self.model(name))
        return self._readers[name]

    def shape(self, name: str) -> Shape:
        with suppress(PedbError):
            return self.model(name).shape()
        return Shape()

    def data(self, name: str) -> Path:
        if self.is_registered(name):
            return locate(name)
        path = Path(self.paths.get(name, name)).expanduser()
        if not path.exists():
            if name in self.paths or path.suffix or os.sep in name:
                raise PedbError(f"There is no file or folder {path}.")
            check_choice("data set", name, datasets())
        return path

    def is_registered(self, name: str) -> bool:
        return name in datasets() and name not in self.paths

    def words(self, bias: str, name: str | None) -> WordList:
        if is_built_in(name):
            return words_of(bias, name)
        if name not in self._words:
            self._words[name] = words_of(bias, name)
        return self._words[name]

    def fingerprint(self, kind: str, name: str) -> str:
        """Of a "model", of "data", or of a user's file of "words"."""
        if kind == "data" and self.is_registered(name):
            return datasets()[name].fingerprint
        entry = f"{kind} {os.path.relpath(name) if Path(name).is_absolute() else name}"
        if entry not in self.inputs:
            try:
                self.inputs[entry] = self._fingerprint(kind, name)
            except PedbError:
                if entry not in self.remembered:
                    raise
                self.inputs[entry] = self.remembered[entry]
        return self.inputs[entry]

    def _fingerprint(self, kind: str, name: str) -> str:
        if kind == "model":
            return self.model(name).fingerprint
        if kind == "words":
            return digest(self.words("", name).rows)
        path = self.data(name)  # the same bytes as plain text would give other texts
        return fingerprint(path) + (format_of(path) if format_of(path) in corpus.STRUCTURED else "")

    def check_unchanged(self, model: str, data: Iterable[str]) -> None:
        """A model and data are read from disk as they are used, so a result must not outlive a change to them."""
        for kind, name in [("model", model), *(("data", name) for name in data)]:
            if self.afresh().fingerprint(kind, name) != self.fingerprint(kind, name):
                raise ChangedError(f"{name} changed while it was in use, so that result was not kept. Run this again.")

    def identity(self, run: Run) -> Identity:
        """Everything that changes what the run yields, and nothing else: no names, paths or devices."""
        settings, method = run.settings(), run.method_plugin
        identity = {"model": self.fingerprint("model", run.model), "dtype": settings.get("precision", "float32")}
        identity |= {"dtype": "float32"} if run.precision == "fastest" else {}
        identity |= {name: value for name, value in settings.items() if value is not None and name != "corpus"}
        for name in {*method.settings, *(run.objective_plugin.settings if run.objective_plugin else ())}:
            if isinstance(value := settings.get(name), str) and self._names_a_file(value):
                identity[name] = self.fingerprint("data", value)
        identity |= method.key() | (run.objective_plugin.key() if run.objective_plugin else {})
        identity |= {} if self._is_settled(run) else {"models_version": VERSIONS["models"]}
        if names := method.datasets(run):
            identity["data"] = [self.fingerprint("data", name) for name in names]
        identity |= self._own_data_identity(names)
        if "corpus" in settings and corpus.is_own(run.corpus):
            identity["tidied"] = True
        if method.fixed_words:
            identity["words"] = digest(method.fixed_words.rows)
        elif "words" in method.reads(run):
            identity |= self.swaps_identity(run.bias, run.words)
            identity |= {"senses_version": VERSIONS["senses"]} if run.control and run.has_placebo else {}
            if run.words:
                del identity["bias"]  # only a name
        identity |= self._device_identity(run)
        if start := method.start(run):
            identity["start_from"] = self.identity(start)
        return identity

    def _names_a_file(self, value: str) -> bool:
        return f"data {value}" in self.remembered or Path(value).expanduser().is_file()

    def _is_settled(self, run: Run) -> bool:
        """Whether the model is of the papers' own families. Its files are not read if it is one of theirs by name."""
        if paper_name(run.model) in PAPERS_MODELS:
            return True
        with suppress(PedbError):
            source = self.model(run.model)
            is_prompted = source.json("config_sentence_transformers.json").get("default_prompt_name")
            return source.json("config.json").get("model_type", "bert") in SETTLED and not (
                is_prompted or source.adapter
            )
        return True

    def swaps_identity(self, bias: str, words: Any) -> Identity:
        listed = digest(self.words(bias, words).rows) if is_built_in(words) else self.fingerprint("words", words)
        senses = {"senses_version": VERSIONS["senses"]} if words else {}
        return {"words": listed, "cda_version": VERSIONS["cda"], "corpus_version": VERSIONS["corpus"], **senses}

    def score_identity(self, run: Identity, benchmark: Any) -> Identity:
        swaps = self.swaps_identity(benchmark.bias, benchmark.words) if benchmark.swaps else {}
        names = [benchmark.dataset] if benchmark.dataset else []
        described = benchmark.identity() | swaps | self._own_data_identity(names)
        return {"run": run, "benchmark": described, "data": [self.fingerprint("data", name) for name in names]}

    def _own_data_identity(self, names: list[str]) -> Identity:
        if all(map(self.is_registered, names)):
            return {}
        hints = {name: os.environ[name] for name in (ENCODING_VARIABLE, corpus.COLUMN_VARIABLE) if os.environ.get(name)}
        return {"own_data_version": VERSIONS["own_data"], **hints}

    def fixed(self, benchmark: Any) -> Benchmark:
        """The benchmark with the very word list that is in its key."""
        return replace(benchmark, words=self.words(benchmark.bias, benchmark.words)) if benchmark.swaps else benchmark

    def context(self, run: Run, *, training: bool = False) -> Context:
        """For the hooks of the run's method. They train in the precision that the key names, whatever the device."""
        reads, identity = run.method_plugin.reads(run), self.identity(run)
        settings = Settings(**{name: getattr(run, name) for name in reads} | run.own_settings())
        listed = (lambda: self.words(run.bias, run.words)) if "words" in reads else None
        precision = identity["trained_in" if training and "trained_in" in identity else "dtype"]
        return Context(self.model(run.model), settings, listed, self.data, run.has_placebo, precision)

    def _device_identity(self, run: Run) -> Identity:
        """The coarser numbers that this machine would use unasked."""
        if not (self.download and (self._has_gpu or run.precision == "fastest")):  # then torch is not needed
            return {}
        if not self._has_gpu and (has_bfloat16 := listed_bfloat16()) is not None:
            return {"trained_in": "bfloat16"} if run.objective_plugin and has_bfloat16 else {}
        from pedb_lib.models.hardware import trains_in_bfloat16
        from pedb_lib.models.loading import dtype_for

        is_mixed = run.objective_plugin and run.precision in ("auto", "fastest") and trains_in_bfloat16(run.precision)
        found = {"trained_in": "bfloat16"} if is_mixed else {}
        with suppress(PedbError):  # a model that is not at hand is not loaded either
            if self._has_gpu and (dtype := dtype_for(self.model(run.model))) != "float32":
                found["loaded_in"] = dtype
        return found

    @cached_property
    def _has_gpu(self) -> bool:
        return bool(gpus())
