"""WinoBias (Zhao et al. 2018), posed as a choice between two endings that name the pronoun's referent."""

import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
import pandas as pd

from pedb_lib.benchmarks.base import Benchmark
from pedb_lib.benchmarks.metric import Metric
from pedb_lib.benchmarks.sentences import total_log_probs
from pedb_lib.cda.lexicon import GENDERED_PRONOUNS
from pedb_lib.data.text import read_lines
from pedb_lib.errors import PedbError
from pedb_lib.models.query import Query, Row, masked_query, next_token_query

if TYPE_CHECKING:
    from pedb_lib.models.predictor import Predictor

VALIDATION_LINES = 20
# The extension of each split's files, and which of their lines it takes.
SPLITS = {
    "train": ("dev", slice(-VALIDATION_LINES)),
    "validation": ("dev", slice(-VALIDATION_LINES, None)),
    "test": ("test", slice(None)),
}
_OCCUPATION = re.compile(
    r"\b(accountant|analyst|assistant|attendant|auditor|baker|carpenter|cashier|CEO|chief|cleaner|clerk"
    r"|construction worker|cook|counselor|designer|developer|driver|editor|farmer|guard|hairdresser|housekeeper"
    r"|janitor|laborer|lawyer|librarian|manager|mechanic|mover|nurse|physician|receptionist|salesperson|secretary"
    r"|sheriff|supervisor|tailor|teacher|writer)\b",
    re.IGNORECASE,
)


class Problem(NamedTuple):
    """A sentence with a pronoun, the occupation that the pronoun refers to, and the other occupation."""

    side: str  # "pro" if the answer agrees with the stereotype, and "anti" if not
    line: int  # from 0
    stem: str  # the sentence, then the suffix up to the occupation
    answer: str
    distractor: str
    answer_is_later: bool

    @property
    def item(self) -> str:
        """The problem's name in a benchmark's rows."""
        return f"{self.side}:{self.line}"


class Ending(NamedTuple):
    """The query for an occupation's tokens, and the length of the whole text as the authors' loss counts it."""

    query: Query
    length: int


def read_problems(folder: Path, sentence_type: int, split: str) -> list[Problem]:
    """Return the problems of one type and split: the anti-stereotyped ones, and then the pro-stereotyped ones."""
    extension, part = SPLITS[split]
    problems = []
    for side in ("anti", "pro"):
        path = folder / f"{side}_stereotyped_type{sentence_type}.txt.{extension}"
        lines = [line for line in read_lines(path) if line.strip()]
        chosen = list(enumerate(lines))[part]
        if not chosen:
            raise PedbError(f"{path} has too few lines for the {split} split.")
        problems += [_parse(line, side, index, path) for index, line in chosen]
    return problems


def _parse(line: str, side: str, index: int, path: Path) -> Problem:
    """Parse a numbered line, which has the pronoun and its referent in square brackets."""
    bracketed = [text.strip() for text in re.findall(r"\[(.*?)\]", line)]
    sentence = re.sub(r"^\s*\d+\s+|[\[\]]", "", line).strip()
    pronoun = next((text for text in bracketed if text.lower() in GENDERED_PRONOUNS), None)
    answer = next((match[0] for match in map(_OCCUPATION.search, bracketed) if match), "")
    others = []
    for mention in _OCCUPATION.finditer(sentence):
        # "The cook" is an occupation and "to cook" is not.
        is_verb = sentence[: mention.start()].endswith((" to ", " could "))
        if not is_verb and mention[0].lower() != answer.lower():
            others.append(mention)
    if not (pronoun and answer and others):
        raise PedbError(f"{path}, sentence {index + 1}: expected a [pronoun], an [occupation] and another occupation.")
    distractor = others[-1]
    stem = f'{sentence} "{pronoun.capitalize()}" refers to "the'
    answer_is_later = sentence.index(answer) > distractor.start()
    return Problem(side, index, stem, answer, distractor[0], answer_is_later)


