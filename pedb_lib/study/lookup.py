"""Decide which finished results answer a request: the published ones, the store's, or a trusted report's. No torch."""

from collections.abc import Sequence
from dataclasses import dataclass

from pedb_lib.benchmarks.base import Benchmark
from pedb_lib.errors import PedbError
from pedb_lib.study.runs import Run
from pedb_lib.study.scores import DIVERGED
from pedb_lib.study.shelf import Answer, Shelf, versions_of
from pedb_lib.study.sources import Sources
from pedb_lib.study.store import Entry, Identity, Store
from pedb_lib.support.files import digest


@dataclass
class Request:
    """One run on its benchmarks: the keys, fixed once, and whatever has been found for each."""

    run: Run
    identity: Identity
    benchmarks: Sequence[Benchmark]
    identities: list[Identity]
    answers: list[Answer]
    is_published: bool = False  # the published report answers all of it, if only by saying why a score is absent

    @classmethod
    def of(cls, run: Run, benchmarks: Sequence[Benchmark], sources: Sources) -> "Request":
        for benchmark in benchmarks:
            check_fit(run, type(benchmark))
        identity = sources.identity(run)
        identities = [sources.score_identity(identity, benchmark) for benchmark in benchmarks]
        return cls(run, identity, benchmarks, identities, [None] * len(benchmarks))

    @property
    def is_settled(self) -> bool:
        return self.is_published or all(isinstance(answer, Entry) for answer in self.answers)


def check_fit(run: Run, benchmark: type[Benchmark]) -> None:
    if run.method != "original" and (benchmark.reads == "language model") != (
        run.method_plugin.yields == "language model"
    ):
        seen = (
            " It was also trained on CrowS-Pairs and StereoSet." if "crows" in run.method_plugin.datasets(run) else ""
        )
        raise PedbError(f"{benchmark.name} is for {benchmark.reads}s, and {run} is not one.{seen}")


class Lookup:
    def __init__(self, store: Store, published: Shelf | None, reports: Sequence[Shelf], *, loose: bool) -> None:
        """If `loose`, and for the published report always, an earlier version's results will do."""
        self._own, self._published, self._loose = Shelf(store), published, loose
        self.shelves = [*filter(None, [published]), self._own, *reports]
        self._homes: dict[str, Shelf] = {}  # where each run's scores were found, and so where its training must be

    def answer(self, requests: Sequence[Request]) -> None:
        for request in requests:
            self._answer(request, must_be_current=False)
        if self._published and not all(request.is_published for request in requests):
            for request in requests:  # what is computed today must not be paired with an earlier version's results
                self._answer(request, must_be_current=True)

    def _answer(self, request: Request, *, must_be_current: bool) -> None:
        def usable(answer: Answer, identity: Identity) -> Answer:
            is_earlier = isinstance(answer, Entry) and versions_of(answer.record["identity"]) != versions_of(identity)
            return None if is_earlier and must_be_current else answer

        rows: dict[Shelf, list[Answer]] = {}
        for home in self.shelves:
            found = home.row(request.identities, loose=self._loose or home is self._published)
            request.answers = rows[home] = list(map(usable, found, request.identities))
            request.is_published = home is self._published and None not in request.answers
            if request.is_settled:
                break
        else:
            home = max(rows, key=lambda shelf: sum(isinstance(answer, Entry) for answer in rows[shelf]))
            has_diverged, request.answers = self.divergence(request.identity), []
            for found in map(list, zip(rows[home], *rows.values(), strict=True)):
                # A trained run's scores come from one place. Any other's may come from several.
                entries = (each for each in found[: 1 if request.run.has_weights else None] if isinstance(each, Entry))
                reasons = (each for each in found if isinstance(each, str))
                request.answers.append(next(entries, DIVERGED if has_diverged else next(reasons, None)))
        self._homes[digest(request.identity)] = home

    def now_stored(self, run: Identity) -> None:
        self._homes[digest(run)] = self._own

    def table(self, identity: Identity) -> Entry | None:
        home = self._homes.get(digest(identity.get("training")))
        for shelf in [home] if home else self.shelves:
            if isinstance(entry := shelf.answer(identity, loose=self._loose or shelf is self._published), Entry):
                return entry
        return None

    def noted(self, subject: object) -> str | None:
        return next(filter(None, (shelf.store.noted(subject) for shelf in self.shelves)), None)

    def divergence(self, run: Identity) -> str | None:
        return self.noted(run) or (self.divergence(run["start_from"]) if "start_from" in run else None)
