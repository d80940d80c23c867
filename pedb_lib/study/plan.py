"""A dry run: the study notes each result that a notebook asks for, and the notes become a list. No torch."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from safetensors import SafetensorError, safe_open

from pedb_lib.benchmarks.base import Benchmark
from pedb_lib.files import CHECKPOINT, digest
from pedb_lib.study import costs
from pedb_lib.study.runs import AnyRun, describe
from pedb_lib.study.sources import Sources
from pedb_lib.study.store import Identity, Store, read_record

DIVERGED = "nothing, since its training diverged and is not tried again"


class Step(NamedTuple):
    key: str
    run: str
    name: str  # "training", or a benchmark's
    model: str
    is_stored: bool
    expected: float | None  # seconds at the reference speed
    took: float | None

    @property
    def kind(self) -> tuple[str, bool]:
        return self.model, self.name.startswith("training")


class Plan:
    def __init__(self, store: Store, sources: Sources, file: Path | None = None) -> None:
        self._file, self._store, self._sources = file, store, sources
        self._steps: dict[str, Step] = {}
        self._shape = cache(lambda model: costs.shape_of(sources.model(model)))

    def add_score(self, run: AnyRun, benchmark: Benchmark, identity: Identity) -> None:
        entry, shape = self._store.find("tables", identity), self._shape(run.model)
        trainings = [identity["run"], identity["run"].get("start_from")]
        if entry is None and any(self._store.noted(training) for training in trainings if training):
            self._add(identity["run"], run, DIVERGED, None, 0)
            return
        self._add_training(run, is_needed=entry is None)
        name = str(benchmark.dataset) if benchmark.name == "lama" else benchmark.name
        name += " (its data was not at hand)" * bool(
            not entry and benchmark.dataset and self._store.noted(benchmark.dataset)
        )
        self._add(identity, run, name, entry, shape and costs.scoring_seconds(run, benchmark, shape))

    def add_summary(self, identity: Identity) -> None:
        self._add(identity, None, "summary", self._store.find("tables", identity), 5)

    def _add_training(self, run: AnyRun | None, *, is_needed: bool) -> None:
        if run is None or not run.has_weights:
            return
        identity, shape = self._sources.identity(run), self._shape(run.model)
        entry = self._store.find("weights", identity)
        if entry or is_needed:
            self._add_training(run.start_from, is_needed=entry is None)
            left = _share_left(self._store.checkpoints(identity) / CHECKPOINT)
            name = "training" + f" ({1 - left:.0%} done)" * (left < 1)
            self._add(identity, run, name, entry, shape and left * costs.training_seconds(run, shape))

    def _add(
        self, identity: Identity, run: AnyRun | None, name: str, entry: Path | None, expected: float | None
    ) -> None:
        record = read_record(entry) if entry else {"summary": {}}
        took = max(record.get("seconds", 0), record["summary"].get("seconds", 0)) or None  # it may have been resumed
        title, model = (_title(run), run.model) if run else ("Counts", "")
        step = self._steps[digest(identity)] = Step(digest(identity), title, name, model, bool(entry), expected, took)
        if self._file:
            with self._file.open("a", encoding="utf-8") as file:
                print(json.dumps(step), file=file)

    def duration(self) -> str:
        steps = self._steps.values()
        if all(step.is_stored for step in steps):
            return "no time, since every result is stored"
        slowness = _slowness(steps)
        return _remaining(steps, slowness) + " on 2 CPU cores" * (not slowness)


def _title(run: AnyRun) -> str:
    settings = run.settings()
    details = [f"rate {settings['rate']:g}"] if "rate" in settings else []
    details += [f"{settings['unit']}s of {Path(settings['corpus']).name}"] if "unit" in settings else []
    return ", ".join([describe(run), *details])


def _share_left(checkpoint: Path) -> float:
    try:
        with safe_open(checkpoint, "np") as saved:
            progress = json.loads(saved.metadata()["progress"])
        return 1 - len(progress["losses"]) / progress["steps"]
    except (OSError, SafetensorError, KeyError, TypeError, ValueError):
        return 1


def describe_plans(files: Mapping[str, Path]) -> str:
    """A line for each run of each section. What two sections share is listed under the first."""
    seen: dict[str, Step] = {}
    sections = {}
    for section, file in files.items():
        steps = (
            [Step(*json.loads(line)) for line in file.read_text(encoding="utf-8").splitlines()] if file.exists() else []
        )
        sections[section] = [step for step in steps if seen.setdefault(step.key, step) is step]
    slowness = _slowness(seen.values())

    def counts(steps: list[Step]) -> str:
        stored = sum(step.is_stored for step in steps)
        return f"{stored} stored, " + (
            f"{len(steps) - stored} to compute, {_remaining(steps, slowness)}"
            if stored < len(steps)
            else "nothing remains"
        )

    lines = []
    for section, steps in sections.items():
        lines.append(f"{section}: {counts(steps)}")
        for run in dict.fromkeys(step.run for step in steps):
            own = [step for step in steps if step.run == run]
            stored, left = (_names(step for step in own if step.is_stored == state) for state in (True, False))
            parts = [stored and f"stored: {stored}", left and f"to compute: {left}, {_remaining(own, slowness)}"]
            lines.append(f"  {run}. {'; '.join(filter(None, parts))}")
    lines.append(f"In all: {counts(list(seen.values()))}.")
    if not all(step.is_stored for step in seen.values()):
        basis = "this store's finished results where there are any, and otherwise " * bool(slowness)
        lines.append(f"Times are rough. They go by {basis}the speed of 2 CPU cores.")
    return "\n".join(lines)


def _remaining(steps: Iterable[Step], slowness: Mapping[tuple[str, bool], float]) -> str:
    left = [step for step in steps if not step.is_stored]
    seconds = sum((step.expected or 0) * slowness.get(step.kind, 1) for step in left)
    unknown = sum(step.expected is None for step in left)
    return f"about {_duration(seconds)}" + f" and {unknown} of unknown length" * bool(unknown)


def _slowness(steps: Iterable[Step]) -> dict[tuple[str, bool], float]:
    """How much longer than expected each model's finished trainings, and its scorings, took."""
    took: dict[tuple[str, bool], float] = defaultdict(float)
    expected: dict[tuple[str, bool], float] = defaultdict(float)
    for step in steps:
        if step.took and step.expected:
            took[step.kind] += step.took
            expected[step.kind] += step.expected
    return {kind: took[kind] / expected[kind] for kind in took if expected[kind] > 10}  # less is mostly overhead


def _names(steps: Iterable[Step]) -> str:
    names = [step.name for step in steps]
    return ", ".join(name + f" ×{names.count(name)}" * (names.count(name) > 1) for name in dict.fromkeys(names))


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:,.1f} hours"
