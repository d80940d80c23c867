"""The mirror (after Basu et al. 2023): the mean of a model's predictions for a text and for its swapped versions.

It treats the listed groups alike by construction, and still knows that a king is "he". It is what CDA approaches with
endless data, and costs a pass for each group.
"""

from collections.abc import Sequence
from typing import Any

from pedb_lib.models.query import Position, Row

LABEL = "Mirror"
READS = ("words",)
VERSIONS = ("consistency",)
VERSION = 1


def wrap(model: Any, context: Any) -> Any:
    from pedb_lib.models.predictor import Wrapper
    from pedb_lib.training.swap_map import TINY, SwapMap
    from pedb_lib.training.token_swaps import TokenSwaps

    shifts, swap, swaps = range(context.words.groups), TokenSwaps(model, context.words), SwapMap(model, context.words)
    swaps.exempt = []  # for exact symmetry, the first pieces of longer words are averaged like any other token

    def states(rows: Sequence[Row], spots: Sequence[Position]) -> Any:
        numbers: dict[Row, int] = {}
        places = [place for shift in shifts for place in _counterparts(model, swap, rows, spots, shift)]
        wanted = [(numbers.setdefault(row, len(numbers)), position) for row, position in places]
        return model.states(list(numbers), wanted).unflatten(0, (len(shifts), -1)).transpose(0, 1)

    def distributions(states: Any) -> Any:
        probs = model.distributions(states.transpose(0, 1).flatten(0, 1)).exp_().unflatten(0, (len(shifts), -1))
        return swaps.average(probs, shifts)[0].clamp_(min=TINY).log_()

    return Wrapper(model, states, distributions)


def _counterparts(
    model: Any, swap: Any, rows: Sequence[Row], spots: Sequence[Position], shift: int
) -> list[tuple[Row, int]]:
    """Each spot's swapped row, and its position there."""
    if not shift:
        return [(rows[number], position) for number, position in spots]
    swapped, found = [swap(row.tokens, shift) for row in rows], []
    for number, position in spots:
        row, (tokens, places) = rows[number], swapped[number]
        if model.kind == "causal" and swap.may_change(row.tokens, position):  # it must not learn what comes next
            start, its_places = swap(row.tokens[: position + 1], shift)
            if tokens[: len(start)] != start or places[position] != len(start) - 1:
                tokens, places = start, its_places
        second = row.second_segment and places[row.second_segment - 1] + 1
        found.append((Row(tokens, second, row.is_window), places[position]))
    return found
