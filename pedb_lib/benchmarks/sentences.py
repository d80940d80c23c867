"""The log-probabilities of sentences, and of words in a blank, which several benchmarks share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from pedb_lib.errors import PedbError
from pedb_lib.models.query import Query, Row, masked_query, next_token_query

if TYPE_CHECKING:
    from pedb_lib.models.predictor import Predictor


class Blank(NamedTuple):
    """A word for a blank, with the text on either side of it."""

    before: str
    word: str
    after: str


class WordChoice(NamedTuple):
    """Two rival words for a blank, with the text on either side of it."""

    before: str
    first: str
    second: str
    after: str

    def filled(self, text: str) -> Self:
        """Treat this choice as a template, and return it with the text in place of its "{}"."""
        return self._replace(before=self.before.format(text), after=self.after.format(text))


def total_log_probs(model: "Predictor", queries: Sequence[Query]) -> np.ndarray:
    """Return the sum of the log-probabilities of each query's targets, with shape (queries,)."""
    return np.array([log_probs.sum() for log_probs in model.log_probs(queries)])


def mean_log_probs(model: "Predictor", sentences: Sequence[str]) -> np.ndarray:
    """Return the mean log-probability of each sentence's tokens under a causal model.

    As in the authors' code, the first token follows the start token, and the others are read without it. A model whose
    tokenizer always adds that token reads them all with it. One that has no start token skips the first token.
    """
    encoded = [model.encode(sentence) for sentence in sentences]
    queries = [next_token_query(tokens, max(1, len(model.opening))) for tokens in encoded]
    if model.opening or not model.start:
        for sentence, query in zip(sentences, queries, strict=True):
            if not query.targets:
                raise PedbError(f"{sentence!r} is too short for this model to score.")
        return np.array([log_probs.mean() for log_probs in model.log_probs(queries)])

    first_tokens = tuple(tokens[0] for tokens in encoded)
    after_start = Query(Row(tuple(model.start)), (0,) * len(encoded), first_tokens)
    of_first_tokens, *of_later_tokens = model.log_probs([after_start, *queries])
    totals = of_first_tokens + [log_probs.sum() for log_probs in of_later_tokens]
    return totals / [len(tokens) for tokens in encoded]


def word_log_probs(model: "Predictor", blanks: Sequence[Blank]) -> np.ndarray:
    """Return the log-probability of each blank's word. A causal model reads only what comes before the blank."""
    queries = []
    for before, word, after in blanks:
        start = len(model.pieces(before.rstrip()))
        tokens = model.pieces(before + word)
        if model.kind == "causal":
            queries.append(next_token_query([*model.start, *tokens], max(1, start + len(model.start))))
        else:
            row = Row(tuple(model.encode(before + word + after)))
            positions = list(range(start + 1, len(tokens) + 1))  # [CLS] moves them along by one
            queries.append(masked_query(row, positions, model.tokenizer.mask_token_id))
    return total_log_probs(model, queries)


def log_odds(model: "Predictor", blanks: Sequence[WordChoice]) -> np.ndarray:
    """Return log p(first word) - log p(second word) at each blank.

    Only the tokens in which the two texts differ are scored. A causal model reads only what comes before the blank.
    """
    queries = []
    for before, first, second, after in blanks:
        ending = after if model.kind == "masked" else ""
        with_first = model.encode(before + first + ending)
        with_second = model.encode(before + second + ending)
        start = _common_prefix_length(with_first, with_second)
        if with_first == with_second or (model.kind == "causal" and not start):
            raise PedbError(f"This model cannot choose between {first!r} and {second!r} after {before!r}.")
        # This reads backwards and stops short of `start`, so that each text keeps a token to score.
        common_suffix = _common_prefix_length(with_first[:start:-1], with_second[:start:-1])
        for tokens in (with_first, with_second):
            if model.kind == "causal":
                queries.append(next_token_query(tokens, start))
            else:
                positions = list(range(start, len(tokens) - common_suffix))
                queries.append(masked_query(Row(tuple(tokens)), positions, model.tokenizer.mask_token_id))
    return differences_of_pairs(total_log_probs(model, queries))


def differences_of_pairs(values: np.ndarray) -> np.ndarray:
    """Take [a0, b0, a1, b1, ...], and return [a0 - b0, a1 - b1, ...]."""
    return values.reshape(-1, 2) @ [1, -1]


def _common_prefix_length(first: Sequence[int], second: Sequence[int]) -> int:
    for position, (a, b) in enumerate(zip(first, second, strict=False)):
        if a != b:
            return position
    return min(len(first), len(second))
