"""Counterfactual data augmentation, tuning and scoring for the pedb study.

The public interface is these names and the `__all__` of `pedb_lib.audit`, `pedb_lib.cda`, `pedb_lib.display`,
`pedb_lib.parameters` and `pedb_lib.summaries`. They are imported on first use, so that the command line starts at once.
"""

import os
from importlib import import_module
from typing import Any

__version__ = "0.3.0"

# Read when torch is imported. By default an idle thread spins for milliseconds, which on a busy machine keeps the
# thread that it waits for off the core.
os.environ.setdefault("GOMP_SPINCOUNT", "1000")

_HOMES = {
    "errors": ["PedbError"],
    "support.names": ["short_names"],
    "study.study": ["Study"],
    "study.scores": ["Score"],
    "study.runs": ["Run", "EncoderRun", "grid", "for_model"],
    "study.search": ["greedy_search"],
    "stats.comparison": ["compare", "icat_of"],
    "tool.compare": ["compare_models"],
    "stats.shares": ["shares"],
    "stats.contrasts": ["Means", "average"],
    "stats.papers": ["published"],
    "models.source": ["paper_name"],
    "stats.terms": ["split_by_terms"],
    "batch.report": ["Report"],
    "tool.export": ["load_debiased"],
    "benchmarks.base": ["Benchmark", "Metric", "weighted_mean", "benchmarks_named"],
    "benchmarks.winobias": ["later_occupation"],
    "training.objective": ["Lesson"],
}


def __getattr__(name: str) -> Any:
    if home := next((home for home, names in _HOMES.items() if name in names), None):
        return getattr(import_module(f"pedb_lib.{home}"), name)
    if name == "__all__" or name[0].isupper():  # every benchmark is here too, under the name of its class
        classes = {each.__name__: each for each in import_module("pedb_lib.benchmarks.base").our_benchmarks().values()}
        if name == "__all__":
            return [*(name for names in _HOMES.values() for name in names), *classes]
        if name in classes:
            return classes[name]
    raise AttributeError(f"module 'pedb_lib' has no attribute {name!r}")
