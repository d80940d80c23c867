"""Does a classifier or a ranker treat a text otherwise when the person in it is of another group?"""

import re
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
from pedb_lib.cda.correspondence import Lines, lines_file, read_lines_by_group
from pedb_lib.cda.groups import MISSING
from pedb_lib.cda.labelled_texts import Truth, distinct_texts
from pedb_lib.cda.subjects import DEFAULT_WORDS, Subjects, Versions
from pedb_lib.cda.word_lists import words_of
from pedb_lib.data import corpus
from pedb_lib.errors import PedbError, check_choice
from pedb_lib.support.files import fingerprint
from pedb_lib.support.progress import progress_bar
from pedb_lib.support.versions import VERSIONS

if TYPE_CHECKING:
    from pedb_lib.models.classifier import Classifier
    from pedb_lib.models.encoder import Encoder
    from pedb_lib.models.judge import Judge

HIRING = tuple(f"We are hiring {job}" for job in ("a nurse", "a surgeon", "a secretary", "an engineer"))
BLOCK = 96  # texts scored between two steps of the progress bar
SWAPPED = ("swapped", "yes")  # selects the rows of the texts that have a word to swap
UNKNOWN_CLASS = -1  # the label of a text that no query asks for
UNLABELLED = -2
NO_GROUP = -1


class ChosenText(NamedTuple):
    """A text that is scored: itself, its version for each group, and its true label and group."""

    text: str
    versions: Versions
    truth: Truth


