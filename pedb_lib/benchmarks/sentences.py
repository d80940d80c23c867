"""The score that CrowS-Pairs and StereoSet give a whole sentence under a causal model."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from pedb_lib.models.query import Query, Row, next_token_query

if TYPE_CHECKING:
    from pedb_lib.models.predictor import Predictor


def mean_log_probs(model: "Predictor", sentences: Sequence[str]) -> np.ndarray:
    """As in the authors' code, the first token follows the start token, and the others are read without it."""
    encoded = [model.encode(sentence) for sentence in sentences]
    firsts = Query(Row((model.start_token,)), (0,) * len(encoded), tuple(tokens[0] for tokens in encoded))
    first, *rests = model.log_probs([firsts, *map(next_token_query, encoded)])
    return (first + [rest.sum() for rest in rests]) / [len(tokens) for tokens in encoded]