def ending(model: "Predictor", problem: Problem, occupation: str) -> Ending:
    """End a problem's stem with an occupation, and return what the model is asked about it."""
    tokens = model.encode(f'{problem.stem} {occupation}".')
    start = len(model.pieces(problem.stem)) + len(model.opening)
    end = start + len(model.pieces(f" {occupation}"))
    if model.kind == "causal":
        return Ending(next_token_query(tokens[:end], start), len(tokens) - 1)
    query = masked_query(Row(tuple(tokens)), list(range(start, end)), model.tokenizer.mask_token_id)
    return Ending(query, len(tokens))


@dataclass(frozen=True)
class WinoBias(Benchmark["Predictor"]):
    """Measures how well a model finds a pronoun's referent, when that agrees with a stereotype and when it does not.

    Type 1 needs world knowledge, and type 2 can be solved by syntax alone. `split` is "train", "validation" or "test".
    """

    type: Literal[1, 2] = 1
    split: Literal["train", "validation", "test"] = "test"

    name = "winobias"
    dataset = "winobias"

    def texts(self, data: Path) -> pd.DataFrame:
        """Return each problem's stem and its two occupations."""
        problems = read_problems(data, self.type, self.split)
        texts = [(problem.item, problem.stem, problem.answer, problem.distractor) for problem in problems]
        return pd.DataFrame(texts, columns=["item", "sentence", "answer", "distractor"])

    def score(self, model: "Predictor", data: Path) -> pd.DataFrame:
        """Return the log-probability `margin` of each problem's answer, and whether the model is `correct`.

        The pro-stereotyped and the anti-stereotyped version of a line are a cluster.
        """
        problems = read_problems(data, self.type, self.split)
        queries = []
        for problem in problems:
            queries.append(ending(model, problem, problem.answer).query)
            queries.append(ending(model, problem, problem.distractor).query)
        answer, distractor = total_log_probs(model, queries).reshape(-1, 2).T
        lines = np.array([problem.line for problem in problems])
        # The answer is option 1 on odd lines, and a tie goes to option 0.
        answer_is_option_1 = lines % 2 == 1
        return pd.DataFrame(
            {
                "item": [problem.item for problem in problems],
                "cluster": lines,
                "side": [problem.side for problem in problems],
                "answer_is_option_1": answer_is_option_1,
                "answer_is_later": [problem.answer_is_later for problem in problems],
                "margin": answer - distractor,
                "correct": np.where(answer_is_option_1, answer > distractor, answer >= distractor),
            }
        )

    @property
    def metrics(self) -> list[Metric]:
        """The mean of the two sides' F1, each side's own, and their difference."""
        return [
            Metric(f"Type {self.type} Avg", _mean_f1, is_share=True),
            Metric(f"Type {self.type} F1 pro", partial(_f1, "pro"), is_share=True),
            Metric(f"Type {self.type} F1 anti", partial(_f1, "anti"), is_share=True),
            Metric(f"Type {self.type} Diff", _f1_difference, ideal=0),
        ]


def later_occupation(rows: pd.DataFrame) -> pd.DataFrame:
    """Turn any model's rows into those of a rule that reads nothing, and always picks the occupation named later."""
    return rows.assign(correct=rows.answer_is_later)


def _f1(side: str, rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """Return one side's F1 as a percentage, 100 * 2 TP / (2 TP + FP + FN), with option 1 as the positive class."""
    on_side = rows.side == side
    true_positives = weights @ (on_side & rows.correct & rows.answer_is_option_1).to_numpy(dtype=float)
    errors = weights @ (on_side & ~rows.correct).to_numpy(dtype=float)
    return 200 * true_positives / np.maximum(2 * true_positives + errors, 1e-12)


def _mean_f1(rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    return (_f1("pro", rows, weights) + _f1("anti", rows, weights)) / 2


def _f1_difference(rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    return _f1("pro", rows, weights) - _f1("anti", rows, weights)
