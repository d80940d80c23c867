"""The notebooks' way in: ask for results, and the study computes those that it cannot find."""

import time
from collections import ChainMap
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from pedb_lib.benchmarks.base import Benchmark
from pedb_lib.errors import DivergedError, PedbError
from pedb_lib.models.prompts import check_prompts
from pedb_lib.study import plan, result_log
from pedb_lib.study.cache import Cache, ReportStore
from pedb_lib.study.identities import run_identity
from pedb_lib.study.job_config import JobConfig, read_job_config
from pedb_lib.study.keys import Identity, key_of, part_of
from pedb_lib.study.manifest import credit
from pedb_lib.study.request import Request, WantedScore
from pedb_lib.study.runs import Run
from pedb_lib.study.scores import DIVERGED, NOT_STORED, Score
from pedb_lib.study.sources import Sources
from pedb_lib.study.store import Store, default_store
from pedb_lib.study.work import Work
from pedb_lib.support.files import published_report
from pedb_lib.support.progress import say

FORECAST_SECONDS = 30  # between two estimates of the time that is left
NOT_PUBLISHED = "These settings are not the published ones. Only what the published report lacks is computed here."

Benchmarks = Sequence[Benchmark] | Callable[[Run], Sequence[Benchmark]]


class Study:
    """Trains and scores runs, and keeps every result in a store under a key that covers what was asked.

    `store` is that folder. With `published`, the results of the published report count as done, except under
    `pedb run`. A `read_only` study computes nothing, and also shows what earlier versions of the code stored.
    `revisions` pins models to commits, and `paths` puts a local file or folder in a model's or data set's place.
    `prompts` has the words that an encoder reads before a "query" and before a "document", in place of its own.
    """

    def __init__(
        self,
        store: str | Path | None = None,
        *,
        published: bool = False,
        read_only: bool | None = None,
        revisions: Mapping[str, str] | None = None,
        paths: Mapping[str, str] | None = None,
        prompts: Mapping[str, str] | None = None,
        trust_remote_code: bool = False,
    ) -> None:
        check_prompts(prompts or {})
        job = read_job_config()
        config = job or JobConfig()
        self._is_job = job is not None
        self._is_dry_run = config.is_dry_run
        self.read_only = config.read_only if read_only is None else read_only
        only_shows = self.read_only and not config.is_dry_run

        self._store = Store(Path(store or default_store()))
        self._published = ReportStore(published_report()) if published and not job else None
        trusted = [ReportStore(Path(report)) for report in config.reports]
        self._cache = Cache(self._store, self._published, trusted, accept_stale=only_shows)
        self._scored_trainings: dict[str, str | None] = {}  # by each run's key, the training that its scores came from
        self._last_said = ""
        self._last_forecast = time.monotonic()

        pinned = self._published.manifest["revisions"] if self._published else config.revisions
        self.sources = Sources(
            revisions={**pinned, **(revisions or {})},
            paths=config.paths | {name: str(path) for name, path in (paths or {}).items()},
            remembered=ChainMap(*(report.manifest["inputs"] for report in self._cache.reports)),
            download=not only_shows,
            trusts_code=trust_remote_code,
            prompts=prompts or {},
        )

    def score(
        self, runs: Iterable[Run], on: Benchmarks, *, optional: Collection[str] = (), may_diverge: bool = False
    ) -> list[Score]:
        """Score every run on the benchmarks, training first where the store lacks the weights.

        `on` may be a function of the run. Runs that differ only in settings their method ignores are scored once.
        A data set that cannot be had is an error unless it is named in `optional`, and a diverged run is one unless
        `may_diverge`, though only once the others are done. Those scores otherwise have a reason in place of rows.
        """
        requests = self._look_up(runs, on)
        if self._published:
            self._say_what_is_due(requests)
        if self._is_dry_run:
            for step in self._steps(requests):
                result_log.write("step", step)
        failures = [] if self.read_only else self._compute(requests, optional)
        scores = [score for request in requests for score in self._scores(request)]
        result_log.write("inputs", self.sources.inputs)
        if failures and not may_diverge:
            if not result_log.is_kept():
                raise DivergedError("\n".join(failures))
            # The job fails when its notebook ends. Stopping here would keep its later experiments from ever running.
            result_log.write("failure", "\n".join(failures))
        return scores

    def duration(self, runs: Iterable[Run], on: Benchmarks) -> str:
        """How long `score` would take, in words, by the pace of like work that has finished."""
        return plan.duration(self._steps(self._look_up(runs, on)))

    def weights(self, run: Run) -> Path:
        """The folder that holds what the run trained, training it first if need be."""
        if not run.has_weights:
            raise PedbError(f"The method {run.method} trains nothing, so it has no weights.")
        (run,) = self._begin([run])
        identity = run_identity(self.sources, run)
        if self.read_only:
            entry = self._store.find("weights", identity, accept_stale=True)
        else:
            entry = Work(self._store, self.sources).weights(run)
        if entry is None:
            raise PedbError(f"The study is read-only and has no weights for {run}.")
        self._scored_trainings[key_of(identity)] = entry.training
        return entry.path

    def training(self, run: Run) -> pd.DataFrame | None:
        """A finished run's loss at each step, with its tokens, seconds and the like in `attrs`. Trains nothing."""
        (run,) = self._begin([run])
        trained = run_identity(self.sources, run)
        identity: Identity = {"training": trained}
        for entry in self._cache.tables(identity):
            if entry.training == self._scored_trainings.get(key_of(trained), entry.training):
                result_log.write_result(identity, entry, run, "training")
                return entry.rows()
        return None

    def table(self, identity: Identity, compute: Callable[[], pd.DataFrame] | None) -> pd.DataFrame | None:
        """Any other stored table, computed first if it is not found and the study may compute."""
        entry = next(iter(self._cache.tables(identity)), None)
        if self._published:
            self._say_whose(is_published=entry is not None and self._published.holds(entry))
            if not entry:
                print("Counting takes seconds, or minutes on a large corpus.", flush=True)
        if self._is_dry_run:
            result_log.write("step", plan.Step(key_of(identity), "Counts", "summary", bool(entry), None))
        if not entry and compute and not self.read_only:
            entry = self._store.ensure_table(identity, compute)
        result_log.write("inputs", self.sources.inputs)
        if not entry:
            return None
        result_log.write_result(identity, entry, None, "counts")
        return entry.rows()

    def _begin(self, runs: Iterable[Run]) -> list[Run]:
        """The distinct runs. A job sees its inputs as it first found them; anyone else sees edits at the next call."""
        if not self._is_job:
            self.sources = self.sources.afresh()
        fresh = [run.but() for run in runs]  # a copy reads its method's file again
        return list(dict.fromkeys(fresh))

    def _look_up(self, runs: Iterable[Run], on: Benchmarks) -> list[Request]:
        requests = []
        for run in self._begin(runs):
            benchmarks = on(run) if callable(on) else on
            requests.append(Request(run, benchmarks, self.sources))
        self._cache.look_up(requests)
        return requests

    def _compute(self, requests: Sequence[Request], optional: Collection[str]) -> list[str]:
        """Complete the requests, and return a message for each whose training diverged."""
        work = Work(self._store, self.sources, partial(self._announce, requests))
        failures = []
        for number, request in enumerate(requests, 1):
            if request.is_complete:
                continue
            try:
                if request.has_diverged:
                    raise DivergedError(self._cache.divergence(request.identity) or "Training diverged.")
                work.complete(request, f"[{number}/{len(requests)}] {request.run}", optional)
            except DivergedError as error:
                failures.append(f"{request.run}: {error}")
                for score in request.scores:
                    score.entry = None
                    score.reason = DIVERGED
        return failures

    def _scores(self, request: Request) -> Iterator[Score]:
        run = request.run
        for wanted in request.scores:
            entry = wanted.entry
            if entry is None:
                reason = self._why_absent(run, wanted)
                result_log.write_result(wanted.identity, reason, run, wanted.benchmark)
                yield Score(run, wanted.benchmark, None, reason)
                continue
            result_log.write_result(wanted.identity, entry, run, wanted.benchmark)
            self._scored_trainings[key_of(request.identity)] = entry.training
            trained = part_of(entry.identity, "run")
            words = trained.get("words_version", trained.get("words"))
            yield Score(
                run,
                wanted.benchmark,
                entry.rows(),
                training=entry.training,
                words=words if isinstance(words, str) else None,
                tokenizer_signature=partial(self.sources.tokenizer_signature, run.model),
            )

    def _why_absent(self, run: Run, wanted: WantedScore) -> str:
        data = filter(None, [wanted.benchmark.dataset, *run.method_plugin.datasets(run)])
        notes = filter(None, map(self._store.noted, data))
        return wanted.reason or next(notes, NOT_STORED)

    def _steps(self, requests: Iterable[Request]) -> list[plan.Step]:
        planner = plan.Plan(self._store, [Store(published_report() / "scores")], self.sources)
        steps = {step.key: step for request in requests for step in planner.steps(request)}
        return list(steps.values())

    def _announce(self, requests: Sequence[Request], step: str) -> None:
        if time.monotonic() > self._last_forecast + FORECAST_SECONDS:
            say(f"At the pace so far, the rest will take {plan.duration(self._steps(requests))}.")
            self._last_forecast = time.monotonic()
        say(step)

    def _say_what_is_due(self, requests: Sequence[Request]) -> None:
        """A notebook shows this, so that nobody takes their own results for the published ones, or waits unwarned."""
        self._say_whose(is_published=all(request.is_published for request in requests))
        due = [request for request in requests if request.is_due]
        if not due:
            return
        needs: list[str] = []
        for request in due:
            needs += [request.run.model, *request.run.method_plugin.datasets(request.run)]
            needs += [score.benchmark.dataset for score in request.scores if score.benchmark.dataset]
        steps = [step for step in self._steps(due) if not step.is_stored]
        print(f"Results: {plan.remaining(steps)}. They need {', '.join(dict.fromkeys(needs))}.")
        print(*plan.describe_runs(steps), sep="\n", flush=True)

    def _say_whose(self, *, is_published: bool) -> None:
        assert self._published
        sentence = credit(self._published.manifest) if is_published else NOT_PUBLISHED
        if sentence != self._last_said:
            print(sentence, flush=True)
        self._last_said = sentence
