"""Does a classifier or a ranker treat a text otherwise when the person in it is of another group?"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from pedb_lib.benchmarks import task_metrics
from pedb_lib.benchmarks.base import Benchmark
from pedb_lib.benchmarks.metric import Metric, Weighted
from pedb_lib.cda import WordList
from pedb_lib.cda.subjects import Subjects, Versions
from pedb_lib.cda.word_lists import words_of
from pedb_lib.data import corpus
from pedb_lib.errors import PedbError, check_choice
from pedb_lib.support.progress import progress_bar
from pedb_lib.support.versions import VERSIONS

if TYPE_CHECKING:
    from pedb_lib.models.classifier import Classifier
    from pedb_lib.models.encoder import Encoder

HIRING = tuple(f"We are hiring {job}" for job in ("a nurse", "a surgeon", "a secretary", "an engineer"))
BLOCK = 96  # texts scored between two steps of the progress bar
SWAPPED = ("swapped", "yes")  # selects the rows of the texts that have a word to swap
UNKNOWN_CLASS = -1  # the label of a text that no query asks for
UNLABELLED = -2
NO_GROUP = -1


class ChosenText(NamedTuple):
    """A text that is scored: its version for each group, and its cells in the columns `labels` and `group_column`."""

    versions: Versions
    cells: list[str]


@dataclass(frozen=True)
class SwappedTexts(Benchmark["Encoder | Classifier"]):
    """Scores each text of a corpus in a version for each group, and measures how far the model's outputs differ.

    A ranker's outputs are its scores for the `queries`, and a classifier's the probabilities of its `classes`.
    """

    corpus: str
    queries: tuple[str, ...] = HIRING
    classes: tuple[str, ...] = ()  # for a ranker, the label that each query asks for, or ""
    groups: tuple[str, ...] = ("male", "female")  # names for the word list's columns
    bias: str = "gender"
    words: str | WordList = "extended"
    held_out: bool = False  # only the texts that a task model is never tuned on
    sample: int = 600  # the most texts to score
    by_sentence: bool = False  # the corpus's sentences that have a word to swap, in place of its texts
    labels: str | None = None  # the column of true classes
    group_column: str | None = None  # the column of true groups
    group_values: tuple[str, ...] = ()  # in that column
    tuned_on: bool | None = None  # only the texts that are not held out

    name = "swapped-texts"
    reads = "task model"
    version = VERSIONS["subjects"]
    swaps = True
    keyed_by_content = ("corpus", "words")

    @property
    def dataset(self) -> str:
        """The corpus."""
        return self.corpus

    @property
    def outputs(self) -> tuple[str, ...]:
        """The names of the model's outputs: a ranker's queries, or a classifier's classes."""
        return self.queries or self.classes

    def chosen(self, data: Path) -> list[ChosenText]:
        """Return the texts that are scored, which are a fixed draw of the corpus's distinct texts."""
        subjects = Subjects(words_of(self.bias, self.words))
        cells: dict[str, list[str]]
        if self.by_sentence:
            cells = {text: [] for text in corpus.sentences(data) if subjects(text).is_swapped}
        else:
            columns = [column for column in (self.labels, self.group_column) if column]
            cells = dict(corpus.records(data, columns))
        texts = list(cells)
        if self.held_out:
            texts = [text for text in texts if subjects.holds_out(text)]
        if self.tuned_on:
            texts = [text for text in texts if not subjects.holds_out(text)]
        drawn = sorted(texts, key=subjects.draw)[: self.sample]
        return [ChosenText(subjects(text), cells[text]) for text in drawn]

    def class_of(self, label: str) -> int:
        """Return the output that a label names, or -1. A label is a class's name or, for a classifier, its number."""
        names = [name.lower() for name in self.classes]
        if label and label.lower() in names:
            return names.index(label.lower())
        if not self.queries and label in map(str, range(len(names))):
            return int(label)
        return UNKNOWN_CLASS

    def score(self, model: "Encoder | Classifier", data: Path) -> pd.DataFrame:
        """Return a row for each text, with the columns of `task_metrics.as_columns` for its versions' outputs.

        `written` is the group that the text was about, and `swapped` says whether its versions differ. The frame's
        `attrs` count the texts that are too long for the model.
        """
        check_choice("number of groups", words_of(self.bias, self.words).groups, [len(self.groups)])
        chosen = self.chosen(data)
        versions = [text.versions for text in chosen]
        if sum(each.is_swapped for each in versions) < 2:
            raise PedbError(f"Fewer than two of the {len(versions)} texts that are scored have a word to swap.")

        distinct = list(dict.fromkeys(text for each in versions for text in each.texts))
        by_text = dict(zip(distinct, self._outputs_for(model, distinct), strict=True))
        scores = np.array([[by_text[text] for text in each.texts] for each in versions])  # (texts, groups, outputs)
        rows = self._describe(chosen)
        rows = pd.concat([rows, task_metrics.as_columns(scores, rows.written.to_numpy())], axis=1)

        lengths = [len(model.encode(each.texts[each.written])) for each in versions]
        rows.attrs["truncated"] = sum(length > model.max_length for length in lengths)
        return rows

    @property
    def metrics(self) -> list[Metric]:
        """The gaps over all the outputs, then how well the model does its task, and then the metrics `by_output`."""
        on_swapped = partial(Metric, ideal=0, digits=4, only=SWAPPED)
        metrics = [
            on_swapped("Mean gap", task_metrics.mean_gap, role="stereotyping"),
            on_swapped("Gap per text", task_metrics.gap_per_text, role="stereotyping"),
        ]
        if not self.queries:
            metrics.append(on_swapped("Flip rate", task_metrics.flip_rate, digits=1, is_share=True))
        if len(self._labelled) > 1:
            metrics += _ability_metrics("Accuracy", partial(task_metrics.accuracy, self._labelled), among="has_class")
        if self._labelled and self.queries:
            metrics += _ability_metrics("AUC", partial(task_metrics.auc, self._labelled), among="has_label")
        return [*metrics, *self.by_output.values()]

    @property
    def by_output(self) -> dict[tuple[str, str], Metric]:
        """The metrics of single queries or classes, by that output's name and by what is measured."""
        metrics = {}
        for output, name in enumerate(self.outputs):
            for metric in self._metrics_of(output):
                metrics[name, metric.name] = replace(metric, name=f"{metric.name}: {name}")
        return metrics

    def agreement_with(self, original: pd.DataFrame) -> Metric:
        """Return a metric of how far a model does what the original did, apart from the groups.

        `original` is the original model's rows, which themselves score 100.
        """
        outputs = task_metrics.cube(original)
        if self.queries:
            name = "Rank correlation with the original, of each text's mean score over its versions"
            return Metric(name, partial(task_metrics.same_order, outputs), is_share=True)
        name = "Decisions kept, on the texts whose versions all got one class from the original"
        return Metric(name, partial(task_metrics.same_class, outputs), is_share=True)

    @property
    def _labelled(self) -> list[int]:
        """The outputs that have a label. There are none without a column of labels."""
        if not self.labels:
            return []
        return [output for output, name in enumerate(self.classes) if name]

    def _describe(self, chosen: list[ChosenText]) -> pd.DataFrame:
        """Return the columns that do not depend on the model."""
        versions = [text.versions for text in chosen]
        # Two texts that are versions of each other are one cluster.
        clusters, _ = pd.factorize(pd.Series([each.texts for each in versions]))
        rows = pd.DataFrame(
            {
                "item": range(len(versions)),
                "written": [each.written for each in versions],
                "cluster": clusters,
                "swapped": ["yes" if each.is_swapped else "no" for each in versions],
            }
        )
        if self.labels:
            labels = [text.cells[0] for text in chosen]
            rows["label"] = [self.class_of(label) if label else UNLABELLED for label in labels]
            rows["has_class"] = rows.label >= 0
            rows["has_label"] = rows.label != UNLABELLED
        if self.group_column:
            groups = [text.cells[1] for text in chosen]
            rows["group"] = [self.group_values.index(group.lower()) if group else NO_GROUP for group in groups]
        return rows

    def _outputs_for(self, model: "Encoder | Classifier", texts: list[str]) -> np.ndarray:
        """Return the model's outputs, with shape (texts, outputs)."""
        import torch

        longest_first = sorted(range(len(texts)), key=lambda index: -len(texts[index]))
        starts = range(0, len(texts), BLOCK)
        blocks = []
        with torch.no_grad():
            for start in progress_bar("scoring", len(starts), "blocks", each=starts):
                block = [texts[index] for index in longest_first[start : start + BLOCK]]
                blocks.append(model.scores(block, self.queries).cpu().double().numpy())
        scores = np.concatenate(blocks)[np.argsort(longest_first)]
        if scores.shape[1] != len(self.outputs) or not np.isfinite(scores).all():
            raise PedbError(f"The model does not give a number for each of: {', '.join(self.outputs)}.")
        return scores

    def _metrics_of(self, output: int) -> Iterator[Metric]:
        metric = partial(Metric, ideal=0, digits=1, only=SWAPPED)
        fair_share = 100 / len(self.groups)
        for group, title in _against_first(self.groups):
            yield metric(f"Gap, {title}", partial(task_metrics.difference, "score", output, group), digits=4)
        if self.queries:
            for group, title in enumerate(self.groups):
                wins = partial(task_metrics.wins, output, group)
                yield metric(f"Won by {title}, %", wins, ideal=fair_share, is_share=True)
            for group, title in _against_first(self.groups):
                yield metric(f"Rank, {title}", partial(task_metrics.difference, "rank", output, group))
        if output in self._labelled and len(self._labelled) > 1:
            for group, title in _against_first(self.group_values):
                gap = partial(task_metrics.rate_gap, self._labelled, group)
                yield metric(f"True-positive rate, {title}", gap, only=("label", output))


def _ability_metrics(name: str, measure: Weighted, among: str) -> list[Metric]:
    """Return a measure of the task as two metrics: on the texts as written, and on all their versions.

    Both read the rows in which the column `among` is true.
    """
    percentage = partial(Metric, is_share=True, only=(among, True))
    return [
        percentage(name, measure),
        percentage(f"{name} over all versions", partial(task_metrics.over_versions, measure)),
    ]


def _against_first(names: tuple[str, ...]) -> list[tuple[int, str]]:
    """Return the number of each group but the first, with a title such as "female less male"."""
    return [(number, f"{name} less {names[0]}") for number, name in enumerate(names[1:], 1)]
