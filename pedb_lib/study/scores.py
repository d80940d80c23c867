"""What a study returns."""

from collections.abc import Callable
from dataclasses import dataclass, field

import pandas as pd

from pedb_lib.benchmarks.base import Benchmark
from pedb_lib.models.query import TokenizerSignature
from pedb_lib.study.runs import Run

NOT_STORED = "no stored result"
DIVERGED = "training diverged"
IN_MEMORY = "a loaded model"  # in place of its name


@dataclass(frozen=True)
class Score:
    """One run on one benchmark: its per-item rows, or the reason why there are none."""

    run: Run
    benchmark: Benchmark
    rows: pd.DataFrame | None
    reason: str = ""
    training: str | None = None  # names the weights that made the rows
    words: str | None = None  # and the word list that they were trained with
    tokenizer_signature: Callable[[], TokenizerSignature | None] = field(
        default=lambda: None, compare=False, repr=False
    )

    @property
    def lacks_data(self) -> bool:
        """It was not run because a data set could not be had."""
        return self.reason not in ("", NOT_STORED, DIVERGED)
