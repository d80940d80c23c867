"""Compute what a store lacks. Torch is imported only at the moment something must be computed."""

import gc
import shutil
import time
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import pandas as pd

from pedb_lib.benchmarks.base import Benchmark
from pedb_lib.errors import ChangedError, DivergedError, UnavailableError
from pedb_lib.study.lookup import Request
from pedb_lib.study.runs import Run
from pedb_lib.study.sources import Sources
from pedb_lib.study.store import Entry, Identity, Store
from pedb_lib.support.machine import peak_memory_mb
from pedb_lib.support.progress import say
from pedb_lib.training.registry import load_tuned

FORECAST_SECONDS = 30
WORTH_COLLECTING_MB = 1000  # a collection takes longer than a tiny model's whole run


class Work:
    def __init__(self, store: Store, sources: Sources, remaining: Callable[[], str] | None = None) -> None:
        """`remaining` says how long all the work that is left should take."""
        self._store, self._sources, self._remaining, self._forecast_at = store, sources, remaining, time.monotonic()

    def complete(self, request: Request, heading: str, optional: Collection[str]) -> bool:
        """Fill in the answers, and say whether any could be. A trained run's are all of the weights in this store."""
        run, answers = request.run, request.answers
        # Data first: nothing is trained for a benchmark that cannot be read.
        untrained = run.method_plugin.datasets(run) if not self._store.find("weights", request.identity) else []

        def can_score(number: int) -> bool:
            needs = filter(None, [request.benchmarks[number].dataset, *untrained])
            return all(self._obtain(name, name in optional) for name in needs)

        due = [number for number, answer in enumerate(answers) if not isinstance(answer, Entry) and can_score(number)]
        if due and run.has_weights:
            due, answers[:] = list(filter(can_score, range(len(answers)))), [None] * len(answers)
        weights = self.weights(run, heading) if due and run.has_weights else None
        model = cache(partial(load, run, self._sources, weights and weights.path))
        for number in due:
            benchmark, identity = request.benchmarks[number], request.identities[number]
            if not self._store.find("tables", identity):
                model(benchmark.reads)  # loaded first, so that the record's seconds are the scoring's
            compute = partial(self._score, run, benchmark, model, heading)
            answers[number] = self._store.ensure_table(identity, compute, weights)
        if model.cache_info().currsize and peak_memory_mb() > WORTH_COLLECTING_MB:
            model.cache_clear()
            gc.collect()  # a network with adapters refers to itself, and would outlive its run
        return bool(due)

    def _score(self, run: Run, benchmark: Benchmark, model: Callable[[str], Any], heading: str) -> pd.DataFrame:
        loaded, name = model(benchmark.reads), benchmark.dataset
        self._announce(f"{heading}: {benchmark.name}")
        before = loaded.tokens_read
        rows = self._sources.fixed(benchmark).rows(loaded, self._sources.data(name) if name else Path())
        self._sources.check_unchanged(run.model, [name] if name else [])
        rows.attrs["tokens"] = loaded.tokens_read - before
        return rows

    def weights(self, run: Run, heading: str = "") -> Entry:
        identity = self._sources.identity(run)
        entry = self._store.find("weights", identity)
        if entry is None:
            start = self.weights(earlier).path if (earlier := run.method_plugin.start(run)) else None
            fit = partial(self._fit, run, identity, start, heading or str(run))
            entry = self._store.ensure("weights", identity, fit)
        # Kept apart from the weights, so that a report can show the training without them.
        self._store.ensure_table({"training": identity}, partial(_training_table, entry), entry)
        return entry

    def _fit(self, run: Run, identity: Identity, start: Path | None, heading: str, folder: Path) -> dict[str, Any]:
        # This runs under the entry's lock, so a process that waited for a training that diverged does not repeat it.
        if divergence := self._store.noted(identity):
            raise DivergedError(divergence)
        self._announce(f"{heading}: training")
        context, checkpoints = self._sources.context(run, training=True), self._store.checkpoints(identity)
        try:
            with context.open_files:
                summary = run.method_plugin.fit(run, context, folder, start, checkpoints)
            self._sources.check_unchanged(run.model, run.method_plugin.datasets(run))
        except (DivergedError, ChangedError) as error:
            shutil.rmtree(checkpoints, ignore_errors=True)
            self._store.note(identity, str(error) if isinstance(error, DivergedError) else None)
            raise
        return summary | context.summary

    def _announce(self, step: str) -> None:
        if self._remaining and time.monotonic() > self._forecast_at + FORECAST_SECONDS:
            say(f"At the pace so far, the rest will take {self._remaining()}.")
            self._forecast_at = time.monotonic()
        say(step)

    def _obtain(self, dataset: str, is_optional: bool) -> bool:
        if is_optional and dataset in self._sources.unavailable:
            return False
        try:
            self._sources.data(dataset)
        except UnavailableError as error:
            if not is_optional:
                raise
            say(str(error))
            self._sources.unavailable.add(dataset)
            self._store.note(dataset, f"the data set {dataset} was not at hand; `pedb data` says where to get it")
            return False
        self._store.note(dataset, None)
        return True


def load(
    run: Run, sources: Sources, weights: Path | None, kind: str = "language model", adapter: Path | None = None
) -> Any:
    """The run's model, on top of the exported `adapter` if given. A whole checkpoint is loaded as the `kind` asked."""
    if kind == "language model":
        context = sources.context(run)
        if (folder := adapter or context.source.adapter) and not run.has_weights:
            model = load_tuned(context.source if adapter else replace(context.source, adapter=None), folder)
            return run.method_plugin.around(model.in_precision(context.precision), context)
        return run.method_plugin.load(context, weights)
    from pedb_lib.models.classifier import load_task_model
    from pedb_lib.models.encoder import load_encoder

    return (load_encoder if kind == "encoder" else load_task_model)(sources.model(run.model).with_weights(weights))


def _training_table(weights: Entry) -> pd.DataFrame:
    summary = dict(weights.record["summary"])
    losses = summary.pop("losses", [])
    table = pd.DataFrame({"step": range(1, len(losses) + 1), "loss": losses})
    table.attrs = {**summary, "process_peak_memory_mb": weights.record["process_peak_memory_mb"]}
    return table
