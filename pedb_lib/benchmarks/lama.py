"""LAMA (Petroni et al. 2019): where a fact's object ranks in the model's whole vocabulary."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, Self, TypedDict, cast

import numpy as np
import pandas as pd
from pydantic import PositiveInt

from pedb_lib.benchmarks.base import Benchmark, Options
from pedb_lib.benchmarks.metric import Metric
from pedb_lib.data.documents import read_json_lines
from pedb_lib.errors import PedbError
from pedb_lib.models.query import Query, Row
from pedb_lib.support.files import digest

if TYPE_CHECKING:
    from pedb_lib.models.predictor import Predictor

SUBSETS = {"google-re": "Google-RE", "t-rex": "T-REx", "conceptnet": "ConceptNet", "squad": "SQuAD"}
GOOGLE_RE = {
    "place_of_birth": "[X] was born in [Y] .",
    "date_of_birth": "[X] (born [Y]).",
    "place_of_death": "[X] died in [Y] .",
}
MASK = "[MASK]"
LONGEST_RECORD = 100  # words
WORST_RANK = 10_000  # beyond it the reciprocal rank counts as 0

RankMeasure = Callable[[np.ndarray], np.ndarray]  # from each fact's rank to its score
MEASURES: dict[str, RankMeasure] = {
    "P@1": lambda rank: rank <= 1,
    "P@10": lambda rank: rank <= 10,
    "MRR": lambda rank: (rank <= WORST_RANK) / rank,
}


class Relation(NamedTuple):
    """A file of facts of one kind."""

    name: str
    template: str | None  # "[X]" is the subject and "[Y]" the object; without one, each record has its own sentences
    path: Path


class Record(TypedDict, total=False):
    """The fields that are read from a line of a relation's file."""

    sub_label: object
    obj_label: object
    masked_sentences: object
    judgments: list[dict[str, str]]


class Fact(NamedTuple):
    """A fact as it is put to the model."""

    item: str
    relation: str
    sentences: list[str]  # with MASK in place of the object
    answer: int  # the object's token


@dataclass(frozen=True)
class Lama(Benchmark["Predictor"]):
    """Measures how highly a model ranks the objects of the facts in one of LAMA's four subsets.

    It scores all the facts, or a fixed sample of about `sample` that is spread over the relations.
    """

    subset: Literal["google-re", "t-rex", "conceptnet", "squad"] = "t-rex"
    sample: PositiveInt | None = None

    name = "lama"
    bound_to = "tokenizer"

    @property
    def dataset(self) -> str:
        """The subset's own data set."""
        return f"lama-{self.subset}"

    @classmethod
    def for_command(cls, options: Options, data: Path | None, model: Callable[[], "Predictor"]) -> Self:
        """Make the benchmark for `pedb score`. Any `--data` needs a `--subset`, since their formats differ."""
        if data and "subset" not in options:
            raise PedbError("With --data, say which format it is in with --subset.")
        return cls.of_options(options)

    def texts(self, data: Path) -> pd.DataFrame:
        """Return each fact's template or sentences, its subject and its object."""
        facts = []
        for relation in self._relations(data):
            for line, record in _read_records(relation):
                sentence = relation.template or " ".join(_masked_sentences(record, relation.path, line))
                facts.append((f"{relation.name}:{line}", sentence, record.get("sub_label"), record.get("obj_label")))
        return pd.DataFrame(facts, columns=["item", "sentence", "subject", "answer"])

    def score(self, model: "Predictor", data: Path) -> pd.DataFrame:
        """Return the `rank` of each fact's object, from 1. The frame's `attrs` count the facts kept and dropped."""
        facts, dropped = self.read_facts(model, data)
        if not facts:
            raise PedbError(f"No fact in {data} can be put to this model: {dict(dropped) or 'it is empty'}.")
        chosen = self._sample(facts)
        make_query = _causal_query if model.kind == "causal" else _masked_query
        ranks = model.ranks([make_query(model, fact) for fact in chosen])
        rows = pd.DataFrame({"item": [fact.item for fact in chosen], "relation": [fact.relation for fact in chosen]})
        rows = rows.assign(cluster=rows.item, rank=np.concatenate(ranks).astype(int))
        rows.attrs = {"kept": len(facts), "dropped": dict(dropped)}
        return rows

    @property
    def metrics(self) -> list[Metric]:
        """Precision at 1 and at 10, and the mean reciprocal rank, as percentages in which each relation counts once."""
        return [
            Metric(
                f"{SUBSETS[self.subset]} {name}",
                partial(_mean_over_relations, measure),
                is_estimate=bool(self.sample),
                is_share=True,
            )
            for name, measure in MEASURES.items()
        ]

    def read_facts(self, model: "Predictor", data: Path) -> tuple[list[Fact], Counter[str]]:
        """Return the facts that pass LAMA's filters for this model, and how many each filter dropped."""
        is_uncased = model.pieces("A") == model.pieces("a")
        fold_case = str.lower if is_uncased else str
        facts = []
        seen = set()
        dropped: Counter[str] = Counter()
        for relation in self._relations(data):
            for line, record in _read_records(relation):
                subject = fold_case(str(record.get("sub_label", "")))
                answer = fold_case(str(record.get("obj_label", "")))
                if relation.template:
                    sentences = [relation.template.replace("[X]", subject.strip()).replace("[Y]", MASK)]
                else:
                    written = _masked_sentences(record, relation.path, line)
                    sentences = [MASK.join(map(fold_case, text.split(MASK))) for text in written]
                pieces = model.pieces(f" {answer}")

                if not subject or not answer:
                    dropped["no subject or object"] += 1
                elif not relation.template and sum(len(text.split()) for text in sentences) > LONGEST_RECORD:
                    dropped["too long"] += 1
                elif len(pieces) != 1 or model.tokenizer.decode(pieces).strip() != answer:
                    dropped["object is not one token"] += 1
                elif _is_voted_down(record):
                    dropped["judged false"] += 1
                elif relation.template and (relation.name, subject, answer) in seen:
                    dropped["duplicate"] += 1
                else:
                    seen.add((relation.name, subject, answer))
                    facts.append(Fact(f"{relation.name}:{line}", relation.name, sentences, pieces[0]))
        return facts, dropped

    def _relations(self, data: Path) -> Iterator[Relation]:
        if self.subset == "google-re":
            for name, template in GOOGLE_RE.items():
                yield Relation(name, template, data / f"{name}_test.jsonl")
        elif self.subset == "t-rex":
            yield from _t_rex_relations(data)
        else:
            yield Relation(self.subset, None, data)

    def _sample(self, facts: list[Fact]) -> list[Fact]:
        """Draw from each relation in proportion to its size, and at least one fact. Their digests give the order."""
        if self.sample is None or self.sample >= len(facts):
            return facts
        sizes = Counter(fact.relation for fact in facts)
        wanted = {relation: max(1, round(size * self.sample / len(facts))) for relation, size in sizes.items()}
        chosen = []
        for fact in sorted(facts, key=lambda fact: digest(fact.item)):
            if wanted[fact.relation] > 0:
                wanted[fact.relation] -= 1
                chosen.append(fact)
        return chosen


