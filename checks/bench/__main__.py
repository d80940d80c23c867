"""Measure speed and memory against their targets: `make bench [PARTS="scoring cda"]`. Keep the machine idle.

Each target is reported as met or missed. The figures are also written to runs/bench.
"""

import json
import sys
from collections.abc import Callable, Iterator

from checks.bench import memory, peers, scoring, text, training
from checks.bench.common import MODELS, Figures, alone
from pedb_lib.errors import PedbError, check_choice
from pedb_lib.support.files import atomically, project_folder

PAPERS_METHODS = ("full", "prefix", "prompt", "adapter")

# Each part is a list of calls, and each call gets a process of its own.
PARTS: dict[str, list[tuple[Callable[..., Figures], *tuple[str, ...]]]] = {
    "scoring": [(scoring.against_plain, model, work) for work in scoring.TARGETS for model in MODELS],
    "peers": [(peers.against_peers, "GPT-2")],
    "profile": [(scoring.where_time_goes, model) for model in MODELS],
    "lengths": [(scoring.long_against_short, method) for method in ("prefix", "prompt")],
    "training": [(training.against_adapter_trainer, model) for model in MODELS],
    "busy": [(training.beside_busy_processes, "BERT")],
    "methods": [(training.cost_of, model, method) for model in MODELS for method in PAPERS_METHODS],
    "cda": [(text.against_word_by_word, bias) for bias in ("gender", "race", "religion")],
    "streaming": [(memory.streaming, work) for work in ("CDA", "training")],
    "memory": [(memory.scoring, model) for model in MODELS],
}


def shown(figures: Figures) -> Iterator[str]:
    for name, value in figures.items():
        yield f"{name} {value:.3g}" if isinstance(value, float) else f"{name} {value}"


def main(parts: list[str]) -> None:
    for part in parts:
        check_choice("part", part, PARTS)
    for part in parts or PARTS:
        print(part, flush=True)
        results = []
        for measure, *arguments in PARTS[part]:
            figures = alone(measure, *arguments)
            print(f"  {', '.join(map(str, arguments))}: {'; '.join(shown(figures))}", flush=True)
            results.append({"of": arguments, **figures})
        with atomically(project_folder() / "runs" / "bench" / f"{part}.json") as scratch:
            scratch.write_text(json.dumps(results, indent=1), encoding="utf-8")


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except PedbError as error:
        sys.exit(f"pedb: {error}")
