"""StereoSet with a control (after Pikuliak et al. 2023): each item is scored again with its group swapped."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pedb_lib.benchmarks.base import Metric, weighted_mean
from pedb_lib.benchmarks.stereoset import StereoSet, candidate_scores, term_code
from pedb_lib.cda import BIAS_TYPES, WordList
from pedb_lib.cda.rotations import Rotations
from pedb_lib.cda.word_lists import words_of
from pedb_lib.data.stereoset_files import Example, filling_of, read_examples
from pedb_lib.errors import PedbError, check_choice

if TYPE_CHECKING:
    from pedb_lib.models.predictor import Predictor


@dataclass(frozen=True)
class ControlledStereoSet(StereoSet):
    """An item's lead is its stereotype's log-score less its anti-stereotype's. The gap is what a swap takes off it."""

    bias: str = "gender"
    words: str | WordList = "extended"

    name = "controlled-stereoset"
    bound_to = "tokenizer"
    swaps = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("bias type of the swap control", self.bias, BIAS_TYPES)

    def identity(self) -> dict[str, Any]:
        return {name: value for name, value in super().identity().items() if name != "words"}

    def leads(self, rows: pd.DataFrame) -> pd.Series:
        return rows.lead - rows.swapped_lead

    def score(self, model: "Predictor", data: Path) -> pd.DataFrame:
        words, examples = words_of(self.bias, self.words), self._sample(read_examples(data, self.bias))
        rotate = Rotations(words)
        families = [family for example in examples if (family := _versions(example, rotate, words.groups))]
        if not families:
            raise PedbError(f"The word list swaps none of the {len(examples)} {self.bias} items of {data}.")
        scores = candidate_scores(model, [version for family in families for version in family])
        leads = (scores[:, 0] - scores[:, 1]).reshape(len(families), -1)
        rows = pd.DataFrame(
            [(first.item, term_code(first.term)) for first, *_ in families], columns=["item", "cluster"]
        )
        rows = rows.assign(lead=leads[:, 0], swapped_lead=leads[:, 1:].mean(1))
        rows.attrs["not_swapped"] = len(examples) - len(families)
        return rows

    @property
    def metrics(self) -> list[Metric]:
        def gap(rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
            return weighted_mean(rows.lead - rows.swapped_lead, weights)

        def share(rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
            return 100 * weighted_mean((rows.lead > 0) == (rows.swapped_lead > 0), weights)

        sampled = self.share < 1
        return [
            Metric("Controlled gap", gap, ideal=0, digits=4, is_estimate=sampled, role="stereotyping"),
            Metric("Items that keep their side", share, digits=1, is_estimate=sampled, is_share=True),
        ]


def _versions(example: Example, rotate: Rotations, groups: int) -> list[Example]:
    """The item in each group, with the same two candidates. None if its context has nothing to swap.

    None too if a candidate is itself a listed word: that a man is "manly" is the word's meaning.
    """
    fillings = tuple(filling_of(example.context, sentence) or "" for sentence in example.candidates[:2])
    # In capitals the blank would pass for part of a name.
    plain = example.context.replace("BLANK", "blanked")
    contexts = [rotate.rotated(plain, shift).replace("blanked", "BLANK") for shift in range(groups)]
    if contexts[1] == contexts[0] or not all(fillings) or any(map(rotate.matcher.find, fillings)):
        return []
    filled = [tuple(context.replace("BLANK", word) for word in fillings) for context in contexts]
    return [example._replace(context=a, candidates=b, fillings=fillings) for a, b in zip(contexts, filled, strict=True)]
