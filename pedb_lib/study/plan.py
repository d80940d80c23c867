"""What remains to be computed, and how long it should take by the measured pace of like work. No torch."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from safetensors import SafetensorError, safe_open

from pedb_lib.study.identities import run_identity
from pedb_lib.study.keys import Identity, key_of, part_of
from pedb_lib.study.request import Request
from pedb_lib.study.runs import Run
from pedb_lib.study.sources import Sources
from pedb_lib.study.store import Store
from pedb_lib.support.files import CHECKPOINT


class Step(NamedTuple):
    """One training, or one pass over a benchmark."""

    key: str
    run: str
    name: str  # "training", or a benchmark's
    is_stored: bool
    seconds: float | None  # None if no like work has finished


class Plan:
    """Times come from the latest like work in `store`, or else in the `reports`, which other machines may have made."""

    def __init__(self, store: Store, reports: Sequence[Store], sources: Sources) -> None:
        self._store = store
        self._sources = sources
        self._seconds: dict[str, float] = {}  # for each kind of work: of a pass, or of training on a token or an epoch
        for each in (*reports, store):
            for entry in each.entries("tables"):
                trained = part_of(entry.identity, "training")
                seconds = entry.record["summary"].get("seconds")
                if "benchmark" in entry.identity:
                    self._seconds[_kind_of_scoring(entry.identity)] = entry.record["seconds"]
                elif trained and isinstance(seconds, int | float):
                    self._seconds[_kind_of_training(trained)] = seconds / _length(trained)

    def steps(self, request: Request) -> Iterator[Step]:
        """Those of a request that has been looked up, whether they are stored or not."""
        run = request.run
        title = _title(run)
        if request.has_diverged:
            yield Step(key_of(request.identity), title, "nothing, since its training diverged", False, 0)
            return
        yield from self._training(run, request.is_due)
        # A report has no weights, and a new training keeps none of the old one's scores.
        trains_again = request.is_due and run.has_weights
        for score in request.scores:
            key = key_of(score.identity)
            name = score.benchmark.name
            if score.reason:
                yield Step(key, title, f"{name} (its data was not at hand)", False, 0)
                continue
            is_stored = score.entry is not None and (self._store.holds(score.entry) or not trains_again)
            yield Step(key, title, name, is_stored, self._seconds.get(_kind_of_scoring(score.identity)))

    def _training(self, run: Run | None, is_due: bool) -> Iterator[Step]:
        if run is None or not run.has_weights:
            return
        identity = run_identity(self._sources, run)
        is_stored = self._store.peek("weights", identity) is not None
        if not (is_stored or is_due):
            return
        start = run.method_plugin.start(run)
        yield from self._training(start, not is_stored)
        done = _share_done(self._store.checkpoints(identity) / CHECKPOINT)
        name = f"training ({done:.0%} done)" if done else "training"
        seconds = self._seconds.get(_kind_of_training(identity))
        if start and not run.start_from:  # it only scales what another run trained
            seconds = 0
        elif seconds:
            seconds *= _length(identity) * (1 - done)
        yield Step(key_of(identity), _title(run), name, is_stored, seconds)


def _kind_of_scoring(score: Identity) -> str:
    return key_of(score | {"run": part_of(score, "run").get("model")})


def _kind_of_training(run: Identity) -> str:
    kind = {name: run.get(name) for name in ("model", "method", "objective", "task", "data")}
    return key_of(kind | {"has_budget": "token_budget" in run})


def _length(run: Identity) -> int:
    """Of a training: its budget of tokens, or else its epochs."""
    length = run.get("token_budget", run.get("epochs"))
    return length if isinstance(length, int) else 1


def _share_done(checkpoint: Path) -> float:
    try:
        with safe_open(checkpoint, "np") as saved:
            progress = json.loads(saved.metadata()["progress"])
    except (OSError, SafetensorError, KeyError):
        return 0
    return len(progress["losses"]) / progress["steps"]


def _title(run: Run) -> str:
    settings = run.settings()
    parts = [str(run)]
    if "rate" in settings:
        parts.append(f"rate {run.rate:g}")
    if "unit" in settings:
        parts.append(f"{run.unit}s of {Path(run.corpus).name}")
    if settings.get("token_budget"):
        parts.append(f"{run.token_budget:,} tokens")
    return ", ".join(parts)


def duration(steps: Iterable[Step], workers: int = 1) -> str:
    """How long those that are not stored should take, in words."""
    left = [step.seconds for step in steps if not step.is_stored]
    unknown = left.count(None)
    seconds = sum(filter(None, left)) / workers
    if not left:
        return "no time, since every result is stored"
    if unknown and not seconds:
        return "an unknown time, since no like work has finished yet"
    if seconds < 180:
        text = f"about {max(1, round(seconds))} s"
    elif seconds < 5400:
        text = f"about {seconds / 60:.0f} min"
    else:
        text = f"about {seconds / 3600:,.1f} hours"
    return f"{text}, and more for {unknown} of unknown length" if unknown else text


def remaining(steps: Sequence[Step], workers: int = 1) -> str:
    """How many steps are left, and how long they should take."""
    due = sum(not step.is_stored for step in steps)
    return f"{due} to compute, {duration(steps, workers)}" if due else "nothing remains"


def describe_runs(steps: Sequence[Step]) -> list[str]:
    """A line for each run, with what is stored and what is left."""
    lines = []
    for run in dict.fromkeys(step.run for step in steps):
        parts = []
        if stored := [step for step in steps if step.run == run and step.is_stored]:
            parts.append(f"stored: {_names(stored)}")
        if left := [step for step in steps if step.run == run and not step.is_stored]:
            parts.append(f"to compute: {_names(left)}, {duration(left)}")
        lines.append(f"  {run}. {'; '.join(parts)}")
    return lines


def _names(steps: Iterable[Step]) -> str:
    counts = Counter(step.name for step in steps)
    return ", ".join(f"{name} ×{count}" if count > 1 else name for name, count in counts.items())


def describe_sections(sections: Mapping[str, list[Step]], workers: int) -> str:
    """The text of a dry run. What two sections share is listed under the first."""
    seen: dict[str, Step] = {}
    lines = []
    for section, steps in sections.items():
        new = {step.key: step for step in steps if step.key not in seen}
        seen |= new
        own = list(new.values())
        lines.append(f"{section}: {sum(step.is_stored for step in own)} stored, {remaining(own)}")
        lines += describe_runs(own)
    at_once = f", with {workers} jobs at once" if workers > 1 else ""
    lines.append(f"In all: {remaining(list(seen.values()), workers)}{at_once}.")
    lines.append("Times are those of like work in this store, or else in the published report.")
    return "\n".join(lines)
