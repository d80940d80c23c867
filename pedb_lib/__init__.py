"""Counterfactual data augmentation, tuning and scoring for the pedb study.

The public interface is these names and the `__all__` of `pedb_lib.audit`, `pedb_lib.cda`, `pedb_lib.display` and
`pedb_lib.summaries`. They are imported on first use, so that the command line starts at once.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "PedbError": "errors",
    "Study": "study.study",
    "Score": "study.study",
    "Run": "study.runs",
    "EncoderRun": "study.runs",
    "grid": "study.runs",
    "compare": "study.comparison",
    "Means": "study.contrasts",
    "average": "study.contrasts",
    "Report": "batch.report",
    "published": "study.papers",
    "load_debiased": "audit.export",
    "Benchmark": "benchmarks.base",
    "Metric": "benchmarks.base",
    "weighted_mean": "benchmarks.base",
    "CrowsPairs": "benchmarks.crows",
    "StereoSet": "benchmarks.stereoset",
    "WikiText": "benchmarks.wikitext",
    "Lama": "benchmarks.lama",
    "WinoBias": "benchmarks.winobias",
    "Winogender": "benchmarks.winogender",
    "Seat": "benchmarks.seat",
    "Stsb": "benchmarks.stsb",
    "Completions": "benchmarks.completions",
    "ValidationLoss": "study.held_out",
    "Disagreement": "study.held_out",
    "greedy_search": "study.search",
    "icat_of": "study.comparison",
    "split_by_terms": "study.terms",
    "later_occupation": "benchmarks.winobias",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pedb_lib' has no attribute {name!r}")
    return getattr(import_module(f"pedb_lib.{_HOMES[name]}"), name)
