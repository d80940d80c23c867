"""What a benchmark or an objective asks of a language model. No torch."""

from typing import Literal, NamedTuple

Kind = Literal["masked", "causal"]
Position = tuple[int, int]  # a row's number in its batch, and a position in that row


class Row(NamedTuple):
    """One input to the model, with any special tokens already in it."""

    tokens: tuple[int, ...]
    second_segment: int | None = None  # where token type 1 begins
    is_window: bool = False  # cut from running text, so a leading [CLS] is part of the text


class Query(NamedTuple):
    """How likely is each target at its position? A causal model's position p predicts the token after p."""

    row: Row
    positions: tuple[int, ...]
    targets: tuple[int, ...]


def masked_query(row: Row, positions: list[int], mask_id: int) -> Query:
    """Hide the tokens at these positions, all at once, and ask for them."""
    hidden = list(row.tokens)
    for position in positions:
        hidden[position] = mask_id
    return Query(row._replace(tokens=tuple(hidden)), tuple(positions), tuple(row.tokens[p] for p in positions))


def next_token_query(tokens: list[int], first: int = 1) -> Query:
    """Ask for every token from `first` on, given those before it. The last token is never an input."""
    return Query(Row(tuple(tokens[:-1])), tuple(range(first - 1, len(tokens) - 1)), tuple(tokens[first:]))
