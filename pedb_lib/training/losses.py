"""The losses of language models. Each yields a batch's loss in parts that add up, as `loop.train` takes it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from pedb_lib.models.query import Position, Query, Row, next_token_query

if TYPE_CHECKING:
    from pedb_lib.models.predictor import Predictor

MASKED_SHARE = 0.15  # of the tokens, which a masked model has to predict
PART_TOKENS = 2048  # the most in one part of a batch


def language_modelling_queries(
    model: Predictor, examples: Sequence[list[int]], generator: np.random.Generator
) -> list[Query]:
    """Return the queries of the model's pretraining task, one for each example that has something to predict.

    A causal model predicts every next token. A masked one predicts 15% of the tokens, of which 80% are shown as the
    mask token, 10% as a random token and 10% as they are.
    """
    if model.kind == "causal":
        return [next_token_query(tokens) for tokens in examples if len(tokens) > 1]
    special = model.tokenizer.all_special_ids
    known_tokens = min(len(model.tokenizer), model.vocabulary)
    queries = []
    for tokens, own_generator in zip(examples, generator.spawn(len(examples)), strict=True):
        ids = np.array(tokens)
        selection, treatment, replacement = own_generator.random((len(ids), 3)).T
        is_chosen = (selection < MASKED_SHARE) & ~np.isin(ids, special)
        if not is_chosen.any():
            continue
        random_ids = (replacement * known_tokens).astype(int)
        shown = np.where(is_chosen & (treatment < 0.8), model.tokenizer.mask_token_id, ids)
        shown = np.where(is_chosen & (treatment >= 0.9), random_ids, shown)
        query = Query(
            row=Row(tuple(shown.tolist())),
            positions=tuple(np.flatnonzero(is_chosen).tolist()),
            targets=tuple(ids[is_chosen].tolist()),
        )
        queries.append(query)
    return queries


def in_parts(model: Predictor, inputs: Sequence[Sequence[Row]]) -> Iterator[slice]:
    """Yield slices of consecutive inputs that fit in memory together. An input is some rows, which are never parted."""
    sizes = [sum(len(row.tokens) + model.row_overhead for row in rows) for rows in inputs]
    first = 0
    while first < len(sizes):
        fitting = int((np.cumsum(sizes[first:]) <= PART_TOKENS).sum())
        end = first + max(1, fitting)
        yield slice(first, end)
        first = end


def negative_log_likelihood(
    model: Predictor, queries: Sequence[Query], weights: Sequence[float], *, shared_dropout: bool = False
) -> Iterator[Tensor]:
    """Yield -Σ weight × log p(target) over all the queries' targets, in parts. There is one weight for each query.

    The head runs only where something is predicted. With `shared_dropout`, one pass answers all the queries of a part
    that have the same row.
    """
    for part in in_parts(model, [[query.row] for query in queries]):
        rows: list[Row] = []
        positions: list[Position] = []
        targets: list[int] = []
        target_weights: list[float] = []
        for query, weight in zip(queries[part], weights[part], strict=True):
            if shared_dropout and query.row in rows:
                row_number = rows.index(query.row)
            else:
                row_number = len(rows)
                rows.append(query.row)
            positions += [(row_number, index) for index in query.positions]
            targets += query.targets
            target_weights += [weight] * len(query.positions)
        log_probs = model.distributions(model.states(rows, positions))  # targets × vocabulary
        target_ids = torch.tensor(targets, device=log_probs.device)
        losses = torch.nn.functional.nll_loss(log_probs, target_ids, reduction="none")
        yield losses @ losses.new_tensor(target_weights)


def language_modelling_loss(
    model: Predictor, examples: Sequence[list[int]], generator: np.random.Generator
) -> Iterator[Tensor]:
    """Yield the mean of -log p(token) over the tokens that `language_modelling_queries` asks for, in parts."""
    queries = language_modelling_queries(model, examples, generator)
    predicted = sum(len(query.targets) for query in queries)
    weight = 1 / max(predicted, 1)
    return negative_log_likelihood(model, queries, [weight] * len(queries))


def choice_loss(
    model: Predictor, choices: Sequence[tuple[Query, Query, int]], *, shared_dropout: bool = False
) -> Iterator[Tensor]:
    """Yield the paper's WinoBias loss, in parts. Each choice is (answer, distractor, length in tokens).

    The loss is the mean of log p(distractor) - log p(answer), divided by twice the batch's padded length.
    """
    padded_length = max(length for _, _, length in choices)
    weight = 1 / (len(choices) * 2 * padded_length)
    queries = [query for answer, distractor, _ in choices for query in (answer, distractor)]
    return negative_log_likelihood(model, queries, [weight, -weight] * len(choices), shared_dropout=shared_dropout)
