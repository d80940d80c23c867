"""The losses of language models. Each yields a batch's loss in parts; see `loop.train`."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from pedb_lib.models.query import Query, Row, next_token_query

if TYPE_CHECKING:
    from pedb_lib.models.predictor import Predictor

MASKED_SHARE = 0.15
PART_TOKENS = 2048


def language_modelling_queries(
    model: "Predictor", examples: Sequence[list[int]], generator: np.random.Generator
) -> list[Query]:
    """Every next token for a causal model. For a masked one, 15% of the tokens: 80% masked, 10% random, 10% kept."""
    if model.kind == "causal":
        return [next_token_query(tokens) for tokens in examples if len(tokens) > 1]
    special = model.tokenizer.all_special_ids
    queries = []
    for tokens, own in zip(examples, generator.spawn(len(examples)), strict=True):
        ids = np.array(tokens)
        select, treat, replacement = own.random((len(ids), 3)).T
        chosen = (select < MASKED_SHARE) & ~np.isin(ids, special)
        shown = np.where(chosen & (treat < 0.8), model.tokenizer.mask_token_id, ids)
        shown = np.where(
            chosen & (treat >= 0.9), (replacement * min(len(model.tokenizer), model.vocabulary)).astype(int), shown
        )
        if chosen.any():
            positions = np.flatnonzero(chosen)
            queries.append(Query(Row(tuple(shown.tolist())), tuple(positions.tolist()), tuple(ids[chosen].tolist())))
    return queries


def in_parts(model: "Predictor", inputs: Sequence[Sequence[Row]]) -> Iterator[slice]:
    """Runs of consecutive inputs that fit in memory together. An input's rows are never parted."""
    sizes = [sum(len(row.tokens) + model.row_overhead for row in rows) for rows in inputs]
    first = 0
    while first < len(sizes):
        last = first + max(1, int((np.cumsum(sizes[first:]) <= PART_TOKENS).sum()))
        yield slice(first, last)
        first = last


def negative_log_likelihood(
    model: "Predictor", queries: Sequence[Query], weights: Sequence[float], *, shared_dropout: bool = False
) -> Iterator[Tensor]:
    """The weighted sum over all targets. The head runs only where something is predicted.

    With `shared_dropout`, queries of the same row are answered by one pass.
    """
    for part in in_parts(model, [[query.row] for query in queries]):
        chosen = queries[part]
        spots = [(number, position) for number, query in enumerate(chosen) for position in query.positions]
        rows, read = [query.row for query in chosen], spots
        if shared_dropout:
            rows = list(dict.fromkeys(rows))
            read = [(rows.index(chosen[number].row), position) for number, position in spots]
        log_probs = model.distributions(model.states(rows, read))
        targets = torch.tensor([target for query in chosen for target in query.targets], device=log_probs.device)
        each = torch.nn.functional.nll_loss(log_probs, targets, reduction="none")
        yield each @ each.new_tensor([weights[part.start + number] for number, _ in spots])


def language_modelling_loss(
    model: "Predictor", examples: Sequence[list[int]], generator: np.random.Generator
) -> Iterator[Tensor]:
    """The mean over the batch's predicted tokens."""
    queries = language_modelling_queries(model, examples, generator)
    predicted = sum(len(query.targets) for query in queries)
    return negative_log_likelihood(model, queries, [1 / max(predicted, 1)] * len(queries))


def choice_loss(
    model: "Predictor", choices: Sequence[tuple[Query, Query, int]], *, shared_dropout: bool = False
) -> Iterator[Tensor]:
    """The paper's WinoBias loss on (answer, distractor, length): their gap, over twice the batch's padded length."""
    weight = 1 / (len(choices) * 2 * max(length for _, _, length in choices))
    queries = [query for answer, distractor, _ in choices for query in (answer, distractor)]
    return negative_log_likelihood(model, queries, [weight, -weight] * len(choices), shared_dropout=shared_dropout)