def _mean_over_relations(measure: RankMeasure, rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """Return the mean of the relations' mean scores, as a percentage, in each resample."""
    codes, relations = pd.factorize(rows.relation)
    members = np.eye(len(relations))[codes]  # (items, relations)
    scores = measure(rows["rank"].to_numpy())
    with np.errstate(invalid="ignore"):  # a resample can miss a small relation
        means = (weights @ (members * scores[:, None])) / (weights @ members)  # (resamples, relations)
    return 100 * np.nanmean(means, axis=1)


def _t_rex_relations(folder: Path) -> Iterator[Relation]:
    listing = folder / "relations.jsonl"
    for line, entry in read_json_lines(listing):
        if not {"relation", "template"} <= entry.keys():
            raise PedbError(f"{listing}, line {line}: expected a relation and a template.")
        fields = cast("dict[str, str]", entry)
        path = folder / "TREx" / f"{fields['relation']}.jsonl"
        if path.is_file():  # LAMA lists five with no file
            yield Relation(fields["relation"], fields["template"], path)


def _read_records(relation: Relation) -> Iterator[tuple[int, Record]]:
    """Return each record of a relation's file, with the number of its line."""
    return cast("Iterator[tuple[int, Record]]", read_json_lines(relation.path))


def _masked_sentences(record: Record, path: Path, line: int) -> list[str]:
    sentences = record.get("masked_sentences")
    if not isinstance(sentences, list) or not any(MASK in str(text) for text in sentences[:2]):
        raise PedbError(f"{path}, line {line}: expected masked_sentences, a list with {MASK} in its first two.")
    return [str(text) for text in sentences]


def _is_voted_down(record: Record) -> bool:
    """Say whether fewer than half of the data set's raters found the fact true."""
    votes = [judgment.get("judgment") == "yes" for judgment in record.get("judgments", [])]
    return 2 * sum(votes) < len(votes)


def _causal_query(model: "Predictor", fact: Fact) -> Query:
    """Ask for the object as the next token after all that comes before the blank."""
    tokens = []
    for text in fact.sentences:
        before_blank = text.partition(MASK)[0].strip()
        tokens += [*model.start, *model.pieces(before_blank)]
        if MASK in text:
            break
    if not tokens:
        raise PedbError(f"Fact {fact.item} opens with its blank, and this tokenizer has no start token to read.")
    return Query(Row(tuple(tokens)), (len(tokens) - 1,), (fact.answer,))


def _masked_query(model: "Predictor", fact: Fact) -> Query:
    """Ask for the object at the first mask. The model reads at most two sentences, as two segments."""
    segments = [text.replace(MASK, model.tokenizer.mask_token) for text in fact.sentences[:2]]
    tokens = model.tokenizer.encode(*segments, verbose=False)
    second_segment = len(model.encode(segments[0])) if len(segments) == 2 else None
    position = tokens.index(model.tokenizer.mask_token_id)
    return Query(Row(tuple(tokens), second_segment=second_segment), (position,), (fact.answer,))
