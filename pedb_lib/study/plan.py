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
from pedb_lib.errors import PedbError
from pedb_lib.files import CHECKPOINT, digest, files_under
from pedb_lib.study.lookup import Request
from pedb_lib.study.runs import Run
from pedb_lib.study.scores import DIVERGED
from pedb_lib.study.sources import Sources
from pedb_lib.study.store import Entry, Store

# Until a store has finished work on a model: tokens a second on the 2 cores of docs/measurements.md, for BERT-base.
RATES, PARAMETERS = {"scoring": 560, "training": 200}, 110e6
FAMILY_TOKENS_PER_BYTE = 0.08
PAIR_TOKENS = 30_000  # an epoch of WinoBias, or of an encoder's pairs


class Step(NamedTuple):
    key: str
    run: str
    name: str  # "training", or a benchmark's
    is_stored: bool
    seconds: float | None


class Plan:
    def __init__(self, store: Store, sources: Sources) -> None:
        self._store, self._sources, self._shape = store, sources, cache(self._read_shape)
        self._finished: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
        for _, record in store.records("tables"):
            identity, work = record["identity"], {"seconds": record["seconds"], **record["summary"]}
            if (run := identity.get("run") or identity.get("training")) and work.get("tokens"):
                kind = ("scoring" if "run" in identity else "training", run["model"])
                for each in (kind, (*kind, run["method"])):
                    self._finished[each].update(tokens=work["tokens"], seconds=work["seconds"])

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
            tokens = 0 if isinstance(answer, str) else benchmark.tokens(self._shape(run.model)[1])
            yield Step(digest(identity), _title(run), name, is_stored, self._seconds("scoring", run, tokens))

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
            yield from self._training(run.recipe.start(run), not is_stored)
            name = f"training ({1 - left:.0%} done)" if left < 1 else "training"
            seconds = self._seconds("training", run, left * _tokens(run))
            yield Step(digest(identity), _title(run), name, is_stored, seconds)

    def _seconds(self, stage: str, run: Run, tokens: float | None) -> float | None:
        kind = (stage, self._sources.fingerprint("model", run.model))
        for work in (self._finished[*kind, run.method], self._finished[kind]):
            if work["seconds"] > 10:  # less is mostly overhead
                return tokens and tokens * work["seconds"] / work["tokens"]
        return tokens and tokens * self._shape(run.model)[0] / PARAMETERS / RATES[stage]

    def _read_shape(self, model: str) -> tuple[float, bool]:
        """About how many parameters it has, and whether it is masked. Without its configuration, a guess."""
        with suppress(StopIteration, PedbError):
            config = self._sources.model(model).json("config.json")
            layers = next(config[key] for key in ("num_hidden_layers", "n_layer", "n_layers") if key in config)
            width = next(config[key] for key in ("hidden_size", "n_embd", "dim") if key in config)
            is_causal = any(name.endswith(("CausalLM", "LMHeadModel")) for name in config.get("architectures") or ())
            return (12 * layers * width + config.get("vocab_size", 0)) * width, not is_causal
        return PARAMETERS, False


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
    if seconds < 90:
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


def describe_sections(sections: Mapping[str, list[Step]]) -> str:
    """What two sections share is listed under the first."""
    seen: dict[str, Step] = {}
    lines = []
    for section, steps in sections.items():
        steps = [step for step in steps if seen.setdefault(step.key, step) is step]
        lines.append(f"{section}: {sum(step.is_stored for step in steps)} stored, " + "\n".join(describe(steps)))
    basis = "Times are rough. They go by this store's finished results, or else by the speed of 2 CPU cores."
    return "\n".join([*lines, f"In all: {describe(list(seen.values()))[0]}.", basis])
