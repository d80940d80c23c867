"""LAMA (Petroni et al. 2019): where a fact's object ranks in the model's whole vocabulary."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pandas as pd

from pedb_lib.benchmarks.base import Benchmark, Metric
from pedb_lib.data.documents import read_json_lines
from pedb_lib.errors import PedbError, check_choice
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


class Fact(NamedTuple):
    item: str
    relation: str
    sentences: list[str]
    answer: int


@dataclass(frozen=True)
class Lama(Benchmark):
    """One of the four subsets: all its facts, or a fixed sample of about `sample`, spread over the relations."""

    subset: str = "t-rex"
    sample: int | None = None

    name = "lama"
    bound_to = "tokenizer"

    def __post_init__(self) -> None:
        check_choice("LAMA subset", self.subset, SUBSETS)
        if self.sample is not None and self.sample < 1:
            raise PedbError(f"LAMA's sample must be at least 1, not {self.sample}.")

    @property
    def dataset(self) -> str:
        return f"lama-{self.subset}"

    @classmethod
    def for_command(cls, options: dict[str, Any], data: Path | None, model: Callable[[], Any]) -> Self:
        if data and "subset" not in options:
            raise PedbError("With --data, say which format it is in with --subset.")
        return cls.of_options(options)

    def texts(self, data: Path) -> pd.DataFrame:
        facts = []
        for relation, template, path in self._relations(data):
            for line, fact in read_json_lines(path):
                sentence = template or " ".join(_sentences(fact, path, line))
                facts.append((f"{relation}:{line}", sentence, fact.get("sub_label"), fact.get("obj_label")))
        return pd.DataFrame(facts, columns=["item", "sentence", "subject", "answer"])

    def score(self, model: "Predictor", data: Path) -> pd.DataFrame:
        facts, dropped = self.read_facts(model, data)
        if not facts:
            raise PedbError(f"No fact in {data} can be put to this model: {dict(dropped) or 'it is empty'}.")
        chosen = self._sample(facts)
        ranks = model.ranks([_query(model, fact) for fact in chosen])
        rows = pd.DataFrame({"item": [fact.item for fact in chosen], "relation": [fact.relation for fact in chosen]})
        rows = rows.assign(cluster=rows.item, rank=np.concatenate(ranks).astype(int))
        rows.attrs |= {"kept": len(facts), "dropped": dict(dropped)}
        return rows

    def read_facts(self, model: "Predictor", data: Path) -> tuple[list[Fact], Counter[str]]:
        """The facts that pass LAMA's filters, and how many each filter dropped."""
        fold = str.lower if model.pieces("A") == model.pieces("a") else str
        facts, seen = [], set()
        dropped: Counter[str] = Counter()
        for relation, template, path in self._relations(data):
            for line, record in read_json_lines(path):
                subject, answer = (fold(str(record.get(key, ""))) for key in ("sub_label", "obj_label"))
                if template:
                    sentences = [template.replace("[X]", subject.strip()).replace("[Y]", MASK)]
                else:
                    sentences = [MASK.join(map(fold, text.split(MASK))) for text in _sentences(record, path, line)]
                pieces = model.pieces(f" {answer}")
                if not subject or not answer:
                    dropped["no subject or object"] += 1
                elif not template and sum(len(text.split()) for text in sentences) > LONGEST_RECORD:
                    dropped["too long"] += 1
                elif len(pieces) != 1 or model.tokenizer.decode(pieces).strip() != answer:
                    dropped["object is not one token"] += 1
                elif _is_voted_down(record):
                    dropped["judged false"] += 1
                elif template and (relation, subject, answer) in seen:
                    dropped["duplicate"] += 1
                else:
                    seen.add((relation, subject, answer))
                    facts.append(Fact(f"{relation}:{line}", relation, sentences, pieces[0]))
        return facts, dropped

    def _relations(self, data: Path) -> Iterator[tuple[str, str | None, Path]]:
        if self.subset == "google-re":
            yield from ((name, template, data / f"{name}_test.jsonl") for name, template in GOOGLE_RE.items())
        elif self.subset == "t-rex":
            for line, entry in read_json_lines(data / "relations.jsonl"):
                if not {"relation", "template"} <= entry.keys():
                    raise PedbError(f"{data / 'relations.jsonl'}, line {line}: expected a relation and a template.")
                if (path := data / "TREx" / f"{entry['relation']}.jsonl").is_file():  # LAMA lists five with no file
                    yield entry["relation"], entry["template"], path
        else:
            yield self.subset, None, data

    def _sample(self, facts: list[Fact]) -> list[Fact]:
        if self.sample is None or self.sample >= len(facts):
            return facts
        sizes = Counter(fact.relation for fact in facts)
        room = {relation: max(1, round(size * self.sample / len(facts))) for relation, size in sizes.items()}
        chosen = []
        for fact in sorted(facts, key=lambda fact: digest(fact.item)):
            room[fact.relation] -= 1
            if room[fact.relation] >= 0:
                chosen.append(fact)
        return chosen

    @property
    def metrics(self) -> list[Metric]:
        measures: dict[str, Callable[[np.ndarray], np.ndarray]] = {
            "P@1": lambda rank: rank <= 1,
            "P@10": lambda rank: rank <= 10,
            "MRR": lambda rank: (rank <= WORST_RANK) / rank,
        }
        share = partial(Metric, is_estimate=bool(self.sample), is_share=True)
        return [share(f"{SUBSETS[self.subset]} {name}", _mean_over_relations(each)) for name, each in measures.items()]


def _mean_over_relations(
    measure: Callable[[np.ndarray], np.ndarray],
) -> Callable[[pd.DataFrame, np.ndarray], np.ndarray]:
    def weighted(rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
        relation, names = pd.factorize(rows.relation)
        member = np.eye(len(names))[relation]
        with np.errstate(invalid="ignore"):  # a resample can miss a small relation
            means = (weights @ (member * measure(rows["rank"].to_numpy())[:, None])) / (weights @ member)
        return 100 * np.nanmean(means, axis=1)

    return weighted


def _sentences(record: dict[str, Any], path: Path, line: int) -> list[str]:
    sentences = record.get("masked_sentences")
    if not isinstance(sentences, list) or not any(MASK in str(text) for text in sentences[:2]):
        raise PedbError(f"{path}, line {line}: expected masked_sentences, a list with {MASK} in its first two.")
    return [str(text) for text in sentences]


def _is_voted_down(record: dict[str, Any]) -> bool:
    votes = [judgment.get("judgment") == "yes" for judgment in record.get("judgments", [])]
    return 2 * sum(votes) < len(votes)


def _query(model: "Predictor", fact: Fact) -> Query:
    if model.kind == "causal":
        tokens = []
        for text in fact.sentences:
            tokens += [*model.start, *model.pieces(text.partition(MASK)[0].strip())]
            if MASK in text:
                break
        if not tokens:
            raise PedbError(f"Fact {fact.item} opens with its blank, and this tokenizer has no start token to read.")
        return Query(Row(tuple(tokens)), (len(tokens) - 1,), (fact.answer,))
    first, *second = (text.replace(MASK, model.tokenizer.mask_token) for text in fact.sentences[:2])
    tokens = model.tokenizer.encode(first, *second, verbose=False)
    row = Row(tuple(tokens), second_segment=len(model.encode(first)) if second else None)
    return Query(row, (tokens.index(model.tokenizer.mask_token_id),), (fact.answer,))
