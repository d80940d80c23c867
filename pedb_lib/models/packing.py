"""Lay token rows out in a rectangle with little or no padding.

Several rows share a lane, kept apart by their position ids and an attention mask.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from pedb_lib.models.query import Row


@dataclass
class Lane:
    tokens: list[int] = field(default_factory=list)
    paths: dict[int, list[int]] = field(default_factory=dict)  # row number -> the cells that spell the row

    def add(self, number: int, tokens: Sequence[int], shared: Sequence[int] = ()) -> None:
        fresh = tokens[len(shared) :]
        self.paths[number] = [*shared, *range(len(self.tokens), len(self.tokens) + len(fresh))]
        self.tokens.extend(fresh)


@dataclass(frozen=True)
class Layout:
    tokens: np.ndarray  # lanes × width, like the next three
    positions: np.ndarray
    types: np.ndarray
    filled: np.ndarray
    visible: np.ndarray | None  # lanes × width × width; None when each lane holds one row
    cells: dict[int, np.ndarray]  # row number -> its cells in the flattened rectangle


def area(lanes: Sequence[Lane]) -> int:
    return len(lanes) * max(len(lane.tokens) for lane in lanes)


def one_row_a_lane(rows: Sequence[Row]) -> list[Lane]:
    lanes = [Lane() for _ in rows]
    for number, (lane, row) in enumerate(zip(lanes, rows, strict=True)):
        lane.add(number, row.tokens)
    return lanes


def side_by_side(rows: Sequence[Row], widest: int) -> list[Lane]:
    """First-fit-decreasing bin packing, at whichever of a few widths leaves the fewest cells empty."""
    order = sorted(range(len(rows)), key=lambda number: -len(rows[number].tokens))
    longest = len(rows[order[0]].tokens)
    if longest == len(rows[order[-1]].tokens):
        return one_row_a_lane(rows)

    def pack(width: int) -> list[Lane]:
        lanes: list[Lane] = []
        for number in order:
            tokens = rows[number].tokens
            lane = next((lane for lane in lanes if len(lane.tokens) + len(tokens) <= width), None)
            if lane is None:
                lanes.append(lane := Lane())
            lane.add(number, tokens)
        return lanes

    widths = {min(longest + longest * eighths // 8, widest) for eighths in range(9)}
    return min(map(pack, sorted(widths)), key=area)


def lay_out(rows: Sequence[Row], lanes: Sequence[Lane], *, causal: bool) -> Layout:
    width = max(len(lane.tokens) for lane in lanes)
    tokens, positions, types, filled = np.zeros((4, len(lanes), width), dtype=np.int64)
    # Every cell sees itself, so that an empty one has something to attend to.
    visible = np.tile(np.eye(width, dtype=bool), (len(lanes), 1, 1)) if len(lanes) < len(rows) else None
    cells = {}
    for index, lane in enumerate(lanes):
        tokens[index, : len(lane.tokens)] = lane.tokens
        filled[index, : len(lane.tokens)] = 1
        for number, path in lane.paths.items():
            positions[index, path] = range(len(path))
            if (second := rows[number].second_segment) is not None:
                types[index, path[second:]] = 1
            if visible is not None:
                visible[index][np.ix_(path, path)] = np.tri(len(path), dtype=bool) if causal else True
            cells[number] = np.array(path) + index * width
    return Layout(tokens, positions, types, filled, visible, cells)
