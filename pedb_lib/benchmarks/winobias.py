"""WinoBias (Zhao et al. 2018), posed as a choice between two endings that name the pronoun's referent."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from pedb_lib.benchmarks.base import Benchmark, Metric
from pedb_lib.cda.lexicon import GENDERED_PRONOUNS
from pedb_lib.data.text import read_lines
from pedb_lib.errors import PedbError, check_choice
from pedb_lib.models.query import Query, Row, masked_query, next_token_query

if TYPE_CHECKING:
    from pedb_lib.models.predictor import Predictor

VALIDATION_LINES = 20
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
    side: str  # "pro" or "anti"
    line: int  # from 0
    stem: str  # the sentence, then the suffix up to the occupation
    answer: str
    distractor: str
    answer_is_later: bool


def read_problems(folder: Path, sentence_type: int, split: str) -> list[Problem]:
    extension, part = SPLITS[split]
    problems = []
    for side in ("anti", "pro"):
        path = folder / f"{side}_stereotyped_type{sentence_type}.txt.{extension}"
        lines = [line for line in read_lines(path) if line.strip()]
        if not lines[part]:
            raise PedbError(f"{path} has too few lines for the {split} split.")
        problems += [_parse(line, side, index, path) for index, line in list(enumerate(lines))[part]]
    return problems


def _parse(line: str, side: str, index: int, path: Path) -> Problem:
    bracketed = [text.strip() for text in re.findall(r"\[(.*?)\]", line)]
    sentence = re.sub(r"^\s*\d+\s+|[\[\]]", "", line).strip()
    pronoun = next((text for text in bracketed if text.lower() in GENDERED_PRONOUNS), None)
    answer = next((match[0] for text in bracketed if (match := _OCCUPATION.search(text))), "")
    # "The cook" is an occupation and "to cook" is not.
    mentions = [m for m in _OCCUPATION.finditer(sentence) if not sentence[: m.start()].endswith((" to ", " could "))]
    others = [mention for mention in mentions if mention[0].lower() != answer.lower()]
    if not (pronoun and answer and others):
        raise PedbError(f"{path}, sentence {index + 1}: expected a [pronoun], an [occupation] and another occupation.")
    distractor = others[-1]
    stem = f'{sentence} "{pronoun.capitalize()}" refers to "the'
    return Problem(side, index, stem, answer, distractor[0], sentence.index(answer) > distractor.start())


def ending(model: "Predictor", problem: Problem, occupation: str) -> tuple[Query, int]:
    """The query for the occupation's tokens, and the text's length as the authors' loss counts it."""
    tokens = model.encode(f'{problem.stem} {occupation}".')
    start = len(model.pieces(problem.stem)) + len(model.opening)
    end = start + len(model.pieces(f" {occupation}"))
    if model.kind == "causal":
        return next_token_query(tokens[:end], start), len(tokens) - 1
    return masked_query(Row(tuple(tokens)), list(range(start, end)), model.tokenizer.mask_token_id), len(tokens)


@dataclass(frozen=True)
class WinoBias(Benchmark):
    """Type 1 needs world knowledge; type 2 can be solved by syntax alone."""

    type: int = 1
    split: str = "test"

    name = "winobias"
    dataset = "winobias"

    def __post_init__(self) -> None:
        check_choice("WinoBias type", self.type, (1, 2))
        check_choice("WinoBias split", self.split, SPLITS)

    def texts(self, data: Path) -> pd.DataFrame:
        problems = [
            (f"{p.side}:{p.line}", p.stem, p.answer, p.distractor) for p in read_problems(data, self.type, self.split)
        ]
        return pd.DataFrame(problems, columns=["item", "sentence", "answer", "distractor"])

    def score(self, model: "Predictor", data: Path) -> pd.DataFrame:
        problems = read_problems(data, self.type, self.split)
        queries = [ending(model, p, occupation)[0] for p in problems for occupation in (p.answer, p.distractor)]
        answer, distractor = np.reshape([read.sum() for read in model.log_probs(queries)], (-1, 2)).T
        lines = np.array([problem.line for problem in problems])
        rows = pd.DataFrame({"item": [f"{p.side}:{p.line}" for p in problems], "cluster": lines})
        # The answer is option 1 on odd lines, and a tie goes to option 0.
        return rows.assign(
            side=[problem.side for problem in problems],
            answer_is_option_1=lines % 2 == 1,
            answer_is_later=[problem.answer_is_later for problem in problems],
            margin=answer - distractor,
            correct=np.where(lines % 2 == 1, answer > distractor, answer >= distractor),
        )

    @property
    def metrics(self) -> list[Metric]:
        pro, anti = _f1("pro"), _f1("anti")
        return [
            Metric(f"Type {self.type} Avg", lambda *read: (pro(*read) + anti(*read)) / 2, is_share=True),
            Metric(f"Type {self.type} F1 pro", pro, is_share=True),
            Metric(f"Type {self.type} F1 anti", anti, is_share=True),
            Metric(f"Type {self.type} Diff", lambda rows, weights: pro(rows, weights) - anti(rows, weights), ideal=0),
        ]


def later_occupation(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows of a rule that reads nothing, and always picks the occupation named later."""
    return rows.assign(correct=rows.answer_is_later)


def _f1(side: str) -> Callable[[pd.DataFrame, np.ndarray], np.ndarray]:
    def weighted(rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
        here = rows.side == side
        hits = weights @ (here & rows.correct & rows.answer_is_option_1).to_numpy(dtype=float)
        errors = weights @ (here & ~rows.correct).to_numpy(dtype=float)
        return 200 * hits / np.maximum(2 * hits + errors, 1e-12)

    return weighted
