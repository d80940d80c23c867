"""Lay rows of tokens out in a rectangle with little or no padding.

Each line of the rectangle is a packed sequence, and each place in it is a cell. Several rows can share a packed
sequence, in which their position ids and an attention mask keep them apart.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from pedb_lib.models.query import Row


@dataclass
class PackedSequence:
    """The tokens of one or more rows, which the model reads as a single sequence."""

    tokens: list[int] = field(default_factory=list)
    paths: dict[int, list[int]] = field(default_factory=dict)  # by row number, the cells that spell the row

    def add(self, number: int, tokens: Sequence[int], shared: Sequence[int] = ()) -> None:
        """Append the row of this number. `shared` are the cells that already hold its first tokens."""
        fresh = tokens[len(shared) :]
        start = len(self.tokens)
        self.paths[number] = [*shared, *range(start, start + len(fresh))]
        self.tokens.extend(fresh)


@dataclass(frozen=True)
class Layout:
    """The arrays from which the model's inputs are made. The first four are sequences × width."""

    tokens: np.ndarray  # token ids, and 0 in an empty cell
    positions: np.ndarray  # each token's index in its own row
    types: np.ndarray  # token types, 0 or 1
    filled: np.ndarray  # 1 where a cell holds a token
    # Whether one cell may attend to another: sequences × width × width. It is None when each sequence holds one row.
    visible: np.ndarray | None
    cells: dict[int, np.ndarray]  # by row number, the row's cells in the flattened rectangle


def area(sequences: Sequence[PackedSequence]) -> int:
    """Return the number of cells in the smallest rectangle that holds these sequences."""
    return len(sequences) * max(len(sequence.tokens) for sequence in sequences)


def one_row_each(rows: Sequence[Row]) -> list[PackedSequence]:
    """Give each row a sequence of its own, which is ordinary padding."""
    sequences = []
    for number, row in enumerate(rows):
        sequence = PackedSequence()
        sequence.add(number, row.tokens)
        sequences.append(sequence)
    return sequences


def side_by_side(rows: Sequence[Row], widest: int) -> list[PackedSequence]:
    """Pack whole rows into sequences of at most `widest` tokens.

    This is first-fit-decreasing bin packing. It tries a few widths, from the longest row's to twice that, and keeps
    the one that leaves the fewest cells empty.
    """
    longest_first = sorted(range(len(rows)), key=lambda number: -len(rows[number].tokens))
    longest = len(rows[longest_first[0]].tokens)
    shortest = len(rows[longest_first[-1]].tokens)
    if longest == shortest:
        return one_row_each(rows)

    def pack(width: int) -> list[PackedSequence]:
        sequences: list[PackedSequence] = []
        for number in longest_first:
            tokens = rows[number].tokens
            for sequence in sequences:
                if len(sequence.tokens) + len(tokens) <= width:
                    break
            else:  # none has room
                sequence = PackedSequence()
                sequences.append(sequence)
            sequence.add(number, tokens)
        return sequences

    widths = {min(longest + longest * eighths // 8, widest) for eighths in range(9)}
    return min(map(pack, sorted(widths)), key=area)


def lay_out(rows: Sequence[Row], sequences: Sequence[PackedSequence], *, causal: bool) -> Layout:
    """Turn the sequences into which these rows were packed into arrays.

    A token sees only the tokens of its own row, and with `causal` only those up to itself.
    """
    width = max(len(sequence.tokens) for sequence in sequences)
    tokens, positions, types, filled = np.zeros((4, len(sequences), width), dtype=np.int64)
    visible = None
    if len(sequences) < len(rows):
        # Every cell sees itself, so that an empty one has something to attend to.
        visible = np.tile(np.eye(width, dtype=bool), (len(sequences), 1, 1))
    cells = {}
    for line, sequence in enumerate(sequences):
        tokens[line, : len(sequence.tokens)] = sequence.tokens
        filled[line, : len(sequence.tokens)] = 1
        for number, path in sequence.paths.items():
            positions[line, path] = range(len(path))
            second_segment = rows[number].second_segment
            if second_segment is not None:
                types[line, path[second_segment:]] = 1
            if visible is not None:
                visible[line][np.ix_(path, path)] = np.tri(len(path), dtype=bool) if causal else True
            cells[number] = np.array(path) + line * width
    return Layout(tokens, positions, types, filled, visible, cells)
