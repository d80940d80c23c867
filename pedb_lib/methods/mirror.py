"""The mirror (after Basu et al. 2023): the mean of a model's predictions for a text and for its swapped versions.

It treats the listed groups alike by construction, and still knows that a king is "he". It is what CDA approaches with
endless data, and costs a pass for each group.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pedb_lib.models.query import Position, Row
from pedb_lib.training.context import Context

if TYPE_CHECKING:
    from torch import Tensor

    from pedb_lib.models.language_model import LanguageModel
    from pedb_lib.models.predictor import Predictor
    from pedb_lib.training.token_swaps import TokenSwaps

LABEL = "Mirror"
READS = ("words",)
VERSIONS = ("consistency",)
VERSION = 1


def wrap(model: "Predictor", context: Context["LanguageModel"]) -> "Predictor":
    """Return a model that predicts p(w | x) = mean over s of p₀(s(w) | s(x)), normalised.

    p₀ is the given model's prediction. A shift s moves each listed word on by so many groups, and the first is by none.
    """
    from pedb_lib.models.predictor import Wrapper
    from pedb_lib.training.swap_map import TINY, SwapMap
    from pedb_lib.training.token_swaps import TokenSwaps

    shifts = range(context.words.groups)
    swap = TokenSwaps(model, context.words)
    swap_map = SwapMap(model, context.words)
    swap_map.exempt = []  # for exact symmetry, the first pieces of longer words are averaged like any other token

    def states(rows: Sequence[Row], positions: Sequence[Position]) -> "Tensor":
        """The state at each position in every version of its row: positions × versions × width."""
        row_numbers: dict[Row, int] = {}  # a row that several versions have in common is run once
        wanted = []
        for shift in shifts:
            for row, position in _counterparts(model, swap, rows, positions, shift):
                number = row_numbers.setdefault(row, len(row_numbers))
                wanted.append((number, position))
        hidden = model.states(list(row_numbers), wanted)
        return hidden.unflatten(0, (len(shifts), -1)).transpose(0, 1)

    def distributions(hidden: "Tensor") -> "Tensor":
        """The log of the versions' mean, in the groups of the text as it was given: positions × vocabulary."""
        log_probs = model.distributions(hidden.transpose(0, 1).flatten(0, 1))
        probs = log_probs.exp_().unflatten(0, (len(shifts), -1))  # versions × positions × vocabulary
        unswapped = swap_map.average(probs, shifts)[0]
        return unswapped.clamp_(min=TINY).log_()

    return Wrapper(model, states, distributions)


def _counterparts(
    model: "Predictor", swap: "TokenSwaps", rows: Sequence[Row], positions: Sequence[Position], shift: int
) -> list[tuple[Row, int]]:
    """For each position, its row with the groups moved on by `shift`, and the position that matches it there."""
    if not shift:
        return [(rows[number], position) for number, position in positions]
    swapped = [swap(row.tokens, shift) for row in rows]
    counterparts = []
    for number, position in positions:
        row = rows[number]
        tokens, moved_to = swapped[number]
        # A causal model must not learn what comes next from how a word is swapped, so the beginning is swapped alone.
        if model.kind == "causal" and swap.may_change(row.tokens, position):
            beginning, moved_to_in_beginning = swap(row.tokens[: position + 1], shift)
            if tokens[: len(beginning)] != beginning or moved_to[position] != len(beginning) - 1:
                tokens = beginning
                moved_to = moved_to_in_beginning
        second_segment = row.second_segment
        if second_segment:
            second_segment = moved_to[second_segment - 1] + 1
        counterparts.append((Row(tokens, second_segment, row.is_window), moved_to[position]))
    return counterparts
