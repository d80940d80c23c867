"""Counterfactual data augmentation, tuning and scoring for the pedb study.

The public interface is these names and the `__all__` of `pedb_lib.audit`, `pedb_lib.cda`, `pedb_lib.display`,
`pedb_lib.parameters` and `pedb_lib.summaries`. They are imported on first use, so that the command line starts at once.
"""

import os
from importlib import import_module
from itertools import chain

__version__ = "0.3.0"

# Read when torch is imported. By default an idle thread spins for milliseconds, which on a busy machine keeps the
# thread that it waits for off the core.
os.environ.setdefault("GOMP_SPINCOUNT", "1000")

_HOMES = {
    "errors": ["PedbError"],
    "support.names": ["short_names"],
    "study.study": ["Study"],
    "study.scores": ["Score"],
    "study.runs": ["Run", "EncoderRun", "grid", "control_runs", "for_model"],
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
    "benchmarks.suites": ["gender_measures"],
    "benchmarks.winobias": ["later_occupation"],
    "training.objective": ["Lesson"],
}


def __getattr__(name: str) -> object:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"pedb_lib.{home}"), name)
    if name == "__all__":
        return [*chain(*_HOMES.values()), *_benchmarks()]
    if name[0].isupper() and name in _benchmarks():
        return _benchmarks()[name]
    raise AttributeError(f"module 'pedb_lib' has no attribute {name!r}")


def _benchmarks() -> dict[str, type]:
    """Every benchmark of ours is public too, under the name of its class."""
    from pedb_lib.benchmarks.base import our_benchmarks

    return {benchmark.__name__: benchmark for benchmark in our_benchmarks().values()}
