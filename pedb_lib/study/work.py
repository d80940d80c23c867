"""Compute what a store lacks: train a run's weights, and score its model."""

import gc
import shutil
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from pedb_lib.benchmarks.base import Benchmark
from pedb_lib.errors import ChangedError, DivergedError, UnavailableError
from pedb_lib.study.identities import run_identity
from pedb_lib.study.keys import Identity
from pedb_lib.study.loading import context_of, load
from pedb_lib.study.request import Request
from pedb_lib.study.runs import Run
from pedb_lib.study.sources import Sources
from pedb_lib.study.store import Entry, Store
from pedb_lib.support.machine import peak_memory_mb
from pedb_lib.support.progress import say

if TYPE_CHECKING:
    from pedb_lib.study.loading import Model

WORTH_COLLECTING_MB = 1000  # a collection takes longer than a tiny model's whole run


class Work:
    """Computes into one store. `announce` is told of each step as it starts."""

    def __init__(self, store: Store, sources: Sources, announce: Callable[[str], None] = say) -> None:
        self._store = store
        self._sources = sources
        self._announce = announce

    def complete(self, request: Request, heading: str, optional: Collection[str]) -> None:
        """Compute the request's missing scores, except those that need an `optional` data set which cannot be had."""
        run = request.run
        is_trained = self._store.peek("weights", request.identity)
        training_data = [] if is_trained else run.method_plugin.datasets(run)

        def has_data(benchmark: Benchmark) -> bool:
            names = filter(None, [benchmark.dataset, *training_data])
            return all(self._obtain(name, is_optional=name in optional) for name in names)

        # Data first: nothing is trained for a benchmark that cannot be read.
        lacking = [score for score in request.scores if not score.entry and has_data(score.benchmark)]
        if not lacking:
            return
        weights = None
        if run.has_weights:
            weights = self.weights(run, heading)
            for score in request.scores:  # one that was found may be of other weights, so each is asked for again
                score.entry = None
        due = [score for score in request.scores if not score.entry and has_data(score.benchmark)]

        model = cache(partial(load, run, self._sources, weights.path if weights else None))
        for score in due:
            if not self._store.peek("tables", score.identity):
                model(score.benchmark.reads)  # loaded first, so that the record's seconds are the scoring's
            compute = partial(self._score, run, score.benchmark, model, heading)
            score.entry = self._store.ensure_table(score.identity, compute, weights)
        if model.cache_info().currsize and peak_memory_mb() > WORTH_COLLECTING_MB:
            model.cache_clear()
            gc.collect()  # a network with adapters refers to itself, and would outlive its run

    def _score(
        self, run: Run, benchmark: Benchmark, load_model: Callable[[str], "Model"], heading: str
    ) -> pd.DataFrame:
        model = load_model(benchmark.reads)
        self._announce(f"{heading}: {benchmark.name}")
        if benchmark.swaps:  # with the very word list that is in its key
            options = vars(benchmark)
            fixed = {"words": self._sources.words(options["bias"], options["words"])}
            benchmark = replace(benchmark, **fixed)
        data = benchmark.dataset
        rows = benchmark.rows(model, self._sources.data(data) if data else Path())
        self._sources.check_unchanged(run.model, [data] if data else [])
        return rows

    def weights(self, run: Run, heading: str = "") -> Entry:
        """The entry of the run's weights, which are trained first if the store lacks them."""
        identity = run_identity(self._sources, run)
        entry = self._store.find("weights", identity)
        if entry is None:
            earlier_run = run.method_plugin.start(run)
            start = self.weights(earlier_run).path if earlier_run else None
            fit = partial(self._fit, run, identity, start, heading or str(run))
            entry = self._store.ensure("weights", identity, fit)
        # Kept apart from the weights, so that a report can show the training without them.
        self._store.ensure_table({"training": identity}, partial(_training_table, entry), entry)
        return entry

    def _fit(
        self, run: Run, identity: Identity, start: Path | None, heading: str, folder: Path
    ) -> Mapping[str, object]:
        # This runs under the entry's lock, so a process that waited for a training that diverged does not repeat it.
        if divergence := self._store.noted(identity):
            raise DivergedError(divergence)
        self._announce(f"{heading}: training")
        context = context_of(run, self._sources, training=True)
        checkpoints = self._store.checkpoints(identity)
        try:
            with context.open_files:
                summary = run.method_plugin.fit(run, context, folder, start, checkpoints)
            self._sources.check_unchanged(run.model, run.method_plugin.datasets(run))
        except (DivergedError, ChangedError) as error:
            shutil.rmtree(checkpoints, ignore_errors=True)
            if isinstance(error, DivergedError):
                self._store.note(identity, str(error))
            raise
        return {**summary, **context.summary}

    def _obtain(self, dataset: str, *, is_optional: bool) -> bool:
        """Say whether the data set is at hand, fetching it if need be."""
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


def _training_table(weights: Entry) -> pd.DataFrame:
    summary = dict(weights.record["summary"])
    table = pd.DataFrame({"loss": summary.pop("losses", [])})
    table.insert(0, "step", table.index + 1)
    table.attrs = {**summary, "process_peak_memory_mb": weights.record["process_peak_memory_mb"]}
    return table
