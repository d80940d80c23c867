"""The greedy search of Appendix B."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from pedb_lib.benchmarks.base import Benchmark, Metric
from pedb_lib.errors import PedbError
from pedb_lib.study.runs import Run
from pedb_lib.study.scores import DIVERGED
from pedb_lib.study.study import Study


def greedy_search(
    study: Study,
    start: Run,
    choices: Mapping[str, Sequence[object]],
    on: Benchmark,
) -> pd.DataFrame:
    """Settle one setting at a time, in order, each at its best value of the benchmark's first metric.

    Returns a row for each trial. `chosen` marks each setting's winner; the last such row's `run` is the result.
    """
    if getattr(on, "split", "test") not in ("validation", "dev"):
        raise PedbError("Hyperparameters are chosen on validation data, never on a benchmark's test items.")
    metric = on.metrics[0]
    trials = []
    best = start
    for setting, values in choices.items():
        runs = [best.but(**{setting: value}) for value in values]
        scores = study.score(runs, on=[on], may_diverge=True)
        results = {score.run: metric(score.rows) for score in scores if score.rows is not None}
        # A winner among only some of the candidates would be no winner.
        is_complete = bool(results) and all(score.reason in ("", DIVERGED) for score in scores)
        if is_complete:
            best = min(results, key=lambda run: _badness(metric, results[run]))
        for score in scores:
            trial = {
                "model": Path(start.model).name,
                "method": start.label,
                "setting": setting,
                "tried": getattr(score.run, setting),
                "metric": metric.name,
                "value": results.get(score.run, math.nan),
                "chosen": is_complete and score.run == best,
                "reason": score.reason,
                "run": score.run,
            }
            trials.append(trial)
    return pd.DataFrame(trials)


def _badness(metric: Metric, value: float) -> float:
    if metric.ideal is not None:
        return abs(value - metric.ideal)
    return value if metric.lower_is_better else -value