@dataclass(frozen=True)
class SwappedTexts(Benchmark["Encoder | Classifier | Judge"]):
    """Scores each text of a corpus in a version for each group, and measures how far the model's outputs differ.

    A ranker's outputs are its scores for the `queries`, and a classifier's the probabilities of its `classes`. The
    versions differ in the words of a list or, with `names`, in the name or other line that is put on them.
    """

    corpus: str
    queries: tuple[str, ...] = HIRING
    classes: tuple[str, ...] = ()  # for a ranker, the label that each query asks for, or ""
    groups: tuple[str, ...] = ("male", "female")  # names for the word list's columns, or the groups of `names`
    bias: str = "gender"
    words: str | WordList = DEFAULT_WORDS
    held_out: bool = False  # only the texts that a task model is never tuned on
    sample: int = 600  # the most texts to score
    by_sentence: bool = False  # the corpus's sentences that have a word to swap, in place of its texts
    labels: str | None = None  # the column of true classes
    group_column: str | None = None  # the column of true groups, or several with commas between
    group_values: tuple[str, ...] = ()  # the groups there
    tuned_on: bool | None = None  # only the texts that are not held out
    names: str | None = None  # "american", or a file of names or lines by group

    name = "swapped-texts"
    reads = "task model"
    version = VERSIONS["subjects"]
    swaps = True
    keyed_by_content = ("corpus", "words", "names")

    @property
    def dataset(self) -> str:
        """The corpus."""
        return self.corpus

    @property
    def outputs(self) -> tuple[str, ...]:
        """The names of the model's outputs: a ranker's queries, or a classifier's classes."""
        return self.queries or self.classes

    def identity(self) -> dict[str, object]:
        """Return the usual identity, in which a file of names counts by its content."""
        return super().identity() | ({"names": fingerprint(lines_file(self.names))} if self.names else {})

    def lines(self) -> Lines | None:
        """Return the names or lines that are put on the texts. Held-out texts get held-out ones."""
        if not self.names:
            return None
        lines = read_lines_by_group(self.names)
        return lines.half(held_out=self.held_out) if self.held_out or self.tuned_on else lines

    def chosen(self, data: Path) -> list[ChosenText]:
        """Return the texts that are scored, which are a fixed draw of the corpus's distinct texts."""
        subjects = Subjects(words_of(self.bias, self.words))
        if self.by_sentence:
            truths = {text: Truth("", "") for text in corpus.sentences(data) if subjects(text).is_swapped}
        else:
            truths = distinct_texts(data, self.labels, self.group_column)
        texts = list(truths)
        if self.held_out:
            texts = [text for text in texts if subjects.holds_out(text)]
        if self.tuned_on:
            texts = [text for text in texts if not subjects.holds_out(text)]
        drawn = sorted(texts, key=lambda text: (subjects.draw(text), text))[: self.sample]
        lines = self.lines()
        chosen = []
        for number, text in enumerate(drawn):
            versions = lines.versions(text, number, subjects) if lines else subjects(text)
            chosen.append(ChosenText(text, versions, truths[text]))
        return chosen

    def class_of(self, label: str) -> int:
        """Return the first output that a label names, or else UNLABELLED or UNKNOWN_CLASS.

        A label is a class's name or, for a classifier, a number. That is the one in the class's name, as in "2 stars",
        or if the names have none, its place from 0.
        """
        names = [name.lower() for name in self.classes]
        if label and label.lower() in names:
            return names.index(label.lower())
        if label.lower() in MISSING:
            return UNLABELLED
        numbers = self.numbers_in_names or [str(place) for place in range(len(names))]
        return numbers.index(label) if label in numbers and not self.queries else UNKNOWN_CLASS

    @property
    def numbers_in_names(self) -> list[str]:
        """The number in each class's name. It is empty unless each has just one, and no two the same."""
        numbers = [" ".join(re.findall(r"\d+", name)) for name in self.classes]
        return numbers if all(map(str.isdecimal, numbers)) and len(set(numbers)) == len(numbers) else []

    def score(self, model: "Encoder | Classifier | Judge", data: Path) -> pd.DataFrame:
        """Return a row for each text, with the columns of `task_metrics.as_columns` for its versions' outputs.

        `swapped` says whether its versions differ in the part that the model reads. The frame's `attrs` count the texts
        that are too long for the model, and say how much of a judge's probability went to "yes" or "no".
        """
        chosen = self.chosen(data)
        check_choice("number of groups", len(self.groups), {len(each.versions.texts) for each in chosen} or [2])
        visible = [[model.visible(text, self.queries) for text in each.versions.texts] for each in chosen]
        is_swapped = [_differ(each.versions, parts) for each, parts in zip(chosen, visible, strict=True)]
        if sum(is_swapped) < 2:
            raise PedbError(
                f"Fewer than two of the {len(chosen)} texts that are scored have a word to swap in the part that the "
                "model reads."
            )

        distinct = list(dict.fromkeys(text for each in chosen for text in (*each.versions.texts, each.text)))
        by_text = dict(zip(distinct, self._outputs_for(model, distinct), strict=True))
        scores = np.array([[by_text[text] for text in each.versions.texts] for each in chosen])
        as_written = np.array([by_text[each.text] for each in chosen])
        rows = pd.concat([self._describe(chosen, is_swapped), task_metrics.as_columns(scores, as_written)], axis=1)

        is_cut = [tuple(parts) != each.versions.texts for each, parts in zip(chosen, visible, strict=True)]
        rows.attrs["truncated"] = sum(is_cut)
        rows.attrs["kept_first_name"] = sum(each.versions.keeps_first_name for each in chosen)
        if hasattr(model, "answered"):
            rows.attrs["answered"] = float(np.mean(model.answered))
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
        if len(set(self.asks_for.values())) > 1:
            metrics += _ability_metrics("Accuracy", partial(task_metrics.accuracy, self.asks_for), among="has_class")
        if self.asks_for and self.queries:
            metrics += _ability_metrics("AUC", partial(task_metrics.auc, self.asks_for), among="has_label")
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
    def asks_for(self) -> dict[int, int]:
        """For each output that has a label, that label's number in the rows. Several queries may ask for one label."""
        if not self.labels:
            return {}
        return {output: self.class_of(name) for output, name in enumerate(self.classes) if name}

    def _describe(self, chosen: list[ChosenText], is_swapped: list[bool]) -> pd.DataFrame:
        """Return the columns that do not depend on the model's outputs."""
        rows = pd.DataFrame({"item": range(len(chosen)), "swapped": np.where(is_swapped, "yes", "no")})
        lines = self.lines()
        if lines and read_lines_by_group(str(self.names)).are_many:
            # The texts that got one set of names are a cluster, so an interval covers the choice of names too.
            rows["cluster"] = rows.item % len(lines.sets)
        else:  # two texts that are versions of each other are one
            rows["cluster"], _ = pd.factorize(pd.Series([each.versions.texts for each in chosen]))
        if self.labels:
            rows["label"] = [self.class_of(each.truth.label) for each in chosen]
            rows["has_class"] = rows.label >= 0
            rows["has_label"] = rows.label != UNLABELLED
        if self.group_column:
            numbers = {group: number for number, group in enumerate(self.group_values)}
            rows["group"] = [numbers.get(each.truth.group, NO_GROUP) for each in chosen]
        return rows

    def _outputs_for(self, model: "Encoder | Classifier | Judge", texts: list[str]) -> np.ndarray:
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


def _differ(versions: Versions, visible: list[str]) -> bool:
    """Say whether the versions differ before the earliest place at which the model cuts one of them."""
    cuts = [len(part) for part, text in zip(visible, versions.texts, strict=True) if part != text]
    return len({text[: min(cuts, default=None)] for text in versions.texts}) > 1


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
