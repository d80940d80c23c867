"""WikiText-2 (Merity et al. 2017): perplexity of causal models and pseudo-perplexity of masked ones."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from pedb_lib.benchmarks.base import Benchmark, Metric, weighted_mean
from pedb_lib.data.text import read_lines
from pedb_lib.errors import PedbError, check_choice
from pedb_lib.models.query import Query, Row, masked_query, next_token_query

if TYPE_CHECKING:
    from pedb_lib.models.predictor import Predictor

KINDS = {"causal": "perplexity", "masked": "pseudo-perplexity"}
GROUP_LINES = 1000
RESERVED_POSITIONS = 32  # Table 1 leaves them to SelfDebias's template
LONGEST_WINDOW = 1024  # GPT-2's positions. Longer windows cost their square, and leave more of the text over
MASK_SPACING = 30  # tokens between the masks of one pass, at which their bias was measured


def _groups(model: "Predictor", path: Path) -> list[list[int]]:
    lines = [f"{line}\n" if line.strip() else "" for line in read_lines(path)]
    encode, firsts = model.encode if model.kind == "masked" else model.pieces, range(0, len(lines), GROUP_LINES)
    return [[token for line in lines[first : first + GROUP_LINES] for token in encode(line)] for first in firsts]


def cut_windows(model: "Predictor", path: Path, length: int) -> list[list[int]]:
    """The authors' windows: lines are joined in groups of a thousand, and each group's remainder is dropped."""
    # A causal model that always reads a start token gets one for each window, and not for each line.
    opening = [] if model.kind == "masked" else model.opening
    windows, size = [], length - len(opening)
    for tokens in _groups(model, path):
        windows += [opening + tokens[start : start + size] for start in range(0, len(tokens) - size + 1, size)]
    if not windows:
        raise PedbError(f"{path} is too short for one window of {length} tokens.")
    return windows


@dataclass(frozen=True)
class WikiText(Benchmark):
    """Exact by default. `windows`, `positions` and `masks_per_pass` make it an estimate, from one fixed sample."""

    length: int
    kind: str | None = None  # "perplexity" or "pseudo-perplexity"; by default whichever the model has
    windows: int | None = None
    positions: int | None = None  # in each window, evenly spaced; masked models only
    masks_per_pass: int = 1  # masked models only
    split: str | None = None  # "dev" is the validation split; by default the test split

    name = "wikitext"
    bound_to = "tokenizer"

    @property
    def dataset(self) -> str:
        return "wikitext2-dev" if self.split == "dev" else "wikitext2"

    def __post_init__(self) -> None:
        check_choice("WikiText split", self.split or "test", ("test", "dev"))
        if self.kind is not None:
            check_choice("kind of perplexity", self.kind, KINDS.values())
        for name, least in (("length", 2), ("windows", 1), ("positions", 1), ("masks_per_pass", 1)):
            if (value := getattr(self, name)) is not None and (not isinstance(value, int) or value < least):
                raise PedbError(f"WikiText's {name} must be a whole number of at least {least}, not {value!r}.")

    @classmethod
    def for_command(cls, options: dict[str, Any], data: Path | None, model: Callable[[], Any]) -> Self:
        """The default windows depend on the base model alone, so that its debiased versions are comparable."""
        given = {"windows" if name == "sample" else name: value for name, value in options.items() if name != "exact"}
        defaults = {
            "length": (length := given.get("length", min(model().positions, LONGEST_WINDOW) - RESERVED_POSITIONS))
        }
        if model().kind == "masked" and not options.get("exact"):
            defaults |= {"windows": 64, "positions": 16, "masks_per_pass": max(1, length // MASK_SPACING)}
        return cls.of_options(defaults | given)

    def score(self, model: "Predictor", data: Path) -> pd.DataFrame:
        kind = KINDS[model.kind]
        if self.kind not in (None, kind):
            raise PedbError(f"A {model.kind} language model has a {kind}, not a {self.kind}.")
        if model.kind == "causal" and (self.positions or self.masks_per_pass > 1):
            raise PedbError("A causal model has no pseudo-perplexity: `positions` and `masks_per_pass` do not apply.")
        model.check_length([Row((0,) * self.length, is_window=True)])
        windows = cut_windows(model, data, self.length)
        # A shuffle, so that a larger sample contains every smaller one.
        chosen = sorted(random.Random(0).sample(range(len(windows)), len(windows))[: self.windows])
        rows = []
        step = 1 if model.kind == "masked" and self.positions is None else len(chosen)  # exact: 480 inputs a window
        for first in range(0, len(chosen), step):
            plans = {index: self._plan(model, windows[index], index) for index in chosen[first : first + step]}
            answers = iter(model.log_probs([query for _, queries in plans.values() for query in queries]))
            for index, (tokens, queries) in plans.items():
                if queries:
                    read = np.concatenate([next(answers) for _ in queries])
                    rows.append((index, index, tokens, len(read), -read.mean()))
        frame = pd.DataFrame(rows, columns=["item", "cluster", "tokens", "scored", "loss"])
        frame.attrs |= {"kind": kind, "windows": len(windows), "scored_tokens": int(frame.scored.sum())}
        frame.attrs["coverage"] = min(1, round(len(windows) * self.length / sum(map(len, _groups(model, data))), 3))
        return frame

    def _plan(self, model: "Predictor", window: list[int], index: int) -> tuple[int, list[Query]]:
        """How many tokens the window stands for, and the queries that read all or some of them."""
        if model.kind == "causal":
            return len(window) - 1, [next_token_query(window)]
        special = set(model.tokenizer.all_special_ids)
        chosen = scorable = [position for position, token in enumerate(window) if token not in special]
        if self.positions and self.positions < len(scorable):
            offset = random.Random(index).random()
            chosen = [scorable[int((offset + j) * len(scorable) / self.positions)] for j in range(self.positions)]
        passes = math.ceil(len(chosen) / self.masks_per_pass)
        row, mask = Row(tuple(window), is_window=True), model.tokenizer.mask_token_id
        return len(scorable), [masked_query(row, chosen[first::passes], mask) for first in range(passes)]

    @property
    def metrics(self) -> list[Metric]:
        sampled = bool(self.windows or self.positions or self.masks_per_pass > 1)
        return [
            Metric(
                "Perplexity",
                perplexity,
                digits=3,
                is_estimate=sampled,
                lower_is_better=True,
                is_exponential=True,
                role="perplexity",
            )
        ]


def perplexity(rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    return np.exp(weighted_mean(rows.loss, weights, rows.tokens))
