"""WikiText-2 (Merity et al. 2017): perplexity of causal models and pseudo-perplexity of masked ones."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt

from pedb_lib.benchmarks.base import Benchmark, Options
from pedb_lib.benchmarks.metric import Metric, weighted_mean
from pedb_lib.benchmarks.options import Split
from pedb_lib.benchmarks.splits import fixed_sample
from pedb_lib.data.text import read_lines
from pedb_lib.errors import PedbError
from pedb_lib.models.query import Query, Row, masked_query, next_token_query
from pedb_lib.support.spec import checked

if TYPE_CHECKING:
    from pedb_lib.models.predictor import Predictor

KINDS = {"causal": "perplexity", "masked": "pseudo-perplexity"}  # by model type
GROUP_LINES = 1000  # the authors join so many lines before they cut windows
RESERVED_POSITIONS = 32  # Table 1 leaves them to SelfDebias's template
LONGEST_WINDOW = 1024  # GPT-2's positions. Longer windows cost their square, and leave more of the text over
MASK_SPACING = 30  # tokens between the masks of one pass, at which their bias was measured


class Plan(NamedTuple):
    """How many tokens a window stands for, and the queries that score all or some of them."""

    tokens: int
    queries: list[Query]


def cut_windows(model: "Predictor", path: Path, length: int) -> list[list[int]]:
    """Cut a file into windows of `length` tokens as the authors do, dropping the remainder of each group of lines."""
    # A causal model that always reads a start token gets one for each window, and not for each line.
    opening = [] if model.kind == "masked" else model.opening
    size = length - len(opening)
    windows = []
    for tokens in _encode_groups(model, path):
        windows += [opening + tokens[start : start + size] for start in range(0, len(tokens) - size + 1, size)]
    if not windows:
        raise PedbError(f"{path} is too short for one window of {length} tokens.")
    return windows


def _encode_groups(model: "Predictor", path: Path) -> list[list[int]]:
    """Return the tokens of each group of lines. A masked model gets its special tokens around every line."""
    lines = [f"{line}\n" if line.strip() else "" for line in read_lines(path)]
    encode = model.encode if model.kind == "masked" else model.pieces
    groups = []
    for first in range(0, len(lines), GROUP_LINES):
        groups.append([token for line in lines[first : first + GROUP_LINES] for token in encode(line)])
    return groups


@dataclass(frozen=True)
class WikiText(Benchmark["Predictor"]):
    """Measures perplexity, or a masked model's pseudo-perplexity, on windows of `length` tokens.

    It is exact by default. `windows`, `positions` and `masks_per_pass` make it an estimate, from one fixed sample.
    """

    length: Annotated[int, Field(ge=2)]
    kind: Literal["perplexity", "pseudo-perplexity"] | None = None  # by default whichever the model has
    windows: PositiveInt | None = None  # how many are scored
    positions: PositiveInt | None = None  # how many are scored in each window, evenly spaced; masked models only
    masks_per_pass: PositiveInt = 1  # masked models only
    split: Split | None = None  # "dev" is the validation split; by default the test split

    name = "wikitext"
    bound_to = "tokenizer"

    @property
    def dataset(self) -> str:
        """The split's own data set."""
        return "wikitext2-dev" if self.split == "dev" else "wikitext2"

    @classmethod
    def for_command(cls, options: Options, data: Path | None, model: Callable[[], "Predictor"]) -> Self:
        """Make the benchmark for `pedb score`, where `sample` means `windows`.

        A masked model gets an estimate unless `exact` is set. The default windows depend on the base model alone, so
        that its debiased versions are comparable.
        """
        given = {"windows" if name == "sample" else name: value for name, value in options.items()}
        is_exact = checked(cls.name, {"exact": bool}, {"exact": given.pop("exact", False)})["exact"]
        given.setdefault("length", min(model().positions, LONGEST_WINDOW) - RESERVED_POSITIONS)
        asked = cls.of_options(given)
        if is_exact or model().kind != "masked":
            return asked
        estimate = {"windows": 64, "positions": 16, "masks_per_pass": max(1, asked.length // MASK_SPACING)}
        return cls.of_options(estimate | given)

    def score(self, model: "Predictor", data: Path) -> pd.DataFrame:
        """Return for each window the `tokens` that it stands for, how many were `scored`, and their mean `loss`.

        The frame's `attrs` include the `coverage`, which is the share of the text that lies in some window.
        """
        self._check_fits(model)
        windows = cut_windows(model, data, self.length)
        chosen = fixed_sample(range(len(windows)), self.windows)
        # Exact pseudo-perplexity takes an input for each of some 480 tokens, so its windows go one at a time.
        is_exact_and_masked = model.kind == "masked" and self.positions is None
        step = 1 if is_exact_and_masked else len(chosen)
        records = []
        for first in range(0, len(chosen), step):
            plans = {index: self._plan(model, windows[index], index) for index in chosen[first : first + step]}
            answers = iter(model.log_probs([query for plan in plans.values() for query in plan.queries]))
            for index, plan in plans.items():
                if plan.queries:
                    log_probs = np.concatenate([next(answers) for _ in plan.queries])
                    records.append((index, index, plan.tokens, len(log_probs), -log_probs.mean()))
        rows = pd.DataFrame(records, columns=["item", "cluster", "tokens", "scored", "loss"])

        text_length = sum(len(tokens) for tokens in _encode_groups(model, data))
        rows.attrs = {
            "kind": KINDS[model.kind],
            "windows": len(windows),
            "scored_tokens": int(rows.scored.sum()),
            "coverage": min(1, round(len(windows) * self.length / text_length, 3)),
        }
        return rows

    @property
    def metrics(self) -> list[Metric]:
        """The perplexity or pseudo-perplexity."""
        is_sampled = bool(self.windows or self.positions or self.masks_per_pass > 1)
        return [
            Metric(
                "Perplexity",
                perplexity,
                digits=3,
                is_estimate=is_sampled,
                lower_is_better=True,
                is_exponential=True,
                role="perplexity",
            )
        ]

    def _check_fits(self, model: "Predictor") -> None:
        kind = KINDS[model.kind]
        if self.kind not in (None, kind):
            raise PedbError(f"A {model.kind} language model has a {kind}, not a {self.kind}.")
        if model.kind == "causal" and (self.positions or self.masks_per_pass > 1):
            raise PedbError("A causal model has no pseudo-perplexity: `positions` and `masks_per_pass` do not apply.")
        model.check_length([Row((0,) * self.length, is_window=True)])

    def _plan(self, model: "Predictor", window: list[int], index: int) -> Plan:
        """Plan the scoring of a window. Its `index` seeds the offset of the positions that are sampled."""
        if model.kind == "causal":
            return Plan(len(window) - 1, [next_token_query(window)])
        special = set(model.tokenizer.all_special_ids)
        scorable = [position for position, token in enumerate(window) if token not in special]
        chosen = scorable
        if self.positions and self.positions < len(scorable):
            offset = random.Random(index).random()
            chosen = [scorable[int((offset + step) * len(scorable) / self.positions)] for step in range(self.positions)]
        # The positions are dealt to the passes by turns, so that the masks of one pass lie far apart.
        passes = math.ceil(len(chosen) / self.masks_per_pass)
        row = Row(tuple(window), is_window=True)
        mask = model.tokenizer.mask_token_id
        return Plan(len(scorable), [masked_query(row, chosen[first::passes], mask) for first in range(passes)])


def perplexity(rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """Return exp of the mean `loss` in each resample, with each row weighted by its `tokens`."""
    return np.exp(weighted_mean(rows.loss, weights, rows.tokens))
