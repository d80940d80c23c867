"""The notebooks' way in: ask for results, and the study computes those that the store lacks.

Torch is imported only at the moment something must be computed.
"""

import gc
import itertools
import json
import os
import shutil
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import pandas as pd

from pedb_lib.benchmarks.base import Benchmark
from pedb_lib.errors import DivergedError, PedbError, UnavailableError
from pedb_lib.progress import say
from pedb_lib.study.plan import Plan
from pedb_lib.study.runs import AnyRun, describe
from pedb_lib.study.sources import Sources
from pedb_lib.study.store import (
    FAILURES_VARIABLE,
    SETTINGS_VARIABLE,
    Identity,
    Store,
    copy_entry,
    default_store,
    read_record,
)

ROWS = "rows.parquet"
NOT_STORED = "no stored result"
DIVERGED = "training diverged"


@dataclass(frozen=True)
class Score:
    """One run on one benchmark: its per-item rows, or the reason why there are none."""

    run: AnyRun
    benchmark: Benchmark
    rows: pd.DataFrame | None
    reason: str = ""


class Study:
    def __init__(
        self,
        store: str | Path | None = None,
        *,
        read_only: bool | None = None,
        revisions: Mapping[str, str] | None = None,
        paths: Mapping[str, str] | None = None,
        trust_remote_code: bool = False,
    ) -> None:
        """`revisions` pins models to commits; `paths` puts a local file or folder in a model's or data set's place."""
        batch = json.loads(os.environ.get(SETTINGS_VARIABLE, "{}"))
        self.read_only = batch.get("read_only", False) if read_only is None else read_only
        self._store = Store(Path(store or default_store()), [Path(path) for path in batch.get("fallbacks", [])])
        self._archive = Path(batch["archive"]) if batch.get("archive") else None
        self.sources = Sources(
            {**batch.get("revisions", {}), **(revisions or {})},
            {**batch.get("paths", {}), **{name: str(path) for name, path in (paths or {}).items()}},
            download=not self.read_only or bool(batch.get("plan")),
            trusts_code=trust_remote_code,
        )
        self._unavailable: set[str] = set()
        self._plan = Plan(self._store, self.sources, Path(batch["plan"])) if batch.get("plan") else None

    def score(
        self,
        runs: Iterable[AnyRun],
        on: Sequence[Benchmark] | Callable[[Any], Sequence[Benchmark]],
        *,
        optional: Collection[str] = (),
        may_diverge: bool = False,
    ) -> list[Score]:
        """Score every run on the benchmarks, training first where the store lacks the weights.

        `on` may be a function of the run. Runs that differ only in settings their method ignores are scored once.
        A data set that cannot be had is an error unless it is named in `optional`, and a diverged run is one unless
        `may_diverge`, though only once the others are done. Those scores otherwise have a reason in place of rows.
        """
        distinct: dict[str, AnyRun] = {}
        for run in runs:
            distinct.setdefault(repr((run.model, run.settings(), run.start_from)), run)
        scores, divergences = [], {}
        for number, run in enumerate(distinct.values(), 1):
            heading = f"[{number}/{len(distinct)}] {describe(run)}"
            model = cache(partial(self._load, run, heading))
            for benchmark in on(run) if callable(on) else on:
                try:
                    scores.append(self._score(run, benchmark, model, heading, optional))
                except DivergedError as error:
                    divergences[number] = f"{describe(run)}: {error}"
                    scores.append(Score(run, benchmark, None, DIVERGED))
            if model.cache_info().currsize:
                del model
                gc.collect()  # a network with adapters refers to itself, and would outlive its run
        if divergences and not may_diverge:
            if not (file := os.environ.get(FAILURES_VARIABLE)):
                raise DivergedError("\n".join(divergences.values()))
            # The job fails when its notebook ends. Stopping here would keep its later experiments from ever running.
            with Path(file).open("a", encoding="utf-8") as failures:
                print(*divergences.values(), sep="\n", file=failures)
        return scores

    def duration(self, runs: Iterable[AnyRun], on: Sequence[Benchmark]) -> str:
        """Roughly how long `score` would take, in words."""
        plan = Plan(self._store, self.sources)
        for run, benchmark in itertools.product(runs, on):
            plan.add_score(run, benchmark, self._identity(run, benchmark))
        return plan.duration()

    def _identity(self, run: AnyRun, benchmark: Benchmark) -> Identity:
        fingerprints = [self.sources.data_fingerprint(benchmark.dataset)] if benchmark.dataset else []
        return {"run": self.sources.identity(run), "benchmark": benchmark.identity(), "data": fingerprints}

    def weights(self, run: AnyRun) -> Path:
        """The folder that holds what the run trained, training it first if need be."""
        if not run.has_weights:
            raise PedbError(f"The method {run.method} trains nothing, so it has no weights.")
        identity = self.sources.identity(run)
        entry = self._store.find("weights", identity)
        if entry is None:
            if self.read_only:
                raise PedbError(f"The study is read-only and has no weights for {describe(run)}.")
            start = self.weights(run.start_from) if run.start_from else None
            entry = self._store.ensure("weights", identity, partial(self._fit, run, identity, start))
        # Kept apart from the weights, so that a report can show the training without them.
        self.table({"training": identity}, partial(_training_table, entry))
        return entry

    def _fit(self, run: AnyRun, identity: Identity, start: Path | None, folder: Path) -> dict[str, Any]:
        # This runs under the entry's lock, so a process that waited for a training that diverged does not repeat it.
        if divergence := self._noted(identity):
            raise DivergedError(divergence)
        from pedb_lib.study.fitting import fit

        try:
            return fit(run, self.sources, start, self._store.checkpoints(identity), folder)
        except DivergedError as error:
            shutil.rmtree(self._store.checkpoints(identity), ignore_errors=True)
            self._store.note(identity, str(error))
            self._noted(identity)  # into the report as well
            raise

    def training(self, run: AnyRun) -> pd.DataFrame | None:
        """A finished run's loss at each step, with its tokens, seconds and the like in `attrs`. Trains nothing."""
        return self.table({"training": self.sources.identity(run)}, None)

    def _score(
        self, run: AnyRun, benchmark: Benchmark, model: Callable[[], Any], heading: str, optional: Collection[str]
    ) -> Score:
        if benchmark.reads != run.yields:
            seen = " It was also trained on CrowS-Pairs and StereoSet." if "crows" in run.datasets else ""
            raise PedbError(f"{benchmark.name} is for a {benchmark.reads}, and {describe(run)} is not one.{seen}")
        needs = [benchmark.dataset] if benchmark.dataset else []
        identity = self._identity(run, benchmark)
        trained = identity["run"]

        def compute(loaded: Any) -> pd.DataFrame:
            say(f"{heading}: {benchmark.metrics[0].name if benchmark.metrics else benchmark.name}")
            before = loaded.tokens_read
            rows = benchmark.score(loaded, self.sources.data(needs[0]) if needs else Path())
            rows.attrs["tokens"] = loaded.tokens_read - before
            return rows

        rows = self.table(identity, None)
        if self._plan:
            self._plan.add_score(run, benchmark, identity)
        if rows is None and not self.read_only:
            # Data first: nothing is trained for a benchmark that cannot be read.
            untrained = run.datasets if not self._store.find("weights", trained) else []
            if all(self._obtain(name, name in optional) for name in needs + untrained):
                rows = self.table(identity, partial(compute, model()))  # loaded first: `seconds` is the scoring's
        if rows is not None:
            return Score(run, benchmark, rows)
        reasons = (self._noted(name) for name in needs + run.datasets)
        return Score(
            run, benchmark, None, DIVERGED if self._noted(trained) else next(filter(None, reasons), NOT_STORED)
        )

    def _obtain(self, dataset: str, is_optional: bool) -> bool:
        if is_optional and dataset in self._unavailable:
            return False
        try:
            self.sources.data(dataset)
        except UnavailableError as error:
            if not is_optional:
                raise
            say(str(error))
            self._unavailable.add(dataset)
            self._store.note(dataset, f"the data set {dataset} was not at hand; `pedb data` says where to get it")
            return False
        self._store.note(dataset, None)
        return True

    def _noted(self, subject: object) -> str | None:
        text = self._store.noted(subject)
        if text and self._archive:
            Store(self._archive).note(subject, text)
        return text

    def _load(self, run: AnyRun, heading: str) -> Any:
        if run.has_weights and not self._store.find("weights", self.sources.identity(run)):
            say(f"{heading}: training")
        weights = self.weights(run) if run.has_weights else None
        from pedb_lib.study.fitting import load

        return load(run, self.sources, weights)

    def table(self, identity: Identity, compute: Callable[[], pd.DataFrame] | None) -> pd.DataFrame | None:
        """Any stored table, computed first if the store lacks it and the study may compute."""

        def build(folder: Path) -> dict[str, Any]:
            assert compute is not None
            rows = compute()
            summary, rows.attrs = rows.attrs, {}
            rows.to_parquet(folder / ROWS, index=False, compression="zstd")
            return summary

        if self._plan and compute:
            self._plan.add_summary(identity)
        may_compute = compute is not None and not self.read_only
        entry = self._store.ensure("tables", identity, build) if may_compute else self._store.find("tables", identity)
        if entry is None:
            return None
        if self._archive:
            copy_entry(entry, self._archive)
        rows = pd.read_parquet(entry / ROWS)
        rows.attrs = read_record(entry)["summary"]
        return rows


def _training_table(weights: Path) -> pd.DataFrame:
    record = read_record(weights)
    summary = dict(record["summary"])
    losses = summary.pop("losses", [])
    table = pd.DataFrame({"step": range(1, len(losses) + 1), "loss": losses})
    table.attrs = {**summary, "process_peak_memory_mb": record["process_peak_memory_mb"]}
    return table
