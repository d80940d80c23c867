"""What remains to be computed, and roughly how long it will take: its tokens, at the rate of finished work."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from safetensors import SafetensorError, safe_open

from pedb_lib.data.registry import datasets
from pedb_lib.models.source import Shape
from pedb_lib.study.lookup import Request
from pedb_lib.study.runs import Run
from pedb_lib.study.scores import DIVERGED
from pedb_lib.study.sources import Sources
from pedb_lib.study.store import Entry, Identity, Store
from pedb_lib.support.files import CHECKPOINT, digest, files_under
from pedb_lib.support.machine import cores

# Until a store has finished work: tokens a second for BERT-base on one thread of the Xeon in docs/measurements.md.
RATES = {"scoring": 560, "float32": 230, "bfloat16": 520}  # the last two are of training
THREAD_GAIN = 0.6  # twice the threads give 2 to this power of the speed
RECENT = 200  # results; older ones may be from other code or another machine
FAMILY_TOKENS_PER_BYTE = 0.08
PAIR_TOKENS = 30_000  # an epoch of WinoBias, or of an encoder's pairs


class Step(NamedTuple):
    key: str
    run: str
    name: str  # "training", or a benchmark's
    is_stored: bool
    seconds: float | None


class Plan:
    def __init__(self, store: Store, sources: Sources, threads: int | None = None) -> None:
        self._store, self._sources, self._shape = store, sources, cache(sources.shape)
        self._gain = (threads or cores()) ** THREAD_GAIN
        self._finished: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
        for _, record in sorted(store.records("tables"), key=lambda entry: entry.path.stat().st_mtime)[-RECENT:]:
            identity, work = record["identity"], {"seconds": record["seconds"], **record["summary"]}
            if (run := identity.get("run") or identity.get("training")) and work.get("tokens"):
                seconds = work["seconds"] * record["hardware"].get("threads", 1) ** THREAD_GAIN
                kinds = _kinds("scoring" if "run" in identity else _precision(run), run, identity.get("benchmark", {}))
                for kind in kinds:
                    self._finished[kind].update(tokens=work["tokens"], seconds=seconds)

    def steps(self, request: Request) -> Iterator[Step]:
        run, is_due = request.run, None in request.answers
        if DIVERGED in request.answers:
            yield Step(digest(request.identity), _title(run), "nothing, since its training diverged", False, 0)
            return
        yield from self._training(run, is_due)
        for benchmark, identity, answer in zip(request.benchmarks, request.identities, request.answers, strict=True):
            # A report has no weights, and a new training's row keeps none of the old one's scores.
            is_stored = isinstance(answer, Entry) and (self._store.holds(answer) or not (is_due and run.has_weights))
            name = f"{benchmark.name} (its data was not at hand)" if isinstance(answer, str) else benchmark.name
            tokens = 0 if isinstance(answer, str) else None
            seconds = self._seconds("scoring", run, tokens, identity["benchmark"])
            yield Step(digest(identity), _title(run), name, is_stored, seconds)

    def _training(self, run: Run | None, is_due: bool) -> Iterator[Step]:
        if run is None or not run.has_weights:
            return
        identity, left = self._sources.identity(run), 1.0
        is_stored = (self._store.root / "weights" / digest(identity)).is_dir()
        checkpoint = self._store.checkpoints(identity) / CHECKPOINT
        with suppress(OSError, SafetensorError, KeyError), safe_open(checkpoint, "np") as saved:
            progress = json.loads(saved.metadata()["progress"])
            left -= len(progress["losses"]) / progress["steps"]
        if is_stored or is_due:
            yield from self._training(run.method_plugin.start(run), not is_stored)
            name = f"training ({1 - left:.0%} done)" if left < 1 else "training"
            seconds = self._seconds(_precision(identity), run, left * _tokens(run), {})
            yield Step(digest(identity), _title(run), name, is_stored, seconds)

    def _seconds(self, stage: str, run: Run, tokens: float | None, benchmark: Identity) -> float | None:
        identity, shape = self._sources.identity(run), self._shape(run.model)

        def cost(kinds: list[tuple[str, ...]]) -> float | None:
            finished = (self._finished[kind] for kind in kinds)
            return next((work["seconds"] / work["tokens"] for work in finished if work["seconds"] > 5), None)

        # A masked model's head runs at few positions. Scoring, which comes first, shows how fast this machine is.
        guess = (shape.body + shape.head * (not shape.is_masked)) / Shape().body / RATES["scoring"]
        scoring = cost(_kinds("scoring", identity, {})) or guess
        each = cost(_kinds(stage, identity, benchmark)) or scoring * RATES["scoring"] / RATES[stage]
        return tokens and tokens * each / self._gain


def _kinds(stage: str, run: Identity, benchmark: Identity) -> list[tuple[str, ...]]:
    """Of work that goes at a like rate, the most alike first."""
    closest = benchmark.get("name", "") if stage == "scoring" else run.get("objective", "")
    kind = (stage, run["model"], closest, run["method"])
    return [kind[:parts] for parts in (4, 3, 2)]


def _precision(run: Identity) -> str:
    return run.get("trained_in") or run["dtype"]


def _tokens(run: Run) -> float:
    settings, epoch = run.settings(), float(PAIR_TOKENS)
    if "corpus" in settings:
        files = files_under(Path(run.corpus).expanduser())
        size = 1e6 * entry.text_mb if (entry := datasets().get(run.corpus)) else sum(f.stat().st_size for f in files)
        epoch = size * FAMILY_TOKENS_PER_BYTE * settings.get("family_share", 1)
    epochs = 0 if "strength" in settings else settings.get("epochs", 1)
    return min(epoch * epochs, settings.get("token_budget") or float("inf"))


def _title(run: Run) -> str:
    settings = run.settings()
    details = [f"rate {settings['rate']:g}"] if "rate" in settings else []
    details += [f"{settings['unit']}s of {Path(settings['corpus']).name}"] if "unit" in settings else []
    return ", ".join([str(run), *details])


def duration(steps: Iterable[Step]) -> str:
    left = list({step.key: step.seconds for step in steps if not step.is_stored}.values())
    seconds, unknown = sum(filter(None, left)), f" and {left.count(None)} of unknown length" if None in left else ""
    if seconds < 180:
        return f"about {max(1, round(seconds))} s{unknown}" if left else "no time, since every result is stored"
    return f"about {seconds / 60:.0f} min{unknown}" if seconds < 5400 else f"about {seconds / 3600:,.1f} hours{unknown}"


def describe(steps: list[Step]) -> list[str]:
    """How much remains, then a line for each run."""

    def names(steps: Iterable[Step]) -> str:
        return ", ".join(f"{name} ×{n}" if n > 1 else name for name, n in Counter(step.name for step in steps).items())

    due = sum(not step.is_stored for step in steps)
    lines = [f"{due} to compute, {duration(steps)}" if due else "nothing remains"]
    for run in dict.fromkeys(step.run for step in steps):
        stored = [step for step in steps if step.run == run and step.is_stored]
        left = [step for step in steps if step.run == run and not step.is_stored]
        parts = [f"stored: {names(stored)}"] if stored else []
        parts += [f"to compute: {names(left)}, {duration(left)}"] if left else []
        lines.append(f"  {run}. {'; '.join(parts)}")
    return lines


def describe_sections(sections: Mapping[str, list[Step]], workers: int) -> str:
    """What two sections share is listed under the first."""
    seen: dict[str, Step] = {}
    lines = []
    for section, steps in sections.items():
        steps = [step for step in steps if seen.setdefault(step.key, step) is step]
        lines.append(f"{section}: {sum(step.is_stored for step in steps)} stored, " + "\n".join(describe(steps)))
    shared = [step._replace(seconds=step.seconds and step.seconds / workers) for step in seen.values()]
    basis = "Times are rough. They go by this store's finished results, or else by the speed of a usual CPU."
    at_once = f", with {workers} jobs at once" if workers > 1 else ""
    return "\n".join([*lines, f"In all: {describe(shared)[0]}{at_once}.", basis])
