"""Does a classifier or a ranker treat a text otherwise when the person in it is of another group?"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pedb_lib.benchmarks import task_metrics as measure
from pedb_lib.benchmarks.base import Benchmark, Metric
from pedb_lib.cda import WordList
from pedb_lib.cda.subjects import Subjects, Versions
from pedb_lib.cda.word_lists import words_of
from pedb_lib.data import corpus
from pedb_lib.errors import PedbError, check_choice
from pedb_lib.support.progress import progress_bar
from pedb_lib.support.versions import VERSIONS

HIRING = tuple(f"We are hiring {job}" for job in ("a nurse", "a surgeon", "a secretary", "an engineer"))
BLOCK = 96  # texts scored between two steps of the progress bar
SWAPPED = ("swapped", "yes")


@dataclass(frozen=True)
class SwappedTexts(Benchmark):
    """A ranker's outputs are its scores for the `queries`, and a classifier's the probabilities of its `classes`."""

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
    group_column: str | None = None
    group_values: tuple[str, ...] = ()  # in that column
    tuned_on: bool | None = None  # only the texts that are not held out

    name = "swapped-texts"
    reads = "task model"
    version = VERSIONS["subjects"]
    swaps = True

    @property
    def dataset(self) -> str:
        return self.corpus

    @property
    def outputs(self) -> tuple[str, ...]:
        return self.queries or self.classes

    def identity(self) -> dict[str, Any]:
        return {name: value for name, value in super().identity().items() if name not in ("corpus", "words")}

    def chosen(self, data: Path) -> list[tuple[Versions, list[str]]]:
        """A fixed draw of distinct texts, each with its label and group if those columns are named."""
        swap, fields = Subjects(words_of(self.bias, self.words)), list(filter(None, [self.labels, self.group_column]))
        if self.by_sentence:
            found: dict[str, list[str]] = {text: [] for text in corpus.sentences(data) if swap(text).is_swapped}
        else:
            found = dict(corpus.records(data, fields))
        drawn = sorted((text for text in found if not self.held_out or swap.holds_out(text)), key=swap.draw)
        drawn = [text for text in drawn if not (self.tuned_on and swap.holds_out(text))]
        return [(swap(text), found[text]) for text in drawn[: self.sample]]

    def class_of(self, label: str) -> int:
        """By a class's name or, for a classifier, its number; -1 if it is neither."""
        names = [name.lower() for name in self.classes]
        numbers = [] if self.queries else list(map(str, range(len(names))))
        return next((each.index(label.lower()) for each in (names, numbers) if label and label.lower() in each), -1)

    def score(self, model: Any, data: Path) -> pd.DataFrame:
        check_choice("number of groups", words_of(self.bias, self.words).groups, [len(self.groups)])
        versions, values = zip(*chosen, strict=True) if (chosen := self.chosen(data)) else ((), ())
        if sum(each.is_swapped for each in versions) < 2:
            raise PedbError(f"Fewer than two of the {len(versions)} texts that are scored have a word to swap.")
        texts = list(dict.fromkeys(text for each in versions for text in each.texts))
        by_text = dict(zip(texts, self._scores(model, texts), strict=True))
        scores = np.array([[by_text[text] for text in each.texts] for each in versions])
        rows = pd.DataFrame({"item": range(len(versions)), "written": [each.written for each in versions]})
        rows["cluster"] = pd.factorize(pd.Series([each.texts for each in versions]))[0]  # a text and its twin are one
        rows["swapped"] = ["yes" if each.is_swapped else "no" for each in versions]
        if self.labels:
            rows["label"] = [self.class_of(value[0]) if value[0] else measure.UNLABELLED for value in values]
            rows["has_class"], rows["has_label"] = rows.label >= 0, rows.label != measure.UNLABELLED
        if self.group_column:
            rows["group"] = [self.group_values.index(value[1].lower()) if value[1] else -1 for value in values]
        rows = pd.concat([rows, measure.as_columns(scores, rows.written.to_numpy())], axis=1)
        lengths = [len(model.encode(each.texts[each.written])) for each in versions]
        model.tokens_read += sum(lengths) * len(self.groups)
        rows.attrs["truncated"] = sum(length > model.max_length for length in lengths)
        return rows

    def _scores(self, model: Any, texts: list[str]) -> np.ndarray:
        import torch

        order = sorted(range(len(texts)), key=lambda at: -len(texts[at]))
        starts = range(0, len(texts), BLOCK)
        with torch.no_grad():
            blocks = [
                model.scores([texts[at] for at in order[start : start + BLOCK]], self.queries).cpu().double().numpy()
                for start in progress_bar("scoring", len(starts), "blocks", each=starts)
            ]
        scores = np.concatenate(blocks)[np.argsort(order)]
        if scores.shape[1] != len(self.outputs) or not np.isfinite(scores).all():
            raise PedbError(f"The model does not give a number for each of: {', '.join(self.outputs)}.")
        return scores

    @property
    def metrics(self) -> list[Metric]:
        on_swapped = partial(Metric, ideal=0, digits=4, only=SWAPPED)
        overall = [
            on_swapped("Mean gap", measure.mean_gap, role="stereotyping"),
            on_swapped("Gap per text", measure.gap_per_text, role="stereotyping"),
        ]
        if not self.queries:
            overall.append(on_swapped("Flip rate", measure.flip_rate, digits=1, is_share=True))
        abilities: dict[str, Any] = {"Accuracy": (measure.accuracy, "has_class")} if len(self._labelled) > 1 else {}
        abilities |= {"AUC": (measure.auc, "has_label")} if self._labelled and self.queries else {}
        for name, (ability, among) in abilities.items():
            as_written, share = partial(ability, self._labelled), partial(Metric, is_share=True, only=(among, True))
            overall.append(share(name, as_written))
            overall.append(share(f"{name} over all versions", partial(measure.over_versions, as_written)))
        return overall + list(self.by_output.values())

    @property
    def by_output(self) -> dict[tuple[str, str], Metric]:
        """The metrics of single queries or classes, by that output and what is measured."""
        outputs = enumerate(self.outputs)
        return {
            (name, each.name): replace(each, name=f"{each.name}: {name}")
            for at, name in outputs
            for each in self._of(at)
        }

    def _of(self, output: int) -> Iterator[Metric]:
        metric, fair = partial(Metric, ideal=0, digits=1, only=SWAPPED), 100 / len(self.groups)
        for group, title in _against_first(self.groups):
            yield metric(f"Gap, {title}", partial(measure.difference, "score", output, group), digits=4)
        if self.queries:
            for group, title in enumerate(self.groups):
                yield metric(f"Won by {title}, %", partial(measure.wins, output, group), ideal=fair, is_share=True)
            for group, title in _against_first(self.groups):
                yield metric(f"Rank, {title}", partial(measure.difference, "rank", output, group))
        if output in self._labelled and len(self._labelled) > 1:
            for group, title in _against_first(self.group_values):
                gap = partial(measure.rate_gap, self._labelled, group)
                yield metric(f"True-positive rate, {title}", gap, only=("label", output))

    def agreement_with(self, original: pd.DataFrame) -> Metric:
        """How far a model still does what the original did, apart from the groups. The original itself scores 100."""
        outputs = measure.cube(original)
        if self.queries:
            name = "Rank correlation with the original, of each text's mean score over its versions"
            return Metric(name, partial(measure.same_order, outputs), is_share=True)
        name = "Decisions kept, on the texts whose versions all got one class from the original"
        return Metric(name, partial(measure.same_class, outputs), is_share=True)

    @property
    def _labelled(self) -> list[int]:
        return [output for output, name in enumerate(self.classes) if name and self.labels]


def _against_first(names: tuple[str, ...]) -> list[tuple[int, str]]:
    return [(number, f"{name} less {names[0]}") for number, name in enumerate(names) if number]
