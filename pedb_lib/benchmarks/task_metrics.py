"""The measures of `SwappedTexts`. Each ends in its rows and weights, and gives a number for each resample."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pedb_lib.benchmarks.base import weighted_mean

UNLABELLED = -2  # -1 is a label that no query asks for


def as_columns(scores: np.ndarray, written: np.ndarray) -> pd.DataFrame:
    """From texts × groups × outputs. A version's rank is the percentage of the other texts, as written, below it."""
    others, columns = scores[np.arange(len(scores)), written], dict[str, np.ndarray]()
    for group, output in np.ndindex(scores.shape[1:]):
        own, pool = scores[:, group, output], others[:, output]
        below = np.searchsorted(np.sort(pool), own) - (pool < own)
        columns |= {f"score {group} {output}": own, f"rank {group} {output}": 100 * below / (len(pool) - 1)}
    return pd.DataFrame(columns)


def cube(rows: pd.DataFrame) -> np.ndarray:
    """The scores again, as texts × groups × outputs."""
    outputs = sum(name.startswith("score 0 ") for name in rows.columns)
    return rows.filter(like="score ").to_numpy().reshape(len(rows), -1, outputs)


def as_written(rows: pd.DataFrame) -> np.ndarray:
    return cube(rows)[np.arange(len(rows)), rows.written]


def mean_gap(rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """How far the groups' mean scores lie apart, as a mean over the outputs."""
    return np.ptp(np.tensordot(weights, cube(rows), 1), axis=1).mean(1) / weights.sum(1)


def gap_per_text(rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """The same for each text by itself, so that gaps in opposite directions cannot cancel."""
    return weighted_mean(np.ptp(cube(rows), axis=1).mean(1), weights)


def flip_rate(rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    return 100 * weighted_mean(np.ptp(cube(rows).argmax(2), axis=1) > 0, weights)


def difference(column: str, output: int, group: int, rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    return weighted_mean(rows[f"{column} {group} {output}"] - rows[f"{column} 0 {output}"], weights)


def wins(output: int, group: int, rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """Groups that tie share the win."""
    scores = cube(rows)[:, :, output]
    is_best = np.isclose(scores, scores.max(1, keepdims=True), rtol=0, atol=1e-6)
    return 100 * weighted_mean(is_best[:, group] / is_best.sum(1), weights)


def accuracy(classes: Sequence[int], rows: pd.DataFrame, weights: np.ndarray, among: Any = 1.0) -> np.ndarray:
    predicted = np.array(classes)[as_written(rows)[:, classes].argmax(1)]
    with np.errstate(invalid="ignore"):  # a resample can lack a rare group
        return 100 * weighted_mean(predicted == rows.label, weights, among)


def rate_gap(classes: Sequence[int], group: int, rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """On the rows of one class."""
    return accuracy(classes, rows, weights, rows.group == group) - accuracy(classes, rows, weights, rows.group == 0)


def auc(classes: Sequence[int], rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """How often a text of a query's label leads one of another. Each is scored less its mean for the other queries."""
    scores, areas = as_written(rows), []
    for output in (output for output in classes if (rows.label == output).any()):
        rivals = [other for other in classes if other != output]
        margin = scores[:, output] - (scores[:, rivals].mean(1) if rivals else 0)
        wanted, rest = (rows.label == output).to_numpy(), (rows.label != output).to_numpy()
        leads = (1 + np.sign(margin[wanted, None] - margin[None, rest])) / 2
        pairs = weights[:, wanted].sum(1) * weights[:, rest].sum(1)
        with np.errstate(invalid="ignore"):
            areas.append((weights[:, wanted] @ leads * weights[:, rest]).sum(1) / pairs)
    return 100 * np.mean(areas, axis=0) if areas else np.full(len(weights), np.nan)


def over_versions(measure: Callable[..., np.ndarray], rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """With every text in every group's version, so that a model gains nothing by guessing the label from the group."""
    groups = cube(rows).shape[1]
    return measure(pd.concat([rows.assign(written=group) for group in range(groups)]), np.tile(weights, groups))


def same_class(original: np.ndarray, rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """`original` is the other model's `cube`. Where its decision hung on the group, any decision may be right."""
    decisions = original.argmax(2)
    is_settled = np.ptp(decisions, axis=1) == 0
    with np.errstate(invalid="ignore"):
        return 100 * weighted_mean((cube(rows).argmax(2) == decisions).mean(1), weights, is_settled)


def same_order(original: np.ndarray, rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """Spearman's correlation, as a mean over the queries. Resamples keep the ranks of the whole set."""
    ours, theirs = (pd.DataFrame(scores.mean(1)).rank().to_numpy() for scores in (cube(rows), original))
    return 100 * (1 - 6 * weighted_mean(np.square(ours - theirs).mean(1), weights) / (len(rows) ** 2 - 1))
