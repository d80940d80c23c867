"""The notebooks' way in: ask for results, and the study computes those that it cannot find."""

from collections import ChainMap
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from pedb_lib.benchmarks.base import Benchmark
from pedb_lib.errors import DivergedError, PedbError
from pedb_lib.study import plan, result_log
from pedb_lib.study.lookup import Lookup, Request
from pedb_lib.study.runs import Run
from pedb_lib.study.scores import DIVERGED, NOT_STORED, Score
from pedb_lib.study.shelf import PUBLISHED, Shelf, made_by
from pedb_lib.study.sources import Sources
from pedb_lib.study.store import Entry, Identity, Store, default_store
from pedb_lib.study.work import Work
from pedb_lib.support.files import digest, published_report


class Study:
    """Trains and scores runs, and keeps every result in a store under a key that covers whatever would change it.

    `store` is that folder. With `published`, the results of the published report count as done, except under
    `pedb run`. A `read_only` study computes nothing, and also shows what earlier versions of the code stored.
    `revisions` pins models to commits, and `paths` puts a local file or folder in a model's or data set's place.
    """

    def __init__(
        self,
        store: str | Path | None = None,
        *,
        published: bool = False,
        read_only: bool | None = None,
        revisions: Mapping[str, str] | None = None,
        paths: Mapping[str, str] | None = None,
        trust_remote_code: bool = False,
    ) -> None:
        brief = result_log.read_brief()
        self._is_job, brief = brief is not None, brief or result_log.Brief()
        self.read_only, self._is_plan = brief.read_only if read_only is None else read_only, brief.is_plan
        self._threads = brief.threads
        self._store = Store(Path(store or default_store()))
        self._published = Shelf.of_report(published_report()) if published and not self._is_job else None
        reports = list(map(Shelf.of_report, brief.reports))
        self._lookup = Lookup(self._store, self._published, reports, loose=self.read_only and not brief.is_plan)
        self._last_said = ""
        pinned = self._published.manifest["revisions"] if self._published else brief.revisions
        self.sources = Sources(
            {**pinned, **(revisions or {})},
            {**brief.paths, **{name: str(path) for name, path in (paths or {}).items()}},
            ChainMap(*(shelf.manifest["inputs"] for shelf in self._lookup.shelves)),
            download=not self.read_only or brief.is_plan,
            trusts_code=trust_remote_code,
        )

    def score(
        self,
        runs: Iterable[Run],
        on: Sequence[Benchmark] | Callable[[Run], Sequence[Benchmark]],
        *,
        optional: Collection[str] = (),
        may_diverge: bool = False,
    ) -> list[Score]:
        """Score every run on the benchmarks, training first where the store lacks the weights.

        `on` may be a function of the run. Runs that differ only in settings their method ignores are scored once.
        A data set that cannot be had is an error unless it is named in `optional`, and a diverged run is one unless
        `may_diverge`, though only once the others are done. Those scores otherwise have a reason in place of rows.
        """
        requests = self._requests(runs, on)
        if self._published:
            self._announce(requests)
        for step in self._steps(requests) if self._is_plan else ():
            result_log.write("step", step)
        work = Work(self._store, self.sources, lambda: plan.duration(self._steps(requests)))
        scores, failures = list[Score](), []
        for number, request in enumerate(requests, 1):
            try:
                if not (self.read_only or request.is_settled):
                    if DIVERGED in request.answers:
                        raise DivergedError(self._lookup.divergence(request.identity) or "Training diverged.")
                    if work.complete(request, f"[{number}/{len(requests)}] {request.run}", optional):
                        self._lookup.now_stored(request.identity)
            except DivergedError as error:
                failures.append(f"{request.run}: {error}")
                request.answers = [DIVERGED] * len(request.answers)
            scores += self._scores(request)
        result_log.write("inputs", self.sources.inputs)
        if failures and not may_diverge:
            if not result_log.is_kept():
                raise DivergedError("\n".join(failures))
            # The job fails when its notebook ends. Stopping here would keep its later experiments from ever running.
            result_log.write("failure", "\n".join(failures))
        return scores

    def duration(self, runs: Iterable[Run], on: Sequence[Benchmark]) -> str:
        """Roughly how long `score` would take, in words."""
        return plan.duration(self._steps(self._requests(runs, on)))

    def weights(self, run: Run) -> Path:
        """The folder that holds what the run trained, training it first if need be."""
        if not run.has_weights:
            raise PedbError(f"The method {run.method} trains nothing, so it has no weights.")
        (run,) = self._begin([run])
        if not self.read_only:
            self._lookup.now_stored(self.sources.identity(run))
            return Work(self._store, self.sources).weights(run).path
        if entry := Shelf(self._store).weights(self.sources.identity(run)):
            return entry.path
        raise PedbError(f"The study is read-only and has no weights for {run}.")

    def training(self, run: Run) -> pd.DataFrame | None:
        """A finished run's loss at each step, with its tokens, seconds and the like in `attrs`. Trains nothing."""
        (run,) = self._begin([run])
        if entry := self._lookup.table(identity := {"training": self.sources.identity(run)}):
            result_log.write_result(identity, entry, run, "training")
        return entry and entry.rows()

    def table(self, identity: Identity, compute: Callable[[], pd.DataFrame] | None) -> pd.DataFrame | None:
        """Any other stored table, computed first if it is not found and the study may compute."""
        entry = self._lookup.table(identity)
        if self._published:
            is_published = entry and not self._store.holds(entry)
            self._tell(bool(is_published), [] if entry else ["Counting takes seconds, or minutes on a large corpus."])
        if self._is_plan:
            result_log.write("step", plan.Step(digest(identity), "Counts", "summary", bool(entry), 5))
        if not entry and compute and not self.read_only:
            entry = self._store.ensure_table(identity, compute)
        if entry:
            result_log.write_result(identity, entry, None, "counts")
        result_log.write("inputs", self.sources.inputs)
        return entry and entry.rows()

    def _begin(self, runs: Iterable[Run]) -> list[Run]:
        """A job sees its inputs as it first found them. Anyone else sees an edit at the next call."""
        if not self._is_job:
            self.sources = self.sources.afresh()
        return list(dict.fromkeys(run.but() for run in runs))

    def _requests(self, runs: Iterable[Run], on: Sequence[Benchmark] | Callable) -> list[Request]:
        requests = [Request.of(run, on(run) if callable(on) else on, self.sources) for run in self._begin(runs)]
        self._lookup.answer(requests)
        return requests

    def _scores(self, request: Request) -> Iterable[Score]:
        run = request.run
        for benchmark, identity, answer in zip(request.benchmarks, request.identities, request.answers, strict=True):
            notes = (self._lookup.noted(name) for name in [benchmark.dataset, *run.method_plugin.datasets(run)] if name)
            answer = answer or next(filter(None, notes), NOT_STORED)
            result_log.write_result(identity, answer, run, benchmark)
            if isinstance(answer, Entry):
                words, reader = answer.record["identity"]["run"].get("words"), partial(self.sources.reader, run.model)
                yield Score(run, benchmark, answer.rows(), "", answer.training, words, reader)
            else:
                yield Score(run, benchmark, None, answer)

    def _steps(self, requests: Iterable[Request]) -> list[plan.Step]:
        planner = plan.Plan(self._store, self.sources, self._threads)
        return list({step.key: step for request in requests for step in planner.steps(request)}.values())

    def _announce(self, requests: list[Request]) -> None:
        due = [request for request in requests if None in request.answers]
        needs = [name for each in due for name in (each.run.model, *each.run.method_plugin.datasets(each.run))]
        needs += [benchmark.dataset for each in due for benchmark in each.benchmarks if benchmark.dataset]
        remaining, *runs = plan.describe([step for step in self._steps(due) if not step.is_stored] if due else [])
        lines = [f"Results: {remaining}. They need {', '.join(dict.fromkeys(needs))}.", *runs] if due else []
        self._tell(all(request.is_published for request in requests), lines)

    def _tell(self, is_published: bool, work: list[str]) -> None:
        """Say whose results these are, unless that has just been said, and what work they take."""
        assert self._published
        source = PUBLISHED.format(made_by(self._published.manifest["results"].values()))
        if not is_published:
            source = "These settings are not the published ones. Only what the published report lacks is computed here."
        if lines := [source, *work] if source != self._last_said else work:
            print(*lines, sep="\n", flush=True)
        self._last_said = source
