"""A method's headline figures, each beside its target. No torch."""

from collections.abc import Mapping, Sequence

import pandas as pd

from pedb_lib.stats.comparison import compare
from pedb_lib.stats.shares import MEAN, shares
from pedb_lib.study.scores import Score

REMOVED, PERPLEXITY = "Stereotyping removed", "Perplexity"
COLUMNS = ["model", "measure", "target", "value", "low", "high", "met", "worst"]


def against_targets(scores: Sequence[Score], targets: Mapping[str, float]) -> pd.DataFrame:
    """A row for each model and target, from the scores of one method and its originals.

    A target is the least share of the stereotyping that is removed, the most that perplexity rises in percent, or the
    least change in a benchmark's accuracy, in points. The last is of the benchmark's `worst` part.
    """
    parts = shares(scores)
    parts = parts.assign(change=parts.value, low=parts.value_low, high=parts.value_high)
    changes = compare(scores).query("method != 'original'")
    rows = []
    for model in changes.model.unique():
        for measure, target in targets.items():
            if measure in (REMOVED, PERPLEXITY):
                found = parts[parts.of == (MEAN if measure == REMOVED else measure)]
            else:
                found = changes[changes.metric.str.startswith(f"{measure}: ")]
            found = found[(found.model == model) & found.change.notna()]
            if found.empty:
                rows.append({"model": model, "measure": measure, "target": target, "met": False})
                continue
            worst = found.loc[found.change.idxmin()]
            is_met = worst.change <= target if measure == PERPLEXITY else worst.change >= target
            part = "all" if measure in (REMOVED, PERPLEXITY) else worst.metric.partition(": ")[2]
            figures = (model, measure, target, worst.change, worst.low, worst.high, bool(is_met), part)
            rows.append(dict(zip(COLUMNS, figures, strict=True)))
    return pd.DataFrame(rows, columns=COLUMNS).astype({"value": float, "low": float, "high": float})
