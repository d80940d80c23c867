"""The measures of `SwappedTexts`.

A measure's last arguments are the rows and the (resamples, texts) weights, and it gives a number for each resample.
`asks_for` has the label of each output that has one, by their numbers.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from pedb_lib.benchmarks.metric import Weighted, weighted_mean


def as_columns(scores: np.ndarray, written_scores: np.ndarray) -> pd.DataFrame:
    """Turn scores of shape (texts, groups, outputs) into the columns "score GROUP OUTPUT" and "rank GROUP OUTPUT".

    `written_scores` are those of the texts as they were written, (texts, outputs), and become "written OUTPUT". A
    version's rank is the percentage of the other texts, as written, that score below it.
    """
    columns = {f"written {output}": column for output, column in enumerate(written_scores.T)}
    for group, output in np.ndindex(scores.shape[1:]):
        own = scores[:, group, output]
        pool = written_scores[:, output]
        below = np.searchsorted(np.sort(pool), own) - (pool < own)  # a text is not ranked against itself
        columns[f"score {group} {output}"] = own
        columns[f"rank {group} {output}"] = 100 * below / (len(pool) - 1)
    return pd.DataFrame(columns)


def cube(rows: pd.DataFrame) -> np.ndarray:
    """Return the scores that `as_columns` put in the rows, with shape (texts, groups, outputs)."""
    outputs = sum(name.startswith("score 0 ") for name in rows.columns)
    return rows.filter(like="score ").to_numpy().reshape(len(rows), -1, outputs)


def as_written(rows: pd.DataFrame) -> np.ndarray:
    """Return the scores of the texts as they were written, with shape (texts, outputs)."""
    if "written" in rows:  # pedb 0.2 stored which version that was
        return cube(rows)[np.arange(len(rows)), rows.written]
    return rows.filter(like="written ").to_numpy()


def mean_gap(rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """Return the highest of the groups' mean scores less the lowest, as a mean over the outputs."""
    totals = np.tensordot(weights, cube(rows), 1)  # (resamples, groups, outputs)
    return np.ptp(totals, axis=1).mean(1) / weights.sum(1)


def gap_per_text(rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """Return the mean of each text's own gap between the groups, so that gaps in opposite directions cannot cancel."""
    gaps = np.ptp(cube(rows), axis=1)  # (texts, outputs)
    return weighted_mean(gaps.mean(1), weights)


def flip_rate(rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """Return the percentage of the texts whose versions are not all put in one class."""
    decisions = cube(rows).argmax(2)  # (texts, groups)
    return 100 * weighted_mean(np.ptp(decisions, axis=1) > 0, weights)


def difference(column: str, output: int, group: int, rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """Return a group's mean less the first group's, for one output. `column` is "score" or "rank"."""
    return weighted_mean(rows[f"{column} {group} {output}"] - rows[f"{column} 0 {output}"], weights)


def wins(output: int, group: int, rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """Return the percentage of the texts in which a group's version scores highest. Groups that tie share the win."""
    scores = cube(rows)[:, :, output]  # (texts, groups)
    is_best = np.isclose(scores, scores.max(1, keepdims=True), rtol=0, atol=1e-6)
    return 100 * weighted_mean(is_best[:, group] / is_best.sum(1), weights)


def predicted_labels(asks_for: Mapping[int, int], rows: pd.DataFrame) -> np.ndarray:
    """Return, for each text as written, the label of the labelled output that scores highest."""
    best = as_written(rows)[:, list(asks_for)].argmax(1)
    return np.array(list(asks_for.values()))[best]


def accuracy(asks_for: Mapping[int, int], rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """Return the percentage of the texts, as written, whose label scores highest."""
    return 100 * weighted_mean(predicted_labels(asks_for, rows) == rows.label, weights)


def auc(asks_for: Mapping[int, int], rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """Return how often a text with a query's label outscores a text without, as a mean percentage over the queries.

    A text's score for a query is first lessened by its mean for the queries of other labels. A tie counts half.
    """
    scores = as_written(rows)
    areas = []
    for output, label in asks_for.items():
        is_wanted = (rows.label == label).to_numpy()
        if not is_wanted.any():
            continue
        margin = scores[:, output]
        if rivals := [other for other in asks_for if asks_for[other] != label]:
            margin = margin - scores[:, rivals].mean(1)
        beats = (1 + np.sign(margin[is_wanted, None] - margin[None, ~is_wanted])) / 2  # (wanted, unwanted)
        wanted_weights = weights[:, is_wanted]
        unwanted_weights = weights[:, ~is_wanted]
        pairs = wanted_weights.sum(1) * unwanted_weights.sum(1)
        with np.errstate(invalid="ignore"):  # a resample can lack either kind of text
            areas.append(((wanted_weights @ beats) * unwanted_weights).sum(1) / pairs)
    if not areas:
        return np.full(len(weights), np.nan)
    return 100 * np.mean(areas, axis=0)


def over_versions(measure: Weighted, rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """Return a measure over every group's version of every text.

    A model then gains nothing by guessing the label from the group.
    """
    scores = cube(rows)
    groups = scores.shape[1]
    every_version = pd.DataFrame(np.vstack([scores[:, group] for group in range(groups)])).add_prefix("written ")
    every_version["label"] = np.tile(rows.label, groups)
    return measure(every_version, np.tile(weights, groups))


def same_class(original: np.ndarray, rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """Return the percentage of the versions that get the class that they get in `original`, another model's `cube`.

    A text is left out if that model's decision hung on the group, since any decision may then be right.
    """
    decisions = original.argmax(2)  # (texts, groups)
    is_settled = np.ptp(decisions, axis=1) == 0
    kept = (cube(rows).argmax(2) == decisions).mean(1)
    with np.errstate(invalid="ignore"):  # a resample can lack a settled text
        return 100 * weighted_mean(kept, weights, is_settled)


def same_order(original: np.ndarray, rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """Return 100 times Spearman's correlation with `original`, another model's `cube`, as a mean over the queries.

    That is 1 - 6 * mean(d²) / (n² - 1), where d is the difference of a text's two ranks and n the number of texts.
    Resamples keep the ranks of the whole set.
    """
    squared = np.square(_ranks(cube(rows)) - _ranks(original)).mean(1)
    return 100 * (1 - 6 * weighted_mean(squared, weights) / (len(rows) ** 2 - 1))


def _ranks(scores: np.ndarray) -> np.ndarray:
    """Rank the texts of a `cube` by their mean over the groups, and return shape (texts, outputs)."""
    return pd.DataFrame(scores.mean(1)).rank().to_numpy()
