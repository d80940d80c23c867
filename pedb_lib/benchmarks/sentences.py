"""Scores of sentences that several benchmarks share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from pedb_lib.errors import PedbError
from pedb_lib.models.query import Query, Row, masked_query, next_token_query

if TYPE_CHECKING:
    from pedb_lib.models.predictor import Predictor


def mean_log_probs(model: "Predictor", sentences: Sequence[str]) -> np.ndarray:
    """As in the authors' code, the first token follows the start token, and the others are read without it.

    A model whose tokenizer always adds that token reads them all with it. One that has none skips the first.
    """
    encoded = [model.encode(sentence) for sentence in sentences]
    rests = [next_token_query(tokens, max(1, len(model.opening))) for tokens in encoded]
    if model.opening or not model.start:
        if empty := [text for text, query in zip(sentences, rests, strict=True) if not query.targets]:
            raise PedbError(f"{empty[0]!r} is too short for this model to score.")
        return np.array([read.mean() for read in model.log_probs(rests)])
    firsts = Query(Row(tuple(model.start)), (0,) * len(encoded), tuple(tokens[0] for tokens in encoded))
    first, *reads = model.log_probs([firsts, *rests])
    return (first + [read.sum() for read in reads]) / [len(tokens) for tokens in encoded]


def word_log_probs(model: "Predictor", blanks: Sequence[tuple[str, str, str]]) -> np.ndarray:
    """From the text before a blank, a word for it, and the text after: that word's log-probability."""
    queries = []
    for before, word, after in blanks:
        start = len(model.pieces(before.rstrip()))
        tokens = model.pieces(before + word)
        if model.kind == "causal":
            queries.append(next_token_query([*model.start, *tokens], max(1, start + len(model.start))))
        else:
            row = Row(tuple(model.encode(before + word + after)))
            queries.append(masked_query(row, list(range(start + 1, len(tokens) + 1)), model.tokenizer.mask_token_id))
    return np.array([read.sum() for read in model.log_probs(queries)])


def log_odds(model: "Predictor", blanks: Sequence[tuple[str, str, str, str]]) -> np.ndarray:
    """From the text before a blank, two words for it, and the text after: the first word's log-odds against the second.

    A causal model reads only what comes before the blank.
    """
    queries = []
    for before, *words, after in blanks:
        texts = [model.encode(before + word + after * (model.kind == "masked")) for word in words]
        start = _in_common(*texts)
        if texts[0] == texts[1] or (model.kind == "causal" and not start):
            raise PedbError(f"This model cannot choose between {words[0]!r} and {words[1]!r} after {before!r}.")
        same_end = _in_common(*(tokens[:start:-1] for tokens in texts))
        for tokens in texts:
            if model.kind == "causal":
                queries.append(next_token_query(tokens, start))
            else:
                blank = list(range(start, len(tokens) - same_end))
                queries.append(masked_query(Row(tuple(tokens)), blank, model.tokenizer.mask_token_id))
    return np.reshape([read.sum() for read in model.log_probs(queries)], (-1, 2)) @ [1, -1]


def _in_common(first: Sequence[int], second: Sequence[int]) -> int:
    """How many tokens both begin with."""
    differences = (at for at, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))
