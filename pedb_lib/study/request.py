"""What a study has been asked for, and what it has found so far. No torch."""

from collections.abc import Sequence
from dataclasses import dataclass

from pedb_lib.benchmarks.base import Benchmark
from pedb_lib.errors import PedbError
from pedb_lib.study.identities import run_identity, score_identity
from pedb_lib.study.keys import Identity
from pedb_lib.study.runs import Run
from pedb_lib.study.scores import DIVERGED
from pedb_lib.study.sources import Sources
from pedb_lib.study.store import Entry

# What a benchmark can read a run's model as, by what the run's method yields.
READ_AS = {
    "language model": {"language model"},
    "encoder": {"encoder", "task model"},
    "task model": {"encoder", "task model"},
    "downstream": {"task model"},
}


@dataclass
class WantedScore:
    """A run's score on one benchmark. With neither an entry nor a reason, it is still to be computed."""

    benchmark: Benchmark
    identity: Identity
    entry: Entry | None = None
    reason: str = ""  # why there is no entry

    @property
    def is_due(self) -> bool:
        return not (self.entry or self.reason)


class Request:
    """One run on its benchmarks. The identities are fixed here, so a file that is edited later cannot change them."""

    def __init__(self, run: Run, benchmarks: Sequence[Benchmark], sources: Sources) -> None:
        for benchmark in benchmarks:
            check_fit(run, type(benchmark))
        self.run = run
        self.identity = run_identity(sources, run)
        self.scores = [WantedScore(each, score_identity(sources, self.identity, each)) for each in benchmarks]
        self.is_published = False  # the published report answers all of it, if only by saying why a score is absent

    @property
    def is_complete(self) -> bool:
        return self.is_published or all(score.entry for score in self.scores)

    @property
    def is_due(self) -> bool:
        return any(score.is_due for score in self.scores)

    @property
    def has_diverged(self) -> bool:
        return any(score.reason == DIVERGED for score in self.scores)


def check_fit(run: Run, benchmark: type[Benchmark]) -> None:
    """Refuse a benchmark for language models on a run that gives an encoder or a classifier, and the reverse."""
    if run.method == "original" or benchmark.reads in READ_AS[run.method_plugin.yields]:
        return
    message = f"{benchmark.name} is for {benchmark.reads}s, and {run} is not one."
    if "crows" in run.method_plugin.datasets(run):
        message += " It was also trained on CrowS-Pairs and StereoSet."
    raise PedbError(message)
