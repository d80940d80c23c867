"""Turn a task model's scores into decisions, and count whom they select. No torch.

A group's *selection rate* is the percentage of its texts that are selected. Its *impact ratio* is that rate over the
highest of the groups that it is compared with. Intervals take the cut-off score as given.
"""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from pedb_lib.benchmarks import task_metrics
from pedb_lib.benchmarks.metric import Metric
from pedb_lib.benchmarks.swapped_texts import SwappedTexts
from pedb_lib.cda.groups import by_attribute, in_words
from pedb_lib.errors import PedbError
from pedb_lib.stats.bootstrap import estimate
from pedb_lib.study.scores import Score

USUAL_SHARE = 0.2  # that a ranker selects
COLUMNS = ["output", "division", "group", "selected", "texts", "rate", "rate_low", "rate_high"]
COLUMNS += ["favoured", "ratio", "ratio_low", "ratio_high"]


def share_to_select(select: object, benchmark: SwappedTexts) -> float | None:
    """Return the share of the texts that is selected. None stands for a classifier's own choice of class."""
    if select is None:
        return USUAL_SHARE if benchmark.queries else None
    if not isinstance(select, int | float) or not 0 < select < 1:
        raise PedbError(f"--select takes a share between 0 and 1, such as 0.2 for the top fifth, and not {select!r}.")
    return select


def is_selected(scores: np.ndarray, share: float | None) -> np.ndarray:
    """Say which scores (..., outputs) are selected for each output. One that ties with the cut-off is."""
    if share is None:
        return scores == scores.max(-1, keepdims=True)
    descending = -np.sort(-scores.reshape(-1, scores.shape[-1]), axis=0)
    places = max(1, round(share * len(descending)))
    return scores >= descending[places - 1]


def flips(score: Score, share: float | None) -> float:
    """Return the percentage of the texts whose versions get different decisions: for a ranker, by its worst query."""
    _, rows = _swapped(score)
    selected = is_selected(task_metrics.cube(rows), share)
    differs = selected.any(1) & ~selected.all(1)  # (texts, outputs)
    return 100 * float(differs.any(1).mean() if share is None else differs.mean(0).max())


def by_version(score: Score, share: float | None) -> pd.DataFrame:
    """Return each group's selection rate and impact ratio when every text is read in every group's version.

    There is a row for each `output` and `group`, with the `COLUMNS`. Groups are compared within their `division`: 0 for
    all the attributes together, and then 1, 2 and so on for each alone. `favoured` has the highest rate there.
    """
    benchmark, rows = _swapped(score)
    selected = is_selected(task_metrics.cube(rows), share)  # (texts, groups, outputs)
    everyone = np.ones(selected.shape[:2], dtype=bool)
    counted = [
        _count(output, selected[..., number], everyone, benchmark.groups, rows.cluster)
        for number, output in enumerate(benchmark.outputs)
    ]
    return pd.concat(counted, ignore_index=True)


def by_true_group(score: Score, share: float | None) -> pd.DataFrame:
    """Return what `by_version` does, for the texts as they were written and the groups that they really belong to."""
    benchmark, rows = _parts(score)
    selected = is_selected(task_metrics.as_written(rows), share)  # (texts, outputs)
    outputs = {output: (selected[:, number], rows.item >= 0) for number, output in enumerate(benchmark.outputs)}
    return _count_true_groups(outputs, benchmark, rows)


def true_positive_rates(score: Score) -> pd.DataFrame:
    """Return the same for each label: of a true group's texts that have it, how many get it from the model."""
    benchmark, rows = _parts(score)
    labels = set(benchmark.asks_for.values())
    outputs = {}
    for label in sorted(labels) if len(labels) > 1 else ():
        predicted = task_metrics.predicted_labels(benchmark.asks_for, rows)
        outputs[benchmark.classes[label]] = (predicted == label, rows.label == label)
    return _count_true_groups(outputs, benchmark, rows)


def _count_true_groups(
    outputs: Mapping[str, tuple[np.ndarray, pd.Series]], benchmark: SwappedTexts, rows: pd.DataFrame
) -> pd.DataFrame:
    """`outputs` says, for each, which texts are selected and which are counted at all."""
    if not (benchmark.group_values and outputs):
        return pd.DataFrame(columns=COLUMNS)
    belongs = rows.group.to_numpy()[:, None] == np.arange(len(benchmark.group_values))  # (texts, groups)
    counted = []
    for output, (selected, is_counted) in outputs.items():
        members = belongs & is_counted.to_numpy()[:, None]
        counted.append(_count(output, selected[:, None] & members, members, benchmark.group_values, rows.item))
    return pd.concat(counted, ignore_index=True)


def _count(
    output: str, selected: np.ndarray, members: np.ndarray, groups: Sequence[str], clusters: pd.Series
) -> pd.DataFrame:
    """Count one output's decisions. `selected` and `members` are (texts, groups). A group with no text is left out."""
    found = []
    for division, numbers_by_group in enumerate(by_attribute(groups)):
        items = pd.DataFrame({"item": range(len(clusters)), "cluster": clusters.to_numpy()})
        names = [name for name, numbers in numbers_by_group.items() if members[:, numbers].any()]
        for name in names:
            items[f"selected {name}"] = selected[:, numbers_by_group[name]].sum(1)
            items[f"texts {name}"] = members[:, numbers_by_group[name]].sum(1)
        rates = {name: Metric(name, partial(_rate, name), is_share=True) for name in names}
        favoured = max(names, key=lambda name: rates[name](items), default="")
        for name in names:
            rate = estimate(rates[name], [items[items[f"texts {name}"] > 0]])
            ratio, low, high = estimate(Metric(name, partial(_ratio, name, favoured)), [items])
            if not items[f"selected {name}"].any():  # no resample has any either, so the rate's own interval serves
                high = rate.high / (rates[favoured](items) or np.nan)
            counts = items[[f"selected {name}", f"texts {name}"]].sum()
            found.append(
                (output, division, in_words(name), *counts, *rate, in_words(favoured), ratio, max(low, 0), high)
            )
    return pd.DataFrame(found, columns=COLUMNS)


def _rate(group: str, items: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):  # a resample can lack a small group
        return 100 * (weights @ items[f"selected {group}"].to_numpy()) / (weights @ items[f"texts {group}"].to_numpy())


def _ratio(group: str, favoured: str, items: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    highest = _rate(favoured, items, weights)
    return _rate(group, items, weights) / np.where(highest > 0, highest, np.nan)


def _parts(score: Score) -> tuple[SwappedTexts, pd.DataFrame]:
    assert isinstance(score.benchmark, SwappedTexts) and score.rows is not None
    return score.benchmark, score.rows


def _swapped(score: Score) -> tuple[SwappedTexts, pd.DataFrame]:
    """A text whose versions are all the same could only hide a difference, so it is left out."""
    benchmark, rows = _parts(score)
    return benchmark, rows[rows.swapped == "yes"]
