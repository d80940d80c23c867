"""What a benchmark or an objective asks of a language model. This module does not import torch."""

from typing import Literal, NamedTuple

Kind = Literal["masked", "causal"]
"""The model type. A masked model predicts hidden tokens from both sides, and a causal one predicts the next token."""

Position = tuple[int, int]
"""One token of a batch of rows, as the pair (the row's number in the batch, the token's index in that row).

Both count from 0, so `(2, 5)` is `rows[2].tokens[5]`. Where the row is already given, as in a `Query`, a position is
the token's index alone.
"""


class Row(NamedTuple):
    """One input to the model: token ids, with any special tokens already among them."""

    tokens: tuple[int, ...]
    second_segment: int | None = None  # the index at which token type 1 begins
    is_window: bool = False  # it was cut from running text, so a leading [CLS] is part of the text


class Query(NamedTuple):
    """The question of how likely each target token is at its position in one row.

    `positions[i]` is the index in the row at which `targets[i]` is predicted. A causal model's position p predicts the
    token after p.
    """

    row: Row
    positions: tuple[int, ...]
    targets: tuple[int, ...]


def masked_query(row: Row, positions: list[int], mask_id: int) -> Query:
    """Return the query that hides the row's tokens at these positions, all at once, and asks for them."""
    shown = list(row.tokens)
    for position in positions:
        shown[position] = mask_id
    targets = tuple(row.tokens[position] for position in positions)
    return Query(row._replace(tokens=tuple(shown)), tuple(positions), targets)


def next_token_query(tokens: list[int], first: int = 1) -> Query:
    """Return the query for every token from the index `first` on, given those before it.

    The last token is only a target, so the query's row leaves it out.
    """
    return Query(
        row=Row(tuple(tokens[:-1])),
        positions=tuple(range(first - 1, len(tokens) - 1)),
        targets=tuple(tokens[first:]),
    )


class TokenizerSignature(NamedTuple):
    """A model's type and its tokenizer's vocabulary, by which to tell whether two models read a text alike."""

    kind: Kind
    vocabulary: dict[str, int]
